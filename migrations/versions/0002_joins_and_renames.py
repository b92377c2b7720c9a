"""Joined tables, renamed conditions, and the origin and failure cause of uploads"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "joined_table",
        sa.Column("dataset_id", sa.Uuid(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("condition_names", sa.JSON(), nullable=False),
        sa.Column("is_subject_specific", sa.Boolean(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name=op.f("fk_joined_table_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_joined_table")),
    )
    op.create_index(op.f("ix_joined_table_dataset_id"), "joined_table", ["dataset_id"])

    # Not in batch mode: on SQLite it may recreate a table, and dropping one cascades to the rows that refer to it.
    op.add_column("dataset", sa.Column("condition_names", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("subject", sa.Column("condition_names", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("subject", sa.Column("joins", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("upload", sa.Column("source_dataset_id", sa.Uuid(), nullable=True))
    op.add_column("upload", sa.Column("source_upload_id", sa.Uuid(), nullable=True))
    op.add_column("upload", sa.Column("is_server_fault", sa.Boolean(), nullable=False, server_default=sa.false()))

    upload = sa.table(
        "upload", sa.column("id", sa.Uuid()), sa.column("findings", sa.JSON()), sa.column("is_server_fault")
    )
    connection = op.get_bind()
    for upload_id, findings in connection.execute(sa.select(upload.c.id, upload.c.findings)).all():
        if any(finding["code"] in ("worker_lost", "internal") for finding in findings):
            connection.execute(upload.update().where(upload.c.id == upload_id).values(is_server_fault=sa.true()))
