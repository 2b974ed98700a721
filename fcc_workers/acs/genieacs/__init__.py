"""Runs diagnostics on real routers through GenieACS. docs/howto/connect-genieacs.md sets that up."""
