"""The model that an update must outperform, and the check that it drops no earlier case."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import BoolArray, Dataset
from logitserve.model.artifact import CASE_LOG, UpdateInfo
from logitserve.model.fingerprints import compute_case_checksums
from logitserve.model.logistic import LogisticModel


class CaseSource(NamedTuple):
    """Where the cases of an update come from.

    Attributes:
        name: `CASE_LOG`, or the name of a table.
        store_id: The id of the case log that holds all of the cases, if one does.
        is_replacement: Whether the cases may replace those of earlier updates.
    """

    name: str
    store_id: str | None = None
    is_replacement: bool = False


class Baseline(NamedTuple):
    """The model that stays in service unless the update outperforms it.

    Attributes:
        model: The current model, or the base model if the current one is retired.
        seen_mask: Shape (cases,). True for the cases that `model` was updated with.
        notice: Why `model` is not the current model, or empty.
        has_withdrawn_cases: Whether the current model is retired even if no update is possible.
    """

    model: LogisticModel
    seen_mask: BoolArray
    notice: str = ""
    has_withdrawn_cases: bool = False


def select_baseline(
    base: LogisticModel, current: LogisticModel, dataset: Dataset, source: CaseSource
) -> Baseline:
    """Match `dataset` against the cases of `current`, to find corrections and deletions.

    Raises:
        InputValidationError: Earlier cases would be dropped, though nobody withdrew them.
    """
    none_seen = np.zeros(len(dataset.outcomes), np.bool_)
    if current.version == base.version:
        return Baseline(current, none_seen)
    rebuild_notice = (
        f"The version in service has an earlier base, so it is rebuilt on {base.version}. "
    )
    if not (update := current.artifact.update):
        return Baseline(base, none_seen, rebuild_notice)
    values = dataset.values[:, : update.feature_count or len(current.feature_names)]
    seen_mask, missing_count = match_cases(
        update.case_checksums, compute_case_checksums(values, dataset.outcomes)
    )
    if update.case_checksums and not source.is_replacement:
        _check_source(base.name, update, source, missing_count, has_overlap=bool(seen_mask.any()))
    if missing_count:
        notice = (
            f"The last update rests on {missing_count:,} cases that were since corrected, deleted "
            "or replaced, so it is retired. "
        )
        return Baseline(base, none_seen, notice, has_withdrawn_cases=not source.is_replacement)
    if update.base_version != base.version:
        return Baseline(base, none_seen, rebuild_notice)
    return Baseline(current, seen_mask)


def match_cases(known_checksums: list[int], checksums: list[int]) -> tuple[BoolArray, int]:
    """Pair equal checksums. Return the mask of paired `checksums`, and the unpaired known count."""
    unmatched = Counter(known_checksums)
    mask = np.zeros(len(checksums), np.bool_)
    for index, checksum in enumerate(checksums):
        if unmatched[checksum]:
            unmatched[checksum] -= 1
            mask[index] = True
    return mask, unmatched.total()


def _check_source(
    name: str, update: UpdateInfo, source: CaseSource, missing_count: int, *, has_overlap: bool
) -> None:
    if source.name == CASE_LOG and update.store_id and update.store_id == source.store_id:
        return
    if source.name == CASE_LOG == update.source:
        # An update of release 0.1.0 has no store id, so its case log is recognized by its cases.
        if not update.store_id and has_overlap:
            return
        raise InputValidationError(
            "the update in service came from another case log. Set LOGITSERVE_DATABASE_URL and "
            "LOGITSERVE_STATE_DIR as they were, or use this case log instead with --replace",
            "other_case_store",
        )
    if missing_count:
        raise InputValidationError(
            f"{missing_count:,} cases of the update in service, from {update.source}, are not in "
            f"{source.name}. To keep them, put all cases in one table, or import each table with "
            f"`logitserve cases import FILE --model {name}` and update from the case log. To drop "
            "or correct them, add --replace",
            "cases_dropped",
        )
