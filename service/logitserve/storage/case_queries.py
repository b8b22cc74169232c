"""Statements on cases and subjects, within the caller's transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any

import msgspec
import sqlalchemy as sa

from logitserve.storage.case import Case, Subject, create_case_id, to_utc
from logitserve.storage.database import create_insert
from logitserve.storage.tables import CASES, SUBJECTS

_MAX_PARAMETER_COUNT = 5000

type Row = sa.Row[*tuple[Any, ...]]


def to_case(row: Row) -> Case:
    return msgspec.convert(row, Case, from_attributes=True)


def to_subject(row: Row) -> Subject:
    return msgspec.convert(row, Subject, from_attributes=True)


def insert_new_rows(
    connection: sa.Connection, table: sa.Table[Any], rows: Iterable[Case | Subject]
) -> set[str]:
    """Insert those of `rows` whose id is free, and return their ids."""
    statement = create_insert(connection, table).on_conflict_do_nothing(index_elements=["id"])
    parameters = list(map(msgspec.structs.asdict, rows))
    if not parameters:
        return set()
    return set(connection.scalars(statement.returning(table.c.id), parameters))


def lock_subjects(connection: sa.Connection, subject_ids: Iterable[str]) -> dict[str, Subject]:
    """Return the subjects that exist, and keep other writers from them until the commit."""
    # An update that changes nothing takes the lock in both databases.
    statement = sa.update(SUBJECTS).values(model=SUBJECTS.c.model).returning(SUBJECTS)
    return {
        row.id: to_subject(row)
        for ids in _split_ids(subject_ids)
        for row in connection.execute(statement.where(SUBJECTS.c.id.in_(ids)))
    }


def select_cases(connection: sa.Connection, case_ids: Iterable[str]) -> dict[str, Case]:
    """Return the cases that exist, by id."""
    return {
        row.id: to_case(row)
        for ids in _split_ids(case_ids)
        for row in connection.execute(sa.select(CASES).where(CASES.c.id.in_(ids)))
    }


def select_histories(
    connection: sa.Connection, subject_ids: Iterable[str]
) -> dict[str, list[Case]]:
    """Return the cases of each subject that has any, oldest first."""
    histories: dict[str, list[Case]] = defaultdict(list)
    for ids in _split_ids(subject_ids):
        query = sa.select(CASES).where(CASES.c.subject_id.in_(ids))
        for row in sorted(
            connection.execute(query), key=lambda row: (to_utc(row.observed_at), row.number)
        ):
            histories[row.subject_id].append(to_case(row))
    return dict(histories)


def select_subject_ids(
    connection: sa.Connection, model_name: str, awaiting_only: bool
) -> list[str]:
    """Return the ids of a model's subjects, newest first."""
    query = sa.select(SUBJECTS.c.id).where(SUBJECTS.c.model == model_name)
    if awaiting_only:
        query = query.where(SUBJECTS.c.outcome.is_(None))
    return list(connection.scalars(query.order_by(SUBJECTS.c.number.desc())))


def select_ids_by_time(connection: sa.Connection, subject_ids: Iterable[str]) -> dict[str, str]:
    """Return the ids of the subjects' cases, by the result of `create_case_id` for each."""
    query = sa.select(CASES.c.subject_id, CASES.c.observed_at, CASES.c.id)
    query = query.order_by(CASES.c.number.desc())  # so that the first of equal times is kept
    return {
        create_case_id(subject_id, observed_at): case_id
        for ids in _split_ids(subject_ids)
        for subject_id, observed_at, case_id in connection.execute(
            query.where(CASES.c.subject_id.in_(ids))
        )
    }


def update_subjects(connection: sa.Connection, subjects: Sequence[Subject]) -> None:
    """Overwrite the stored subjects that have the ids of `subjects`."""
    if subjects:
        statement = sa.update(SUBJECTS).where(SUBJECTS.c.id == sa.bindparam("key"))
        rows = [msgspec.structs.asdict(subject) | {"key": subject.id} for subject in subjects]
        connection.execute(statement, rows)


def select_page(
    connection: sa.Connection,
    table: sa.Table[Any],
    model_name: str | None,
    limit: int,
    cursor: int | None,
    awaiting_only: bool,
) -> tuple[Sequence[Row], int | None]:
    """Return up to `limit` rows, newest first, and the cursor of the next page or None."""
    query = sa.select(table).order_by(table.c.number.desc()).limit(limit + 1)
    if model_name is not None:
        query = query.where(table.c.model == model_name)
    if cursor is not None:
        query = query.where(table.c.number < cursor)
    if awaiting_only:
        query = query.where(table.c.outcome.is_(None))
    rows = connection.execute(query).all()
    return rows[:limit], rows[limit - 1].number if len(rows) > limit else None


def _split_ids(ids: Iterable[str]) -> Iterable[tuple[str, ...]]:
    # PostgreSQL rejects a NUL in a parameter, and no stored id has one.
    valid_ids = sorted(item for item in ids if "\0" not in item)
    return batched(valid_ids, _MAX_PARAMETER_COUNT, strict=False)
