"""Origins that are not conversations, notices in place of sentences, and audiences that are kept current."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Columns are only added: SQLite cannot rebuild a table that other tables refer to.
    op.add_column("runs", sa.Column("kind", sa.Text(), nullable=False, server_default="chat"))
    op.add_column("runs", sa.Column("roles_used", sa.JSON(), nullable=True))
    op.add_column("runs", sa.Column("language", sa.Text(), nullable=False, server_default="en"))
    op.add_column("calls", sa.Column("progress", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("stopped_by", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("audience_key", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("has_card", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("calls", sa.Column("reason", sa.JSON(), nullable=True))
    op.add_column("calls", sa.Column("rechecks", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("outbox", sa.Column("notice", sa.JSON(), nullable=True))
    op.add_column("outbox", sa.Column("mentions", sa.JSON(), nullable=True))
    op.add_column("outbox", sa.Column("version", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "homes",
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.Column("page", sa.Integer(), nullable=False),
        sa.Column("inbox", sa.JSON(), nullable=False),
        sa.Column("own", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("user_id", name=op.f("pk_homes")),
    )
    op.create_table(
        "home_readers",
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("lane", "address", name=op.f("pk_home_readers")),
    )
    op.create_index(op.f("ix_home_readers_address_until"), "home_readers", ["address", "until"], unique=False)
    op.create_table(
        "clicks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_clicks")),
    )
    op.create_index(op.f("ix_clicks_call_id"), "clicks", ["call_id"], unique=False)
    op.execute("UPDATE calls SET has_card = true WHERE expires_at IS NOT NULL")
    op.execute("UPDATE calls SET rechecks = attempts, attempts = 0 WHERE state = 'approved'")
    # No facts have the empty key, so the audience of each of these is worked out afresh.
    op.execute(
        "UPDATE calls SET audience_key = '' WHERE state IN ('pending', 'unknown') AND approvers IS NOT NULL"
    )
    op.create_index(op.f("ix_calls_audience_key"), "calls", ["audience_key"], unique=False)
    _part_mentions_from_unsent_notices()


def _part_mentions_from_unsent_notices() -> None:
    """Whom a notice mentions is checked when it is sent, so that must not be buried in its sentence."""
    conn = op.get_bind()
    unsent = "SELECT id, body FROM outbox WHERE kind = 'notice' AND state IN ('queued', 'sending')"
    for id_, body in conn.exec_driver_sql(unsent).all():
        people, _, text = body.partition(", ")
        mentions = json.dumps(re.findall(r"<@(\w+)>", people))
        parted = sa.text("UPDATE outbox SET body = :text, mentions = :mentions WHERE id = :id")
        conn.execute(parted, {"text": text, "mentions": mentions, "id": id_})
