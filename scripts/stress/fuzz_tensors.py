"""A V2 inference request is rejected with a message, or else it is scored.

An input has four parts, separated by newlines: the model's name, the header that holds the length
of the JSON (`auto` for the correct one), the JSON, and the binary tensors.
"""

import json
import struct
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from random import Random
from typing import Any

import msgspec
import numpy as np

from logitserve.model.logistic import LogisticModel
from logitserve.server.v2.schemas import HEADER_LENGTH_HEADER
from scripts.stress.fuzzer import InProcessClient, run_fuzzer
from scripts.stress.mutation import StructureMutator, mutate_bytes
from scripts.stress.report import ResultRow

ITEM_SIZES = {"BOOL": 1, "BF16": 2, "FP16": 2, "FP32": 4, "FP64": 8}
ITEM_SIZES |= {f"{sign}INT{8 * size}": size for sign in ("", "U") for size in (1, 2, 4, 8)}
HEADER_LENGTHS = [b"", b"auto", b"0", b"1", b"-1", b"40", b"1e3", b"9" * 5000, b"\xb2", b" 7"]


def fuzz_tensor_requests(seconds: int, seed: int) -> list[ResultRow]:
    """Fuzz with edits of the JSON's structure and bytes, the binary tensors and the header."""
    with closing(InProcessClient()) as client:
        requests = create_requests(client)
        mutator = StructureMutator(map(decode_json_part, requests))
        mutate_input, check_input = partial(mutate_request, mutator), partial(check_request, client)
        return run_fuzzer(requests, mutate_input, check_input, seconds, seed)


def create_requests(client: InProcessClient) -> list[bytes]:
    """Return inputs for each model, in each layout and datatype."""
    return [data for model in client.registry.models.values() for data in _iter_seeds(model)]


def decode_json_part(data: bytes) -> Any:
    return json.loads(data.split(b"\n")[2])


def mutate_request(mutator: StructureMutator, data: bytes, generator: Random) -> bytes:
    """Edit one part of an input."""
    name, length, text, binary = data.split(b"\n", 3)
    match generator.randrange(10):
        case 0:
            length = generator.choice(HEADER_LENGTHS)
        case 1 | 2 | 3 if binary:
            # Overwriting keeps the declared sizes correct, so that the values are decoded.
            binary = mutate_bytes(binary, generator).ljust(len(binary), b"\0")[: len(binary)]
        case 4:
            binary = mutate_bytes(binary, generator)
        case 5:
            text = mutate_bytes(text, generator).replace(b"\n", b" ")
        case _:
            try:
                document = decode_json_part(data)
            except ValueError:
                return data
            mutator.mutate_document(document, generator)
            text = json.dumps(document, default=repr).encode()
    return b"\n".join([name, length, text, binary])


def check_request(client: InProcessClient, data: bytes) -> tuple[str, bool]:
    """Return the request's encoding and whether it was scored. Raise for an invalid response."""
    name, length, text, binary = data.split(b"\n", 3)
    header = HEADER_LENGTH_HEADER.encode(), b"%d" % len(text) if length == b"auto" else length
    path = f"/v2/models/{name.decode()}/infer"
    status, body = client.send_request(path, text + binary, *([header] if length else []))
    if status == 200:
        _check_outputs(body)
    else:
        assert msgspec.json.decode(body)["error"], body
    return "binary" if binary else "JSON", status == 200


def _check_outputs(body: bytes) -> None:
    response, offset = json.JSONDecoder().raw_decode(body.decode("latin-1"))
    for output in response["outputs"]:
        if (values := output.get("data")) is None:
            size = output["parameters"]["binary_data_size"]
            dtype = output["datatype"].replace("FP", "float").lower()
            values, offset = np.frombuffer(body[offset : offset + size], dtype), offset + size
        assert len(values) == np.prod(output["shape"]), output
        assert all(0 <= value <= 1 for value in values), output  # NaN is encoded as null
    assert offset == len(body), body


def _iter_seeds(model: LogisticModel) -> Iterator[bytes]:
    def encode_input(*tensors: tuple[str, list[int], str, Any]) -> bytes:
        inputs, binary = [], b""
        for name, shape, datatype, data in tensors:
            inputs.append({"name": name, "shape": shape, "datatype": datatype})
            if type(data) is bytes:
                inputs[-1]["parameters"], binary = {"binary_data_size": len(data)}, binary + data
            else:
                inputs[-1] |= {"data": data, "parameters": {"content_type": "np"}}
        request = {
            "id": "a",
            "inputs": inputs,
            "outputs": [
                {"name": "predict"},
                {"name": "predict_proba", "parameters": {"binary_data": bool(binary)}},
            ],
            "parameters": {"threshold": 0.5, "binary_data_output": False},
        }
        length = b"auto" if binary else b""
        return b"\n".join([model.name.encode(), length, msgspec.json.encode(request), binary])

    width, example = len(model.spec.positional_names), model.spec.about.example
    for row_count in 1, 2, 600 // width:
        shape = [row_count, width]
        for datatype, size in ITEM_SIZES.items():
            yield encode_input(("x", shape, datatype, bytes(row_count * width * size)))
        for data in [0.0] * width * row_count, [[0.0] * width] * row_count:
            yield encode_input(("x", shape, "FP32", data))
        for encode_column in list, _pack_strings:
            yield encode_input(
                *(
                    (name, [row_count], "BYTES", encode_column([str(value)] * row_count))
                    for name, value in example.items()
                )
            )
        numbers = {name: value for name, value in example.items() if type(value) is not str}
        for encode_column in list, lambda values: np.array(values, "<f8").tobytes():
            yield encode_input(
                *(
                    (name, [row_count, 1], "FP64", encode_column([value] * row_count))
                    for name, value in numbers.items()
                )
            )


def _pack_strings(strings: list[str]) -> bytes:
    return b"".join(struct.pack("<I", len(item)) + item for item in map(str.encode, strings))
