"""`fcc backup` and `fcc restore`, which run PostgreSQL's own client programs."""
