"""Run a training script, and import its `model` into models/. Takes a name, then the command."""

import runpy
import sys
from pathlib import Path

import logitserve

_, name, *sys.argv = sys.argv
pipeline = runpy.run_path(sys.argv[0])["model"]
Path("models").mkdir()
logitserve.import_model(pipeline).save(f"models/{name}.joblib")
