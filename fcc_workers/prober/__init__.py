"""Runs activations on an ACS that only relays single diagnostics. docs/reference/prober.md gives the rules.

Start with `job_table`, which says what happens to a test on a device, and `loop`, which is the probe task.
"""
