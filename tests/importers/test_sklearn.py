import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.pipeline import make_pipeline

import logitserve

pytestmark = pytest.mark.filterwarnings("ignore")

LEVELS = [["red", "green", "blue"], ["a", "A", "NA", "n/a"], [0, 1, 5], ["1", "01", "null"]]
ESTIMATORS = [
    LogisticRegression,
    lambda: LogisticRegressionCV(Cs=2, cv=2),
    lambda: SGDClassifier(loss="log_loss", alpha=1, random_state=0),
]
ENCODERS = [
    lambda: pre.OneHotEncoder(handle_unknown="ignore"),
    lambda: pre.OneHotEncoder(handle_unknown="ignore", drop="first"),
    lambda: pre.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=2),
    lambda: pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    ),
]


def create_frame(seed=0, levels=LEVELS[0], missing_rate=0.0):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": generator.normal(40, 10, 80),
            "visits": generator.poisson(1, 80).astype(float),
            "group": generator.choice(levels, 80),
            "note": "text",
        }
    )
    return frame.mask(generator.random(frame.shape) < missing_rate), generator.random(80) < 0.4


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    scaler=st.sampled_from(
        [pre.StandardScaler, pre.RobustScaler, pre.MinMaxScaler, pre.MaxAbsScaler]
    ),
    strategy=st.sampled_from(["mean", "median", "most_frequent", "constant"]),
    add_indicator=st.booleans(),
    scales_first=st.booleans(),
    imputes_category=st.booleans(),
    create_encoder=st.sampled_from(ENCODERS),
    create_estimator=st.sampled_from(ESTIMATORS),
    levels=st.sampled_from(LEVELS),
    classes=st.sampled_from([[False, True], ["stayed", "left"], [0, 1], [-1, 1]]),
)
def test_probabilities_equal_the_pipelines(
    tmp_path_factory,
    scaler,
    strategy,
    add_indicator,
    scales_first,
    imputes_category,
    create_encoder,
    create_estimator,
    levels,
    classes,
):
    frame, outcomes = create_frame(0, levels, 0.15)
    numeric = [SimpleImputer(strategy=strategy, add_indicator=add_indicator), scaler()]
    categorical = [SimpleImputer(strategy="most_frequent")] * imputes_category + [create_encoder()]
    transformer = make_column_transformer(
        (make_pipeline(*numeric[:: -1 if scales_first else 1]), ["age", "visits"]),
        (make_pipeline(*categorical), ["group"]),
    )
    pipeline = make_pipeline(transformer, create_estimator())
    pipeline.fit(frame, np.take(classes, outcomes.astype(int)))
    path = tmp_path_factory.mktemp("models") / "model.joblib"
    logitserve.import_model(pipeline).save(path)
    model = logitserve.load_model(path)
    unseen, _ = create_frame(1, [*levels, "RED" if isinstance(levels[0], str) else 9], 0.15)
    unseen["age"] *= 3
    assert model.classes_.tolist() == pipeline.classes_.tolist()
    assert model.predict_proba(unseen) == pytest.approx(pipeline.predict_proba(unseen), abs=1e-9)


def test_missing_field_takes_the_scalers_mean():
    frame, outcomes = create_frame()
    frame = frame[["age", "visits"]]
    pipeline = make_pipeline(pre.StandardScaler(), LogisticRegression()).fit(frame, outcomes)
    actual = logitserve.import_model(pipeline).predict_proba(frame[["visits"]])
    assert actual == pytest.approx(pipeline.predict_proba(frame.assign(age=frame.age.mean())))


def test_boolean_column_is_a_number():
    frame, outcomes = create_frame()
    frame = pd.get_dummies(frame[["age", "group"]])
    estimator = LogisticRegression().fit(frame, outcomes)
    actual = logitserve.import_model(estimator).predict_proba(frame)
    assert actual == pytest.approx(estimator.predict_proba(frame), abs=1e-9)


def test_data_supplies_means_and_an_evaluation():
    frame, outcomes = create_frame()
    frame = frame[["age", "visits"]]
    estimator = LogisticRegression().fit(frame, outcomes)
    model = logitserve.import_model(estimator, data=frame.assign(churned=outcomes))
    expected = estimator.predict_proba(frame.assign(age=frame.age.mean()))
    assert model.predict_proba(frame[["visits"]]) == pytest.approx(expected)
    assert model.evaluations["import_data"]["n"] == len(frame)


@pytest.mark.parametrize(
    "score",
    [
        lambda model: model.predict_proba([{"x1": 1.0}]),
        lambda model: model.logistic_model.feature_parser.parse_record({"x1": 1.0}),
        lambda model: model.logistic_model.feature_parser.parse_records([[None, 1.0]] * 2),
        lambda model: model.logistic_model.feature_parser.parse_matrix(np.array([[np.nan, 1]])),
    ],
)
def test_field_without_a_mean_is_required(score):
    frame, outcomes = create_frame()
    estimator = LogisticRegression().fit(frame[["age", "visits"]].to_numpy(), outcomes)
    with pytest.raises(logitserve.InputValidationError) as caught:
        score(logitserve.import_model(estimator))
    assert (caught.value.errors[0].code, caught.value.errors[0].field) == ("required_field", "x0")


@pytest.mark.parametrize(
    ("steps", "class_count", "name"),
    [
        ([pre.PolynomialFeatures(), LogisticRegression()], 2, "PolynomialFeatures"),
        ([pre.MinMaxScaler(clip=True), LogisticRegression()], 2, "clip=True"),
        ([SGDClassifier()], 2, "hinge"),
        ([LogisticRegression()], 3, "3 classes"),
    ],
)
def test_unsupported_step_is_refused_by_name(steps, class_count, name):
    pipeline = make_pipeline(*steps).fit(create_frame()[0][["age"]], np.arange(80) % class_count)
    with pytest.raises(logitserve.InputValidationError, match=name) as caught:
        logitserve.import_model(pipeline)
    assert caught.value.errors[0].code == "unsupported_model"
