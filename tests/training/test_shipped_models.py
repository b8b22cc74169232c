import pytest

from logitserve.features.spec import read_spec
from logitserve.model.logistic import LogisticModel
from logitserve.model.serialization import load_model_file
from logitserve.model.summary import compute_coefficients
from logitserve.training.config import TrainingConfig
from logitserve.training.train import train_model
from tests.support import MODELS_DIRECTORY
from tests.training.datasets import fit_model, read_shipped_dataset


@pytest.fixture(scope="module", params=["horse-colic", "admission"])
def models(request):
    """A shipped model, the same model retrained, and the training values."""
    spec = read_spec(MODELS_DIRECTORY / f"{request.param}.toml")
    dataset = read_shipped_dataset(request.param, spec)
    retrained = LogisticModel(train_model(spec, dataset, TrainingConfig()))
    return load_model_file(MODELS_DIRECTORY / f"{request.param}.joblib"), retrained, dataset.values


def test_the_shipped_model_has_the_shipped_spec(models):
    shipped, retrained, _ = models
    assert retrained.spec.model_dump() == shipped.spec.model_dump()


def test_retraining_gives_the_shipped_weights_and_predictions(models):
    shipped, retrained, values = models
    assert retrained.parameters.weights == pytest.approx(shipped.parameters.weights, abs=1e-9)
    expected = shipped.decision_function(values)
    assert retrained.decision_function(values) == pytest.approx(expected, abs=1e-7)


def test_retraining_gives_the_shipped_evaluations(models):
    shipped, retrained, _ = models
    assert retrained.artifact.evaluations.keys() == shipped.artifact.evaluations.keys()
    for name, expected in shipped.artifact.evaluations.items():
        actual = retrained.artifact.evaluations[name]
        assert (actual.method, actual.confusion) == (expected.method, expected.confusion)
        assert actual.brier == pytest.approx(expected.brier)
        for metric, interval in expected.intervals.items():
            assert actual.intervals[metric] == pytest.approx(interval)


def test_colic_class_counts(colic_model):
    assert colic_model.artifact.training.class_counts == (141, 225)


def test_colic_holdout_error(colic_model):
    evaluation = colic_model.artifact.evaluations["holdout"]
    assert evaluation.n == 67
    assert evaluation.error_rate <= 0.24


@pytest.mark.parametrize(
    ("name", "max_error_rate"), [("cross_validation", 0.25), ("five_findings", 0.27)]
)
def test_colic_cross_validated_quality(colic_model, name, max_error_rate):
    evaluation = colic_model.artifact.evaluations[name]
    assert evaluation.error_rate <= max_error_rate
    assert 0.8 <= evaluation.calibration_slope <= 1.25


def test_admission_outperforms_its_baseline(admission_model):
    evaluation = admission_model.artifact.evaluations["cross_validation"]
    assert evaluation.error_rate < evaluation.baseline_error_rate == 0.3175


def test_unpenalized_admission_gives_uclas_estimates(admission_model):
    spec = admission_model.spec
    dataset = read_shipped_dataset("admission", spec)
    model = fit_model(spec, dataset.values, dataset.outcomes, TrainingConfig(penalty=0))
    coefficients = compute_coefficients(model)
    estimates = [-3.989979, 0.002264, 0.804038, -0.675443, -1.340204, -1.551464]
    errors = [1.139951, 0.001094, 0.331819, 0.316490, 0.345306, 0.417832]
    assert [item.estimate for item in coefficients] == pytest.approx(estimates, abs=1e-6)
    assert [item.standard_error for item in coefficients] == pytest.approx(errors, abs=1e-6)
