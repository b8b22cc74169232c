"""Saving and loading of model files: joblib dumps of builtin types, which run no code."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from msgspec.structs import replace
from pydantic import ValidationError
lazy import joblib

from logitserve.exceptions import ModelFileError
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature
from logitserve.model import format_v1, format_v2
from logitserve.model.artifact import ModelArtifact
from logitserve.model.atomic_write import write_atomically
from logitserve.model.logistic import LogisticModel
from logitserve.model.plain_pickle import ForeignPickleError, load_plain_pickle
from logitserve.model.terms import InteractionTerm, RampTerm, Term

CURRENT_FORMAT = 2
MODEL_FILE_SUFFIX = ".joblib"
MAX_FILE_BYTES = 128 * 2**20
_MAX_RECORD_COUNT = 2**53
_MAX_SLOPE = 1e250


def save_artifact(artifact: ModelArtifact, path: Path) -> None:
    """Write `artifact` atomically, in the current format."""
    with write_atomically(path) as file:
        _write_artifact(artifact, file)


def serialize_artifact(artifact: ModelArtifact) -> bytes:
    """Return the bytes of a model file in the current format."""
    buffer = io.BytesIO()
    _write_artifact(artifact, buffer)
    return buffer.getvalue()


def load_model_file(path: Path, name: str | None = None) -> LogisticModel:
    """Load a file of any released format. The model's `name` defaults to the file's stem."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    return LogisticModel(deserialize_artifact(data, path.name), name or path.stem)


def deserialize_artifact(data: bytes, source: str) -> ModelArtifact:
    """Parse and validate the bytes of a model file.

    Raises:
        ModelFileError: The file cannot be served. The message begins with `source`.
    """
    content = _unpickle_content(data, source)
    format_number, checksum = content.pop("format"), content.pop("checksum", None)
    if not 1 <= format_number <= CURRENT_FORMAT:
        raise ModelFileError(
            f"{source} has format {format_number}, and this release reads formats up to "
            f"{CURRENT_FORMAT}; upgrade logitserve",
            "model_file_format",
        )
    try:
        if format_number == 1:
            artifact = format_v1.decode_artifact(content, checksum)
        elif checksum == format_v2.compute_checksum(content):
            artifact = format_v2.decode_artifact(content)
        else:
            raise ValueError("its checksum does not match")
        _validate_artifact(artifact)
    except ValidationError as error:
        raise ModelFileError.from_validation_error(error, source) from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{source} is corrupt: {error}", "model_file_corrupt") from None
    return artifact


def describe_foreign_file(source: str) -> str:
    """Return the error message for the pickle named `source`, with the code that converts it."""
    return (
        f"{source} holds Python objects, as a scikit-learn pickle does. Loading them would run "
        "code, so only files that logitserve wrote are accepted. If you trust it, convert it:\n"
        "    import joblib, logitserve\n"
        f'    logitserve.import_model(joblib.load({source!r})).save("imported.joblib")'
    )


def _write_artifact(artifact: ModelArtifact, file: BinaryIO) -> None:
    content = format_v2.encode_artifact(artifact)
    header = {"format": CURRENT_FORMAT, "checksum": format_v2.compute_checksum(content)}
    joblib.dump(header | content, file, protocol=4)


def _unpickle_content(data: bytes, source: str) -> dict[str, Any]:
    if len(data) > MAX_FILE_BYTES:
        raise ModelFileError(
            f"{source} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a model file",
            "model_file_size",
        )
    try:
        content = load_plain_pickle(data)
    except ForeignPickleError:
        raise ModelFileError(describe_foreign_file(source), "model_file_foreign") from None
    except Exception:
        content = None
    if type(content) is not dict or type(content.get("format")) is not int:
        raise ModelFileError(
            f"{source} is truncated, corrupt or not a logitserve model file", "model_file_corrupt"
        )
    return content


def _validate_artifact(artifact: ModelArtifact) -> None:
    """Raise `ValueError` if scoring could index out of bounds or overflow."""
    features, parameters = artifact.spec.fields, artifact.parameters
    feature_count, term_count = len(features), len(parameters.terms)
    expected_shapes = [
        (np.array([parameters.intercept, parameters.base_log_odds]), (2,)),
        (parameters.weights, (term_count,)),
        (parameters.ranges, (feature_count, 2)),
        (parameters.contribution_covariance, (feature_count, feature_count)),
        (parameters.weight_covariance, (1 + term_count, 1 + term_count)),
    ]
    for array, shape in expected_shapes:
        if array is not None and (array.shape != shape or not (abs(array) <= MAX_MAGNITUDE).all()):
            raise ValueError("an array has the wrong shape, or a number out of range")
    if not set(parameters.unscaled_features) <= set(range(feature_count)):
        raise ValueError("its unscaled features do not match its fields")
    if len(artifact.profile) not in (0, feature_count):
        raise ValueError("its profile does not match its fields")
    for feature, profile in zip(features, artifact.profile, strict=False):
        counts = profile.missing_count, *profile.counts
        has_valid_length = (
            len(profile.counts) <= len(feature.levels)
            if feature.levels
            else len(profile.counts) == len(profile.bin_edges) + 1
        )
        if not has_valid_length or not 0 <= min(counts) <= max(counts) <= _MAX_RECORD_COUNT:
            raise ValueError(f"the profile of {feature.name} is invalid")
    for feature, (low, high) in zip(features, parameters.ranges.tolist(), strict=True):
        if low > high or (feature.levels and (low, high) != (0, len(feature.levels) - 1)):
            raise ValueError(f"the range of {feature.name} is invalid")
    for term, weight in zip(parameters.terms, parameters.weights.tolist(), strict=True):
        factors = (term.left, term.right) if isinstance(term, InteractionTerm) else ()
        if factors and not term.feature == factors[0].feature != factors[1].feature:
            raise ValueError("an interaction does not match its fields")
        magnitude = max(abs(weight), 1)
        for factor in factors or (term,):
            magnitude *= _compute_magnitude(factor, features, parameters.ranges)
        if factors:
            magnitude = (magnitude + abs(weight * term.center)) / max(term.scale, 1 / MAX_MAGNITUDE)
        has_valid_scales = all(part.scale >= 1 / MAX_MAGNITUDE for part in (term, *factors))
        if not (has_valid_scales and magnitude <= MAX_MAGNITUDE**2):
            raise ValueError("a term's values are out of range")
        if not _compute_slope(term, weight) <= _MAX_SLOPE:
            raise ValueError("a term's slope is out of range")


def _compute_slope(term: Term, weight: float) -> float:
    """Return an upper bound of the weighted term's derivatives, which scoring tabulates."""
    factors = (term.left, term.right) if isinstance(term, InteractionTerm) else ()
    slope = max(abs(weight), 1)
    for part in term, *factors:
        width = part.end - part.start if isinstance(part, RampTerm) else 1
        slope /= min(width, 1)
        slope /= min(part.scale, 1)
    return slope


def _compute_magnitude(term: Term, features: Sequence[Feature], ranges: FloatArray) -> float:
    """Return the largest absolute value of a term of one feature, at the ends of its range."""
    if not 0 <= term.feature < len(features) or not term.is_valid_for(features[term.feature]):
        raise ValueError("a term does not match its field")
    levels = features[term.feature].levels
    x = np.arange(len(levels), dtype=np.float64) if levels else ranges[term.feature]
    with np.errstate(all="ignore"):
        # A sentinel at an end of the range would hide the term's value there.
        return float(abs((replace(term, sentinels=()) if term.sentinels else term).encode(x)).max())
