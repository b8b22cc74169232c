"""Data sets and quickly fitted models, built without the table readers."""

import numpy as np

from logitserve.features.consistency import find_unit_dependencies
from logitserve.features.feature_parser import FeatureParser
from logitserve.features.matrix import Dataset
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact, TrainingInfo
from logitserve.model.logistic import LogisticModel
from logitserve.training.train import count_classes, fit_parameters
from tests.support import read_shipped_records


def create_spec(*features, **sections):
    outcome = {"name": "outcome", "classes": [{"name": "no"}, {"name": "yes"}]}
    return ModelSpec.model_validate({"outcome": outcome, "fields": features} | sections)


def create_dataset(values, outcomes):
    count = len(outcomes)
    return Dataset(values, outcomes, np.arange(count), np.zeros(count, bool))


def read_shipped_dataset(name, spec):
    records = read_shipped_records(name)
    parser = FeatureParser(spec)
    parser.unit_dependencies = find_unit_dependencies(spec, for_training=True)
    rows = [[record[key] for key in spec.positional_names] for record in records]
    subjects = [record.get(spec.evaluation.group_by, i) for i, record in enumerate(records)]
    return Dataset(
        parser.parse_records(rows).values,
        np.array([spec.class_names.index(record["outcome"]) for record in records], float),
        np.array([*map([*dict.fromkeys(subjects)].index, subjects)]),
        np.array([record.get("split") == "test" for record in records]),
    )


def fit_model(spec, values, outcomes, config, name="model"):
    """Fit a model without cross-validating it."""
    parameters, settings = fit_parameters(spec, values, outcomes, config)
    training = TrainingInfo(
        class_counts=count_classes(outcomes),
        solver=config.solver,
        encoding=config.encoding,
        settings=settings,
    )
    return LogisticModel(ModelArtifact(spec, parameters, training), name)
