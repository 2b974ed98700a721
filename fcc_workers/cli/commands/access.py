"""Commands that manage users and tokens, and read the audit trail."""

import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from fcc_models.actor import Role
from fcc_models.api.access import Account, AuditEntry
from fcc_models.fields import local
from fcc_workers.cli.asking import ask, ask_for_all
from fcc_workers.cli.output import Json, print_answer, print_list
from fcc_workers.services import accounts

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
    added = ask(accounts.add_user, name=name, role=role, study_areas=areas, password=_password(from_stdin))
    print_answer(added, f"Added {name}, as {role}.", as_json)


@users.command("password")
def set_password(name: Name, from_stdin: FromStdin = False, as_json: Json = False) -> None:
    """Give a user a new password, which signs them out everywhere."""
    changed = ask(accounts.set_password, name=name, password=_password(from_stdin))
    print_answer(changed, f"{name} has a new password, and is signed out.", as_json)


@users.command("remove")
def remove_user(name: Name, as_json: Json = False) -> None:
    """Remove a user, which signs them out everywhere."""
    print_answer(ask(accounts.remove_user, name=name), f"Removed {name}.", as_json)


@users.command("list")
def list_users(as_json: Json = False) -> None:
    """Every user, with their role."""
    _print_accounts(ask_for_all(accounts.list_users), "users", as_json)


@tokens.command("add")
def add_token(
    name: Name, role: RoleFlag, areas: AreasFlag = None, acs: AcsFlag = None, as_json: Json = False
) -> None:
    """Make a token, and print it this once."""
    issued = ask(accounts.add_token, name=name, role=role, study_areas=areas, acs=acs)
    print_answer(issued, issued.token, as_json)
    if not as_json:
        print(f"That is the token {name}, as {role}. It cannot be shown again.", file=sys.stderr)


@tokens.command("revoke")
def revoke_token(name: Name, as_json: Json = False) -> None:
    """Revoke a token, at once."""
    print_answer(ask(accounts.revoke_token, name=name), f"Revoked {name}.", as_json)


@tokens.command("list")
def list_tokens(as_json: Json = False) -> None:
    """Every token's name and role."""
    _print_accounts(ask_for_all(accounts.list_tokens), "tokens", as_json)


def audit(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this campaign's.")] = None,
    as_json: Json = False,
) -> None:
    def cells(entry: AuditEntry) -> dict[str, object]:
        return {
            "At": local(entry.at, "UTC"),
            "Actor": entry.actor,
            "Front": entry.front,
            "Action": entry.action,
            "Campaign": entry.campaign,
            "Outcome": entry.outcome,
            "Reason": entry.reason,
            "Detail": ", ".join(f"{key}: {value}" for key, value in entry.detail.items()),
        }

    print_list(ask_for_all(accounts.audit_trail, campaign=name), cells, "Nothing is on record.", as_json)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _print_accounts(found: Iterable[Account], kind: str, as_json: bool) -> None:
    def cells(each: Account) -> dict[str, object]:
        return {"Name": each.name, "Role": f"{each.role}{each.limit}", "Added": local(each.created_at, "UTC")}

    print_list(found, cells, f"No {kind} yet: see `fcc {kind} add`.", as_json)
