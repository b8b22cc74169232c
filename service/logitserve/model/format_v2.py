"""Model file format 2, in which all new files are written.

The file stores its version. Arrays are little-endian float64 bytes, and hashes are computed over
MessagePack, so that nothing depends on how floats are printed.
"""

import hashlib
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any

import msgspec
import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import DEFAULT_THRESHOLD, ModelSpec
from logitserve.model.artifact import (
    Evaluation,
    FeatureProfile,
    ModelArtifact,
    ModelParameters,
    TrainingInfo,
)
from logitserve.model.terms import Term, find_term_types

_VERSION_LENGTH = 12
_COVARIANCE_KEYS = "contribution_covariance", "weight_covariance"
_DESCRIPTIVE_KEYS = {"label", "group", "procedure", "normal", "reference", "caution"}


class _StoredParameters(msgspec.Struct, forbid_unknown_fields=True):
    terms: list[dict[str, Any]]
    weights: bytes
    intercept: float
    base_log_odds: float
    ranges: bytes
    contribution_covariance: bytes | None = None
    weight_covariance: bytes | None = None
    unscaled_features: tuple[int, ...] | msgspec.UnsetType = msgspec.UNSET


class _StoredArtifact(msgspec.Struct, forbid_unknown_fields=True):
    # The version becomes part of a path in the state directory.
    version: Annotated[str, msgspec.Meta(pattern=rf"\A[0-9a-f]{{{_VERSION_LENGTH}}}\Z")]
    spec: dict[str, Any]
    parameters: _StoredParameters
    training: dict[str, Any] | None = None
    evaluations: dict[str, dict[str, Any]] = {}
    profile: list[dict[str, Any]] = []


def compute_checksum(content: object) -> str:
    """Return the SHA-256 of builtin values."""
    return hashlib.sha256(msgspec.msgpack.encode(content, order="sorted")).hexdigest()


def compute_version(artifact: ModelArtifact) -> str:
    """Hash what determines the predictions, which excludes descriptions and evaluations."""
    features = [
        feature.model_dump(exclude=_DESCRIPTIVE_KEYS, exclude_defaults=True)
        for feature in artifact.spec.fields
    ]
    content = [artifact.spec.class_names, features, _encode_parameters(artifact.parameters)]
    if artifact.spec.threshold != DEFAULT_THRESHOLD:
        content.append(float(artifact.spec.threshold))
    return compute_checksum(content)[:_VERSION_LENGTH]


def encode_artifact(artifact: ModelArtifact) -> dict[str, Any]:
    """Return the file's content as builtin types, without `format` and `checksum`."""
    parameters = _encode_parameters(artifact.parameters)
    # The covariances are most of a wide model, so they bypass the copies of the round trip.
    covariances = {name: getattr(parameters, name) for name in _COVARIANCE_KEYS}
    stored = _StoredArtifact(
        version=artifact.stored_version or compute_version(artifact),
        spec=artifact.spec.model_dump(exclude_defaults=True),
        parameters=msgspec.structs.replace(parameters, **dict.fromkeys(covariances)),
        training=_encode_training(artifact.training) if artifact.training else None,
        evaluations={name: item.model_dump() for name, item in artifact.evaluations.items()},
        profile=[item.model_dump() for item in artifact.profile],
    )
    # The round trip leaves exact builtin types, no tuples and no shared containers.
    content: dict[str, Any] = msgspec.msgpack.decode(msgspec.msgpack.encode(stored))
    content["parameters"] |= covariances
    return content


def decode_artifact(content: dict[str, Any]) -> ModelArtifact:
    """Reverse `encode_artifact`. Raises `ValueError` if `content` does not fit the format."""
    stored = msgspec.convert(content, _StoredArtifact)
    spec = ModelSpec.model_validate(stored.spec)
    return ModelArtifact(
        spec=spec,
        parameters=_decode_parameters(stored.parameters, len(spec.fields)),
        training=None if stored.training is None else _decode_training(stored.training),
        evaluations={
            name: Evaluation.model_validate(item) for name, item in stored.evaluations.items()
        },
        profile=tuple(map(FeatureProfile.model_validate, stored.profile)),
        stored_version=stored.version,
    )


def _encode_training(training: TrainingInfo) -> dict[str, Any]:
    content = training.model_dump()
    if update := content["update"]:  # joblib writes a list of a million numbers slowly
        update["case_checksums"] = np.array(update["case_checksums"], "<u4").tobytes()
    return content


def _decode_training(content: dict[str, Any]) -> TrainingInfo:
    if type(update := content.get("update")) is dict and "case_checksums" in update:
        checksums = np.frombuffer(update["case_checksums"], "<u4").tolist()
        content = content | {"update": update | {"case_checksums": checksums}}
    return TrainingInfo.model_validate(content)


def _encode_parameters(parameters: ModelParameters) -> _StoredParameters:
    def pack_optional(array: FloatArray | None) -> bytes | None:
        return None if array is None else _pack_array(array)

    return _StoredParameters(
        terms=list(map(_encode_term, parameters.terms)),
        weights=_pack_array(parameters.weights),
        intercept=float(parameters.intercept),
        base_log_odds=float(parameters.base_log_odds),
        ranges=_pack_array(parameters.ranges),
        contribution_covariance=pack_optional(parameters.contribution_covariance),
        weight_covariance=pack_optional(parameters.weight_covariance),
        unscaled_features=parameters.unscaled_features or msgspec.UNSET,
    )


def _encode_term(term: Term) -> dict[str, Any]:
    content: dict[str, Any] = msgspec.to_builtins(term, enc_hook=np.generic.item)
    # `omit_defaults` compares by identity, which would give equal terms different hashes.
    for name, encoded_name, default in _list_defaults(type(term)):
        if getattr(term, name) == default:
            content.pop(encoded_name, None)
    return content


@cache
def _list_defaults(term_type: type[Term]) -> list[tuple[str, str, object]]:
    fields = msgspec.structs.fields(term_type)
    return [(field.name, field.encode_name, field.default) for field in fields]


def _decode_parameters(stored: _StoredParameters, feature_count: int) -> ModelParameters:
    def unpack_square(data: bytes | None, size: int) -> FloatArray | None:
        return None if data is None else _unpack_array(data, size, size)

    any_term: Any = reduce(or_, find_term_types())
    terms: tuple[Term, ...] = msgspec.convert(stored.terms, tuple[any_term, ...])
    return ModelParameters(
        terms=terms,
        weights=_unpack_array(stored.weights, len(terms)),
        intercept=stored.intercept,
        base_log_odds=stored.base_log_odds,
        ranges=_unpack_array(stored.ranges, feature_count, 2),
        contribution_covariance=unpack_square(stored.contribution_covariance, feature_count),
        weight_covariance=unpack_square(stored.weight_covariance, 1 + len(terms)),
        unscaled_features=stored.unscaled_features or (),
    )


def _pack_array(array: FloatArray) -> bytes:
    return np.asarray(array, "<f8").tobytes()


def _unpack_array(data: bytes, *shape: int) -> FloatArray:
    return np.frombuffer(data, "<f8").astype(np.float64).reshape(shape)
