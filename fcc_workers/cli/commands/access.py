"""Commands that manage users and tokens, and read the audit trail."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from fcc_models.actor import Role
from fcc_models.api.access import Account, AccountName, AuditQuery, NewPassword, NewToken, NewUser
from fcc_models.api.base import Paged
from fcc_models.fields import local
from fcc_models.refusal import parse
from fcc_workers.cli.actor import system_user
from fcc_workers.cli.output import Json, plain, print_answer, print_json_array, print_table
from fcc_workers.services import accounts
from fcc_workers.services.paging import every_item

users = typer.Typer(no_args_is_help=True)
tokens = typer.Typer(no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As the audit trail will show it.")]
RoleFlag = Annotated[Role, typer.Option("--role", help="What it may do.")]
AcsFlag = Annotated[
    str | None, typer.Option("--acs", metavar="NAME", help="For a reporter: only this ACS's activations.")
]
AreasFlag = Annotated[
    list[str] | None,
    typer.Option("--study-area", metavar="ID", help="For a viewer: only this study area. May be repeated."),
]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input, and do not ask.")
]


@users.command("add")
def add_user(
    name: Name, role: RoleFlag, areas: AreasFlag = None, from_stdin: FromStdin = False, as_json: Json = False
) -> None:
    """Add a user."""
    request = parse(
        NewUser, {"name": name, "role": role, "study_areas": areas, "password": _password(from_stdin)}
    )
    print_answer(accounts.add_user(system_user(), request), f"Added {name}, as {role}.", as_json)


@users.command("password")
def set_password(name: Name, from_stdin: FromStdin = False, as_json: Json = False) -> None:
    """Give a user a new password, which signs them out everywhere."""
    request = parse(NewPassword, {"name": name, "password": _password(from_stdin)})
    print_answer(
        accounts.set_password(system_user(), request),
        f"{name} has a new password, and is signed out.",
        as_json,
    )


@users.command("remove")
def remove_user(name: Name, as_json: Json = False) -> None:
    """Remove a user, which signs them out everywhere."""
    print_answer(
        accounts.remove_user(system_user(), parse(AccountName, {"name": name})), f"Removed {name}.", as_json
    )


@users.command("list")
def list_users(as_json: Json = False) -> None:
    """Every user, with their role."""
    _print_accounts(every_item(accounts.list_users, system_user(), Paged()), "users", as_json)


@tokens.command("add")
def add_token(
    name: Name, role: RoleFlag, areas: AreasFlag = None, acs: AcsFlag = None, as_json: Json = False
) -> None:
    """Make a token, and print it this once."""
    request = parse(NewToken, {"name": name, "role": role, "study_areas": areas, "acs": acs})
    issued = accounts.add_token(system_user(), request)
    print_answer(issued, issued.token, as_json)
    if not as_json:
        print(f"That is the token {plain(name)}, as {role}. It cannot be shown again.", file=sys.stderr)


@tokens.command("revoke")
def revoke_token(name: Name, as_json: Json = False) -> None:
    """Revoke a token, at once."""
    print_answer(
        accounts.revoke_token(system_user(), parse(AccountName, {"name": name})), f"Revoked {name}.", as_json
    )


@tokens.command("list")
def list_tokens(as_json: Json = False) -> None:
    """Every token's name and role."""
    _print_accounts(every_item(accounts.list_tokens, system_user(), Paged()), "tokens", as_json)


def audit(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this campaign's.")] = None,
    as_json: Json = False,
) -> None:
    entries = every_item(accounts.audit_trail, system_user(), parse(AuditQuery, {"campaign": name}))
    if as_json:
        return print_json_array(entries)
    headers = ["At", "Actor", "Front", "Action", "Campaign", "Outcome", "Reason", "Detail"]
    cells = (
        [
            local(each.at, "UTC"),
            *(each.actor, each.front, each.action, each.campaign, each.outcome, each.reason),
            ", ".join(f"{key}: {value}" for key, value in each.detail.items()),
        ]
        for each in entries
    )
    return print_table(headers, cells, "Nothing is on record.")


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _print_accounts(found: Iterable[Account], kind: str, as_json: bool) -> None:
    if as_json:
        return print_json_array(found)
    cells = ([each.name, f"{each.role}{each.limit}", local(each.created_at, "UTC")] for each in found)
    return print_table(["Name", "Role", "Added"], cells, f"No {kind} yet: see `fcc {kind} add`.")
