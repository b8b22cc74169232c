"""The queries of the case log. Import this module lazily, because it loads SQLAlchemy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import batched
from typing import NamedTuple

import msgspec
import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from logitserve.exceptions import InputValidationError, NotFoundError
from logitserve.features.matrix import Dataset, FloatArray
from logitserve.model.logistic import LogisticModel
from logitserve.settings import Settings
from logitserve.storage.case import Case, StoredPrediction, Subject, to_utc
from logitserve.storage.case_insertion import InsertionResult, insert_cases, refresh_subjects
from logitserve.storage.case_queries import (
    lock_subjects,
    select_cases,
    select_histories,
    select_page,
    select_subject_ids,
    to_case,
    to_subject,
)
from logitserve.storage.case_scoring import export_features
from logitserve.storage.database import Database
from logitserve.storage.tables import CASES, STORE, SUBJECTS

_SCAN_PAGE_SIZE = 2000

# Takes a subject, and returns the index of its outcome, or None to withdraw the outcome.
type OutcomeParser = Callable[[Subject], int | None]


class VersionPredictions(NamedTuple):
    """The subjects of one model version, as arrays of shape (subjects,). No outcome is NaN."""

    probabilities: FloatArray
    outcomes: FloatArray
    observed_times: NDArray[np.datetime64]  # UTC


class CaseRepository:
    """Stores and finds cases and their subjects.

    Every method blocks, and can raise `StorageUnavailableError`. Those that take an id raise
    `NotFoundError` if it is unknown. A subject is returned as its cases, oldest first.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_store_id(self) -> str:
        """Return the random id that this case log got when it was created or migrated."""
        with self._database.begin_transaction() as connection:
            return connection.execute(sa.select(STORE.c.id)).scalar_one()

    def add_case(self, case: Case) -> tuple[Case, bool]:
        """Store `case` as `add_cases` does. Return the stored case, and whether it is new."""
        with self._database.begin_transaction() as connection:
            is_new = bool(insert_cases(connection, [case]).new_case_ids)
            return _get_case(connection, case.id), is_new

    def add_cases(self, cases: Sequence[Case]) -> InsertionResult:
        """Store all new cases among `cases`, or none.

        Raises:
            CaseConflictError: A case contradicts a stored case or subject.
        """
        with self._database.begin_transaction() as connection:
            return insert_cases(connection, cases, is_import=True)

    def get_case(self, case_id: str) -> Case:
        """Return one case."""
        with self._database.begin_transaction() as connection:
            return _get_case(connection, case_id)

    def update_case(self, case_id: str, revise: Callable[[Case], Case]) -> Case:
        """Replace a case by the result of `revise`, and return that."""
        with self._database.begin_transaction() as connection:
            subject = _lock_subject_of_case(connection, case_id)
            case = revise(_get_case(connection, case_id))
            values = msgspec.structs.asdict(case)
            connection.execute(sa.update(CASES).where(CASES.c.id == case_id).values(values))
            refresh_subjects(connection, {subject.id: subject})
            return case

    def delete_case(self, case_id: str) -> None:
        """Delete one case, and its subject if that has no other."""
        with self._database.begin_transaction() as connection:
            subject = _lock_subject_of_case(connection, case_id)
            connection.execute(sa.delete(CASES).where(CASES.c.id == case_id))
            refresh_subjects(connection, {subject.id: subject})

    def set_case_outcome(self, case_id: str, parse_outcome: OutcomeParser) -> Case:
        """Set the outcome of a case's subject, and return the case."""
        with self._database.begin_transaction() as connection:
            _set_outcome(connection, _lock_subject_of_case(connection, case_id), parse_outcome)
            return _get_case(connection, case_id)

    def set_subject_outcome(self, subject_id: str, parse_outcome: OutcomeParser) -> list[Case]:
        """Set the outcome of a subject, and return the subject."""
        with self._database.begin_transaction() as connection:
            _set_outcome(connection, _lock_subject(connection, subject_id), parse_outcome)
            return select_histories(connection, [subject_id])[subject_id]

    def get_subject(self, subject_id: str) -> list[Case]:
        """Return one subject."""
        with self._database.begin_transaction() as connection:
            cases = select_histories(connection, [subject_id]).get(subject_id)
        if not cases:
            raise _create_not_found_error("subject")
        return cases

    def delete_subject(self, subject_id: str) -> None:
        """Delete a subject with all its cases."""
        with self._database.begin_transaction() as connection:
            subject = _lock_subject(connection, subject_id)
            connection.execute(sa.delete(CASES).where(CASES.c.subject_id == subject_id))
            refresh_subjects(connection, {subject_id: subject})

    def list_cases(
        self,
        model_name: str | None,
        limit: int,
        cursor: int | None = None,
        *,
        awaiting_only: bool = False,
    ) -> tuple[list[Case], int | None]:
        """Return up to `limit` cases, newest first, and the cursor of the next page or None.

        Args:
            model_name: Selects the cases of one model. None selects all.
            limit: The size of the page.
            cursor: The cursor that the previous call returned.
            awaiting_only: Selects the cases without an outcome.
        """
        with self._database.begin_transaction() as connection:
            rows, cursor = select_page(connection, CASES, model_name, limit, cursor, awaiting_only)
        return list(map(to_case, rows)), cursor

    def list_subjects(
        self,
        model_name: str | None,
        limit: int,
        cursor: int | None = None,
        *,
        awaiting_only: bool = False,
    ) -> tuple[list[list[Case]], int | None]:
        """Return a page of subjects, as `list_cases` returns cases."""
        with self._database.begin_transaction() as connection:
            rows, cursor = select_page(
                connection, SUBJECTS, model_name, limit, cursor, awaiting_only
            )
            histories = select_histories(connection, [row.id for row in rows])
        return [histories[row.id] for row in rows if row.id in histories], cursor

    def iter_subjects(self, model_name: str) -> Iterator[Subject]:
        """Yield a model's subjects, newest first, each with its first case's prediction."""
        cursor = None
        while True:
            with self._database.begin_transaction() as connection:
                rows, cursor = select_page(
                    connection, SUBJECTS, model_name, _SCAN_PAGE_SIZE, cursor, False
                )
            yield from map(to_subject, rows)
            if cursor is None:
                return

    def iter_cases(self, model_name: str, *, awaiting_only: bool = False) -> Iterator[Case]:
        """Yield a model's cases, newest first. One transaction per page lets writers proceed."""
        cursor = None
        while True:
            cases, cursor = self.list_cases(
                model_name, _SCAN_PAGE_SIZE, cursor, awaiting_only=awaiting_only
            )
            yield from cases
            if cursor is None:
                return

    def iter_cases_by_subject(
        self, model_name: str, *, awaiting_only: bool = False
    ) -> Iterator[Case]:
        """Yield a model's cases, grouped by subject. Subjects and cases are newest first."""
        with self._database.begin_transaction() as connection:
            subject_ids = select_subject_ids(connection, model_name, awaiting_only)
        for page in batched(subject_ids, _SCAN_PAGE_SIZE // 4, strict=False):
            with self._database.begin_transaction() as connection:
                histories = select_histories(connection, page)
            for subject_id in page:
                yield from reversed(histories.get(subject_id, []))

    def load_predictions(
        self, model_name: str, since: datetime | None = None, until: datetime | None = None
    ) -> dict[str, VersionPredictions]:
        """Return a model's out-of-sample subjects from `since` to `until` inclusive, by version."""
        query = sa.select(
            SUBJECTS.c.version, SUBJECTS.c.observed_at, SUBJECTS.c.probability, SUBJECTS.c.outcome
        ).order_by(SUBJECTS.c.number)
        query = query.where(_filter_subjects(model_name, since, until), ~SUBJECTS.c.is_in_sample)
        with self._database.begin_transaction() as connection:
            rows = connection.execute(query).all()
        if not rows:
            return {}
        versions, datetimes, *columns = zip(*rows, strict=True)
        probabilities, outcomes = np.array(columns, np.float64)
        seconds = np.array([to_utc(time).timestamp() for time in datetimes])
        times = np.round(seconds * 1e6).astype(np.int64).astype("datetime64[us]")
        unique_versions, indices = np.unique(versions, return_inverse=True)
        masks = (indices == index for index in range(len(unique_versions)))
        return {
            version: VersionPredictions(probabilities[mask], outcomes[mask], times[mask])
            for version, mask in zip(unique_versions.tolist(), masks, strict=True)
        }

    def load_recent_features(
        self,
        model_name: str,
        limit: int,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[dict[str, float | str]]:
        """Return the values of the last `limit` subjects from `since` to `until`, newest first."""
        query = sa.select(SUBJECTS.c.features).where(_filter_subjects(model_name, since, until))
        query = query.order_by(SUBJECTS.c.observed_at.desc(), SUBJECTS.c.number.desc())
        with self._database.begin_transaction() as connection:
            return list(connection.scalars(query.limit(limit)))

    def load_thresholds(self, model_name: str, versions: Iterable[str]) -> dict[str, float]:
        """Return the threshold of each of `versions` that has cases, which all share it."""
        query = sa.select(CASES.c.answer).where(CASES.c.model == model_name).limit(1)
        with self._database.begin_transaction() as connection:
            return {
                version: msgspec.convert(answer, StoredPrediction).threshold
                for version in versions
                if (answer := connection.scalar(query.where(CASES.c.version == version)))
            }

    def load_dataset(self, model: LogisticModel) -> Dataset:
        """Return the first case of each subject with an outcome, oldest first.

        Raises:
            InputValidationError: A case has an outcome or a value that the spec does not allow.
        """
        blocks = [np.empty((0, len(model.feature_names)))]
        outcomes: list[bool] = []
        labelled = (item for item in self.iter_subjects(model.name) if item.outcome is not None)
        for cases in batched(labelled, _SCAN_PAGE_SIZE, strict=False):
            if any(case.outcome_name not in model.class_names for case in cases):
                raise InputValidationError(
                    f"the case log has cases of an earlier {model.name}, with other classes"
                )
            records = [export_features(case.features, model) for case in cases]
            blocks.append(model.feature_parser.parse_records(records).values)
            outcomes += (case.outcome_name == model.class_names[1] for case in cases)
        return Dataset(
            values=np.concatenate(blocks)[::-1].copy(),
            outcomes=np.array(outcomes[::-1], np.float64),
            groups=np.arange(len(outcomes)),
            holdout_mask=np.zeros(len(outcomes), np.bool_),
        )


def create_case_repository(settings: Settings) -> CaseRepository:
    """Return the repository that `settings` configure. It connects at first use."""
    return CaseRepository(Database(settings))


def _filter_subjects(
    model_name: str, since: datetime | None, until: datetime | None
) -> sa.ColumnElement[bool]:
    condition = SUBJECTS.c.model == model_name
    if since:
        condition &= SUBJECTS.c.observed_at >= to_utc(since)
    if until:
        condition &= SUBJECTS.c.observed_at <= to_utc(until)
    return condition


def _get_case(connection: sa.Connection, case_id: str) -> Case:
    if case := select_cases(connection, [case_id]).get(case_id):
        return case
    raise _create_not_found_error("case")


def _lock_subject(connection: sa.Connection, subject_id: str) -> Subject:
    if subject := lock_subjects(connection, [subject_id]).get(subject_id):
        return subject
    raise _create_not_found_error("subject")


def _lock_subject_of_case(connection: sa.Connection, case_id: str) -> Subject:
    return _lock_subject(connection, _get_case(connection, case_id).subject_id)


def _set_outcome(connection: sa.Connection, subject: Subject, parse_outcome: OutcomeParser) -> None:
    outcome = parse_outcome(subject)
    outcome_at = None if outcome is None else datetime.now(UTC)
    statement = sa.update(CASES).where(CASES.c.subject_id == subject.id)
    connection.execute(statement.values(outcome=outcome, outcome_at=outcome_at))
    labelled_at = outcome_at and (subject.labelled_at or outcome_at)
    subject = msgspec.structs.replace(subject, outcome=outcome, labelled_at=labelled_at)
    refresh_subjects(connection, {subject.id: subject})


def _create_not_found_error(kind: str) -> NotFoundError:
    return NotFoundError(f"there is no {kind} with this id", f"unknown_{kind}", ("path", "id"))
