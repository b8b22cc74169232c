"""Score the rows on standard input with KServe's default REST client, and print the results."""

import asyncio
import json
import sys

from httpx import HTTPStatusError
from kserve import InferenceRESTClient

address, model = sys.argv[1:]
url = f"http://{address}"
rows = json.load(sys.stdin)


async def main():
    async with InferenceRESTClient() as client:
        results = {
            "ready": [await client.is_server_live(url), await client.is_model_ready(url, model)],
            "response": await client.infer(url, {"instances": rows}, model_name=model),
        }
        try:
            await client.infer(url, {"instances": [{"rectal_temperature": 385}]}, model_name=model)
        except HTTPStatusError as error:
            results["error"] = str(error)
    json.dump(results, sys.stdout)


asyncio.run(main())
