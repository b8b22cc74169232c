"""Subjects. Each existing case becomes a subject of its own, under its id."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

CASES = "logitserve_cases"
SUBJECTS = "logitserve_subjects"


def upgrade() -> None:
    is_postgres = op.get_bind().dialect.name == "postgresql"
    time = sa.DateTime(timezone=True)
    added_columns: list[tuple[str, sa.types.TypeEngine[Any], Any]] = [
        ("subject_id", sa.Text(), ""),
        ("observed_at", time, "1970-01-01 00:00:00"),
        ("metadata", sa.JSON(), "{}"),
        ("revisions", sa.JSON(), "[]"),
        ("is_in_sample", sa.Boolean(), sa.false()),
    ]
    for name, column_type, default in added_columns:
        op.add_column(CASES, sa.Column(name, column_type, nullable=False, server_default=default))
        if is_postgres:  # so that a replica of the previous release cannot store a partial case
            op.alter_column(CASES, name, server_default=None)
    op.execute(f"UPDATE {CASES} SET subject_id = id, observed_at = created_at")
    if not is_postgres:  # SQLite cannot drop a default, so a trigger rejects the partial case
        op.execute(
            f"CREATE TRIGGER logitserve_require_subject BEFORE INSERT ON {CASES} "
            "WHEN NEW.subject_id = '' "
            "BEGIN SELECT RAISE(ABORT, 'a newer release of logitserve has migrated it'); END"
        )
    op.drop_index("logitserve_figures", CASES)
    op.create_index("logitserve_by_subject", CASES, ["subject_id"])

    op.create_table(
        SUBJECTS,
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("outcome", sa.SmallInteger),
        sa.Column("labelled_at", time),
        sa.Column("observed_at", time, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("features", sa.JSON, nullable=False),
        sa.Column("classes", sa.JSON, nullable=False),
        sa.Column("is_in_sample", sa.Boolean, nullable=False),
    )
    if is_postgres:
        # The operator -> rejects a document with an escaped NUL anywhere, such as in a warning.
        classes = r"CAST(replace(CAST(answer AS text), '\u0000', '\u0020') AS json) -> 'classes'"
    else:
        classes = "json_extract(answer, '$.classes')"
    shared = "id, model, outcome, observed_at, version, probability, features, is_in_sample"
    op.execute(
        f"INSERT INTO {SUBJECTS} ({shared}, labelled_at, classes) "
        f"SELECT {shared}, outcome_at, {classes} FROM {CASES} ORDER BY number"
    )
    op.create_index("logitserve_subjects_by_model", SUBJECTS, ["model", "number"])
    op.create_index("logitserve_subjects_by_outcome", SUBJECTS, ["outcome", "model", "number"])
    op.create_index("logitserve_subjects_awaiting", SUBJECTS, ["outcome", "number"])
    if is_postgres:  # the planner has no statistics for the new table and columns
        op.execute(f"ANALYZE {CASES}, {SUBJECTS}")
