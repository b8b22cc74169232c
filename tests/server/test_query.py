import pytest

from tests.support import API_KEY, create_client, get_error_types

TABLE = "gpa,note,ward,outcome\n3,a,b,1\n2,a,b,0\n"


@pytest.fixture(scope="module")
def case_client(tmp_path_factory):
    with create_client(api_key=API_KEY, state_dir=tmp_path_factory.mktemp("state")) as client:
        yield client


@pytest.mark.parametrize(
    ("method", "url"),
    [
        ("POST", "/predict?model=admission&model=horse-colic"),
        ("POST", "/models/admission/evaluate?decimal=.&decimal=,"),
        ("POST", "/cases?model=admission&model=horse-colic"),
        ("GET", "/cases?limit=1&limit=2"),
        ("GET", "/cases/metrics?model=admission&model=horse-colic"),
    ],
)
def test_a_parameter_with_two_values_is_rejected(case_client, method, url):
    response = case_client.request(method, url)
    assert (response.status_code, get_error_types(response)) == (422, ["duplicate_key"])


def test_a_parameter_may_repeat_with_the_same_value(case_client):
    assert case_client.get("/cases?limit=1&limit=1").status_code == 200


def test_a_list_parameter_takes_several_values(case_client):
    response = case_client.post("/models/admission/evaluate?ignore=note&ignore=ward", content=TABLE)
    assert response.status_code == 200, response.text
