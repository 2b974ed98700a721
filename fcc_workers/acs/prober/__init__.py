"""Runs activations on an ACS that only relays diagnostics. docs/prober.md gives the rules."""
