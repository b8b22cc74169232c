from contextlib import chdir

from starlette.testclient import TestClient

import logitserve
from tests.manual import read_code_blocks
from tests.support import post_prediction


def run_examples(*pages):
    namespace = {}
    for page in pages:
        for example in read_code_blocks(page, "python"):
            exec(example, namespace)
    return namespace


def test_examples_run_and_the_mounted_app_serves_the_trained_model(tmp_path):
    with chdir(tmp_path), TestClient(run_examples("python.md")["app"]) as client:
        body = post_prediction(client, {"tenure": 3}, "/scoring/predict")
    assert body["label"] == "True"


def test_import_example_saves_the_pipeline_of_the_guide(tmp_path):
    with chdir(tmp_path):
        namespace = run_examples("scikit-learn.md", "importing.md")
    model = logitserve.load_model(tmp_path / "my-models/churn.joblib")
    assert model.version == namespace["model"].version
