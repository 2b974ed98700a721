"""Users, tokens and the audit trail."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, SecretStr

from fcc_models.actor import RESERVED_NAMES, Role
from fcc_models.api.base import Ok, Paged, Response
from fcc_models.fields import Id, Name, Strict
from fcc_models.notices import BadValue

MIN_PASSWORD, MAX_PASSWORD = 8, 256


def _not_reserved(name: str) -> str:
    if name in RESERVED_NAMES:
        raise BadValue("reserved_name", name=name)
    return name


def _fit_password(password: SecretStr) -> SecretStr:
    text = password.get_secret_value()
    if not MIN_PASSWORD <= len(text) <= MAX_PASSWORD or not text.isprintable():
        raise BadValue("bad_password", shortest=MIN_PASSWORD, longest=MAX_PASSWORD)
    return password


Password = Annotated[SecretStr, Field(strict=False), AfterValidator(_fit_password)]


class AccountName(Strict):
    """A request about one user or token."""

    name: Id


class NewAccount(Strict):
    name: Annotated[Id, AfterValidator(_not_reserved)]
    role: Annotated[Role, Field(strict=False)]
    study_areas: Annotated[list[Id], Field(min_length=1)] | None = None
    """For a viewer: the only study areas that it may read. They need not exist yet."""


class NewToken(NewAccount):
    acs: Name | None = None
    """For a reporter: the one ACS for whose activations it may report."""


class NewUser(NewAccount):
    password: Password


class NewPassword(AccountName):
    password: Password


class IssuedToken(Ok):
    token: str
    """Shown this once. Only its hash is stored."""


class Account(Response):
    name: str
    role: Role
    acs: str | None
    """The one ACS for which this token may report, if it is tied to one."""
    study_areas: list[str] | None
    """The only study areas that this viewer may read, if it is limited."""
    created_at: datetime

    @property
    def limit(self) -> str:
        """The words that follow the role in a list, such as " for 411001, 411002"."""
        only = self.acs or ", ".join(self.study_areas or ())
        return f" for {only}" if only else ""


class AuditQuery(Paged):
    campaign: Id | None = None
    newest_first: bool = False


class AuditEntry(Response):
    at: datetime
    actor: str
    front: str
    action: str
    campaign: str | None
    reason: str | None
    outcome: str
    """`ok`, or the `error` of the refusal."""
    detail: dict[str, Any]
    """The request's other arguments, and a refusal's `message`."""
