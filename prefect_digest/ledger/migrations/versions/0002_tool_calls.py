"""Tool calls, drafts of actions, and runs that go on in another flow run."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("in_doubt", sa.Boolean(), nullable=False),
        sa.Column("output", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("run_id", "key", name=op.f("pk_calls")),
    )
    op.create_index(op.f("ix_calls_job_key_at"), "calls", ["job", "key", "at"])
    for name in ("key", "basis", "flow_run"):
        op.add_column("drafts", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE drafts SET flow_run = run_id")
    op.create_index(op.f("ix_drafts_job_drafted_at"), "drafts", ["job", "drafted_at"])
    op.add_column("runs", sa.Column("flow_run", sa.Text(), nullable=False, server_default=""))
    op.add_column("runs", sa.Column("result", sa.JSON(none_as_null=True), nullable=True))
    op.execute("UPDATE runs SET flow_run = id")
    op.create_index(op.f("ix_runs_flow_run"), "runs", ["flow_run"])
