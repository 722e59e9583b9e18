"""Client secrets for the Realtime protocol."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "client_secrets",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("granted", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_client_secrets"),
    )
    op.create_index("ix_client_secrets_user_id", "client_secrets", ["user_id"])
    op.create_index("ix_client_secrets_expires_at", "client_secrets", ["expires_at"])
