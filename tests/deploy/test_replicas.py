"""Two replicas, as docs/deploy.md runs them."""

import re
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.deploy.files import DEPLOY_DIRECTORY, read_yaml
from tests.deploy.load_generator import generate_load
from tests.postgres import start_postgres
from tests.programs import require_program, start_process
from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    find_free_port,
    is_listening,
    read_shipped_records,
    run_command,
    start_server,
    wait_until,
)

pytestmark = pytest.mark.process

SHIPPED_MODEL = MODELS_DIRECTORY / "admission.joblib"
DRAIN_SECONDS = read_yaml("compose.yaml")["x-replica"]["environment"]["LOGITSERVE_DRAIN_SECONDS"]


def publish_model(model_file, directory):
    """Put a model in `directory` the way that the kubelet changes a mounted ConfigMap."""
    new_directory = directory / f"..{secrets.token_hex(4)}"
    new_directory.mkdir(parents=True)
    shutil.copy(model_file, new_directory / SHIPPED_MODEL.name)
    data, link = directory / "..data", directory / "..data_tmp"
    old_directory = data.resolve() if data.exists() else None
    link.symlink_to(new_directory.name)
    link.replace(data)
    if old_directory:
        shutil.rmtree(old_directory)
    else:
        (directory / SHIPPED_MODEL.name).symlink_to(f"..data/{SHIPPED_MODEL.name}")


def start_servers_concurrently(stack, *settings):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda item: stack.enter_context(start_server(**item)), settings))


@contextmanager
def start_haproxy(replicas):
    haproxy, port = require_program("haproxy", "haproxy", ["/usr/sbin"]), find_free_port()
    ports = {"LISTEN": port, "REPLICA_1": replicas[0].port, "REPLICA_2": replicas[1].port}
    addresses = {name: f"127.0.0.1:{number}" for name, number in ports.items()}
    with start_process(haproxy, "-f", DEPLOY_DIRECTORY / "haproxy.cfg", **addresses) as process:
        wait_until(lambda: process.poll() is not None or is_listening(port))
        assert process.poll() is None
        yield f"http://127.0.0.1:{port}"


def get_model_version(replica):
    return replica.get("/models/admission").json()["version"]


def has_stored_a_case(replica):
    return 'logitserve_requests_total{route="/cases",status="201"}' in replica.get("/metrics").text


def write_cases(path):
    rows = (f"{row['gre']},{row['gpa']},{row['rank']}" for row in read_shipped_records("admission"))
    labelled_rows = (f"{row},{'admitted' if n % 4 else 'rejected'}\n" for n, row in enumerate(rows))
    path.write_text("gre,gpa,rank,outcome\n" + "".join(labelled_rows))


def iterate_cases(replica):
    page = replica.get("/cases", params={"limit": 1000}).json()
    yield from page["cases"]
    while page["next"] is not None:
        page = replica.get("/cases", params={"limit": 1000, "cursor": page["next"]}).json()
        yield from page["cases"]


