from dataclasses import replace

import numpy as np
import pytest

from logitserve.evaluation.drift import compute_drift
from logitserve.model.logistic import LogisticModel
from logitserve.training.profile import compute_profile
from tests.support import read_shipped_records


@pytest.fixture(scope="module")
def values(colic_model):
    names = colic_model.feature_names
    records = [{k: v for k, v in row.items() if k in names} for row in read_shipped_records()]
    return colic_model.feature_parser.parse_records(records).values


@pytest.fixture(scope="module")
def records(colic_model, values):
    """The shipped records as the case log stores them."""
    return [
        {
            feature.name: feature.decode_value(value)
            for feature, value in zip(colic_model.spec.fields, row, strict=True)
            if not np.isnan(value)
        }
        for row in values.tolist()
    ]


def sample_records(records, count, seed=0):
    return [records[i] for i in np.random.default_rng(seed).integers(len(records), size=count)]


def list_shifted_fields(model, records):
    return [item["field"] for item in compute_drift(model, records) if item["status"] == "shifted"]


@pytest.mark.parametrize("subject_count", [30, 100])
def test_matching_clinics_are_rarely_shifted(colic_model, values, records, subject_count):
    shifted_count = 0
    for seed in range(200):
        # The training data are a sample of the population too.
        training_values = np.random.default_rng([seed, 1]).choice(values, len(values))
        profile = compute_profile(colic_model.spec, training_values)
        model = LogisticModel(replace(colic_model.artifact, profile=profile))
        clinic = sample_records(records, subject_count, seed)
        shifted_count += bool(list_shifted_fields(model, clinic))
    print(f"shifted: {shifted_count} of 200")
    assert shifted_count <= 6


def test_recent_change_of_unit_is_shifted(colic_model, records):
    clinic, name = sample_records(records, 2000), "packed_cell_volume"
    clinic[:30] = [
        item | {name: item[name] / 100} if name in item else item for item in clinic[:30]
    ]
    assert list_shifted_fields(colic_model, clinic) == [name]


def test_recently_missing_field_is_shifted(colic_model, records):
    clinic = sample_records(records, 2000)
    clinic[:15] = [{k: v for k, v in item.items() if k != "pulse"} for item in clinic[:15]]
    assert list_shifted_fields(colic_model, clinic) == ["pulse"]


def test_field_without_training_values_is_not_assessed(colic_model, records):
    clinic = [item | {"lactate": 2.0} for item in sample_records(records, 100)]
    statuses = {item["field"]: item["status"] for item in compute_drift(colic_model, clinic)}
    assert statuses["lactate"] == "too_few"


@pytest.mark.parametrize("subject_count", [0, 29])
def test_fewer_than_30_subjects_are_too_few(colic_model, records, subject_count):
    drift = compute_drift(colic_model, records[:subject_count])
    assert {item["status"] for item in drift} == {"too_few"}


def test_model_without_profile_has_no_drift(colic_model, records):
    assert compute_drift(LogisticModel(replace(colic_model.artifact, profile=())), records) == []
