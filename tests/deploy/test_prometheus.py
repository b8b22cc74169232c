"""A real Prometheus, with the configuration and the rules in deploy/."""

import json
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml

from tests.deploy.files import DEPLOY_DIRECTORY, read_yaml
from tests.programs import require_program, start_process
from tests.support import ROOT_DIRECTORY, find_free_port, start_server, wait_until

pytestmark = pytest.mark.process


@contextmanager
def start_prometheus(target_port, directory):
    """Yield a function that evaluates a PromQL query to {label value: sample value}."""
    config = read_yaml("prometheus.yaml")
    # The interval is also a scrape's timeout, so on a busy machine some scrapes fail.
    config["global"]["scrape_interval"] = "1s"
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{target_port}"]}]
    (directory / "prometheus.yaml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY_DIRECTORY / "alerts.yaml", directory)
    address = f"127.0.0.1:{find_free_port()}"

    client = httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False)

    def run_query(expression, label):
        with suppress(httpx.TransportError, httpx.HTTPStatusError):  # while it starts
            response = client.get("/api/v1/query", params={"query": expression})
            series = response.raise_for_status().json()["data"]["result"]
            return {sample["metric"][label]: float(sample["value"][1]) for sample in series}
        return {}

    with (
        client,
        start_process(
            require_program("prometheus", "prometheus"),
            f"--config.file={directory}/prometheus.yaml",
            f"--storage.tsdb.path={directory}/data",
            f"--web.listen-address={address}",
        ),
    ):
        yield run_query


def get_scoring_worker_pids(server):
    complete_lines = server.read_log().split("\n")[:-1]
    return {json.loads(line)["pid"] for line in complete_lines if '"/predict"' in line}


def test_prometheus_counts_each_request_to_two_workers_once(tmp_path):
    port = find_free_port()
    # Prometheus starts first, because it waits 5 s before it discovers its targets.
    with (
        start_prometheus(port, tmp_path) as run_query,
        start_server(port, workers=2, access_log=True) as server,
    ):
        status_counts = Counter()

        def send_request(field):
            body, headers = {"features": {field: 60}}, {"connection": "close"}
            return str(server.post("/predict", json=body, headers=headers).status_code)

        def send_batch():
            """Send 40 requests. Return whether 400 were sent and both workers served some."""
            with ThreadPoolExecutor(4) as pool:
                status_counts.update(
                    pool.map(send_request, ["pulse", "pulse", "pulse", "plse"] * 10)
                )
            return status_counts.total() >= 400 and len(get_scoring_worker_pids(server)) == 2

        def count_scrapes():
            return run_query("sum_over_time(up[1h])", "job").get("logitserve", 0)

        def query_latest(series, label):
            """Unlike a plain query, this returns a value after a scrape that failed."""
            return run_query(f"last_over_time({series}[1h])", label)

        wait_until(count_scrapes)
        wait_until(send_batch)
        # The next scrape may have begun already. Those after it see every request.
        target_count = count_scrapes() + 3
        wait_until(lambda: count_scrapes() >= target_count)

        assert status_counts.keys() == {"200", "422"}
        counter = 'logitserve_requests_total{route="/predict"}'
        assert query_latest(counter, "status") == status_counts
        # A count that depended on which worker was scraped would have fallen at some time.
        assert run_query(f"resets({counter}[1h])", "status") == {"200": 0, "422": 0}
        assert (
            query_latest("logitserve_request_duration_seconds_count", "route")["/predict"]
            == status_counts.total()
        )
        assert query_latest("logitserve_scored_rows_total", "model") == {
            "horse-colic": status_counts["200"]
        }
        assert query_latest("logitserve_score_count", "model") == {
            "horse-colic": status_counts["200"]
        }


@pytest.mark.parametrize(
    "arguments",
    ["check config deploy/prometheus.yaml", "test rules tests/deploy/alert_cases.yaml"],
)
def test_promtool_passes(arguments):
    command = [require_program("promtool", "prometheus"), *arguments.split()]
    result = subprocess.run(
        command, cwd=ROOT_DIRECTORY, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
