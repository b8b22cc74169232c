"""Valid model files of both formats, which together hold every type of term."""

from dataclasses import replace

import numpy as np
lazy import pandas as pd
lazy import statsmodels.formula.api as smf
lazy from sklearn.impute import SimpleImputer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_pipeline

import logitserve
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact
from logitserve.model.serialization import deserialize_artifact, serialize_artifact
from logitserve.model.terms import find_term_types
from tests.support import MODELS_DIRECTORY, ROOT_DIRECTORY

FORMAT_1_DIRECTORY = ROOT_DIRECTORY / "tests/released/fixtures/models"
COEFFICIENT_TABLE = b"field,level,coefficient\nintercept,,0\nage,,0.1\nsex,f,0\nsex,m,1\n"
FEATURES = [
    {"name": "a", "sentinels": [999], "reference": 0.0, "knots": [-1, 0, 1]},
    {
        "name": "b",
        "flat": [-0.5, 0.5],
        "variants": [{"field": "c", "level": "x", "flat": [0, 1]}],
        "caution": {"note": "high", "above": 2},
    },
    {"name": "c", "levels": [{"name": name} for name in "xyz"], "other_level": "z"},
    {"name": "d", "missing_indicator": True, "censored": True, "distance_from": 0},
    {"name": "e", "boolean": True, "blank": "0", "named_only": True},
]


def create_model_files() -> list[bytes]:
    """Return released, shipped, trained, updated and imported models."""
    files = [path.read_bytes() for path in sorted(FORMAT_1_DIRECTORY.glob("*.joblib"))]
    updated = deserialize_artifact((FORMAT_1_DIRECTORY / "updated.joblib").read_bytes(), "updated")
    trained = _train_artifact()
    unscaled = replace(trained, parameters=replace(trained.parameters, unscaled_features=(4,)))
    files += [path.read_bytes() for path in sorted(MODELS_DIRECTORY.glob("*.joblib"))]
    files += map(serialize_artifact, [updated, trained, unscaled, *_import_artifacts()])
    terms = [term for file in files for term in deserialize_artifact(file, "").parameters.terms]
    package_types = {
        item for item in find_term_types() if item.__module__.startswith("logitserve.")
    }
    absent_types = package_types - set(map(type, terms))
    assert not absent_types, f"no seed has a term of {absent_types}"
    return files


def _train_artifact() -> ModelArtifact:
    generator = np.random.default_rng(0)
    a, b, d, noise = generator.normal(size=(4, 600))
    frame = pd.DataFrame({"a": a, "b": b, "c": generator.choice([*"xyz"], 600), "d": d})
    frame["e"], frame["y"] = generator.integers(2, size=600), np.where(a * b > noise, "yes", "no")
    frame.loc[::7, ["a", "y"]] = 999, "yes"
    frame.loc[::5, "d"] = np.nan
    spec = ModelSpec(
        outcome={"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]},
        fields=FEATURES,
        terms={"interactions": [("a", "b"), ("b", "c")]},
    )
    return logitserve.train_model(frame, spec=spec, on_notice=len).logistic_model.artifact


def _import_artifacts() -> list[ModelArtifact]:
    frame = pd.read_csv(MODELS_DIRECTORY / "data" / "admission.csv")
    frame["outcome"] = (frame["outcome"] == "admitted").astype(int)
    result = smf.logit("outcome ~ gre + gpa + C(rank)", frame).fit(disp=False)
    numbers = frame[["gpa", "rank"]].mask(frame["gre"] < 400)
    pipeline = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression())
    models = [
        logitserve.import_model(COEFFICIENT_TABLE),
        logitserve.import_model(result, data=frame),
        logitserve.import_model(pipeline.fit(numbers, frame["outcome"])),
    ]
    return [model.logistic_model.artifact for model in models]
