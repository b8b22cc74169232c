"""Score the rows on standard input with Triton's HTTP client, and print the results."""

import json
import sys

import numpy as np
from tritonclient.http import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

address, model = sys.argv[1:]
rows = np.array(json.load(sys.stdin), float)
client = InferenceServerClient(address)


def run_inference(rows, datatype):
    tensor = InferInput("input-0", list(rows.shape), datatype)
    tensor.set_data_from_numpy(rows)
    result = client.infer(model, [tensor])
    return {name: result.as_numpy(name).tolist() for name in ("predict", "predict_proba")}


results = {
    "ready": [client.is_server_live(), client.is_server_ready(), client.is_model_ready(model)],
    "FP64": run_inference(rows, "FP64"),
    "FP32": run_inference(rows.astype(np.float32), "FP32"),
    "models": [entry["name"] for entry in client.get_model_repository_index()],
}
try:
    run_inference(rows * 10, "FP64")
except InferenceServerException as error:
    results["error"] = str(error)
json.dump(results, sys.stdout)
