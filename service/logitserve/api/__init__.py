"""The Python API: a facade over the packages below it. docs/python.md is its manual.

Every `data` argument is a pandas, Polars or Arrow table, a list of dicts, a 2-D array with the
features in spec order, or the path of a CSV, TSV or .xlsx file.
"""

lazy from logitserve.api.evaluation import evaluate_model
lazy from logitserve.api.importing import import_model
lazy from logitserve.api.model import Model, load_model, write_predictions
lazy from logitserve.api.table_arguments import (
    FilePath,
    NoticeCallback,
    ProgressCallback,
    TableArguments,
)
lazy from logitserve.api.training import train_model
lazy from logitserve.api.updates import UpdateSummary, list_versions, roll_back_model, update_model

__all__ = [
    "FilePath",
    "Model",
    "NoticeCallback",
    "ProgressCallback",
    "TableArguments",
    "UpdateSummary",
    "evaluate_model",
    "import_model",
    "list_versions",
    "load_model",
    "roll_back_model",
    "train_model",
    "update_model",
    "write_predictions",
]
