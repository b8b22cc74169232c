"""Score the rows on standard input with MLServer's codecs, and print the results."""

import json
import sys
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
from mlserver.codecs import NumpyRequestCodec, PandasCodec
from mlserver.types import InferenceResponse, RepositoryIndexResponse, RequestOutput

address, model, *column_names = sys.argv[1:]
rows = np.array(json.load(sys.stdin), float)


def post_json(path, body):
    headers = {"content-type": "application/json"}
    with urlopen(Request(f"http://{address}/v2/{path}", body.encode(), headers)) as response:
        return response.read()


def run_inference(codec, payload, output_name=None):
    request = codec.encode_request(payload)
    if output_name:
        request.outputs = [RequestOutput(name=output_name)]
    body = post_json(f"models/{model}/infer", request.model_dump_json())
    return InferenceResponse.model_validate_json(body)


def infer_array(codec, payload, output_name=None):
    return NumpyRequestCodec.decode_response(run_inference(codec, payload, output_name)).tolist()


frame = pd.DataFrame(rows, columns=column_names)
mixed_frame = pd.DataFrame({"pain": ["extreme", 1]})
(mixed_input,) = PandasCodec.encode_request(mixed_frame).inputs
index = RepositoryIndexResponse.model_validate_json(post_json("repository/index", "{}"))
results = {
    "numpy_classes": infer_array(NumpyRequestCodec, rows),
    "numpy_probabilities": infer_array(NumpyRequestCodec, rows, "predict_proba"),
    "pandas_classes": PandasCodec.decode_response(run_inference(PandasCodec, frame)).to_dict(
        "list"
    ),
    "pandas_probabilities": infer_array(PandasCodec, frame, "predict_proba"),
    "mixed_content_type": mixed_input.parameters.content_type,
    "mixed_probabilities": infer_array(PandasCodec, mixed_frame, "predict_proba"),
    "models": [entry.name for entry in index],
}
json.dump(results, sys.stdout)
