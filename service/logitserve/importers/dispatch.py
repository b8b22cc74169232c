"""Selection of the handler for a source. A library is imported only for its own objects."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from logitserve.exceptions import InputValidationError
from logitserve.importers.coefficient_table import read_coefficient_table
from logitserve.importers.source_model import SourceModel, create_unsupported_error
from logitserve.model.serialization import describe_foreign_file
from logitserve.tables.options import TableOptions
lazy from logitserve.importers.sklearn_model import convert_estimator
lazy from logitserve.importers.statsmodels_model import convert_result

_PICKLE_SIGNATURES = tuple(b"\x80%c" % protocol for protocol in range(2, 6))
_PICKLE_SUFFIXES = (".joblib", ".pkl", ".pickle")


def convert_source(source: Any, options: TableOptions) -> SourceModel:
    """Convert an estimator, a statsmodels result or a coefficient table, read with `options`."""
    packages = {base.__module__.partition(".")[0] for base in type(source).__mro__}
    if "sklearn" in packages:
        return convert_estimator(source)
    if "statsmodels" in packages:
        return convert_result(source)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with path.open("rb") as file:
            if file.read(2) in _PICKLE_SIGNATURES or path.suffix in _PICKLE_SUFFIXES:
                message = describe_foreign_file(path.name)
                raise InputValidationError(message, "model_file_foreign")
    elif not (isinstance(source, Sequence) or hasattr(source, "__arrow_c_stream__")):
        advice = "give a scikit-learn estimator, a statsmodels result or a coefficient table"
        raise create_unsupported_error(type(source).__name__, advice)
    return read_coefficient_table(source, options)
