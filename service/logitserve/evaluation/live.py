"""The metrics of a model in service, from the predictions stored with its cases."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logitserve.evaluation.calibration import compute_log_odds
from logitserve.evaluation.metrics import compute_metrics
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import DEFAULT_THRESHOLD

MIN_CLASS_COUNT = 15

_METHOD = "the predictions as they were made when each case was logged, against its outcome"
_TOO_FEW_NOTE = f"Too few to judge: that takes at least {MIN_CLASS_COUNT} outcomes of each class."


def compute_live_metrics(
    versions: Mapping[str, tuple[FloatArray, FloatArray]],
    thresholds: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Return the metrics of all cases, with those of each version under the key `versions`.

    Args:
        versions: The probabilities of class 1 and the outcomes, both of shape (cases,), by model
            version. An outcome is NaN until it is known.
        thresholds: The threshold at which each version labelled its cases. The default is 0.5.
    """
    columns = {
        version: (
            *cases,
            np.full(len(cases[0]), (thresholds or {}).get(version, DEFAULT_THRESHOLD)),
        )
        for version, cases in versions.items()
    }
    by_version = {version: _summarize_cases(*cases) for version, cases in columns.items()}
    if len(by_version) == 1:
        [overall] = by_version.values()
    else:
        overall = _summarize_cases(*np.concatenate([np.empty((3, 0)), *columns.values()], axis=1))
    return overall | {"versions": by_version}


def _summarize_cases(
    probabilities: FloatArray, outcomes: FloatArray, thresholds: FloatArray
) -> dict[str, Any]:
    labelled_mask = ~np.isnan(outcomes)
    labelled_count, positive_count = int(labelled_mask.sum()), int(outcomes[labelled_mask].sum())
    has_too_few = min(positive_count, labelled_count - positive_count) < MIN_CLASS_COUNT
    summary = {
        "cases": len(outcomes),
        "awaiting_outcome": len(outcomes) - labelled_count,
        "too_few": has_too_few,
        "note": _TOO_FEW_NOTE if has_too_few else None,
    }
    if not labelled_count:
        return summary | {"n": 0, "error_rate": None, "calibration_status": "too_few"}
    log_odds = compute_log_odds(probabilities[labelled_mask])
    evaluation = compute_metrics(
        log_odds, outcomes[labelled_mask], _METHOD, threshold=thresholds[labelled_mask]
    )
    return summary | evaluation.model_dump()
