"""What a pipeline's runs leave for later ones, and the failure that a step was settled on."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "progress",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("recorded", sa.DateTime(), nullable=False),
        sa.Column("report", sa.Text(), nullable=True),
        sa.Column("output", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("job", "run_id", "step", name=op.f("pk_progress")),
    )
    op.add_column("calls", sa.Column("failure", sa.Text(), nullable=False, server_default=""))
    op.add_column("calls", sa.Column("recorded", sa.Float(), nullable=False, server_default="0"))
