"""One file for each tick."""
