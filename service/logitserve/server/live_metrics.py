"""The content of `GET /cases/metrics`, from the case log."""

from typing import Any

from logitserve.model.logistic import LogisticModel
from logitserve.server.case_schemas import LiveMetricsQuery
lazy from logitserve.evaluation.drift import LONG_WINDOW_SIZE, compute_drift
lazy from logitserve.evaluation.live import compute_live_metrics
lazy from logitserve.evaluation.trends import compute_trends
lazy from logitserve.storage.case_repository import CaseRepository


def load_live_metrics(
    repository: CaseRepository, model: LogisticModel, query: LiveMetricsQuery
) -> dict[str, Any]:
    """Return the metrics, trends and drift of the subjects of `model` that `query` selects."""
    predictions = repository.load_predictions(model.name, query.since, query.until)
    metrics = compute_live_metrics(
        {version: (item.probabilities, item.outcomes) for version, item in predictions.items()},
        repository.load_thresholds(model.name, predictions),
    )
    records = repository.load_recent_features(
        model.name, LONG_WINDOW_SIZE, query.since, query.until
    )
    trends = compute_trends(predictions.values(), query.period)
    return metrics | trends | {"drift": compute_drift(model, records)}
