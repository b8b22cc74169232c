"""The exceptions that logitserve raises. The server maps each class to an HTTP status."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Self

lazy from pydantic import ValidationError

MAX_ERROR_COUNT = 20

type Location = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class ErrorDetail:
    """One cause of an error.

    Attributes:
        message: The complete sentence, with its location and any advice.
        code: A stable identifier of the kind of error. HTTP responses call it `type`.
        location: The path to the offending part of the input, such as `("body", "features")`.
        field: The canonical name of the feature that the error concerns.
        reason: The message without its location and advice, to show next to the field.
        option: The name of the table option that would resolve the error.
    """

    message: str
    code: str = "value_error"
    location: Location = ()
    field: str | None = None
    reason: str | None = None
    option: str | None = None


class LogitserveError(Exception):
    """The base class of all errors. `errors` lists up to `MAX_ERROR_COUNT` causes."""

    def __init__(
        self,
        message: str,
        code: str = "value_error",
        location: Location = (),
        *,
        field: str | None = None,
        reason: str | None = None,
        option: str | None = None,
    ) -> None:
        super().__init__(message)
        self.errors = [ErrorDetail(message, code, location, field, reason, option)]

    @classmethod
    def from_details(cls, details: Iterable[ErrorDetail]) -> Self:
        """Create one error from several causes."""
        errors = list(islice(details, MAX_ERROR_COUNT))
        error = cls("\n".join(detail.message for detail in errors))
        error.errors = errors
        return error

    @classmethod
    def from_validation_error(cls, error: ValidationError, source: str) -> Self:
        """Convert pydantic's error. `source` names the input, such as a file."""
        details = []
        for item in error.errors():
            path = ".".join(map(str, item["loc"]))
            parts = source, path, item["msg"].removeprefix("Value error, ")
            details.append(ErrorDetail(": ".join(filter(None, parts)), item["type"], item["loc"]))
        return cls.from_details(details)


class InputValidationError(LogitserveError, ValueError):
    """A value, record, table, spec or option is invalid or ambiguous."""


class ModelFileError(InputValidationError):
    """A model file is corrupt, foreign or of a newer format."""


class ConvergenceError(InputValidationError):
    """The training data do not determine the model's weights."""


class ConfigurationError(LogitserveError):
    """The settings are invalid, or name a directory that cannot be used."""


class LimitExceededError(LogitserveError):
    """An input is larger than a documented limit."""


class UnsupportedMediaTypeError(LogitserveError):
    """A request body has a content type or encoding that the route does not accept."""


class NotFoundError(LogitserveError, LookupError):
    """The named model, version or case does not exist."""


class ConflictError(LogitserveError):
    """The operation contradicts stored data."""


class AuthenticationError(LogitserveError):
    """The request lacks a valid key."""


class PermissionDeniedError(LogitserveError):
    """The operation is disabled by the settings."""


class RequestTimeoutError(LogitserveError):
    """The request body did not arrive in time."""


class ServiceUnavailableError(LogitserveError):
    """A temporary condition prevents the operation. The caller may retry."""


class StorageUnavailableError(ServiceUnavailableError):
    """The database or the state directory cannot be used at present."""


class PredictionWarning(UserWarning):
    """A prediction of the Python API rests on a value that was clipped, ignored or absent."""


class TrainingWarning(UserWarning):
    """The training data may make a model's evaluation misleading, as target leakage does."""
