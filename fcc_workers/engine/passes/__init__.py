"""The work of each periodic tick, one to a file."""
