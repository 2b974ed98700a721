"""All that the bridge knows of an ACS."""

from collections.abc import Callable, Mapping, Sequence

from fcc_workers.engine.commands import Command, CommandRefused

__all__ = ["Command", "Driver"]

# A driver is given commands of one route, at most one for each campaign. It returns its refusals by the
# commands' ids, and so accepts the rest. It raises to have all sent again: ConnectionError if none got
# through. It ignores a command whose seq is at or below the last that it accepted for the same activation.
Driver = Callable[[Sequence[Command]], Mapping[str, CommandRefused]]
