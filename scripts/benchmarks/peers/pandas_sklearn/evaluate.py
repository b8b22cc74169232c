"""Print a model's main metrics on a CSV with outcomes, without intervals or calibration."""

import json
import sys
from pathlib import Path

import joblib
import pandas as pd
from sklearn import metrics

fields, model = json.loads(Path("fields.json").read_text()), joblib.load("model.joblib")
frame = pd.read_csv(sys.argv[1], engine="pyarrow", dtype_backend="pyarrow")
survived = (frame["outcome"] == "survived").to_numpy(dtype=bool)
probabilities = model.predict_proba(frame[fields].to_numpy(dtype=float, na_value=0))[:, 1]
confusion = metrics.confusion_matrix(survived, probabilities > 0.5)
results = {
    "n": len(frame),
    "error_rate": 1 - confusion.trace() / len(frame),
    "auc": metrics.roc_auc_score(survived, probabilities),
    "brier": metrics.brier_score_loss(survived, probabilities),
    "log_loss": metrics.log_loss(survived, probabilities),
    "confusion": confusion.tolist(),
}
print(json.dumps(results))
