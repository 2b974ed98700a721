"""Manage users and tokens, and read the audit trail."""

import secrets
from hashlib import sha256

from argon2 import PasswordHasher
from sqlalchemy import ColumnElement, Connection, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from fcc_models.actor import ADMIN, READ, Actor, Role
from fcc_models.api.access import (
    Account,
    AccountName,
    AuditEntry,
    AuditQuery,
    IssuedToken,
    NewAccount,
    NewPassword,
    NewToken,
    NewUser,
)
from fcc_models.api.base import Listing, Ok, Paged
from fcc_models.refusal import Refusal
from fcc_models.tables import accounts, audit, sessions
from fcc_workers import db
from fcc_workers.acs import named
from fcc_workers.services.paging import page
from fcc_workers.services.service import service

PASSWORDS = PasswordHasher()
_IS_USER, _IS_TOKEN = accounts.c.password_hash.is_not(None), accounts.c.token_digest.is_not(None)


def digest(secret: str) -> str:
    """Hash a token or a cookie for storing. They are long and random, so they need no slow hash."""
    return sha256(secret.encode()).hexdigest()


@service(ADMIN)
def add_user(tx: Connection, actor: Actor, request: NewUser) -> Ok:
    """Add a person who signs in to the pages with a password."""
    _add(tx, request, password_hash=PASSWORDS.hash(request.password.get_secret_value()))
    return Ok()


@service(ADMIN)
def set_password(tx: Connection, actor: Actor, request: NewPassword) -> Ok:
    """Give a user a new password, and end their sessions."""
    hashed = PASSWORDS.hash(request.password.get_secret_value())
    change = update(accounts).where(_IS_USER, accounts.c.name == request.name).values(password_hash=hashed)
    if not tx.execute(change).rowcount:
        raise Refusal("unknown_account", kind="user", name=request.name)
    tx.execute(delete(sessions).filter_by(account=request.name))
    return Ok()


@service(ADMIN)
def remove_user(tx: Connection, actor: Actor, request: AccountName) -> Ok:
    """Remove a user, and end their sessions."""
    return _remove(tx, _IS_USER, "user", request.name)


@service(ADMIN, audited=False)
def list_users(tx: Connection, actor: Actor, request: Paged) -> Listing[Account]:
    """List the users by name."""
    return page(tx, select(accounts).where(_IS_USER), [accounts.c.name], request, Account.model_validate)


@service(ADMIN)
def add_token(tx: Connection, actor: Actor, request: NewToken) -> IssuedToken:
    """Make a bearer token for a program."""
    if request.acs:
        if request.role != Role.REPORTER:
            raise Refusal("acs_for_reporters", field="acs")
        named.refuse_unknown(request.acs, "acs")
    token = f"fcc_{secrets.token_urlsafe(32)}"
    _add(tx, request, token_digest=digest(token), acs=request.acs)
    return IssuedToken(token=token)


@service(ADMIN)
def revoke_token(tx: Connection, actor: Actor, request: AccountName) -> Ok:
    """Revoke a token, and end the sessions that were opened with it."""
    return _remove(tx, _IS_TOKEN, "token", request.name)


@service(ADMIN, audited=False)
def list_tokens(tx: Connection, actor: Actor, request: Paged) -> Listing[Account]:
    """List the tokens by name."""
    return page(tx, select(accounts).where(_IS_TOKEN), [accounts.c.name], request, Account.model_validate)


@service(READ)
def audit_trail(tx: Connection, actor: Actor, request: AuditQuery) -> Listing[AuditEntry]:
    """List who did what, to one campaign or to anything."""
    query = select(audit).filter_by(campaign=request.campaign) if request.campaign else select(audit)
    return page(tx, query, [audit.c.id], request, AuditEntry.model_validate, descending=request.newest_first)


def _add(tx: Connection, request: NewAccount, **more: str | None) -> None:
    if request.study_areas and request.role != Role.VIEWER:
        raise Refusal("study_areas_for_viewers", field="study_areas")
    given = request.model_dump(include={"name", "role", "study_areas"})
    new = insert(accounts).values(**given, **more, created_at=db.now(tx))
    if not tx.scalar(new.on_conflict_do_nothing().returning(accounts.c.name)):
        raise Refusal("account_name_taken", name=request.name)


def _remove(tx: Connection, of_kind: ColumnElement[bool], kind: str, name: str) -> Ok:
    if not tx.execute(delete(accounts).where(of_kind, accounts.c.name == name)).rowcount:
        raise Refusal("unknown_account", kind=kind, name=name)
    return Ok()
