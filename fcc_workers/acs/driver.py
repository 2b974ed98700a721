"""All that the bridge knows of an ACS."""

from collections.abc import Callable, Mapping, Sequence

from fcc_workers.engine.commands import Command, CommandRefused

__all__ = ["Command", "Driver"]

# A driver gets at most one command per campaign. It returns the reasons for those that it refuses, by their
# ids, and so accepts the rest. It raises to have them all sent again: ConnectionError if none got through.
# It ignores a seq at or below the last that it accepted for that activation.
Driver = Callable[[Sequence[Command]], Mapping[str, CommandRefused]]
