import pytest

from logitserve.exceptions import InputValidationError
from logitserve.tables.inference import infer_spec

ROWS = b"".join(b"%d.5,%b\n" % (index, (b"no", b"yes")[index % 2]) for index in range(20))


def test_a_class_of_a_headerless_table_is_not_taken_for_its_header():
    with pytest.raises(InputValidationError) as raised:
        infer_spec(ROWS, "no")
    assert raised.value.errors[0].code == "training_option"


def test_a_target_may_be_named_after_a_class():
    assert infer_spec(b"x,yes\n" + ROWS, "yes").spec.class_names == ["no", "yes"]
