"""A few seeded inputs of each fuzzer. `scripts/stress/run` makes the long runs."""

from contextlib import closing
from random import Random

import pytest

from scripts.stress.fuzz_model import check_file, mutate_file, unpack_file
from scripts.stress.fuzz_tensors import (
    check_request,
    create_requests,
    decode_json_part,
    mutate_request,
)
from scripts.stress.fuzzer import InProcessClient
from scripts.stress.model_seeds import create_model_files
from scripts.stress.mutation import StructureMutator


@pytest.fixture
def fuzzer_client():
    with closing(InProcessClient()) as client:
        yield client


def test_mutated_model_files_are_rejected_or_served(fuzzer_client):
    files, generator = create_model_files(), Random(0)
    assert all(check_file(fuzzer_client, file)[1] for file in files)
    mutator = StructureMutator(map(unpack_file, files))
    results = {
        check_file(fuzzer_client, mutate_file(mutator, file, generator)) for file in files * 10
    }
    assert results == {(f"format {n}", is_served) for n in (1, 2) for is_served in (False, True)}


def test_mutated_tensor_requests_are_rejected_or_scored(fuzzer_client):
    requests, generator = create_requests(fuzzer_client), Random(0)
    mutator = StructureMutator(map(decode_json_part, requests))
    results = {
        check_request(fuzzer_client, mutate_request(mutator, request, generator))
        for request in requests * 10
    }
    assert results == {
        (kind, is_scored) for kind in ("JSON", "binary") for is_scored in (False, True)
    }
