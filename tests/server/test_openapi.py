"""The OpenAPI document agrees with the routes."""

import json
import re
import shutil

import jsonschema
import pytest

from tests.support import API_KEY, MODELS_DIRECTORY, create_client, get_error_types

SCORING_KEY = "a-key-for-scoring-only"
OPEN_PATHS = {"/health", "/metrics", "/v2/health/live", "/v2/health/ready"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with create_client(api_key=API_KEY, state_dir=tmp_path_factory.mktemp("state")) as client:
        yield client


@pytest.fixture(scope="module")
def closed_client():
    with create_client(scoring_key=SCORING_KEY) as client:
        yield client


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def iter_operations(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield method, path, operation


def create_example_url(path, operation):
    parameters = (item for item in operation["parameters"] if item["in"] == "path")
    return path.format_map({item["name"]: item["example"] for item in parameters})


def get_json_content(message):
    return message["content"]["application/json"]


def validate_instance(instance, document, message):
    jsonschema.Draft202012Validator(document | get_json_content(message)["schema"]).validate(
        instance
    )


def find_secured_paths(document):
    return {path for _, path, operation in iter_operations(document) if "security" in operation}


def test_plain_routes_are_documented(document):
    assert document["paths"].keys() >= OPEN_PATHS | {"/predict", "/v2/models/{name}/infer"}


def test_every_reference_resolves(document):
    names = re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document))
    assert set(names) <= document["components"]["schemas"].keys()


def test_every_post_and_put_has_request_body(document):
    for method, path, operation in iter_operations(document):
        assert ("requestBody" in operation) == (method in ("post", "put", "patch")), path


def test_server_url_is_relative(document):
    assert document["servers"] == [{"url": "."}]


def test_scoring_lists_query_parameters(document):
    names = {item["name"] for item in document["paths"]["/predict"]["post"]["parameters"]}
    table_options = {"charset", "decimal", "sheet", "missing", "ignore", "invalid", "layout"}
    assert names == {"model", "version", "threshold", "dialect", *table_options}


@pytest.mark.parametrize("path", ["/predict", "/predict_proba", "/explain"])
def test_scoring_examples_and_their_responses_match_schemas(client, document, path):
    operation = document["paths"][path]["post"]
    examples = get_json_content(operation["requestBody"])["examples"]
    assert len(examples) == 6
    for example in examples.values():
        validate_instance(example["value"], document, operation["requestBody"])
        response = client.post(path, json=example["value"])
        validate_instance(response.json(), document, operation["responses"]["200"])


@pytest.mark.parametrize(
    ("method", "path"), [("post", "/v2/models/{name}/infer"), ("post", "/cases")]
)
def test_first_example_and_its_response_match_schemas(client, document, method, path):
    operation = document["paths"][path][method]
    example, *_ = get_json_content(operation["requestBody"])["examples"].values()
    validate_instance(example["value"], document, operation["requestBody"])
    response = client.request(method, create_example_url(path, operation), json=example["value"])
    validate_instance(response.json(), document, operation["responses"][str(response.status_code)])


def test_outcome_has_examples(document):
    operation = document["paths"]["/cases/{id}/outcome"]["put"]
    examples = get_json_content(operation["requestBody"])["examples"]
    assert examples["horse-colic: an outcome"]["value"] == {"outcome": "survived"}


def test_error_matches_schema(client, document):
    response = client.post("/predict", json={"features": {"pulse": -1}})
    operation = document["paths"]["/predict"]["post"]
    validate_instance(response.json(), document, operation["responses"]["4XX"])


def test_every_operation_rejects_unknown_query_parameter(client, document):
    for method, path, operation in iter_operations(document):
        content = operation.get("requestBody", {}).get("content", {})
        examples = content.get("application/json", {}).get("examples", {})
        body = next((example["value"] for example in examples.values()), None)
        url = create_example_url(path, operation)
        response = client.request(method, url, params={"bogus": 1}, json=body)
        if path.startswith(("/v1", "/v2")):
            assert (response.status_code, "bogus" in response.json()["error"]) == (400, True), path
        else:
            assert get_error_types(response) == ["unknown_key"], path


def test_open_service_secures_only_cases(document):
    expected = {path for path in document["paths"] if path.startswith("/cases")}
    expected |= {"/subjects", "/subjects/{id}", "/subjects/{id}/outcome"}
    assert find_secured_paths(document) == expected


def test_closed_service_secures_all_but_probes(closed_client):
    document = closed_client.get("/openapi.json").json()
    assert document["paths"].keys() - find_secured_paths(document) == OPEN_PATHS


def test_closed_service_hides_models_without_key(closed_client):
    response = closed_client.get("/openapi.json")
    assert response.status_code == 200
    assert not re.search("pulse|horse-colic", response.text)


def test_closed_service_shows_fields_with_key(closed_client):
    headers = {"authorization": f"Bearer {SCORING_KEY}"}
    assert "pulse" in closed_client.get("/openapi.json", headers=headers).text


def test_models_with_non_ascii_names_get_separate_schemas(tmp_path):
    shutil.copy(MODELS_DIRECTORY / "admission.joblib", tmp_path / "入学.joblib")
    shutil.copy(MODELS_DIRECTORY / "horse-colic.joblib", tmp_path / "腹痛.joblib")
    with create_client(models=tmp_path) as client:
        schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert sum("-record" in name for name in schemas) == 2
