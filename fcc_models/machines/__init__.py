"""The two state machines, as literal tables.

A table maps (state, event) to the next state and named effects. Whatever it does not list is denied. The
tables do no I/O: the transition service changes the state first, then runs the effects in the order listed.
A campaign's effects send events to its activations, and an activation's row says what its campaign hears.
"""


class Denied(Exception):
    """The table has no row for this event in this state."""

    def __init__(self, state: str, event: str) -> None:
        super().__init__(f"{event} is not allowed in state {state}")
