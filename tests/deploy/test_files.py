"""No cluster or Docker engine runs these files, so their schemas and references are checked."""

import subprocess
import sys

import httpx
import kubernetes_validate
import pytest

from tests.deploy.files import DEPLOY_DIRECTORY, read_yaml
from tests.support import API_KEY, start_server, wait_until

MANIFESTS = [
    f"kubernetes/{path.name}" for path in sorted((DEPLOY_DIRECTORY / "kubernetes").iterdir())
]
DEPLOYMENT = read_yaml("kubernetes/deployment.yaml")
POD = DEPLOYMENT["spec"]["template"]
[CONTAINER] = POD["spec"]["containers"]


@pytest.mark.parametrize("version", ["1.30", "1.37"])
@pytest.mark.parametrize("name", MANIFESTS)
def test_manifest_matches_its_schema(name, version):
    assert kubernetes_validate.validate(read_yaml(name), version, strict=True) == version


def test_manifest_references_are_consistent():
    labels, service = POD["metadata"]["labels"], read_yaml("kubernetes/service.yaml")["spec"]
    assert service["selector"] == labels
    assert service["ports"][0]["targetPort"] == CONTAINER["ports"][0]["name"]
    for manifest in DEPLOYMENT, read_yaml("kubernetes/disruption-budget.yaml"):
        assert manifest["spec"]["selector"]["matchLabels"] == labels
    target = read_yaml("kubernetes/autoscaler.yaml")["spec"]["scaleTargetRef"]
    assert target["name"] == DEPLOYMENT["metadata"]["name"]
    volumes = {volume["name"] for volume in POD["spec"]["volumes"]}
    assert {mount["name"] for mount in CONTAINER["volumeMounts"]} == volumes


@pytest.mark.process
def test_only_the_readiness_probe_fails_without_a_database_or_a_local_copy(tmp_path):
    settings = {"api_key": API_KEY, "scoring_key": f"not-{API_KEY}", "state_dir": tmp_path}
    database_url = f"sqlite:///{tmp_path}/missing/cases"
    with start_server(is_ready=False, database_url=database_url, **settings) as server:

        def get_probe_statuses():
            probes = "startupProbe", "livenessProbe", "readinessProbe"
            urls = (server.base_url.join(CONTAINER[probe]["httpGet"]["path"]) for probe in probes)
            return [httpx.get(url, timeout=60, trust_env=False).status_code for url in urls]

        assert get_probe_statuses() == [200, 200, 503]
        (tmp_path / "missing").mkdir()
        wait_until(lambda: get_probe_statuses() == [200, 200, 200])


@pytest.mark.process
def test_compose_file_matches_its_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.compose-spec"]
    result = subprocess.run(
        [*command, DEPLOY_DIRECTORY / "compose.yaml"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_compose_file_references_exist():
    compose = read_yaml("compose.yaml")
    services = compose["services"]
    for service in services.values():
        for source, _, _ in (mount.partition(":") for mount in service["volumes"]):
            assert source in compose["volumes"] or (DEPLOY_DIRECTORY / source).exists()
    replicas = [f"{name}:8000" for name, service in services.items() if "build" in service]
    assert [services["proxy"]["environment"][f"REPLICA_{n}"] for n in (1, 2)] == replicas
    [job] = read_yaml("prometheus.yaml")["scrape_configs"]
    assert job["static_configs"] == [{"targets": replicas}]
