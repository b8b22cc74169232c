"""The result for one record, as the scoring routes and the Python API return it."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from logitserve.features.matrix import BLOCK_CELL_COUNT, ParsedRecord
from logitserve.model.diagnostics import WarningDetail
from logitserve.model.explanation import Explanation, explain_scores, get_explainer
from logitserve.model.logistic import LogisticModel
from logitserve.model.scores import BatchScores, RecordScore


class Diagnostics(TypedDict):
    """`imputed` lists the missing fields. `warning_details` is present if there are warnings."""

    imputed: Sequence[str]
    warnings: Sequence[str]
    warning_details: NotRequired[Sequence[WarningDetail]]


class Prediction(Diagnostics):
    """The predicted class, as its index and its name."""

    prediction: Literal[0, 1]
    label: str


class Probabilities(Diagnostics):
    """The probability of each class, by name."""

    probabilities: dict[str, float]


class ExplainedPrediction(Prediction, Probabilities, Explanation):
    """The class and the probabilities, with an interval and each field's contribution."""


class ResultFormat[T: Diagnostics]:
    """Scores records, and creates results of the type `T`.

    Class 1 is predicted if its probability is above `threshold`.
    """

    block_cell_count = BLOCK_CELL_COUNT

    def score_record(
        self, model: LogisticModel, record: ParsedRecord, threshold: float
    ) -> tuple[RecordScore, T]:
        """Return the score of `record` together with its result."""
        score = model.score_record(record)
        return score, self.create_result(model, score, threshold)

    def create_for_batch(
        self, model: LogisticModel, scores: BatchScores, threshold: float
    ) -> list[T]:
        create_result = self.create_result
        return [create_result(model, item, threshold) for item in model.list_record_scores(scores)]

    def create_result(self, model: LogisticModel, score: RecordScore, threshold: float) -> T:
        raise NotImplementedError


class _PredictionFormat(ResultFormat[Prediction]):
    def create_result(
        self, model: LogisticModel, score: RecordScore, threshold: float
    ) -> Prediction:
        index: Literal[0, 1] = 1 if score.probability > threshold else 0
        result: Prediction = {
            "prediction": index,
            "label": model.class_names[index],
            "imputed": score.imputed,
            "warnings": (),
        }
        return _add_warnings(result, score) if score.warnings else result


class _ProbabilitiesFormat(ResultFormat[Probabilities]):
    def create_result(
        self, model: LogisticModel, score: RecordScore, threshold: float
    ) -> Probabilities:
        negative, positive = model.class_names
        result: Probabilities = {
            "probabilities": {negative: 1 - score.probability, positive: score.probability},
            "imputed": score.imputed,
            "warnings": (),
        }
        return _add_warnings(result, score) if score.warnings else result


class _ExplanationFormat(ResultFormat[ExplainedPrediction]):
    block_cell_count = 2**12  # a result takes over 2 kB

    def score_record(
        self, model: LogisticModel, record: ParsedRecord, threshold: float
    ) -> tuple[RecordScore, ExplainedPrediction]:
        score, explanation = get_explainer(model).explain_record(record)
        return score, _combine_results(model, score, explanation, threshold)

    def create_for_batch(
        self, model: LogisticModel, scores: BatchScores, threshold: float
    ) -> list[ExplainedPrediction]:
        pairs = zip(model.list_record_scores(scores), explain_scores(model, scores), strict=True)
        return [
            _combine_results(model, score, explanation, threshold) for score, explanation in pairs
        ]


PREDICTION = _PredictionFormat()
PROBABILITIES = _ProbabilitiesFormat()
EXPLANATION = _ExplanationFormat()


def _combine_results(
    model: LogisticModel, score: RecordScore, explanation: Explanation, threshold: float
) -> ExplainedPrediction:
    return {
        **PREDICTION.create_result(model, score, threshold),
        **PROBABILITIES.create_result(model, score, threshold),
        **explanation,
    }


def _add_warnings[T: Diagnostics](result: T, score: RecordScore) -> T:
    result["warnings"] = [warning.message for warning in score.warnings]
    result["warning_details"] = score.warnings
    return result
