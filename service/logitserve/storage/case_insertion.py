"""Insertion of cases into their subjects."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from logitserve.exceptions import ConflictError
from logitserve.features.text import format_value
from logitserve.storage.case import Case, Subject, create_subject, to_utc
from logitserve.storage.case_queries import (
    insert_new_rows,
    lock_subjects,
    select_cases,
    select_histories,
    select_ids_by_time,
    update_subjects,
)
from logitserve.storage.tables import CASES, SUBJECTS


class CaseConflictError(ConflictError):
    """The case `case_id` contradicts a stored case or subject. `key` names the part that does."""

    def __init__(self, case_id: str, message: str, code: str, key: str) -> None:
        super().__init__(message, code, ("body", key))
        self.case_id = case_id


class InsertionResult(NamedTuple):
    """The ids of the cases that were new, and of the existing subjects that got an outcome."""

    new_case_ids: set[str]
    labelled_subject_ids: set[str]


def insert_cases(
    connection: sa.Connection, cases: Sequence[Case], *, is_import: bool = False
) -> InsertionResult:
    """Store the cases that are new. They must have distinct ids.

    An outcome on any case applies to its whole subject. A case whose `observed_at` equals its
    `created_at` has the default time, and so agrees with a stored case of any time.

    With `is_import`, a case whose id comes from `create_case_id` is the stored case of that
    subject and time. Only parsed values are compared, since an export has no others.

    Raises:
        CaseConflictError: The caller must roll back.
    """
    now = datetime.now(UTC)
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.subject_id].append(case)
    subjects = {key: _create_new_subject(group, now) for key, group in groups.items()}
    new_subject_ids: set[str] = set()
    stored_subjects: dict[str, Subject] = {}
    # This repeats if another transaction deletes a subject between the two statements.
    while pending_ids := groups.keys() - new_subject_ids - stored_subjects.keys():
        pending = (subject for key, subject in subjects.items() if key in pending_ids)
        new_subject_ids |= insert_new_rows(connection, SUBJECTS, pending)
        stored_subjects |= lock_subjects(connection, pending_ids - new_subject_ids)

    labelled_ids = set()
    for key, stored in stored_subjects.items():
        if stored.outcome is None and subjects[key].outcome is not None:
            labelled_ids.add(key)
            stored = replace(stored, outcome=subjects[key].outcome, labelled_at=now)
        subjects[key] = stored
    stored_ids = select_ids_by_time(connection, stored_subjects) if is_import else {}
    rows = (
        _inherit_outcome(case, subjects[case.subject_id])
        for case in cases
        if case.id not in stored_ids
    )
    new_case_ids = insert_new_rows(connection, CASES, rows)
    resent_cases = [case for case in cases if case.id not in new_case_ids]
    _check_resent_cases(connection, resent_cases, stored_ids, is_import)
    for case in cases:
        if case.subject_id in stored_subjects:
            _check_subject(case, subjects[case.subject_id], is_new=case.id in new_case_ids)

    if labelled_ids:
        statement = sa.update(CASES).where(CASES.c.subject_id == sa.bindparam("key"))
        changes = [
            {"key": key, "outcome": subjects[key].outcome, "outcome_at": now}
            for key in labelled_ids
        ]
        connection.execute(statement, changes)
    extended_ids = {case.subject_id for case in cases if case.id in new_case_ids} - new_subject_ids
    refresh_subjects(connection, {key: subjects[key] for key in extended_ids | labelled_ids})
    return InsertionResult(new_case_ids, labelled_ids)


def refresh_subjects(connection: sa.Connection, subjects: Mapping[str, Subject]) -> None:
    """Store the outcome of each locked subject with its first case, or delete it if it has none."""
    histories = select_histories(connection, subjects)
    update_subjects(
        connection,
        [
            create_subject(cases, subjects[key].outcome, subjects[key].labelled_at)
            for key, cases in histories.items()
        ],
    )
    for key in subjects.keys() - histories.keys():
        connection.execute(sa.delete(SUBJECTS).where(SUBJECTS.c.id == key))


def _create_new_subject(cases: Sequence[Case], now: datetime) -> Subject:
    outcome = next((case.outcome for case in cases if case.outcome is not None), None)
    subject = create_subject(cases, outcome, None if outcome is None else now)
    for case in cases[1:]:
        if case.outcome not in (None, outcome):
            message = f"another row gives the subject {format_value(subject.id)} another outcome"
            raise CaseConflictError(case.id, message, "outcome_differs", "outcome")
        _check_subject(case, subject, is_new=False)
    return subject


def _inherit_outcome(case: Case, subject: Subject) -> Case:
    if subject.outcome is None:
        return case
    return replace(case, outcome=subject.outcome, outcome_at=subject.labelled_at)


def _check_subject(case: Case, subject: Subject, is_new: bool) -> None:
    name = f"the subject {format_value(subject.id)}"
    if case.model != subject.model or (is_new and case.answer.classes != subject.classes):
        message = f"{name} belongs to another model, {subject.model}; use another subject_id"
        raise CaseConflictError(case.id, message, "subject_differs", "subject_id")
    if is_new and case.id == subject.id:
        message = f"{name} has this id; give the case another id, and a subject_id"
        raise CaseConflictError(case.id, message, "subject_differs", "id")
    if case.outcome not in (None, subject.outcome):
        message = f"{name} has another outcome; correct it with PUT /subjects/{{id}}/outcome"
        raise CaseConflictError(case.id, message, "outcome_differs", "outcome")


def _check_resent_cases(
    connection: sa.Connection, cases: Sequence[Case], stored_ids: Mapping[str, str], is_import: bool
) -> None:
    stored_cases = select_cases(connection, (stored_ids.get(case.id, case.id) for case in cases))
    for case in cases:
        stored = stored_cases.get(stored_ids.get(case.id, case.id))
        if not stored or not _is_same_case(stored, case, is_import):
            raise CaseConflictError(
                case.id,
                "a case with this id has another model, subject, time or other values; correct it "
                "with PATCH, delete it, or use another id",
                "case_differs",
                "id",
            )


def _is_same_case(stored: Case, case: Case, is_import: bool) -> bool:
    stored_time = to_utc(stored.observed_at).replace(microsecond=0)
    return (
        (stored.model, stored.subject_id) == (case.model, case.subject_id)
        and case.observed_at in (case.created_at, stored_time)
        and all(stored.metadata.get(key) == value for key, value in case.metadata.items())
        and any(
            (is_import and state.features == case.features) or state.has_same_values(case)
            for state in (stored, *stored.revisions)
        )
    )
