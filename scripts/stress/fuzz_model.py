"""A model file of either format is rejected, or else it scores, explains and gives metadata."""

import csv
import hashlib
import io
import pickle
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import product
from random import Random
from typing import Any

import msgspec
import numpy as np
from pydantic_core import to_json

from logitserve.evaluation.drift import compute_drift
from logitserve.exceptions import ModelFileError
from logitserve.model.format_v2 import compute_checksum
from logitserve.model.logistic import LogisticModel
from logitserve.model.plain_pickle import load_plain_pickle
from logitserve.model.serialization import deserialize_artifact
from logitserve.model.summary import summarize_model
from scripts.stress.fuzzer import InProcessClient, run_fuzzer
from scripts.stress.model_seeds import create_model_files
from scripts.stress.mutation import StructureMutator, mutate_bytes
from scripts.stress.report import ResultRow

MODEL_NAME = "admission"  # the fuzzed model replaces this shipped one in the registry
ARRAY_KEYS = "weights", "ranges", "contribution_covariance", "weight_covariance"


def fuzz_model_files(seconds: int, seed: int) -> list[ResultRow]:
    """Fuzz with byte mutations, and with structural edits under a valid checksum."""
    # In this process, scikit-learn and statsmodels would count toward the memory limit.
    with ProcessPoolExecutor(1) as pool:
        files = pool.submit(create_model_files).result()
    mutate_input = partial(mutate_file, StructureMutator(map(unpack_file, files)))
    with closing(InProcessClient()) as client:
        return run_fuzzer(files, mutate_input, partial(check_file, client), seconds, seed)


def unpack_file(data: bytes) -> dict[str, Any]:
    """Return the content without its checksum, and with the arrays of format 2 as lists."""
    content: Any = load_plain_pickle(data)
    del content["checksum"]
    parameters = content.get("parameters", {})
    for key in ARRAY_KEYS:
        if type(parameters.get(key)) is bytes:
            parameters[key] = np.frombuffer(parameters[key], "<f8").tolist()
    return content


def pack_file(content: dict[str, Any]) -> bytes:
    """Reverse `unpack_file`. The checksum is valid if the format can hash the content."""
    format_number, checksum = content.pop("format", None), ""
    for key in ARRAY_KEYS:
        with suppress(KeyError, TypeError, ValueError):
            if type(values := content["parameters"][key]) is list:
                content["parameters"][key] = np.array(values, "<f8").tobytes()
    with suppress(TypeError, ValueError, OverflowError):
        if format_number == 1:
            text = to_json(msgspec.to_builtins(content, order="sorted"))
            checksum = hashlib.sha256(text).hexdigest()
        else:
            checksum = compute_checksum(content)
    return pickle.dumps({"format": format_number, "checksum": checksum, **content}, 4)


def mutate_file(mutator: StructureMutator, data: bytes, generator: Random) -> bytes:
    """Edit the bytes, the content, or both. Only the first leaves the checksum invalid."""
    mode = generator.random()
    if mode < 0.25:
        data = mutate_bytes(data, generator)
    if mode < 0.15:
        return data
    try:
        content = unpack_file(data)
    except Exception:  # pickle documents no limit to what it raises
        return mutate_bytes(data, generator)
    mutator.mutate_document(content, generator)
    return pack_file(content)


def check_file(client: InProcessClient, data: bytes) -> tuple[str, bool]:
    """Return the file's format and whether it is served. Raise if it is served incorrectly."""
    kind = "format 1" if b"\x8c\x03fit" in data else "format 2"
    try:
        model = LogisticModel(deserialize_artifact(data, "fuzzed.joblib"), MODEL_NAME)
    except ModelFileError:
        return kind, False
    client.registry.models = {MODEL_NAME: model}
    for path in "/models/{}/metrics", "/v1/models/{}", "/v2/models/{}":
        _fetch_json(client, path.format(MODEL_NAME))
    str(summarize_model(model))
    # A mutated spec may reject every record below, so the parameters are also checked directly.
    assert np.isfinite(model.decision_function(model.parameters.ranges.T.copy())).all()
    records = _create_records(client, model)
    _check_scoring_routes(client, records)
    compute_drift(model, records * 10)
    # These are slow, so only some inputs get them.
    if zlib.crc32(data) % 4 == 0:
        _check_table_routes(client, model, records)
    if zlib.crc32(data) % 32 == 1:
        _fetch_json(client, "/openapi.json")
    return kind, True


def _create_records(client: InProcessClient, model: LogisticModel) -> list[dict[str, Any]]:
    """Return records at the ends of the fields' ranges. The first has only the required fields."""
    metadata = _fetch_json(client, f"/models/{MODEL_NAME}")
    bounds = {
        field["name"]: [level["name"] for level in field["levels"]] or field["range"] or [-1e9, 1e9]
        for field in metadata["fields"] + metadata["additional_fields"]
    }
    lowest, highest = ({name: values[i] for name, values in bounds.items()} for i in (0, -1))
    required = {field.name: lowest[field.name] for field in model.spec.fields if field.required}
    incomplete = required | dict(list(highest.items())[::2])
    sentinels = {field.name: field.sentinels[0] for field in model.spec.fields if field.sentinels}
    return [required, incomplete, lowest | sentinels, highest, model.spec.about.example]


def _check_table_routes(
    client: InProcessClient, model: LogisticModel, records: list[dict[str, Any]]
) -> None:
    """A mutated spec may reject the table, so only a server error is a failure."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*model.feature_names, model.spec.outcome.name])
    for record, class_name in product(records, model.class_names):
        writer.writerow([*map(record.get, model.feature_names), class_name])
    for path in "/predict_proba", f"/models/{MODEL_NAME}/evaluate":
        client.send_request(path, text.getvalue().encode())


def _check_scoring_routes(client: InProcessClient, records: list[dict[str, Any]]) -> None:
    required = records[0]
    for record in records:
        for path, payload in (
            ("/explain", {"features": record}),
            ("/explain", {"instances": [record, required]}),
            ("/predict_proba", {"features": record}),
        ):
            status, body = client.send_request(path, msgspec.json.encode(payload))
            assert status == 200 or record or required, body
            if status == 200:
                content = msgspec.json.decode(body)
                for result in content.get("predictions", [content]):
                    _check_result(result)


def _check_result(result: dict[str, Any]) -> None:
    """NaN and infinity are encoded as null, which fails these comparisons."""
    probabilities = [*result["probabilities"].values(), *(result.get("interval") or ())]
    assert all(0 <= probability <= 1 for probability in probabilities), result
    assert all(item["log_odds"] is not None for item in result.get("contributions", ())), result


def _fetch_json(client: InProcessClient, path: str) -> Any:
    status, body = client.send_request(path)
    assert status == 200, body
    return msgspec.json.decode(body)
