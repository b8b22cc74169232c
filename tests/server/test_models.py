"""The routes that describe models."""

from dataclasses import replace

import pytest

from logitserve.features.spec import About, Feature
from logitserve.model.serialization import save_artifact
from tests.support import create_client, get_error_types

SCORING_KEY = "a-key-for-scoring-only"


@pytest.fixture(scope="module")
def description(client):
    return client.get("/models/horse-colic").json()


@pytest.fixture(scope="module")
def fields(description):
    return {field["name"]: field for field in description["fields"]}


@pytest.fixture(scope="module")
def client_without_provenance(tmp_path_factory, admission_model):
    directory = tmp_path_factory.mktemp("models")
    artifact = replace(admission_model.artifact, training=None, evaluations={})
    for name in "first", "second":
        save_artifact(artifact, directory / f"{name}.joblib")
    with create_client(models=directory) as client:
        yield client


def test_list_contains_description(client, description):
    assert description in client.get("/models").json()["models"]


def test_list_names_default_model(client):
    assert client.get("/models").json()["default"] == "horse-colic"


def test_default_is_null_without_default_model(client_without_provenance):
    assert client_without_provenance.get("/models").json()["default"] is None


def test_classes_are_in_index_order(description):
    assert description["classes"] == ["died", "survived"]


def test_fields_are_in_positional_order(fields, colic_model):
    assert list(fields) == colic_model.spec.positional_names


def test_field_has_every_spec_key(fields):
    assert fields["pulse"].keys() >= Feature.model_fields.keys()


def test_description_has_every_documentation_key(description):
    assert description.keys() | description["training"].keys() >= About.model_fields.keys()


def test_only_numbers_have_range(fields):
    assert (fields["pulse"]["range"], fields["pain"]["range"]) == ([10, 300], None)


def test_category_lists_its_measurement(fields):
    assert fields["age_group"]["measurement"]["name"] == "age_years"


def test_unused_field_carries_no_weight(fields):
    assert not fields["surgery"]["carries_weight"]


def test_training_credits_data_source(description):
    assert "McLeish" in description["training"]["credit"]


def test_unknown_training_details_are_null(client_without_provenance):
    training = client_without_provenance.get("/models/first").json()["training"]
    assert (training["rows"], training["solver"], training["update"]) == (None, None, None)


def test_metrics_list_evaluations(client):
    metrics = client.get("/models/horse-colic/metrics").json()
    assert metrics["evaluations"].keys() == {"cross_validation", "holdout", "five_findings"}


def test_error_rates_are_cross_validated(client):
    metrics = client.get("/models/horse-colic/metrics").json()
    assert metrics["error_rate"] == metrics["evaluations"]["cross_validation"]["error_rate"]
    assert metrics["baseline_error_rate"] == pytest.approx(141 / 366)


def test_error_rate_is_null_without_evaluations(client_without_provenance):
    metrics = client_without_provenance.get("/models/first/metrics").json()
    assert (metrics["error_rate"], metrics["evaluations"]) == (None, {})


@pytest.mark.parametrize("path", ["/models/x", "/models/x/metrics"])
def test_unknown_model_is_not_found(client, path):
    assert get_error_types(client.get(path), 404) == ["unknown_model"]


@pytest.mark.parametrize("path", ["/models", "/models/admission", "/models/admission/metrics"])
def test_closed_service_requires_key(path):
    with create_client(scoring_key=SCORING_KEY) as client:
        assert get_error_types(client.get(path), 401) == ["key"]
        assert client.get(path, headers={"authorization": f"Bearer {SCORING_KEY}"}).is_success
