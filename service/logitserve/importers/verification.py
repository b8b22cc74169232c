"""Comparison of an imported model with the predictions of its source."""

from typing import Any

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.importers.source_model import SourceField, SourceModel, format_label
from logitserve.model.logistic import LogisticModel

_MIN_RECORD_COUNT = 64
_MAX_DIFFERENCE = 1e-9


def verify_predictions(source: SourceModel, model: LogisticModel) -> None:
    """Score records with every level, and with missing values where the source accepts them.

    Raises:
        InputValidationError: A probability differs from the source's by more than 1e-9.
    """
    if source.predict is None:
        return
    generator = np.random.default_rng(0)
    record_count = max(_MIN_RECORD_COUNT, *(len(field.levels) + 1 for field in source.fields))
    columns = [_sample_values(source, field, record_count, generator) for field in source.fields]
    records = [
        dict(zip(model.feature_names, row, strict=True)) for row in zip(*columns, strict=True)
    ]
    matrix = model.feature_parser.parse_records(
        [
            {name: None if value is None else format_label(value) for name, value in item.items()}
            for item in records
        ]
    )
    difference = abs(model.score_matrix(matrix).probabilities - source.predict(records)).max()
    if not difference <= _MAX_DIFFERENCE:
        raise InputValidationError(
            f"the imported model's probabilities differ from those of {source.description} by "
            f"{difference:.2g}, so its steps are not additive in their inputs",
            "import_mismatch",
        )


def _sample_values(
    source: SourceModel, field: SourceField, count: int, generator: np.random.Generator
) -> list[Any]:
    values: list[Any] = list(field.levels)
    if not values:
        # Each number moves the log-odds by about 1, so that the sigmoid does not saturate.
        slope = abs(float(field.loadings[0] @ source.parameters))
        spread = 1 / max(slope, 1e-9)
        values.extend((field.typical_value + spread * generator.normal(size=7)).tolist())
    if field.missing_loadings is not None:
        values.append(None)
    return [values[index % len(values)] for index in generator.permutation(count)]
