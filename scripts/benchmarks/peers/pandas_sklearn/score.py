"""Write a CSV or Parquet file's rows with a label and a probability, through PyArrow."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from pyarrow import Table

input_path, output_path = sys.argv[1:]
fields, model = json.loads(Path("fields.json").read_text()), joblib.load("model.joblib")

# With Arrow's types, an integer column with nulls stays integer, which is faster to write.
if input_path.endswith(".parquet"):
    from pyarrow.parquet import write_table

    frame = pd.read_parquet(input_path, dtype_backend="pyarrow")
else:
    from pyarrow.csv import write_csv as write_table

    frame = pd.read_csv(input_path, engine="pyarrow", dtype_backend="pyarrow")
probabilities = model.predict_proba(frame[fields].to_numpy(dtype=float, na_value=0))[:, 1]
codes = (probabilities > 0.5).astype(np.int8)
frame["label"] = pd.Categorical.from_codes(codes, ["died", "survived"])
frame["probability_survived"] = probabilities

write_table(Table.from_pandas(frame, preserve_index=False), output_path)
