"""Example requests, from the example record in each model's spec."""

from collections import defaultdict
from collections.abc import Sequence

from logitserve.model.logistic import LogisticModel
from logitserve.server.openapi.references import NEW_CASE, NEW_OUTCOME, PREDICT_REQUEST, Schema
from logitserve.server.v1.prediction import V1PredictRequest
from logitserve.server.v2.schemas import InferRequest


def create_body_examples(models: Sequence[LogisticModel]) -> dict[str, Schema]:
    """Return example objects by title, for the name of each request body's schema."""
    examples: dict[str, Schema] = defaultdict(dict)
    for model in models:
        record, selector = model.spec.about.example, {"model": model.name}
        positional_record = list(map(record.get, model.spec.positional_names))
        tensors = [
            {"name": name, "shape": [1], "datatype": "BYTES", "data": [str(value)]}
            for name, value in (record or {model.spec.positional_names[0]: ""}).items()
        ]
        bodies: list[tuple[str, str, Schema]] = [
            (PREDICT_REQUEST, "one record", selector | {"features": record}),
            (PREDICT_REQUEST, "a positional row", selector | {"features": positional_record}),
            (PREDICT_REQUEST, "a batch", selector | {"instances": [record, {}]}),
            (InferRequest.__name__, "one tensor for each field", {"inputs": tensors}),
            (V1PredictRequest.__name__, "one row", {"instances": [positional_record]}),
            (NEW_CASE, "a case", selector | {"id": _create_case_id(model), "features": record}),
            (NEW_OUTCOME, "an outcome", {"outcome": model.class_names[1]}),
        ]
        for schema_name, title, body in bodies:
            examples[schema_name][f"{model.name}: {title}"] = {"value": body}
    return dict(examples)


def create_path_examples(model: LogisticModel) -> dict[str, str]:
    """Return an example for the name of each path parameter."""
    return {"name": model.name, "version": model.version, "id": _create_case_id(model)}


def _create_case_id(model: LogisticModel) -> str:
    return f"{model.name}-1"
