import os
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from logitserve.exceptions import ModelFileError
from logitserve.model.artifact import FeatureProfile
from logitserve.model.explanation import explain_scores
from logitserve.model.format_v2 import compute_checksum, compute_version, encode_artifact
from logitserve.model.serialization import (
    deserialize_artifact,
    load_model_file,
    save_artifact,
    serialize_artifact,
)
from tests.support import ROOT_DIRECTORY, read_positional_colic_rows

FORMAT_1_PATH = ROOT_DIRECTORY / "tests/released/fixtures/models/admission.joblib"
SOURCE = "mine.joblib"


@pytest.fixture(scope="module")
def file_paths(admission_model, tmp_path_factory):
    """The same model, by format number."""
    path = tmp_path_factory.mktemp("format_2") / SOURCE
    save_artifact(admission_model.artifact, path)
    return {1: FORMAT_1_PATH, 2: path}


def save_and_load(artifact, directory):
    save_artifact(artifact, directory / SOURCE)
    return load_model_file(directory / SOURCE)


def get_error_code(data):
    with pytest.raises(ModelFileError, match=f"^{SOURCE}") as caught:
        deserialize_artifact(data, SOURCE)
    return caught.value.errors[0].code


@pytest.mark.parametrize("format_number", [1, 2])
def test_joblib_loads_the_file_as_a_dict(file_paths, format_number):
    assert joblib.load(file_paths[format_number])["format"] == format_number


def test_round_trip_keeps_the_content(colic_model, tmp_path):
    loaded = save_and_load(colic_model.artifact, tmp_path).artifact
    assert loaded.spec == colic_model.spec
    assert encode_artifact(loaded) == encode_artifact(colic_model.artifact)


def test_round_trip_keeps_predictions_and_explanations_exactly(colic_model, tmp_path):
    def score_rows(model):
        rows = read_positional_colic_rows()
        scores = model.score_matrix(model.feature_parser.parse_records(rows))
        return model.list_record_scores(scores), explain_scores(model, scores)

    assert score_rows(save_and_load(colic_model.artifact, tmp_path)) == score_rows(colic_model)


def test_round_trip_keeps_the_profile(admission_model, tmp_path):
    profile = (FeatureProfile(missing_count=1, bin_edges=(0.5,), counts=(2, 3)),) * 3
    artifact = replace(admission_model.artifact, profile=profile)
    assert save_and_load(artifact, tmp_path).artifact.profile == profile


@pytest.mark.parametrize(
    ("index", "changes"),
    [
        (0, {"counts": (1, 1), "bin_edges": ()}),
        (0, {"counts": (1,), "bin_edges": (0.5,)}),
        (0, {"missing_count": -1}),
        (2, {"counts": (1, 1, 1, 1, 1)}),
        (2, {"counts": (1, 1, 1, -1)}),
        (2, {"counts": (1, 1, 1, 2**63)}),
    ],
)
def test_profile_that_does_not_match_its_field_is_rejected(admission_model, index, changes):
    profile = [FeatureProfile(missing_count=0, counts=(1,))] * 3
    profile[index] = profile[index].model_copy(update=changes)
    artifact = replace(admission_model.artifact, profile=tuple(profile))
    assert get_error_code(serialize_artifact(artifact)) == "model_file_corrupt"


def test_covariance_training_and_evaluations_are_optional(admission_model, tmp_path):
    parameters = replace(
        admission_model.parameters, contribution_covariance=None, weight_covariance=None
    )
    artifact = replace(
        admission_model.artifact, parameters=parameters, training=None, evaluations={}
    )
    assert encode_artifact(save_and_load(artifact, tmp_path).artifact) == encode_artifact(artifact)


def test_saving_a_format_1_model_keeps_its_version(colic_model, tmp_path):
    assert save_and_load(colic_model.artifact, tmp_path).version == colic_model.version


def test_model_is_named_after_its_file(colic_model, tmp_path):
    assert save_and_load(colic_model.artifact, tmp_path).name == "mine"


def test_saving_leaves_no_temporary_file(colic_model, tmp_path):
    save_artifact(colic_model.artifact, tmp_path / SOURCE)
    assert [path.name for path in tmp_path.iterdir()] == [SOURCE]


