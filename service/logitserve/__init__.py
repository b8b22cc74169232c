"""Train logistic-regression models, and serve their predictions. See docs/python.md.

Every import is lazy, so that each command and the server load only what they use.
"""

lazy from logitserve.api import (
    Model,
    UpdateSummary,
    evaluate_model,
    import_model,
    list_versions,
    load_model,
    roll_back_model,
    train_model,
    update_model,
    write_predictions,
)
lazy from logitserve.exceptions import (
    ConfigurationError,
    ConvergenceError,
    ErrorDetail,
    InputValidationError,
    LimitExceededError,
    LogitserveError,
    ModelFileError,
    NotFoundError,
    PredictionWarning,
    StorageUnavailableError,
    TrainingWarning,
)
lazy from logitserve.server.app import create_app
lazy from logitserve.settings import Settings

__all__ = [
    "ConfigurationError",
    "ConvergenceError",
    "ErrorDetail",
    "InputValidationError",
    "LimitExceededError",
    "LogitserveError",
    "Model",
    "ModelFileError",
    "NotFoundError",
    "PredictionWarning",
    "Settings",
    "StorageUnavailableError",
    "TrainingWarning",
    "UpdateSummary",
    "create_app",
    "evaluate_model",
    "import_model",
    "list_versions",
    "load_model",
    "roll_back_model",
    "train_model",
    "update_model",
    "write_predictions",
]
