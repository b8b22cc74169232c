"""Calls the service at argv[1], with the key argv[2], and prints each result's probability."""

import io
import json
import sys

from logitserve_client import AuthenticatedClient, models, types
from logitserve_client.api.cases import add_case, get_case, set_outcome
from logitserve_client.api.scoring import explain, predict_proba

record = models.HorseColicRecord(heart_rate=88, pain=models.HorseColicPain.DEPRESSED)
request = models.HorseColicRequest(features=record)
batch = models.HorseColicBatch(instances=[models.HorseColicRecord.from_dict(record.to_dict())])
table = types.File(io.BytesIO(b"pulse,pain\n88,depressed\n"))

with AuthenticatedClient(
    sys.argv[1], token=sys.argv[2], headers={"accept": "application/json"}
) as client:
    add_case.sync(client=client, body=models.HorseColicCase(id="python", features=record))
    outcome = models.SetOutcomeNewOutcome.from_dict({"outcome": "survived"})
    results = {
        "single": predict_proba.sync(client=client, body=request),
        "batch": predict_proba.sync(client=client, body=batch).predictions[0],
        "table": predict_proba.sync(client=client, body=table).predictions[0],
        "explain": explain.sync(client=client, body=request),
        "outcome": set_outcome.sync("python", client=client, body=outcome),
        "case": get_case.sync("python", client=client),
    }
print(json.dumps({name: result.probabilities["survived"] for name, result in results.items()}))
