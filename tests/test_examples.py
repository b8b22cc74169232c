"""Runs the manual's commands as they are written, and accounts for every other example."""

import json
import os
import re
import shlex
import subprocess
import tomllib
from contextlib import chdir

import numpy as np
import pytest
import yaml

from tests.manual import (
    DOCUMENTED_ADDRESS,
    PAGES,
    read_all_code_blocks,
    read_code_blocks,
    read_commands,
)
from tests.programs import require_program
from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    read_shipped_records,
    run_command,
    start_server,
)
from tests.tables.support import write_table

RUNNABLE_PATTERN = re.compile(r"curl |(LOGITSERVE_\w+=\S+ )*logitserve ")
# The commands that this module does not run, by prefix.
OTHER_COMMANDS = (
    # These need Docker, a cluster, or the reader's own database.
    *("docker ", "kubectl ", "cd deploy", "(umask 077;", "psql ", "sqlite3 "),
    "export LOGITSERVE_API_KEY=",
    # These install software, or run the tests and the benchmarks.
    *("sudo apt-get ", "pipx install ", "npm install ", "scripts/", "tests/deploy/clients/setup"),
    # tests/deploy/test_generated_clients.py
    *("openapi-python-client ", "npx ", "node "),
    # tests/training/test_textbook_solvers.py, with fewer passes
    ".venv/bin/python scripts/reproduce.py",
    # tests/test_docs.py
    *("if ! response=$(curl ", 'echo "Failed: ', "fi"),
)
# The languages of the blocks that are not shell commands, by page.
OTHER_BLOCKS = {
    "README.md": {"json"},
    "api.md": {"json"},
    "board.md": {"html", "python"},  # tests/web/test_board.py
    "clients.md": {"python", "js", "py", "ts"},  # tests/test_docs.py, tests/deploy
    "importing.md": {"python"},  # tests/api/test_manual.py
    "monitoring.md": {"yaml"},
    "page.md": {"html"},  # tests/web/test_embedding.py
    "python.md": {"python"},  # tests/api/test_manual.py
    "reference.md": {"text"},  # generated
    "scikit-learn.md": {"python", "ts"},  # tests/deploy/test_generated_clients.py
    "specs.md": {"toml"},
}


def find_runnable_commands(page):
    return list(filter(RUNNABLE_PATTERN.match, read_commands(page)))


def create_case_rows():
    """Return colic exams whose survival is much lower than the model expects."""
    rows = [["id", "pulse", "pain", "outcome"]]
    for index, record in enumerate(read_shipped_records()[:80]):
        outcome = "died" if index % 5 else "survived"
        rows.append([f"case-{index}", 40 + index, record["pain"], outcome])
    return rows


def create_stay_rows():
    return [["subject_id", "observed_at", "pulse"], ["Duke", "2026-03-01 08:00", 60]]


def create_renewal_rows():
    generator = np.random.default_rng(0)
    columns = generator.integers(20, 1200, 60), generator.choice(["basic", "full"], 60)
    return [["weight", "plan", "renewed"], *zip(*columns, ["no", "y"] * 30, strict=True)]


def read_coefficient_rows():
    section = PAGES["importing.md"].read_text("utf-8").partition("## Coefficient tables\n\n")[2]
    header, _, *lines = section.partition("\n\n")[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in [header, *lines]]


INPUT_TABLES = {
    "cases": create_case_rows,
    "stays": create_stay_rows,
    "renewals": create_renewal_rows,
    "coefficients": read_coefficient_rows,
}


def write_inputs(commands, directory):
    """Write the reader's own files that `commands` name."""
    (directory / "models").symlink_to(MODELS_DIRECTORY)
    (directory / "renewal.toml").write_text(*read_code_blocks("specs.md", "toml"))
    for name, suffix in set(re.findall(r"[ @](\w+)(\.csv|\.xlsx)", " ".join(commands))):
        if name in INPUT_TABLES:
            write_table(directory / (name + suffix), INPUT_TABLES[name]())


