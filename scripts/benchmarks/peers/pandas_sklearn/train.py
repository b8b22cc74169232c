"""Cross-validate and fit a pipeline on a CSV, with as many folds as `logitserve train` takes.

The penalty is scikit-learn's default: there is no search for one.
"""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

frame = pd.read_csv(sys.argv[1], engine="pyarrow")
rows = frame.drop(columns=["hospital_number", "outcome"]).to_numpy(dtype=float)
survived = (frame["outcome"] == "survived").to_numpy(dtype=int)

# Once scaled, the mean is 0. On scaled columns, the default solver is quicker than Newton's.
impute = FunctionTransformer(np.nan_to_num, kw_args={"copy": False})
model = make_pipeline(StandardScaler(), impute, LogisticRegression())
if "--boosting" in sys.argv:
    model = make_pipeline(HistGradientBoostingClassifier(random_state=0))
cell_count = max(rows.shape) * rows.shape[1]
folds = RepeatedStratifiedKFold(
    n_splits=10 if cell_count <= 2_000_000 else 5,
    n_repeats=5 if cell_count <= 200_000 else 1,
    random_state=0,
)
scores = cross_validate(model, rows, survived, cv=folds, scoring=["accuracy", "roc_auc"])
print(1 - scores["test_accuracy"].mean(), scores["test_roc_auc"].mean())
joblib.dump(model.fit(rows, survived), sys.argv[2])
