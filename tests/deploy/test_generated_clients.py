"""Clients that are generated from the OpenAPI document of a running service."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.programs import require_program, skip_outside_ci
from tests.support import API_KEY, ROOT_DIRECTORY, post_prediction, start_server

pytestmark = pytest.mark.process

CLIENTS_DIRECTORY = ROOT_DIRECTORY / "tests/deploy/clients"
GENERATOR_DIRECTORY = ROOT_DIRECTORY / "build/openapi-client/bin"
NODE_MODULES = ROOT_DIRECTORY / "node_modules"
SETUP_ADVICE = "The generators are not installed. Run tests/deploy/clients/setup-generators."
TYPE_CHECK = (
    NODE_MODULES / "typescript-native/bin/tsc",
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
)


def run_program(directory, *command):
    path = os.pathsep.join(map(str, [GENERATOR_DIRECTORY, *os.get_exec_path()]))
    variables = {"no_proxy": "*", "PATH": path, "PYTHONPATH": str(directory)}
    # npx must use the installed packages.
    variables |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    result = subprocess.run(
        command,
        cwd=directory,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def read_code_blocks(page, language, server=None):
    text = (ROOT_DIRECTORY / "docs" / page).read_text("utf-8")
    if server:
        text = text.replace("localhost:8000", f"127.0.0.1:{server.port}")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def link_node_modules(directory):
    require_program("node", "nodejs")
    if not (NODE_MODULES / ".installed").exists():
        skip_outside_ci(SETUP_ADVICE)
    (directory / "node_modules").symlink_to(NODE_MODULES)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(api_key=API_KEY, state_dir=tmp_path_factory.mktemp("state")) as server:
        yield server


@pytest.fixture(scope="module")
def expected_probability(server):
    return post_prediction(server, {"pulse": 88, "pain": "depressed"})["probabilities"]["survived"]


@pytest.fixture(scope="module")
def python_directory(server, tmp_path_factory):
    """A directory with the package `logitserve_client`, which was generated without warnings."""
    if not (GENERATOR_DIRECTORY.parent / "installed").exists():
        skip_outside_ci(SETUP_ADVICE)
    directory = tmp_path_factory.mktemp("python")
    command = read_code_blocks("clients.md", "console", server)[0].splitlines()[-1]
    run_program(directory, *command.split(), "--fail-on-warning")
    return directory


@pytest.fixture(scope="module")
def typescript_directory(server, tmp_path_factory):
    """A directory with the generated `logitserve.d.ts`."""
    directory = tmp_path_factory.mktemp("typescript")
    link_node_modules(directory)
    command = read_code_blocks("clients.md", "console", server)[1].splitlines()[-1]
    run_program(directory, *command.split())
    shutil.copy(CLIENTS_DIRECTORY / "with_generated_types.mts", directory / "client.mts")
    return directory


def test_python_client_scores(server, python_directory, expected_probability):
    command = GENERATOR_DIRECTORY / "python", CLIENTS_DIRECTORY / "with_generated_python.py"
    output = run_program(python_directory, *command, str(server.base_url), API_KEY)
    assert set(json.loads(output).values()) == {expected_probability}


def test_documented_python_client_scores(server, python_directory, expected_probability):
    (code,) = read_code_blocks("clients.md", "py", server)
    output = run_program(python_directory, GENERATOR_DIRECTORY / "python", "-c", code)
    assert float(output) == expected_probability


def test_only_valid_typescript_requests_compile(typescript_directory):
    run_program(typescript_directory, *TYPE_CHECK, "client.mts")


def test_typescript_client_scores(server, typescript_directory, expected_probability):
    output = run_program(typescript_directory, "node", "client.mts", str(server.base_url), API_KEY)
    assert set(json.loads(output).values()) == {expected_probability}


def test_documented_typescript_client_scores(server, typescript_directory, expected_probability):
    (code,) = read_code_blocks("clients.md", "ts", server)
    (typescript_directory / "example.mts").write_text(code)
    run_program(typescript_directory, *TYPE_CHECK, "example.mts")
    assert float(run_program(typescript_directory, "node", "example.mts")) == expected_probability


def test_scikit_learn_guide_serves_probability_of_pipeline(tmp_path):
    page = "scikit-learn.md"
    link_node_modules(tmp_path)
    notebook = "\n".join(read_code_blocks(page, "python"))
    expected = float(run_program(tmp_path, sys.executable, "-c", notebook))

    docker_command = read_code_blocks(page, "sh")[0]
    mount = re.search(r'-v "\$PWD/(.+):(.+):ro" -e LOGITSERVE_MODELS=\2 ', docker_command)
    with start_server(models=tmp_path / mount[1]) as server:
        (code,) = read_code_blocks(page, "ts", server)
        (tmp_path / "score.mts").write_text(code)
        script = "".join(read_code_blocks(page, "sh", server)[1:])
        output = run_program(tmp_path, "sh", "-ec", re.sub(r"npm install .*\n", "", script))
    assert float(output.splitlines()[-1]) == pytest.approx(expected, abs=1e-9)

    (tmp_path / "score.mts").write_text(code.replace('"plus"', '"gold"'))
    with pytest.raises(AssertionError, match="gold"):
        run_program(tmp_path, *TYPE_CHECK, "score.mts")
