"""A case log with an update, and the responses of the case routes."""

import random
from typing import Any
from urllib.parse import quote

import httpx

from scripts.record_release.constants import API_KEY, MODELS, Json
from scripts.record_release.exchanges import build_get, build_post, record_exchanges
from scripts.record_release.processes import run_cli, run_server
from scripts.record_release.records import ADMISSION_EXAMS, COLIC_EXAMS, read_colic_rows


def add_case(client: httpx.Client, case_id: str, features: Any, outcome: Any, model: str) -> None:
    body = {"id": case_id, "model": model, "features": features}
    client.post("/cases", json=body).raise_for_status()
    if outcome is not None:
        url = f"/cases/{quote(case_id)}/outcome"
        client.put(url, json={"outcome": outcome}).raise_for_status()


def record_case_log(**settings: Any) -> Json:
    """Log cases, update horse-colic from them, log more cases, and record the case routes."""
    generator = random.Random(2)
    special_ids = ["2027/014", "007", "Þór 馬 🐎", "a b?c#d%e&f", 'O\'Neil, "Jr."; \\', "x" * 200]
    special_ids += ["a/outcome/b", "1e5", "Case", "case"]
    with run_server(api_key=API_KEY, **settings) as client:
        for index, row in enumerate(read_colic_rows()[:70]):
            response = client.post("/predict_proba", json={"features": row}).json()
            # Survival is lower than predicted, so that the update is accepted.
            survived = generator.random() < response["probabilities"]["survived"] ** 3
            outcome = None if index % 7 == 0 else "survived" if survived else "died"
            add_case(client, f"colic-{index}", row, outcome, "horse-colic")
        for index, case_id in enumerate(special_ids):
            outcome = [None, "euthanised", 1][index % 3]
            add_case(client, case_id, COLIC_EXAMS[-1 - index], outcome, "horse-colic")
        for index, exam in enumerate(ADMISSION_EXAMS):
            add_case(client, f"admission-{index}", exam, ["yes", 0, None][index % 3], "admission")
        add_case(client, "deleted", {"pulse": 50}, "died", "horse-colic")
        add_case(client, "withdrawn", {"Temp [F]": 102.2, "gums": "purple"}, "died", "horse-colic")
        client.put("/cases/withdrawn/outcome", json={"outcome": None}).raise_for_status()
        client.delete("/cases/deleted").raise_for_status()
    run_cli("update", "horse-colic", models=MODELS, **settings)
    with run_server(day=3, api_key=API_KEY, **settings) as client:
        add_case(client, "after-update-0", {"hr": "88 bpm"}, "lived", "horse-colic")
        add_case(client, "after-update-1", {"pulse": 250, "pcv": 10}, None, "horse-colic")
        cursor = client.get("/cases?limit=5").json()["next"]
        case_ids = [
            *special_ids,
            "colic-0",
            "colic-1",
            "admission-5",
            "withdrawn",
            "after-update-0",
        ]
        urls = ["/cases", "/cases?limit=1000", "/cases?awaiting=true", "/cases?model=admission"]
        urls += ["/cases?limit=5", f"/cases?limit=5&cursor={cursor}", "/cases/metrics"]
        urls += ["/cases/metrics?model=admission", "/cases/metrics?model=sgd", "/cases?format=csv"]
        urls += ["/cases?format=csv&model=admission", "/models/horse-colic"]
        urls += ["/models/horse-colic/metrics", *(f"/cases/{quote(key)}" for key in case_ids)]
        requests = {url[:60]: build_get(url) for url in urls}
        requests["explain with the update"] = build_post(
            "/explain", {"instances": COLIC_EXAMS[-11:]}
        )
        for case_id, features in {
            "colic-1": read_colic_rows()[1],
            "after-update-0": {"pulse": 88},
            "after-update-1": {"pulse": 250, "pcv": 10},
        }.items():
            requests[f"repeat {case_id}"] = build_post(
                "/cases", {"id": case_id, "features": features}
            )
        return record_exchanges(client, requests)
