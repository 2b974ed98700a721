"""Who may ask: users, tokens and signed-in sessions. And the audit trail of what they did."""

from sqlalchemy import BigInteger, CheckConstraint, Column, ForeignKey, Identity, Index, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from fcc_models.actor import Role
from fcc_models.tables.base import Key, Timestamp, metadata, one_of

# Users and tokens share one table, so that a name in the audit trail means only one of them.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Key, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),  # A user's, by argon2.
    Column("token_digest", Key, unique=True),  # A token's, by SHA-256.
    Column("acs", Text),  # Set on a reporter's token that may report only for this ACS's activations.
    Column("created_at", Timestamp, nullable=False),
    Column("study_areas", ARRAY(Text)),  # Set on a viewer that may read only these.
    one_of("role", Role),
    CheckConstraint("(password_hash IS NULL) <> (token_digest IS NULL)", name="user_or_token"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Key, primary_key=True),  # Of the cookie, so that a backup holds no cookie that works.
    Column("account", ForeignKey(accounts.c.name, ondelete="CASCADE")),  # Null for FCC_API_TOKEN.
    Column("expires_at", Timestamp, nullable=False),
)

# Kept for good. It refers to nothing, as it outlives accounts and also names campaigns that never existed.
audit = Table(
    "audit",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("at", Timestamp, nullable=False),
    Column("actor", Text, nullable=False),
    Column("front", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("campaign", Key),
    Column("reason", Text),
    Column("outcome", Text, nullable=False),
    Column("detail", JSONB, nullable=False),
    # Keeps one campaign's trail from reading the others'.
    Index("audit_of_campaign", "campaign", "id"),
)
