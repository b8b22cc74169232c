"""Score the rows on standard input with KServe's REST client, and print the results."""

import asyncio
import json
import sys

import numpy as np
from httpx import HTTPStatusError
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput

address, model = sys.argv[1:]
url = f"http://{address}"
rows = np.array(json.load(sys.stdin), float)


async def run_inference(client, rows, datatype, outputs=None):
    tensor = InferInput("input-0", list(rows.shape), datatype)
    tensor.set_data_from_numpy(rows)
    request = InferRequest(model, [tensor], request_outputs=outputs)
    result = await client.infer(url, request, model_name=model)
    return {output.name: output.as_numpy().tolist() for output in result.outputs}


async def main():
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        results = {
            "ready": [
                await client.is_server_live(url),
                await client.is_server_ready(url),
                await client.is_model_ready(url, model),
            ],
            "FP64": await run_inference(client, rows, "FP64"),
            "FP32": await run_inference(client, rows.astype(np.float32), "FP32"),
            "named": await run_inference(client, rows, "FP64", [RequestedOutput("output-0")]),
        }
        try:
            await run_inference(client, rows * 10, "FP64")
        except HTTPStatusError as error:
            results["error"] = str(error)
    json.dump(results, sys.stdout)


asyncio.run(main())