@pytest.fixture(scope="module")
def case_server():
    with start_server(api_key=API_KEY) as server:
        yield server


def run_curl(command, server, directory):
    """Check that the response has a 2xx status, and return curl's output."""
    require_program("curl", "curl")
    assert DOCUMENTED_ADDRESS in command
    command = command.replace(DOCUMENTED_ADDRESS, f"127.0.0.1:{server.port}")
    # The status goes to a file, since a pipe after curl would hide its exit code.
    command = command.replace("curl ", "curl --dump-header response-headers ", 1)
    environment = os.environ | {"no_proxy": "*", "LOGITSERVE_API_KEY": API_KEY}
    result = subprocess.run(
        ["sh", "-ec", command], cwd=directory, env=environment, capture_output=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    statuses = re.findall(r"^HTTP/\S+ (\d+)", (directory / "response-headers").read_text(), re.M)
    assert statuses[-1].startswith("2"), (command, result.stdout)
    return result.stdout


def run_logitserve(command, directory):
    words = shlex.split(command, comments=True)
    index = words.index("logitserve")
    variables = (word.removeprefix("LOGITSERVE_").split("=", 1) for word in words[:index])
    settings = {name.lower(): value for name, value in variables}
    settings["state_dir"] = directory / "state"
    if "annealed-sgd" in words:  # Its default of 500 passes in each of 50 folds takes too long.
        words += ["--passes", "2"]
    with chdir(directory):
        if words[index + 1] == "serve":
            with start_server(options=words[index + 2 :], **settings) as server:
                assert server.get("/models").json()["models"]
        else:
            result = run_command(*words[index + 1 :], **settings)
            assert result.exit_code == 0, (command, result.output)


@pytest.mark.parametrize("page", PAGES)
def test_every_example_is_run_or_listed(page):
    languages = {language for language, _ in read_all_code_blocks(page)}
    assert languages - {"sh", "console"} == OTHER_BLOCKS.get(page, set())
    for command in read_commands(page):
        assert RUNNABLE_PATTERN.match(command) or command.startswith(OTHER_COMMANDS), command


@pytest.mark.process
@pytest.mark.parametrize("page", list(filter(find_runnable_commands, PAGES)))
def test_commands_succeed_in_order(page, case_server, tmp_path):
    commands = find_runnable_commands(page)
    write_inputs(commands, tmp_path)
    if page == "updates.md":  # It assumes a case log.
        run_logitserve("logitserve cases import cases.xlsx --model horse-colic", tmp_path)
    for command in commands:
        if command.startswith("curl "):
            run_curl(command, case_server, tmp_path)
        else:
            run_logitserve(command, tmp_path)
    if page == "getting-started.md":
        assert "probability_admitted" in (tmp_path / "scored.csv").read_text()
        assert tomllib.loads((tmp_path / "my-models/school.toml").read_text())["fields"]


@pytest.mark.process
def test_readme_shows_the_real_response(case_server, tmp_path):
    response = json.loads(run_curl(find_runnable_commands("README.md")[0], case_server, tmp_path))
    expected = json.loads(*read_code_blocks("README.md", "json"))
    response["imputed"][len(expected["imputed"]) - 1 :] = ["…"]
    assert response == expected | {"probabilities": pytest.approx(expected["probabilities"])}


def test_api_page_shows_a_real_error(client):
    response = client.post("/predict", json={"features": {"plse": 88}})
    assert response.json() == json.loads(*read_code_blocks("api.md", "json"))


@pytest.mark.process
def test_scrape_job_is_valid_and_names_the_gauges_route(case_server, tmp_path):
    (job,) = yaml.safe_load(*read_code_blocks("monitoring.md", "yaml"))
    (path := tmp_path / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    promtool = require_program("promtool", "prometheus")
    subprocess.run([promtool, "check", "config", "--syntax-only", path], check=True, timeout=60)
    assert "logitserve_live_" in case_server.get(job["metrics_path"], params=job["params"]).text
