"""Runs diagnostics on real routers through GenieACS. docs/genieacs.md says what it installs there."""
