"""Exits that wait for approval, and indexes for look-ups by a day or by a misspelt name."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "leavers",
        sa.Column("person_id", sa.Text, nullable=False),
        sa.Column("last_day", sa.Text, nullable=False),
        sa.Column("call_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("person_id", "call_id", name="pk_leavers"),
    )
    for column in ("manager_name", "hire_date", "service_date", "end_date", "probation_end_date"):
        op.create_index(f"ix_people_{column}", "people", [column])
    op.create_index("ix_balances_type_is_synced", "balances", ["type", "is_synced"])
    op.create_index("ix_name_keys_start", "name_keys", [sa.text("substr(key, 2, 4)")])
