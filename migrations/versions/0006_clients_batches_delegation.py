"""Requests of API clients, calls that share a card, and approvers who are away."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("on_behalf_of", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("claim", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("batch", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("voted_for", sa.JSON(), nullable=True))
    op.add_column("calls", sa.Column("cover", sa.Text(), nullable=True))
    op.add_column("calls", sa.Column("nudged_at", sa.Double(), nullable=True))
    op.create_index(op.f("ix_calls_cover_state"), "calls", ["cover", "state"], unique=False)
    op.create_table(
        "request_keys",
        sa.Column("client", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["call_id"], ["calls.id"], name=op.f("fk_request_keys_call_id")),
        sa.PrimaryKeyConstraint("client", "key", name=op.f("pk_request_keys")),
    )
    op.create_table(
        "delegations",
        sa.Column("giver", sa.Text(), nullable=False),
        sa.Column("delegate", sa.Text(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("giver", name=op.f("pk_delegations")),
    )
