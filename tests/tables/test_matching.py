"""Column layouts, unused columns, and cells that are imputed with a warning."""

from dataclasses import replace

import numpy as np
import pytest

import logitserve
from logitserve.exceptions import InputValidationError
from logitserve.features.spec import ModelSpec
from logitserve.model.logistic import LogisticModel
from logitserve.tables.options import TableOptions
from logitserve.tables.reader import open_table
from tests.support import create_client
from tests.tables.support import get_first_error, open_source, score_to_rows

HEADERLESS_SPEC = ModelSpec(
    outcome={"name": "y", "classes": [{"name": "0"}, {"name": "1"}]},
    table={"columns": ["y", "a", "b"], "has_header": False},
    fields=[{"name": "a"}, {"name": "b"}],
)


def read_values(content, spec=HEADERLESS_SPEC, **options):
    return open_table(content, spec, TableOptions(**options)).read_matrix().values.tolist()


def list_warning_codes(model, source, **options):
    scores = model.score_matrix(open_source(model, source, **options).read_matrix())
    return [
        [warning.code for warning in row]
        for row in model.warning_lister.format_warnings(scores, tuple)
    ]


@pytest.fixture(scope="module")
def lenient_model(colic_model):
    fields = [f.model_copy(update={"unknown_level": "missing"}) for f in colic_model.spec.fields]
    spec = colic_model.spec.model_copy(update={"fields": tuple(fields)})
    return LogisticModel(replace(colic_model.artifact, spec=spec, stored_version=None))


@pytest.mark.parametrize("content", [b"1,5,7\n0,6,8\n", b"5,7,1\n6,8,0\n", b"5,7\n6,8\n"])
def test_headerless_file_takes_the_layout_that_fits(content):
    assert read_values(content) == [[5, 7], [6, 8]]


def test_two_fitting_layouts_are_an_error():
    with pytest.raises(InputValidationError) as raised:
        read_values(b"1,5,0\n0,6,1\n")
    assert raised.value.errors[0].option == "layout"


@pytest.mark.parametrize(("layout", "expected"), [("training", [5, 0]), ("fields", [1, 5])])
def test_layout_option_selects_a_layout(layout, expected):
    assert read_values(b"1,5,0\n", layout=layout) == [expected]


def test_empty_cell_takes_the_blank_value():
    fields = [{"name": "a"}, {"name": "b", "boolean": True, "blank": "0"}]
    spec = ModelSpec(outcome=HEADERLESS_SPEC.outcome, fields=fields)
    assert read_values(b"a,b\n1,x\n2,\n", spec) == [[1, 1], [2, 0]]


def test_missing_token_of_one_column_leaves_the_others(colic_model):
    content = "pain,abdominal_distension\nslight,slight\n"
    (row,) = score_to_rows(colic_model, content, missing=("pain=slight",))
    assert {"pain", "abdominal_distension"} & set(row["imputed"].split(";")) == {"pain"}


def test_missing_token_of_an_absent_column_is_an_error(colic_model):
    assert get_first_error(colic_model, "pulse\n60\n", missing=("plse=1",)).code == "unknown_column"


def test_invalid_option_warns_of_each_unreadable_cell(colic_model):
    content = "pulse,pain,pcv\n999,slight,40\n60,mild,40\n"
    assert list_warning_codes(colic_model, content, invalid="missing") == [
        ["invalid_value"] * 2,
        [],
    ]


@pytest.mark.parametrize(
    "content", ["pulse,Paid\n60,yes\n", "pulse,Paid\n60,1\n", "hr,coat\n60,red\n"]
)
def test_unrelated_column_is_unused(colic_model, content):
    assert len(open_source(colic_model, content).unused_columns) == 1


@pytest.mark.parametrize(
    "content",
    ["hr,colour\n60,dark cyanotic\n", "hr,membranes\n60,purple\n", "hr,admission_pcv\n60,70\n"],
)
def test_finding_under_an_unknown_name_is_an_error(colic_model, content):
    assert get_first_error(colic_model, content).code == "unknown_field"


def test_unknown_level_is_named_in_a_table(lenient_model):
    rows = score_to_rows(lenient_model, "pulse,pain\n60,novel\n60,mild\n")
    assert ["novel" in row["warnings"] for row in rows] == [True, False]


@pytest.mark.parametrize("level", ["novel", 77])
def test_unknown_level_warns_alike_alone_and_in_a_batch(lenient_model, level):
    parser, record = lenient_model.feature_parser, {"pulse": 60, "abdomen": level, "pain": level}
    alone = lenient_model.score_record(parser.parse_record(record))
    batch = lenient_model.score_matrix(parser.parse_records([record]))
    assert lenient_model.list_record_scores(batch) == [alone]
    assert [warning.code for warning in alone.warnings] == ["unknown_level"] * 2


def test_unknown_level_is_named_in_a_v2_batch(lenient_model, tmp_path):
    logitserve.Model(lenient_model).save(tmp_path / "lenient.joblib")
    tensor = {"name": "pain", "datatype": "BYTES", "shape": [2], "data": ["mild", "novel"]}
    with create_client(models=tmp_path) as client:
        response = client.post("/v2/models/lenient/infer", json={"inputs": [tensor]})
    assert response.status_code == 200
    assert "novel" in response.text


def test_field_absent_from_training_warns():
    numbers = np.random.default_rng(0).normal(size=(2, 100))
    records = [{"a": a, "y": int(a > noise)} for a, noise in numbers.T.tolist()]
    model = logitserve.train_model(records, spec=HEADERLESS_SPEC).logistic_model
    assert list_warning_codes(model, "a,b\n0,1\n0,\n") == [["untrained_field"], []]
