import numpy as np
import pytest
import statsmodels.api as sm

from logitserve.evaluation.calibration import assess_calibration, estimate_calibration_intercept
from logitserve.evaluation.metrics import compute_metrics
from logitserve.evaluation.trends import compute_trends
from logitserve.model.logistic import sigmoid
from tests.support import read_shipped_records, run_command


@pytest.fixture(scope="module")
def colic_log_odds(colic_model):
    """The predictions for the shipped records, shifted to a mean probability of 62%."""
    names = colic_model.feature_names
    records = [{k: v for k, v in row.items() if k in names} for row in read_shipped_records()]
    values = colic_model.feature_parser.parse_records(records).values
    return shift_to_rate(colic_model.decision_function(values), 0.62)


def shift_to_rate(log_odds, rate):
    for _ in range(50):
        log_odds = log_odds + 4 * (rate - sigmoid(log_odds).mean())
    return log_odds


def simulate_rejection_rate(log_odds, true_log_odds):
    """Return the fraction of 2,000 clinics of 100 subjects that are called miscalibrated."""
    generator = np.random.default_rng(0)
    indices = generator.integers(len(log_odds), size=(2000, 100))
    outcomes = generator.binomial(1, sigmoid(true_log_odds[indices])).astype(float)
    statuses = list(
        map(assess_calibration, sigmoid(log_odds[indices])[:, None], outcomes, strict=True)
    )
    rate = statuses.count("miscalibrated") / len(statuses)
    print(f"miscalibrated: {rate:.2%}")
    return rate


def test_matching_clinics_are_rarely_miscalibrated(colic_log_odds):
    assert simulate_rejection_rate(colic_log_odds, colic_log_odds) <= 0.02


def test_83_percent_observed_against_62_expected_is_detected(colic_log_odds):
    assert simulate_rejection_rate(colic_log_odds, shift_to_rate(colic_log_odds, 0.83)) >= 0.9


@pytest.mark.parametrize("shift", [0, 1.2, -15])
def test_intercept_matches_statsmodels(colic_log_odds, shift):
    outcomes = np.random.default_rng(0).binomial(1, sigmoid(colic_log_odds)).astype(float)
    offset = colic_log_odds - shift
    oracle = sm.GLM(outcomes, np.ones(len(offset)), sm.families.Binomial(), offset).fit(tol=1e-12)
    evaluation = compute_metrics(offset, outcomes, "")
    assert evaluation.calibration_intercept == pytest.approx(oracle.params[0])
    assert evaluation.intervals["calibration_intercept"] == pytest.approx(
        oracle.conf_int()[0], abs=1e-5
    )


@pytest.mark.parametrize(("log_odds", "outcomes"), [([0, 1], [1, 1]), ([-1e30, 1e30], [0, 1])])
def test_undetermined_intercept_is_none(log_odds, outcomes):
    assert estimate_calibration_intercept(*np.array([log_odds, outcomes], float)) is None


@pytest.mark.parametrize(("subject_count", "expected"), [(29, "too_few"), (30, "miscalibrated")])
def test_status_needs_30_subjects(subject_count, expected):
    groups = np.arange(60) % subject_count
    assert compute_metrics(np.zeros(60), np.ones(60), "", groups).calibration_status == expected


def test_cumulative_residuals_have_at_most_200_points():
    subjects = np.full(1000, 0.75), np.ones(1000), np.arange(1000).astype("datetime64[D]")
    points = compute_trends([subjects], "year")["observed_minus_expected"]
    assert (len(points), points[-1]["n"], points[-1]["value"]) == (200, 1000, 250)


def test_text_output_and_report_describe_miscalibration(tmp_path):
    table, report = "pulse,outcome\n" + "100,survived\n" * 40, tmp_path / "report.html"
    result = run_command("evaluate", "horse-colic", "--report", report, input=table)
    for text in result.stdout, report.read_text():
        assert "miscalibrated: 100.0% of these rows are of class survived" in text
