"""`fcc test-server`: what routers and boxes measure against. A program of its own, with no database."""
