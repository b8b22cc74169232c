"""Versions of models, and the id by which an update recognizes the case log that it came from."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "logitserve_model_versions",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("base_version", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "logitserve_model_histories",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("base_version", sa.Text, primary_key=True),
        sa.Column("versions", sa.Text, nullable=False),
    )
    store = op.create_table("logitserve_store", sa.Column("id", sa.Text, primary_key=True))
    op.bulk_insert(store, [{"id": str(uuid.uuid4())}])
