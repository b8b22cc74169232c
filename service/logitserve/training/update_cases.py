"""Selection of the cases that an update counts."""

from collections.abc import Callable

import numpy as np

from logitserve.evaluation.duplicates import group_duplicates
from logitserve.features.matrix import BoolArray, Dataset
from logitserve.model.fingerprints import (
    compute_case_checksums,
    flip_checksum_outcomes,
    unpack_case_checksums,
)
from logitserve.model.logistic import LogisticModel

_MIN_REPEATED_FRACTION = 0.9
# Records that equal a training record by chance often have the other outcome.
_MIN_AGREEMENT_ODDS = 10


def select_new_cases(
    base: LogisticModel, dataset: Dataset, *, may_have_copies: bool
) -> tuple[Dataset, list[str]]:
    """Return the independent cases that `base` was not fitted to, and a notice for each exclusion.

    Args:
        base: The trained model. Its features are the first columns of `dataset.values`.
        dataset: Of each subject's records, the first is used.
        may_have_copies: Whether identical records may be copies, and not distinct subjects.
    """
    exclusions: list[tuple[str, Callable[[Dataset], BoolArray]]] = [
        ("without any finding", lambda cases: np.asarray(np.isnan(cases.values).all(axis=1))),
        ("after the first of their subject", _find_later_records),
        ("that the model was trained on", lambda cases: _find_training_records(base, cases)),
    ]
    if may_have_copies:
        exclusions.insert(2, ("that repeat another row", _find_copies))
    notices = []
    for description, find_excluded in exclusions:
        if len(dataset.outcomes) and (count := int((mask := find_excluded(dataset)).sum())):
            notices.append(f"Left out {count:,} {'row' if count == 1 else 'rows'} {description}.")
            dataset = dataset.select_records(~mask)
    return dataset, notices


def _find_later_records(dataset: Dataset) -> BoolArray:
    mask = np.ones(len(dataset.groups), np.bool_)
    first_indices = np.full(dataset.groups.max() + 1, len(mask))
    np.minimum.at(first_indices, dataset.groups, np.arange(len(mask)))
    mask[first_indices] = False
    return mask


def _find_copies(dataset: Dataset) -> BoolArray:
    """Real tables repeat some rows, so rows are copies only if nearly all of them repeat."""
    grouped = group_duplicates(dataset, _MIN_REPEATED_FRACTION)
    is_repeated = np.bincount(grouped.groups)[grouped.groups] > 1
    return _find_later_records(grouped) & (is_repeated.mean() >= _MIN_REPEATED_FRACTION)


def _find_training_records(base: LogisticModel, dataset: Dataset) -> BoolArray:
    mask = np.zeros(len(dataset.outcomes), np.bool_)
    training = base.artifact.training
    if not training or not len(known := unpack_case_checksums(training)):
        return mask
    values = dataset.values[:, : len(base.feature_names)]
    checksums = np.array(compute_case_checksums(values, dataset.outcomes))
    if not (is_match := np.isin(checksums, known)).any():
        return mask
    is_contradiction = np.isin(flip_checksum_outcomes(checksums, values.shape[1]), known)
    if is_match.sum() > _MIN_AGREEMENT_ODDS * (is_contradiction & ~is_match).sum():
        return is_match
    return mask
