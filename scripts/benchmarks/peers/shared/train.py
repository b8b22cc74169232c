"""Fit a peer's model to a CSV, and write model.joblib and fields.json. Takes the CSV and a kind.

| Kind | Model |
|---|---|
| None | The cheapest to serve: one weight per field, missing as 0, and no preprocessing |
| `onnx` | The same, also as model.onnx |
| `scaled` | With an imputer and a scaler |
| `one-hot` | Imputes and scales the numbers, and one-hot encodes the categories |
| `named-one-hot` | The same, fitted to a data frame so that its fields have names |
| `splines` | Exactly the splines and the interactions that generated the data |
"""

import csv
import json
import sys
from pathlib import Path

import joblib
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)

MAX_LEVEL_COUNT = 7

kind = "".join(sys.argv[2:])
fill = "nan" if kind.endswith("one-hot") else "0"
with Path(sys.argv[1]).open(newline="") as file:
    (_, *fields, _), *records = csv.reader(file)
rows = np.array([[float(cell or fill) for cell in record[1:-1]] for record in records])
survived = [int(record[-1] == "survived") for record in records]

model = LogisticRegression(solver="newton-cholesky")
if kind == "scaled":
    model = make_pipeline(SimpleImputer(strategy="constant"), StandardScaler(), model)
elif kind.endswith("one-hot"):
    is_category = [
        len({record[index] for record in records}) <= MAX_LEVEL_COUNT
        for index in range(1, len(fields) + 1)
    ]
    # The encoder treats NaN as a level, which saves an imputer. Dense bytes are its fastest output.
    transformer = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.uint8), is_category),
        remainder=make_pipeline(SimpleImputer(copy=False), StandardScaler(copy=False)),
    )
    model = make_pipeline(transformer, model)
elif kind == "splines":
    # The splines are piecewise linear, as logitserve's are. "continue" is the fastest mode.
    splines = SplineTransformer(n_knots=7, degree=1, knots="quantile", extrapolation="continue")
    product = PolynomialFeatures(interaction_only=True, include_bias=False)
    transformer = make_column_transformer(
        (splines, [0, 1, 2, 3]),
        (product, [4, 5]),
        (product, [6, 7]),
        remainder="passthrough",
    )
    model = make_pipeline(transformer, model)
if kind == "named-one-hot":
    import pandas as pd

    rows = pd.DataFrame(rows, columns=fields)
model.fit(rows, survived)
joblib.dump(model, "model.joblib")
Path("fields.json").write_text(json.dumps(fields))

if kind == "onnx":
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import FloatTensorType

    # Without ZipMap the graph returns a plain array, which is faster than a dict for each row.
    inputs = [("rows", FloatTensorType([None, len(fields)]))]
    graph = to_onnx(model, initial_types=inputs, options={"zipmap": False})
    Path("model.onnx").write_bytes(graph.SerializeToString())
