"""An emotion and an intensity for each sentence."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("messages", sa.Column("shifts", sa.JSON))
    op.add_column("turns", sa.Column("shifts", sa.JSON))
    op.add_column("turns", sa.Column("intensity", sa.Double))
