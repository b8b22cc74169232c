import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitserve.model.responses import EXPLANATION, PREDICTION, PROBABILITIES
from logitserve.server.batch_encoding import encode_results
from tests.support import read_positional_colic_rows

ROWS = read_positional_colic_rows()


@pytest.mark.parametrize("result_format", [PREDICTION, PROBABILITIES, EXPLANATION])
@given(
    rows=st.lists(st.sampled_from([*ROWS, [0] * 21]), min_size=1, max_size=9),
    has_rows=st.booleans(),
)
def test_columns_give_the_json_of_dicts(colic_model, result_format, rows, has_rows):
    scores = colic_model.score_matrix(colic_model.feature_parser.parse_records(rows))
    expected = result_format.create_for_batch(colic_model, scores, 0.4)
    if has_rows:
        expected = [result | {"row": index} for index, result in enumerate(expected)]
    row_numbers = np.arange(len(rows)) if has_rows else None
    encoded = encode_results(colic_model, scores, 0.4, result_format, row_numbers)
    assert b"[%b]" % encoded == msgspec.json.encode(expected)
