"""Other servers' own clients, at their defaults."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.programs import skip_outside_ci
from tests.support import ROOT_DIRECTORY, read_positional_colic_rows

pytestmark = pytest.mark.process

CLIENT_ENVIRONMENT = ROOT_DIRECTORY / "build" / "v2-clients"
CLIENTS_DIRECTORY = ROOT_DIRECTORY / "tests" / "deploy" / "clients"
# The clients send None as NaN or null, so both ways to say "missing" are covered.
ROWS = read_positional_colic_rows() + [
    [cell or None for cell in row] for row in read_positional_colic_rows()
]


def run_client(server, client, *arguments, environment=CLIENT_ENVIRONMENT):
    if not (environment / "installed").exists():
        skip_outside_ci("The V2 clients are not installed. Run tests/deploy/clients/setup.")
    address = f"127.0.0.1:{server.port}"
    result = subprocess.run(
        [environment / "bin/python", f"with_{client}.py", address, "horse-colic", *arguments],
        input=json.dumps(ROWS),
        cwd=CLIENTS_DIRECTORY,
        env=os.environ | {"no_proxy": "*"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def get_expected_probabilities(server, records=ROWS):
    predictions = server.post("/predict_proba", json={"instances": records}).json()["predictions"]
    return [list(prediction["probabilities"].values()) for prediction in predictions]


def get_expected_classes(server):
    return [int(probability > 0.5) for _, probability in get_expected_probabilities(server)]


@pytest.mark.parametrize("client", ["triton", "kserve"])
def test_v2_client_matches_predict_proba(server, client):
    output = run_client(server, client)
    probabilities, classes = get_expected_probabilities(server), get_expected_classes(server)
    assert output["ready"] == [True, True, True]
    for datatype in "FP64", "FP32":
        np.testing.assert_array_equal(output[datatype]["predict_proba"], probabilities)
        np.testing.assert_array_equal(output[datatype]["predict"], classes)
    assert "rectal_temperature" in output["error"]
    if client == "kserve":
        assert output["named"] == {"output-0": classes}
    else:
        assert "horse-colic" in output["models"]


def test_kserve_default_client_matches_predict_proba(server):
    output = run_client(server, "kserve_v1")
    assert output["ready"] == [True, True]
    assert output["response"] == {"predictions": get_expected_classes(server)}
    assert "rectal_temperature" in output["error"]


def test_mlserver_codecs_match_predict_proba(server, colic_model):
    names = colic_model.spec.positional_names
    output = run_client(server, "mlserver", *names, environment=CLIENT_ENVIRONMENT / "mlserver")
    probabilities, classes = get_expected_probabilities(server), get_expected_classes(server)
    assert "horse-colic" in output.pop("models")
    assert output == {
        "numpy_classes": [[value] for value in classes],
        "numpy_probabilities": probabilities,
        "pandas_classes": {"predict": classes},
        "pandas_probabilities": probabilities,
        "mixed_content_type": "pd_json",
        "mixed_probabilities": get_expected_probabilities(
            server, [{"pain": "extreme"}, {"pain": 1}]
        ),
    }
