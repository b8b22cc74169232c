"""Print scikit-learn's own probability of survival for each row of the CSV on standard input."""

import sys

import joblib
import numpy as np
from sklearn.pipeline import Pipeline

model = joblib.load("model.joblib")
fill = ",nan," if isinstance(model, Pipeline) else ",0,"  # A pipeline imputes for itself.
_, *lines = sys.stdin.read().splitlines()
# Twice, because adjacent empty cells share a comma.
filled_lines = (f"{line},".replace(",,", fill).replace(",,", fill)[:-1] for line in lines)
rows = np.loadtxt(filled_lines, delimiter=",", ndmin=2)[:, 1:]
if hasattr(model, "feature_names_in_"):
    import pandas as pd

    rows = pd.DataFrame(rows, columns=model.feature_names_in_)
print("\n".join(["probability_survived", *map(str, model.predict_proba(rows)[:, 1].tolist())]))
