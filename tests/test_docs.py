"""The manual's links, generated pages and client examples. Its commands are in `test_examples`."""

import os
import re
import subprocess
import sys

import pytest

from scripts import generate_reference
from tests.manual import DOCUMENTED_ADDRESS, PAGES, read_code_blocks
from tests.programs import require_program
from tests.support import ROOT_DIRECTORY, post_prediction

FEATURES = {"pulse": 88, "pain": "depressed"}
EXPECTED_ERROR = "did you mean pulse?"
LINK_PATTERN = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")


@pytest.fixture
def run_example(server, tmp_path):
    """Run code against the test server."""

    def run_example(command, code):
        assert DOCUMENTED_ADDRESS in code
        result = subprocess.run(
            command,
            input=code.replace(DOCUMENTED_ADDRESS, f"127.0.0.1:{server.port}"),
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "*"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_example


def read_client_code(language):
    return "\n".join(read_code_blocks("clients.md", language))


def test_reference_is_current():
    for path, text in generate_reference.render_pages().items():
        assert path.read_text("utf-8") == text, "run python -m scripts.generate_reference"


def test_links_lead_to_files_and_headings():
    for page in [*PAGES.values(), ROOT_DIRECTORY / "CHANGELOG.md"]:
        for path, anchor in LINK_PATTERN.findall(page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


@pytest.mark.process
def test_curl_client_prints_predictions_and_error(run_example):
    require_program("curl", "curl")
    success_output, error_output = run_example(["sh", "-e"], read_client_code("sh")).split(
        "Failed:"
    )
    assert success_output.count('"probabilities"') == 2
    assert '"contributions"' in success_output
    assert EXPECTED_ERROR in error_output


@pytest.mark.process
@pytest.mark.parametrize("language", ["python", "js"])
def test_client_prints_probability_contributions_and_error(run_example, server, language):
    if language == "python":
        command = [sys.executable, "-"]
    else:
        command = [require_program("node", "nodejs"), "--input-type=module"]
    output = run_example(command, read_client_code(language))
    explanation = post_prediction(server, FEATURES, "/explain")
    assert f"Survival: {explanation['probabilities']['survived']:.2f}" in output
    assert all(str(bound) in output for bound in explanation["interval"])
    for contribution in explanation["contributions"]:
        assert re.search(
            rf"^{contribution['field']} = .*: {contribution['log_odds']:.2f}$", output, re.M
        )
    assert re.search(f"^Refused: .*{re.escape(EXPECTED_ERROR)}", output, re.M)
