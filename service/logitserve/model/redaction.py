"""Removal of a site's own details from an updated model's metadata."""

from dataclasses import replace
from functools import lru_cache

from logitserve.model.artifact import CASE_LOG, Evaluation
from logitserve.model.logistic import LogisticModel

_REDACTED_SOURCE = "a local table"
_OUTCOME_RATE_METRICS = ("observed_rate", "predicted_rate", "calibration_intercept")


@lru_cache(maxsize=16)
def redact_update(model: LogisticModel) -> LogisticModel:
    """Return `model` without the name of its update's table and the counts of its outcomes."""
    artifact = model.artifact
    if not artifact.training or not (update := artifact.update):
        return model
    source = CASE_LOG if update.source == CASE_LOG else _REDACTED_SOURCE

    def redact_text(text: str) -> str:
        return text.replace(f"cases from {update.source}", f"cases from {source}")

    limits = tuple(map(redact_text, model.spec.about.limits))
    about = model.spec.about.model_copy(update={"limits": limits})
    update_changes = {"update": update.model_copy(update={"source": source})}
    evaluations = {
        name: _redact_evaluation(item, redact_text(item.method))
        for name, item in artifact.evaluations.items()
    }
    artifact = replace(
        artifact,
        spec=model.spec.model_copy(update={"about": about}),
        training=artifact.training.model_copy(update=update_changes),
        evaluations=evaluations,
        stored_version=model.version,
    )
    return LogisticModel(artifact, model.name)


def _redact_evaluation(evaluation: Evaluation, method: str) -> Evaluation:
    intervals = {
        name: bounds
        for name, bounds in evaluation.intervals.items()
        if name not in _OUTCOME_RATE_METRICS
    }
    removed = dict.fromkeys(("confusion", *_OUTCOME_RATE_METRICS))
    return evaluation.model_copy(
        update=removed | {"method": method, "calibration": [], "intervals": intervals}
    )
