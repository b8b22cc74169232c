"""The alert rules against the series that the service exposes."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.files import read_yaml
from tests.support import API_KEY, start_server

pytestmark = pytest.mark.process


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with 40 horses that have high pulses, of which 36 survived."""
    with start_server(state_dir=tmp_path_factory.mktemp("state"), api_key=API_KEY) as server:
        server.post("/predict", json={"features": {"pulse": 60}}).raise_for_status()
        for index in range(40):
            server.post("/cases", json={"id": f"c{index}", "features": {"pulse": 100 + index}})
            outcome = {"outcome": "survived" if index > 3 else "died"}
            server.put(f"/cases/c{index}/outcome", json=outcome).raise_for_status()
        yield server


def list_samples(server, path):
    families = text_string_to_metric_families(server.get(path).text)
    return [sample for family in families for sample in family.samples]


def test_rules_name_only_exposed_metrics_and_statuses(server):
    samples = [
        *list_samples(server, "/metrics"),
        *list_samples(server, "/cases/metrics?format=prometheus"),
    ]
    series = {(sample.name, sample.labels.get("status", "")) for sample in samples}
    series |= {(sample.name, "") for sample in samples}
    rules = [rule for group in read_yaml("alerts.yaml")["groups"] for rule in group["rules"]]
    for rule in rules:
        assert set(re.findall(r'(logitserve_\w+)(?:\{status="(\w+)")?', rule["expr"])) <= series


def test_live_gauges_equal_the_json_metrics(server):
    metrics = server.get("/cases/metrics").json()
    gauges = {
        (sample.name, sample.labels.get("field"), sample.labels.get("status")): sample.value
        for sample in list_samples(server, "/cases/metrics?format=prometheus&model=horse-colic")
    }
    for name in "observed_rate", "predicted_rate", "calibration_intercept":
        assert gauges[f"logitserve_live_{name}", None, None] == metrics[name]
    assert gauges["logitserve_live_calibration_status", None, "miscalibrated"] == 1
    assert gauges["logitserve_live_calibration_status", None, "consistent"] == 0
    assert gauges["logitserve_live_drift_status", "pulse", "shifted"] == 1
    for drift in metrics["drift"]:
        for name in "n", "missing_rate", "training_missing_rate", "psi":
            key = f"logitserve_live_drift_{name}", drift["field"], None
            assert gauges.get(key) == drift[name]
