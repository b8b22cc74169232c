import math

import pytest

from tests.support import (
    MODELS_DIRECTORY,
    create_client,
    post_prediction,
    read_positional_colic_rows,
    run_command,
)

RECORD = {"temp": 102.2, "pain": 5, "surgery": "yes"}


def score_all_rows(client, route):
    batch = {"instances": [*read_positional_colic_rows(), {}]}
    return client.post(route, json=batch).json()["predictions"]


@pytest.mark.parametrize("route", ["/predict", "/predict_proba"])
def test_an_explanation_contains_the_other_routes_results(client, route):
    pairs = zip(score_all_rows(client, "/explain"), score_all_rows(client, route), strict=True)
    assert all(explained.items() >= result.items() for explained, result in pairs)


def test_contributions_sum_to_the_log_odds_inside_the_interval(client):
    for result in score_all_rows(client, "/explain"):
        probability = result["probabilities"]["survived"]
        total = result["intercept"] + sum(part["log_odds"] for part in result["contributions"])
        assert total == pytest.approx(math.log(probability / (1 - probability)))
        assert result["interval"][0] < probability < result["interval"][1]


def test_values_are_returned_as_parsed(client):
    contributions = post_prediction(client, RECORD, "/explain")["contributions"]
    assert [(part["field"], part["value"]) for part in contributions] == [
        ("rectal_temperature", 39),
        ("pain", "continuous_severe"),
    ]


def test_next_findings_are_ranked_missing_fields_with_their_procedures(client):
    result = post_prediction(client, RECORD, "/explain")
    fractions = [finding["narrows_by"] for finding in result["next_findings"]]
    procedures = {finding["field"]: finding["procedure"] for finding in result["next_findings"]}
    assert fractions == sorted(fractions, reverse=True)
    assert procedures.keys() < set(result["imputed"])
    assert (procedures["pulse"], procedures["abdomen"]) == (None, "a rectal exam")


def test_a_textbook_model_has_no_interval(tmp_path):
    data, spec = MODELS_DIRECTORY / "data" / "admission.csv", MODELS_DIRECTORY / "admission.toml"
    run_command("train", data, "--spec", spec, "--solver", "sgd", "--out", tmp_path / "sgd.joblib")
    with create_client(models=tmp_path) as client:
        result = post_prediction(client, {"gpa": 3.5}, "/explain")
    assert (result["interval"], result["next_findings"]) == (None, [])
    assert len(result["contributions"]) == 1
