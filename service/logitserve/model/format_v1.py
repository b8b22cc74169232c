"""Model file format 1, which is read and never written. Do not change its storage classes.

A file's checksum and its version hash JSON, so they depend on the names, order and defaults of
the attributes below, and on the spelling of floats. The version names a directory of updates and
is stored in every case. `pydantic_core.to_json` spells floats as the format's writer, orjson, did.
"""

import hashlib
import re
from typing import Any, Literal

import msgspec
import numpy as np
from pydantic_core import to_json

from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import Evaluation, ModelArtifact, ModelParameters, TrainingInfo
from logitserve.model.terms import CodeTerm, DistanceTerm, LevelTerm, LinearTerm, StepTerm, Term

_STRING_OR_PLUS = re.compile(rb'("(?:[^"\\]++|\\.)*+")|\+')


class _Stored(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An attribute that the file omits has its default, and is omitted from the hash too."""


class _Named(_Stored):
    name: str
    aliases: list[str] = []


class _Unit(_Named, kw_only=True):
    factor: float
    offset: float = 0
    by_size: bool = False
    kept_raw: bool = False


class _Quantity(_Named):
    unit: str = ""
    unit_aliases: list[str] = []
    other_units: list[_Unit] = []
    range: tuple[float, float] = (-1e100, 1e100)


class _Band(_Stored):
    level: str
    below: float | None = None
    up_to: float | None = None


class _Measurement(_Quantity, kw_only=True):
    bands: list[_Band]


class _Level(_Named):
    label: str = ""
    codes: list[int] = []
    literals: list[str] = []


class _Doubt(_Stored):
    beside: str
    training_only: bool = False


class _OtherScale(_Stored):
    range: tuple[float, float]
    note: str


class _Field(_Quantity):
    label: str = ""
    group: str = ""
    procedure: str = ""
    unused: bool = False
    effect: Literal["lowers", "raises"] | None = None
    missing: list[str] = []
    normal: tuple[float, float] | None = None
    supported: tuple[float, float] | None = None
    distance_from: float | None = None
    doubt: _Doubt | None = None
    other_scale: _OtherScale | None = None
    levels: list[_Level] = []
    graded: bool = False
    word_aliases: list[str] = []
    loose_aliases: list[str] = []
    measurement: _Measurement | None = None


class _Spec(_Stored, kw_only=True):
    about: dict[str, Any] = {}
    outcome: dict[str, Any]
    evaluation: dict[str, Any] = {}
    fields: list[_Field]


class _Column(_Stored):
    field: int
    kind: Literal["number", "distance", "step", "level", "code"]
    at: float = 0
    centre: float = 0
    scale: float = 1
    codes: list[float] = []


class _Fit(_Stored):
    columns: list[_Column]
    weights: list[float]
    intercept: float
    base_log_odds: float
    ranges: list[tuple[float, float]]
    overlap: list[list[float]] | None = None
    covariance: list[list[float]] | None = None


class _Update(_Stored):
    base_version: str
    source: str
    date: str
    case_prints: list[int]


class _Training(_Stored):
    class_counts: tuple[int, int]
    solver: str
    encoding: str
    settings: dict[str, float | int | bool]
    update: _Update | None = None


class _Contents(_Stored):
    spec: _Spec
    fit: _Fit
    training: _Training
    evaluations: dict[str, dict[str, Any]]


def decode_artifact(content: dict[str, Any], checksum: object) -> ModelArtifact:
    """Convert a file's content. Raises `ValueError` if it fails `checksum` or the format."""
    sorted_content = msgspec.to_builtins(content, order="sorted")
    # orjson 3.10 wrote 1e100, and later versions 1e+100. The checksum shows which one was used.
    signed_exponents = _hash_json(sorted_content, True) == checksum
    if not signed_exponents and _hash_json(sorted_content, False) != checksum:
        raise ValueError("its checksum does not match")
    stored = msgspec.convert(content, _Contents)
    spec = ModelSpec.model_validate(msgspec.to_builtins(stored.spec))
    training = msgspec.to_builtins(stored.training)
    if update := training.get("update"):
        update["case_checksums"] = update.pop("case_prints")
    return ModelArtifact(
        spec=spec,
        parameters=_convert_fit(stored.fit),
        training=TrainingInfo.model_validate(training),
        evaluations={
            name: Evaluation.model_validate(item) for name, item in stored.evaluations.items()
        },
        stored_version=_compute_version(stored, spec.class_names, signed_exponents),
    )


def _compute_version(stored: _Contents, class_names: list[str], signed_exponents: bool) -> str:
    fields = [
        msgspec.structs.replace(field, label="", group="", procedure="", normal=None)
        for field in stored.spec.fields
    ]
    basis = msgspec.to_builtins([class_names, fields, stored.fit])
    return _hash_json(basis, signed_exponents)[:12]


def _hash_json(content: object, signed_exponents: bool) -> str:
    text = to_json(content)
    return hashlib.sha256(
        text if signed_exponents else _STRING_OR_PLUS.sub(rb"\1", text)
    ).hexdigest()


def _convert_fit(fit: _Fit) -> ModelParameters:
    return ModelParameters(
        terms=tuple(map(_convert_column, fit.columns)),
        weights=np.array(fit.weights),
        intercept=fit.intercept,
        base_log_odds=fit.base_log_odds,
        ranges=np.array(fit.ranges),
        contribution_covariance=np.array(fit.overlap) if fit.overlap else None,
        weight_covariance=np.array(fit.covariance) if fit.covariance else None,
    )


def _convert_column(column: _Column) -> Term:
    shared: dict[str, Any] = {
        "feature": column.field,
        "center": float(column.centre),
        "scale": float(column.scale),
    }
    match column.kind:
        case "number":
            return LinearTerm(**shared)
        case "distance":
            return DistanceTerm(origin=float(column.at), **shared)
        case "step":
            return StepTerm(level=int(column.at), **shared)
        case "level":
            return LevelTerm(level=int(column.at), **shared)
        case "code":
            return CodeTerm(codes=tuple(column.codes), **shared)
