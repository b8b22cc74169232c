"""Evaluation of a fitted model on labelled records."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logitserve.evaluation.metrics import compute_metrics
from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FloatArray
from logitserve.model.artifact import Evaluation
from logitserve.model.logistic import LogisticModel

_METHOD = "the model as it is, scored on these rows; any that it was trained on flatter it"


@dataclass(frozen=True, eq=False)
class Assessment:
    """The metrics of `model`, with the predictions that they summarize.

    Attributes:
        log_odds, outcomes: Shape (records,), for the records that have an outcome.
        unlabelled_count: The number of records without an outcome, which were skipped.
    """

    model: LogisticModel = field(repr=False)
    evaluation: Evaluation
    log_odds: FloatArray = field(repr=False)
    outcomes: FloatArray = field(repr=False)
    unlabelled_count: int

    def to_dict(self) -> dict[str, Any]:
        """Return the model's name and version and the metrics, as builtin types."""
        return {
            "model": self.model.name,
            "version": self.model.version,
            **self.evaluation.model_dump(),
            "rows_without_outcome": self.unlabelled_count,
        }


def assess_model(
    model: LogisticModel,
    blocks: Iterable[tuple[FloatArray, FloatArray]],
    threshold: float | None = None,
) -> Assessment:
    """Score `blocks` one at a time, and compare the predictions with the outcomes.

    Args:
        model: The model to evaluate.
        blocks: Values of shape (records, features) with outcomes of shape (records,). An outcome
            is 0, 1, or NaN if it is unknown.
        threshold: Replaces the model's threshold.

    Raises:
        InputValidationError: No record has an outcome.
    """
    scored_blocks = [(model.decision_function(values), outcomes) for values, outcomes in blocks]
    log_odds, outcomes = np.concatenate([np.empty((2, 0)), *scored_blocks], axis=1)
    labelled_mask = ~np.isnan(outcomes)
    if not labelled_mask.any():
        raise InputValidationError(f"no row has an outcome in {model.spec.outcome.name}")
    log_odds, outcomes = log_odds[labelled_mask], outcomes[labelled_mask]
    evaluation = compute_metrics(
        log_odds, outcomes, _METHOD, threshold=model.resolve_threshold(threshold)
    )
    return Assessment(model, evaluation, log_odds, outcomes, len(labelled_mask) - len(outcomes))
