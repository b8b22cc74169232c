"""Time `predict_proba` on pandas frames, and print the median seconds of a call.

Arguments: a Parquet file, the rows per frame, the output file, the library and the model file.
The output holds the probabilities of all the input's rows, from an untimed first pass.
"""

import sys
import time
import warnings
from collections.abc import Callable
from itertools import cycle
from statistics import median

import numpy as np
import pandas as pd

MIN_SECONDS = 0.5

Predict = Callable[[pd.DataFrame], np.ndarray]


def load_logitserve(path: str) -> Predict:
    import logitserve

    # The warnings are still computed, but not printed.
    warnings.simplefilter("ignore", logitserve.PredictionWarning)
    return logitserve.load_model(path).predict_proba


def load_scikit_learn(path: str) -> Predict:
    import joblib
    import sklearn

    sklearn.set_config(skip_parameter_validation=True)
    pipeline = joblib.load(path)
    if hasattr(pipeline, "feature_names_in_"):
        return pipeline.predict_proba
    # A ColumnTransformer selects columns faster from an array than from a frame.
    return lambda frame: pipeline.predict_proba(frame.to_numpy())


input_path, row_count, output_path, library, model_path = sys.argv[1:]
predict = {"logitserve": load_logitserve, "scikit-learn": load_scikit_learn}[library](model_path)
table = pd.read_parquet(input_path).drop(columns="hospital_number")
size = int(row_count)
frames = [table[start : start + size].copy() for start in range(0, len(table), size)]
del table
np.save(output_path, np.concatenate([predict(frame)[:, 1] for frame in frames]))

durations, deadline = [], time.perf_counter() + MIN_SECONDS
for frame in cycle(frames):
    start_time = time.perf_counter()
    predict(frame)
    durations.append(time.perf_counter() - start_time)
    if time.perf_counter() > deadline:
        break
print(median(durations))
