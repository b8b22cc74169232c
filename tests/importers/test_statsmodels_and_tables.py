import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import logitserve
from logitserve.training.posterior import PosteriorFitter


def create_frame():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "admit": generator.integers(0, 2, 200),
            "gre": generator.normal(580, 100, 200),
            "gpa": generator.normal(3.4, 0.4, 200),
            "rank": generator.integers(1, 5, 200),
            "region": generator.choice(["NA", "EU", "eu"], 200),
            "is_local": generator.random(200) < 0.5,
        }
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    rank=st.sampled_from(["C(rank)", "C(rank, Treatment(3))", "C(rank, Sum)", "Q('rank')"]),
    suffix=st.sampled_from(["", " + region", " + is_local", " + C(region) - 1"]),
    is_glm=st.booleans(),
)
def test_probabilities_and_intervals_equal_the_formulas(rank, suffix, is_glm):
    frame, formula = create_frame(), f"admit ~ gre + {rank}{suffix}"
    glm = smf.glm(formula, frame, family=sm.families.Binomial()).fit()
    result = glm if is_glm else smf.logit(formula, frame).fit(disp=0)
    model = logitserve.import_model(result, data=frame)
    assert model.predict_proba(frame)[:, 1] == pytest.approx(result.predict(frame), abs=1e-9)
    intervals = np.array([item["interval"] for item in model.explain(frame)])
    assert intervals == pytest.approx(glm.get_prediction(frame).conf_int(alpha=0.1), abs=1e-5)


def test_missing_field_is_not_rescaled():
    frame = create_frame()
    result = sm.Logit(frame.admit, sm.add_constant(frame[["gre", "gpa"]])).fit(disp=0)
    actual = logitserve.import_model(result, data=frame).predict_proba(frame[["gre"]])[:, 1]
    assert actual == pytest.approx(
        expit(result.params @ [1, 0, frame.gpa.mean()] + result.params.gre * frame.gre)
    )


@pytest.mark.parametrize("term", ["gre:gpa", "np.log(gre)"])
def test_unsupported_term_is_refused_by_name(term):
    with pytest.raises(logitserve.InputValidationError) as caught:
        logitserve.import_model(smf.logit(f"admit ~ {term}", create_frame()).fit(disp=0))
    assert caught.value.errors[0].code == "unsupported_model"
    assert term in str(caught.value)


@pytest.mark.parametrize("covariance_type", ["nonrobust", "HC0"])
@pytest.mark.parametrize("is_glm", [False, True])
def test_p_values_equal_those_of_statsmodels(is_glm, covariance_type, tmp_path):
    frame, formula = create_frame(), "admit ~ gre + C(rank)"
    family = sm.families.Binomial()
    source = smf.glm(formula, frame, family=family) if is_glm else smf.logit(formula, frame)
    result = source.fit(disp=0, cov_type=covariance_type)
    logitserve.import_model(result, data=frame).save(tmp_path / "model.joblib")
    p_values = logitserve.load_model(tmp_path / "model.joblib").summary().p_values
    assert sorted(p_values.values()) == pytest.approx(sorted(result.pvalues))


@pytest.mark.parametrize(
    "fit_source",
    [
        lambda y, X: sm.Logit(y, X).fit_regularized(alpha=0.01, disp=0, acc=1e-12, trim_mode="off"),
        lambda y, X: sm.GLM(y, X, sm.families.Binomial()).fit_regularized(alpha=1e-4),
        lambda y, X: sm.GLM(y, X, sm.families.Binomial()).fit_regularized(alpha=1e-4, refit=True),
    ],
)
def test_penalized_fit_has_no_p_values(fit_source):
    frame = create_frame()
    result = fit_source(frame.admit, sm.add_constant(frame[["gpa"]] - 3.4))
    assert logitserve.import_model(result).summary().p_values == {}


def test_odds_ratios_with_decimal_commas():
    table = b"field;level;odds_ratio\nintercept;;0,5\nsex;f;1 (ref)\nsex;m;4,0 (2,1-7,7)\n"
    probabilities = logitserve.import_model(table).predict_proba([{"sex": "F"}, {"sex": "m"}])
    assert probabilities[:, 1] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    "rows", [b"age,,1\n", b"intercept,,1\nsex,m,1\n", b"intercept,,1\nage,,1\nage,,2\n"]
)
def test_incomplete_table_is_refused(rows):
    with pytest.raises(logitserve.InputValidationError) as caught:
        logitserve.import_model(b"field,level,coefficient\n" + rows)
    assert caught.value.errors[0].code == "coefficient_table"


def test_pickle_is_not_loaded(tmp_path):
    (tmp_path / "model.bin").write_bytes(pickle.dumps(range(3)))
    with pytest.raises(logitserve.InputValidationError) as caught:
        logitserve.import_model(tmp_path / "model.bin")
    assert caught.value.errors[0].code == "model_file_foreign"


def test_model_without_a_covariance_learns_from_cases():
    model = logitserve.import_model(b"field,coefficient\nintercept,0\nx,0.1\n").logistic_model
    generator = np.random.default_rng(0)
    values = generator.normal(size=(500, 1))
    outcomes = (generator.random(500) < expit(values[:, 0])).astype(float)
    assert 0.6 < PosteriorFitter(model, values, outcomes).fit_cases().weights[0] < 1.2
