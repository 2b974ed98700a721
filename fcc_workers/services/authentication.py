"""Find out who is asking, from a token, a password or a session's cookie. This comes before any service.

A session is a row, so deleting the row ends it at once. One opened with FCC_API_TOKEN is stored under
a digest of its cookie and that token together, so that it is not found once the token has changed.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from argon2.exceptions import VerifyMismatchError
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select

from fcc_models.actor import API_TOKEN_NAME, Actor, Front, Role
from fcc_models.fields import storable
from fcc_models.tables import accounts, sessions
from fcc_workers import db
from fcc_workers.services import audit
from fcc_workers.services.accounts import PASSWORDS, digest
from fcc_workers.settings import settings

SESSION_LIFETIME = timedelta(days=14)


def token_holder(token: str, front: Front) -> Actor | None:
    """Identify the holder of a token. FCC_API_TOKEN is known even while the database is down."""
    if _is_api_token(token):
        return Actor(API_TOKEN_NAME, Role.ADMIN, front)
    with _transaction() as tx:
        account = tx.execute(select(accounts).filter_by(token_digest=digest(token))).first()
    return _actor(account, front) if account else None


def session_holder(cookie: str) -> Actor | None:
    """Identify the person whose session this cookie belongs to, if that session has not ended."""
    query = select(accounts).outerjoin_from(sessions, accounts)
    with _transaction() as tx:
        found = tx.execute(query.where(_session_of(cookie), sessions.c.expires_at > db.now(tx))).first()
    if not found:
        return None
    return _actor(found, "pages") if found.name else Actor(API_TOKEN_NAME, Role.ADMIN, "pages")


def sign_in_with_token(token: str) -> str | None:
    """Open a session and return its cookie, or return None if the token is wrong."""
    if not _is_api_token(token):
        return _open_account_session(accounts.c.token_digest == digest(token))
    cookie = secrets.token_urlsafe(32)
    with _transaction() as tx:
        _store_session(tx, Actor(API_TOKEN_NAME, Role.ADMIN, "pages"), _api_token_digest(cookie), None)
    return cookie


def sign_in_with_password(name: str, password: str) -> str | None:
    """Open a session and return its cookie, or return None if the name or the password is wrong."""
    with _transaction() as tx:
        hashed = tx.scalar(select(accounts.c.password_hash).filter_by(name=storable(name)))
    try:
        # An unknown name takes as long as a wrong password, so that timing reveals no user's name.
        PASSWORDS.verify(hashed or _hash_of_no_password(), password)
    except VerifyMismatchError:
        return None
    return _open_account_session((accounts.c.name == name) & (accounts.c.password_hash == hashed))


def sign_out(cookie: str) -> None:
    """End the session of this cookie, if it has one."""
    actor = session_holder(cookie)
    with _transaction() as tx:
        if actor and tx.execute(delete(sessions).where(_session_of(cookie))).rowcount:
            audit.record(tx, actor, "sign_out", None)


def _actor(account: Row[*tuple[Any, ...]], front: Front) -> Actor:
    study_areas = None if account.study_areas is None else tuple(account.study_areas)
    return Actor(account.name, Role(account.role), front, acs=account.acs, study_areas=study_areas)


def _open_account_session(credential: ColumnElement[bool]) -> str | None:
    """Open a session for the account that matches, and return its cookie, or None if none does."""
    cookie = secrets.token_urlsafe(32)
    with _transaction() as tx:
        # The lock makes a new password or a removal either come first, or see this session and end it.
        if not (account := tx.execute(select(accounts).where(credential).with_for_update(read=True)).first()):
            return None
        _store_session(tx, _actor(account, "pages"), digest(cookie), account.name)
    return cookie


def _store_session(tx: Connection, actor: Actor, key: str, account: str | None) -> None:
    now = db.now(tx)
    tx.execute(delete(sessions).where(sessions.c.expires_at <= now))
    tx.execute(insert(sessions).values(digest=key, account=account, expires_at=now + SESSION_LIFETIME))
    audit.record(tx, actor, "sign_in", None)


def _session_of(cookie: str) -> ColumnElement[bool]:
    of_account = (sessions.c.digest == digest(cookie)) & sessions.c.account.is_not(None)
    return of_account | (sessions.c.digest == _api_token_digest(cookie))


def _api_token_digest(cookie: str) -> str:
    return digest(f"{cookie} {settings().require('api_token')}")


def _is_api_token(token: str) -> bool:
    return secrets.compare_digest(token.encode(), settings().require("api_token").encode())


@cache
def _hash_of_no_password() -> str:
    return PASSWORDS.hash(secrets.token_urlsafe())


@contextmanager
def _transaction() -> Iterator[Connection]:
    with db.refuse_if_unavailable(), db.transaction() as tx:
        yield tx
