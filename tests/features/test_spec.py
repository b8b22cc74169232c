import pytest

from logitserve.exceptions import InputValidationError
from logitserve.features.spec import read_spec
from tests.support import MODELS_DIRECTORY


@pytest.mark.parametrize(
    ("old", "new", "code", "subject"),
    [
        ("knots", "knost", "extra_forbidden", "knost"),
        ("knots = [50, 60]", "distance_from = 38", "value_error", "distance_from"),
        ("knots = [60, 80, 100]", "sentinels = [299]", "value_error", "sentinels"),
        (
            "flat = [60, 120] }",
            'flat = [60, 120] }, { field = "pain", level = "alert", flat = [30, 50] }',
            "value_error",
            "different levels of one field",
        ),
        (
            "[about]",
            '[terms]\ninteractions = [["surgery", "pulse"]]\n[about]',
            "value_error",
            "unused field 'surgery'",
        ),
        ('"heart_rate"', '"temp"', "value_error", "'temp'"),
        ("range = [1.5, 14.9]", "range = [1.5, 40]", "value_error", "by_size"),
        ("range = [10, 300]", "range = [300, 10]", "value_error", "range"),
        ('beside = "total_protein" }', 'beside = "protein" }', "value_error", "'protein'"),
        ('{ level = "adult" }', '{ level = "old" }', "value_error", "band"),
        ("[outcome]", "[outcome", "value_error", "TOML"),
    ],
)
def test_invalid_spec_is_rejected(tmp_path, old, new, code, subject):
    path = tmp_path / "spec.toml"
    path.write_text((MODELS_DIRECTORY / "horse-colic.toml").read_text().replace(old, new))
    with pytest.raises(InputValidationError, match=subject) as caught:
        read_spec(path)
    assert caught.value.errors[0].code == code
