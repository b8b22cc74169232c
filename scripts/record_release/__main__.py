"""Write all fixtures. The docstring of the package has the commands."""

import argparse
import json
import shutil
import tempfile

from logitserve.model.folder import SHIPPED

from scripts.record_release.case_log import record_case_log
from scripts.record_release.constants import FIXTURES, MODELS, SCORING_ROUTES, TABLES
from scripts.record_release.errors import record_errors
from scripts.record_release.exchanges import (
    build_post,
    record_exchanges,
    write_exchanges,
    write_gzip,
)
from scripts.record_release.models import record_models, train_models, train_raw_model
from scripts.record_release.processes import dump_postgres, run_postgres, run_server
from scripts.record_release.records import read_colic_rows
from scripts.record_release.scoring import (
    build_exam_requests,
    build_upload_requests,
    build_v2_requests,
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Record the behaviour of release 0.1.0.")
    parser.add_argument("old_python", help="an interpreter with the release and orjson 3.10")
    old_python = parser.parse_args().old_python
    shutil.rmtree(FIXTURES, ignore_errors=True)
    old_models = FIXTURES / "models-orjson-3.10"
    for directory in MODELS, TABLES, old_models:
        directory.mkdir(parents=True)
    for name in "horse-colic.joblib", "admission.joblib":
        shutil.copyfile(SHIPPED / name, MODELS / name)
    train_models()

    write_exchanges("cases", record_case_log(state_dir=FIXTURES / "state"))
    (update_path,) = (FIXTURES / "state").rglob("*.joblib")
    shutil.copyfile(update_path, MODELS / "updated.joblib")
    with run_postgres() as url, tempfile.TemporaryDirectory() as state_directory:
        # The tests compare both databases with the responses recorded from SQLite.
        record_case_log(state_dir=state_directory, database_url=url)
        write_gzip("postgres.sql.gz", dump_postgres(url))

    with run_server() as client:
        exchanges, versions = record_models(client)
        write_exchanges("models", exchanges)
        body = {"instances": read_colic_rows()}
        for name, requests in {
            "colic": {route: build_post(f"/{route}", body) for route in SCORING_ROUTES},
            "exams": build_exam_requests(),
            "v2": build_v2_requests(versions),
            "uploads": build_upload_requests(),
        }.items():
            write_exchanges(name, record_exchanges(client, requests))
    write_exchanges("errors", record_errors())

    # orjson 3.10 serializes 1e100 without "+", which changes the checksum and the version.
    train_raw_model(old_models / "raw.joblib", old_python)
    with run_server(old_python, models=old_models) as client:
        exchanges, old_versions = record_models(client)
        write_exchanges("models-orjson-3.10", exchanges)
    if old_versions["raw"] == versions["raw"]:
        raise RuntimeError(f"old_python={old_python} does not use orjson 3.10")
    all_versions = {
        MODELS.name: versions,
        old_models.name: old_versions,
        "state": {"horse-colic": update_path.stem},
    }
    text = json.dumps(all_versions, ensure_ascii=False, indent=2, sort_keys=True)
    (FIXTURES / "versions.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
