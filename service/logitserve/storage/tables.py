"""The database's tables, as the latest revision in `migrations/` leaves them."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column

METADATA = sa.MetaData()


class CaseColumns(sa.TypedColumns):
    """The attributes of `Case`, and `number`, which orders cases by insertion."""

    number: Column[int] = Column(
        sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True
    )
    id: Column[str] = Column(sa.Text, nullable=False, unique=True)
    model: Column[str] = Column(sa.Text, nullable=False)
    version: Column[str] = Column(sa.Text, nullable=False)
    probability: Column[float] = Column(sa.Double, nullable=False)
    outcome: Column[int] = Column(sa.SmallInteger, nullable=True)
    created_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=False)
    outcome_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=True)
    features: Column[dict[str, Any]] = Column(sa.JSON, nullable=False)
    sent: Column[Any] = Column(sa.JSON, nullable=False)
    answer: Column[dict[str, Any]] = Column(sa.JSON, nullable=False)
    subject_id: Column[str] = Column(sa.Text, nullable=False)
    observed_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=False)
    metadata: Column[dict[str, Any]] = Column(sa.JSON, nullable=False)
    revisions: Column[list[Any]] = Column(sa.JSON, nullable=False)
    is_in_sample: Column[bool] = Column(sa.Boolean, nullable=False)


class SubjectColumns(sa.TypedColumns):
    """The attributes of `Subject`, and `number`, which orders subjects by insertion."""

    number: Column[int] = Column(
        sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True
    )
    id: Column[str] = Column(sa.Text, nullable=False, unique=True)
    model: Column[str] = Column(sa.Text, nullable=False)
    outcome: Column[int] = Column(sa.SmallInteger, nullable=True)
    labelled_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=True)
    observed_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=False)
    version: Column[str] = Column(sa.Text, nullable=False)
    probability: Column[float] = Column(sa.Double, nullable=False)
    features: Column[dict[str, Any]] = Column(sa.JSON, nullable=False)
    classes: Column[list[str]] = Column(sa.JSON, nullable=False)
    is_in_sample: Column[bool] = Column(sa.Boolean, nullable=False)


class VersionColumns(sa.TypedColumns):
    """The attributes of `StoredVersion`, and the model file."""

    model: Column[str] = Column(sa.Text, primary_key=True)
    base_version: Column[str] = Column(sa.Text, primary_key=True)
    version: Column[str] = Column(sa.Text, primary_key=True)
    created_at: Column[datetime] = Column(sa.DateTime(timezone=True), nullable=False)
    content: Column[bytes] = Column(sa.LargeBinary, nullable=False)


class HistoryColumns(sa.TypedColumns):
    """A `Lineage`, and its activated versions, separated by spaces."""

    model: Column[str] = Column(sa.Text, primary_key=True)
    base_version: Column[str] = Column(sa.Text, primary_key=True)
    versions: Column[str] = Column(sa.Text, nullable=False)


class StoreColumns(sa.TypedColumns):
    """One row, with the random id of this case log."""

    id: Column[str] = Column(sa.Text, primary_key=True)


VERSIONS = sa.Table("logitserve_model_versions", METADATA, VersionColumns)
HISTORIES = sa.Table("logitserve_model_histories", METADATA, HistoryColumns)
STORE = sa.Table("logitserve_store", METADATA, StoreColumns)
CASES = sa.Table(
    "logitserve_cases",
    METADATA,
    CaseColumns,
    sa.Index("logitserve_by_model", "model", "number"),
    sa.Index("logitserve_by_outcome", "outcome", "model", "number"),
    sa.Index("logitserve_by_subject", "subject_id"),
)
SUBJECTS = sa.Table(
    "logitserve_subjects",
    METADATA,
    SubjectColumns,
    sa.Index("logitserve_subjects_by_model", "model", "number"),
    sa.Index("logitserve_subjects_by_outcome", "outcome", "model", "number"),
    sa.Index("logitserve_subjects_awaiting", "outcome", "number"),
)
