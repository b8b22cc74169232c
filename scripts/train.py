"""Train the shipped models and print their coefficients and metrics.

    python scripts/train.py [OUTPUT_DIRECTORY]

Without a directory, a file in models/ is rewritten only if its predictions or metadata changed.
Its version, which users' stored cases and updates refer to, stays unless its predictions changed.
"""

import math
import sys
import warnings
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import msgspec

import logitserve
from logitserve.cli.output import format_trained_model, print_notice
from logitserve.model.serialization import save_artifact

MODELS_DIRECTORY = Path(__file__).resolve().parents[1] / "models"

# Processors and BLAS libraries round differently.
TOLERANCE = 1e-7


def is_close(first, second):
    """Compare nested dicts and sequences, with `TOLERANCE` for floats."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_close(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(is_close, first, second, strict=True))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return first == second


def describe_model(model, data_path):
    """Return the metadata of `model`, and its explained predictions for the training data."""
    artifact = model.logistic_model.artifact
    with warnings.catch_warnings(action="ignore", category=logitserve.PredictionWarning):
        predictions = model.explain(data_path)
    for prediction in predictions:  # rounding can reorder features of equal rank
        prediction["next_findings"].sort(key=itemgetter("field"))
    return {
        "training": artifact.training.model_dump(),
        "evaluations": model.evaluations,
        "coefficients": msgspec.to_builtins(model.summary().coefficients),
        "predictions": predictions,
    }


def is_up_to_date(model_path, model, data_path):
    """Whether the file at `model_path` has the spec, metadata and predictions of `model`."""
    try:
        existing = logitserve.load_model(model_path)
    except FileNotFoundError, logitserve.ModelFileError:
        return False
    return existing.logistic_model.spec == model.logistic_model.spec and is_close(
        describe_model(existing, data_path), describe_model(model, data_path)
    )


def keep_stored_version(model_path, model, data_path):
    """Return the artifact of `model`, with the stored parameters and version if they are equal."""
    artifact = model.logistic_model.artifact
    try:
        existing = logitserve.load_model(model_path)
    except FileNotFoundError, logitserve.ModelFileError:
        return artifact
    old, new = describe_model(existing, data_path), describe_model(model, data_path)
    if not all(is_close(old[key], new[key]) for key in ("coefficients", "predictions")):
        return artifact
    parameters = existing.logistic_model.parameters
    return replace(artifact, parameters=parameters, stored_version=existing.version)


def main(output_directory=None):
    for spec_path in sorted(MODELS_DIRECTORY.glob("*.toml")):
        name = spec_path.stem
        data_path = MODELS_DIRECTORY / "data" / f"{name}.csv"
        model_path = Path(output_directory or MODELS_DIRECTORY, f"{name}.joblib")
        model = logitserve.train_model(data_path, spec=spec_path, name=name, on_notice=print_notice)
        print(format_trained_model(model))
        if not output_directory and is_up_to_date(model_path, model, data_path):
            print_notice(f"Kept {model_path}, which is up to date")
        else:
            save_artifact(keep_stored_version(model_path, model, data_path), model_path)
            print_notice(f"Wrote {model_path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