def test_saving_a_loaded_file_gives_the_same_bytes(file_paths, tmp_path):
    save_artifact(load_model_file(file_paths[2]).artifact, tmp_path / SOURCE)
    assert (tmp_path / SOURCE).read_bytes() == file_paths[2].read_bytes()


def test_version_depends_on_the_last_bit_of_a_weight(admission_model):
    artifact, parameters = admission_model.artifact, admission_model.parameters
    changed = replace(parameters, weights=np.nextafter(parameters.weights, np.inf))
    assert compute_version(replace(artifact, parameters=changed)) != compute_version(artifact)


def test_version_does_not_depend_on_descriptions(admission_model):
    artifact, spec = admission_model.artifact, admission_model.spec
    features = tuple(feature.model_copy(update={"label": "x"}) for feature in spec.fields)
    changed = replace(artifact, spec=spec.model_copy(update={"fields": features}), evaluations={})
    assert compute_version(changed) == compute_version(artifact)


@pytest.mark.parametrize("format_number", [1, 2])
@settings(max_examples=200)
@given(data=st.data())
def test_flipped_bit_never_changes_the_model(admission_model, file_paths, format_number, data):
    content = bytearray(file_paths[format_number].read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    try:
        artifact = deserialize_artifact(bytes(content), SOURCE)
    except ModelFileError:
        return
    assert encode_artifact(artifact) == encode_artifact(
        load_model_file(file_paths[format_number]).artifact
    )


@pytest.mark.parametrize("format_number", [1, 2])
@given(data=st.data())
def test_truncated_file_is_rejected(file_paths, format_number, data):
    content = file_paths[format_number].read_bytes()
    size = data.draw(st.integers(0, len(content) - 1))
    assert get_error_code(content[:size]) == "model_file_corrupt"


@pytest.mark.parametrize("format_number", [1, 2])
@pytest.mark.parametrize(
    ("changes", "code"),
    [({"format": 99}, "model_file_format"), ({"evaluations": {}}, "model_file_corrupt")],
)
def test_edited_file_is_rejected(file_paths, format_number, changes, code):
    assert get_error_code(pickle.dumps(joblib.load(file_paths[format_number]) | changes)) == code


@pytest.mark.parametrize(
    "changes",
    [
        {"weights": b""},
        {"intercept": float("nan")},
        {"ranges": np.array([[9.0, 1.0]] * 3).tobytes()},
        *(
            {"terms": [term], "weights": np.ones(1).tobytes(), "weight_covariance": None}
            for term in [
                {"type": "unknown", "feature": 0},
                {"type": "linear", "feature": 3},
                {"type": "linear", "feature": 0, "scale": 0.0},
                {"type": "level", "feature": 2, "level": 9},
                {"type": "linear", "feature": 0, "center": 1e308, "sentinels": [220.0, 800.0]},
                {"type": "ramp", "feature": 0, "start": 0.0, "end": 5e-324},
                {
                    "type": "interaction",
                    "feature": 0,
                    "left": {"type": "ramp", "feature": 0, "start": 0.0, "end": 1e-200},
                    "right": {"type": "ramp", "feature": 1, "start": 0.0, "end": 1e-200},
                },
            ]
        ),
    ],
)
def test_invalid_parameters_with_a_valid_checksum_are_rejected(admission_model, changes):
    content = encode_artifact(admission_model.artifact)
    content["parameters"] |= changes
    content |= {"format": 2, "checksum": compute_checksum(content)}
    assert get_error_code(pickle.dumps(content)) == "model_file_corrupt"


@pytest.mark.parametrize(
    ("content", "code"),
    [(LogisticRegression(), "model_file_foreign"), ({"weights": [1.0]}, "model_file_corrupt")],
)
def test_foreign_file_is_rejected(tmp_path, content, code):
    joblib.dump(content, tmp_path / SOURCE)
    assert get_error_code((tmp_path / SOURCE).read_bytes()) == code


def test_loading_never_runs_code(tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    assert get_error_code(pickle.dumps(DirectoryCreator())) == "model_file_foreign"
    assert not (tmp_path / "created").exists()


def test_small_file_cannot_expand_exponentially():
    nested = ["x"]
    for _ in range(60):
        nested = [nested, nested]
    assert get_error_code(pickle.dumps({"format": 1, "spec": nested})) == "model_file_corrupt"
