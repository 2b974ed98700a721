"""`fcc backup` and `fcc restore`, over PostgreSQL's own programs."""
