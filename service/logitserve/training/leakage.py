"""Detection of target leakage, as from a feature that is recorded after the outcome."""

import numpy as np

from logitserve.evaluation.roc import estimate_auc
from logitserve.features.matrix import BoolArray, Dataset, FloatArray
from logitserve.features.spec import Feature, ModelSpec
from logitserve.training.sentinels import predicts_outcome

_MIN_LEAKAGE_AUC = 0.99
_MAX_RECORDS_PER_CLASS = 25_000


def find_target_leakage(spec: ModelSpec, dataset: Dataset) -> list[str]:
    """Return the names of the features whose value or absence ranks outcomes almost perfectly."""
    classes = (np.flatnonzero(dataset.outcomes == outcome) for outcome in (0, 1))
    negatives, positives = (
        dataset.values[rows[:: len(rows) // _MAX_RECORDS_PER_CLASS + 1]] for rows in classes
    )
    outcomes = np.repeat([0.0, 1.0], [len(negatives), len(positives)])
    overlap_mask = _find_overlapping_features(negatives, positives)
    return [
        feature.name
        for index, feature in enumerate(spec.fields)
        if not feature.unused
        and (feature.levels or not overlap_mask[index])
        and _has_leakage(feature, np.append(negatives[:, index], positives[:, index]), outcomes)
    ]


def find_informative_missingness(spec: ModelSpec, dataset: Dataset) -> list[str]:
    """Return the names of the features without an indicator whose absence predicts the outcome."""
    return [
        feature.name
        for feature, missing_mask in zip(
            spec.fields, np.isnan(dataset.values).T.copy(), strict=True
        )
        if not (feature.unused or feature.missing_indicator)
        and missing_mask.any()
        and predicts_outcome(missing_mask, dataset.outcomes)
    ]


def _find_overlapping_features(negatives: FloatArray, positives: FloatArray) -> BoolArray:
    """Return the mask of the features whose values misorder too many pairs, in either direction.

    It needs no sorting: each positive below a threshold is misordered with each negative above it.
    Both arguments have shape (records, features).
    """
    if not len(negatives) or not len(positives):
        return np.ones(negatives.shape[1], np.bool_)
    observed_mask = negatives == negatives
    thresholds = negatives.sum(axis=0, where=observed_mask) / np.maximum(observed_mask.sum(0), 1)
    low_negatives, low_positives = ((x <= thresholds).mean(axis=0) for x in (negatives, positives))
    high_negatives, high_positives = ((x > thresholds).mean(axis=0) for x in (negatives, positives))
    fractions = np.minimum(low_positives * high_negatives, high_positives * low_negatives)
    overlap_mask: BoolArray = fractions > 1 - _MIN_LEAKAGE_AUC + 1e-9
    return overlap_mask


def _has_leakage(feature: Feature, column: FloatArray, outcomes: FloatArray) -> bool:
    missing_mask = np.isnan(column)
    if feature.levels:
        # Levels are ranked by their rate of class 1, shrunk toward the overall rate.
        levels = np.where(missing_mask, len(feature.levels), column).astype(np.intp)
        positive_counts = np.bincount(levels, outcomes) + 2 * outcomes.mean()
        rankings = [(positive_counts / (np.bincount(levels) + 2))[levels]]
    else:
        rankings = [np.where(missing_mask, extreme, column) for extreme in (-np.inf, np.inf)]
    areas = (estimate_auc(ranking, outcomes) for ranking in rankings)
    return any(max(auc.value, 1 - auc.value) >= _MIN_LEAKAGE_AUC for auc in areas if auc)
