"""Model files that the release trains, and its responses for each."""

import sys
from pathlib import Path
from urllib.parse import quote

import httpx
from logitserve.model.folder import SHIPPED

from scripts.record_release.constants import (
    ADMISSION_TABLE,
    COLIC_TABLE,
    MODELS,
    NON_ASCII_MODEL,
    TABLES,
    Json,
)
from scripts.record_release.exchanges import build_get, build_post, record_exchanges
from scripts.record_release.processes import run_cli
from scripts.record_release.records import (
    ADMISSION_EXAMS,
    COLIC_EXAMS,
    RENEWAL_ROWS,
    generate_renewal_table,
    read_colic_rows,
)


def train_raw_model(path: Path, python: str = sys.executable) -> None:
    options = ["--spec", SHIPPED / "horse-colic.toml", "--encoding", "raw"]
    run_cli("train", COLIC_TABLE, *options, "--out", path, python=python)


def train_models() -> None:
    table = TABLES / "renewals.csv"
    table.write_text(generate_renewal_table(), encoding="utf-8")
    for name, options in {
        "inferred": [],
        NON_ASCII_MODEL: ["--positive", "no", "--penalty", "2", "--ignore", "visits"],
    }.items():
        path = MODELS / f"{name}.joblib"
        run_cli(
            "train", table, "--target", "renewed", "--missing", "unknown", *options, "--out", path
        )
        path.with_suffix(".toml").rename(TABLES / f"{name}.toml")
        run_cli("predict", path, table, "--out", TABLES / f"{name}.scored.csv")
    train_raw_model(MODELS / "raw.joblib")
    options = ["--spec", str(SHIPPED / "admission.toml"), "--solver", "sgd", "--passes", "20"]
    run_cli("train", ADMISSION_TABLE, *options, "--out", MODELS / "sgd.joblib")


def record_models(client: httpx.Client) -> tuple[Json, Json]:
    """Return the exchanges and the versions of all served models."""
    colic_rows = [*read_colic_rows()[:8], *COLIC_EXAMS[-11:]]
    rows_by_model = {
        "admission": ADMISSION_EXAMS,
        "sgd": ADMISSION_EXAMS,
        "inferred": [*RENEWAL_ROWS, {"age": "unknown", "plan": "unknown", "discount": 5}],
        NON_ASCII_MODEL: [row for row in RENEWAL_ROWS if "visits" not in row],
    }
    versions = {model["name"]: model["version"] for model in client.get("/models").json()["models"]}
    requests = {}
    for name in sorted(versions):
        body = {"model": name, "instances": rows_by_model.get(name, colic_rows)}
        requests[f"{name} explain"] = build_post("/explain", body)
        requests[f"{name} metadata"] = build_get(f"/models/{quote(name)}")
        requests[f"{name} metrics"] = build_get(f"/models/{quote(name)}/metrics")
    return record_exchanges(client, requests), versions
