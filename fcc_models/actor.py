"""Who asks for a service, through which front, and what their role lets them do."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Front = Literal["cli", "http", "pages", "task"]


class Role(StrEnum):
    VIEWER = "viewer"
    REPORTER = "reporter"
    OPERATOR = "operator"
    ADMIN = "admin"


# Each service names one of these sets: the roles that may call it.
READ = frozenset({Role.VIEWER, Role.OPERATOR, Role.ADMIN})
OPERATE = frozenset({Role.OPERATOR, Role.ADMIN})
REPORT = frozenset({Role.REPORTER, Role.ADMIN})
ADMIN = frozenset({Role.ADMIN})

# What the audit trail calls the holder of FCC_API_TOKEN, and a caller over Celery.
API_TOKEN_NAME, TASK_NAME = RESERVED_NAMES = ("FCC_API_TOKEN", "task")


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    front: Front
    task_id: str | None = None  # Of the Celery message that carried the request. Redis may deliver it twice.
    acs: str | None = None  # Set for a reporter that may report only for this ACS's activations.
    study_areas: tuple[str, ...] | None = None  # Set for a viewer that may read only these.

    @property
    def cause(self) -> str:
        """What a campaign's history records as the cause of this actor's changes."""
        return f"cli, user {self.name}" if self.front == "cli" else self.front