@pytest.mark.database
def test_a_restart_and_a_new_model_fail_no_request_and_lose_no_case(postgres, tmp_path):
    models, retrained = tmp_path / "models", tmp_path / SHIPPED_MODEL.name
    data, spec = MODELS_DIRECTORY / "data" / "admission.csv", MODELS_DIRECTORY / "admission.toml"
    training = run_command("train", data, "--spec", spec, "--penalty", 20, "--out", retrained)
    assert training.exit_code == 0, training.stderr
    publish_model(SHIPPED_MODEL, models)
    settings = {"models": models, "api_key": API_KEY, "drain_seconds": DRAIN_SECONDS}
    settings["database_url"] = postgres.create_database()

    with ExitStack() as stack:
        first, second = start_servers_concurrently(stack, settings, settings)
        old_version = get_model_version(first)
        # The clients' first requests reach both replicas at once, and both find no tables.
        with start_haproxy([first, second]) as url, generate_load(url) as load:
            load.wait_for_more_cases()
            assert has_stored_a_case(first)
            assert has_stored_a_case(second)

            first.process.terminate()
            assert first.process.wait(60) == 0
            load.wait_for_more_cases()
            first = stack.enter_context(start_server(first.port, **settings))
            wait_until(lambda: has_stored_a_case(first))

            publish_model(retrained, models)
            wait_until(lambda: old_version != get_model_version(first) == get_model_version(second))
            load.wait_for_more_cases()

        assert load.failures == []
        assert {case["version"] for case in load.cases} == {old_version, get_model_version(first)}
        acknowledged = sorted(load.cases, key=lambda case: case["id"])
        for replica in first, second:
            assert sorted(iterate_cases(replica), key=lambda case: case["id"]) == acknowledged
        for replica in first, second:  # SIGTERM would wait for the drain period.
            replica.process.kill()


@pytest.mark.database
def test_replicas_follow_versions_under_load_and_survive_a_database_outage(tmp_path):
    write_cases(cases := tmp_path / "cases.csv")
    with ExitStack() as stack:
        postgres = stack.enter_context(start_postgres())  # not the shared one, as it is stopped
        shared = {"api_key": API_KEY, "database_url": postgres.create_database()}
        settings = [shared | {"state_dir": tmp_path / str(index)} for index in range(4)]
        replicas = start_servers_concurrently(stack, *settings[:2])
        base_version = get_model_version(replicas[0])

        def activate_version(*arguments):
            result = run_command(*arguments, **settings[2])
            assert result.exit_code == 0, result.stderr

        with (
            generate_load(replicas[0].base_url, stores_cases=False) as first_load,
            generate_load(replicas[1].base_url, stores_cases=False) as second_load,
        ):

            def wait_for_version(version):
                first_load.wait_for_version(version)
                second_load.wait_for_version(version)

            activate_version("update", "admission", cases)
            wait_until(lambda: get_model_version(replicas[0]) != base_version)
            wait_for_version(updated_version := get_model_version(replicas[0]))
            activate_version("rollback", "admission")
            wait_for_version(base_version)
            activate_version("rollback", "admission", "--to", updated_version)
            wait_for_version(updated_version)
            postgres.stop()
            with ExitStack() as outage:
                outage.callback(postgres.start)
                wait_until(lambda: all("cannot be read" in item.read_log() for item in replicas))
                wait_for_version(updated_version)
                first_load.stop_event.set()
                second_load.stop_event.set()
                replicas[0].process.terminate()
                replicas[0].process.wait(60)
                restarted_replica, new_replica = start_servers_concurrently(
                    stack, settings[0], settings[3] | {"is_ready": False}
                )
                assert get_model_version(restarted_replica) == updated_version

        assert second_load.failures == []
        wait_until(lambda: new_replica.get("/health").status_code == 200)
        assert get_model_version(new_replica) == updated_version


def test_update_reaches_replicas_by_shared_state_directory_or_model_file(tmp_path):
    models, state, cases = tmp_path / "models", tmp_path / "state", tmp_path / "cases.csv"
    publish_model(SHIPPED_MODEL, models)
    write_cases(cases)

    with ExitStack() as stack:
        shared_state_replica, isolated_replica = start_servers_concurrently(
            stack, {"state_dir": state}, {"models": models}
        )
        old_version = get_model_version(isolated_replica)
        update = run_command("update", "admission", cases, state_dir=state)
        assert update.exit_code == 0, update.stderr
        wait_until(lambda: get_model_version(shared_state_replica) != old_version)
        assert get_model_version(isolated_replica) == old_version

        publish_model(Path(re.search("^Wrote (.*)", update.stderr, re.M)[1]), models)
        wait_until(
            lambda: get_model_version(isolated_replica) == get_model_version(shared_state_replica)
        )
