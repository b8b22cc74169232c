from dataclasses import replace

import numpy as np

from logitserve.model.artifact import UpdateInfo
from logitserve.model.fingerprints import find_in_sample_records
from logitserve.training.update import compute_case_checksums


def test_records_of_an_update_are_in_sample(colic_model):
    values = np.arange(2.0)[:, None].repeat(len(colic_model.feature_names), axis=1)
    checksums = compute_case_checksums(values[:1], np.ones(1))
    update = UpdateInfo(base_version="", source="", date="", case_checksums=checksums)
    training = colic_model.artifact.training.model_copy(update={"update": update})
    artifact = replace(colic_model.artifact, training=training)
    assert find_in_sample_records(artifact, values).tolist() == [True, False]
