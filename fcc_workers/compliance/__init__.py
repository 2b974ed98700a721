"""Counts results against the slots that were expected: a quarter's verdict, and tonight's coverage."""
