"""Working weeks, the halves of a day, adjusted balances, digests, and files and notes in DMs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("people", sa.Column("work_days", sa.Text(), nullable=True))
    op.add_column("leave", sa.Column("half", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("files", sa.JSON(), nullable=True))
    op.add_column("outbox", sa.Column("roles", sa.JSON(), nullable=True))
    op.add_column("outbox", sa.Column("not_for", sa.JSON(), nullable=True))
    op.create_table(
        "digests",
        sa.Column("day", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("day", name=op.f("pk_digests")),
    )
    with op.batch_alter_table("changes") as changes:
        changes.add_column(sa.Column("reason", sa.Text(), nullable=True))
        changes.add_column(sa.Column("shows_from", sa.Text(), nullable=True))
        changes.drop_constraint(op.f("ck_changes_entity"), type_="check")
        changes.create_check_constraint(
            op.f("ck_changes_entity"), "entity IN ('people', 'projects', 'leave', 'balances')"
        )
