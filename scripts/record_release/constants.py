"""The paths and values that the modules of the recorder share."""

from pathlib import Path
from typing import Any

from logitserve.model.folder import SHIPPED

type Json = dict[str, Any]

FIXTURES = Path(__file__).resolve().parents[2] / "tests" / "released" / "fixtures"
MODELS = FIXTURES / "models"
TABLES = FIXTURES / "tables"
COLIC_TABLE = SHIPPED / "data" / "horse-colic.csv"
ADMISSION_TABLE = SHIPPED / "data" / "admission.csv"
API_KEY = "api-key-of-the-release-tests"
SCORING_ROUTES = ("predict", "predict_proba", "explain")
NON_ASCII_MODEL = "续约"  # has no decomposed form, so every file system stores the same name
