"""Runs HTTP scenarios. Each round restarts the servers, and runs every scenario once."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import numpy as np

from . import BenchmarkError, Results, Run
from .checks import check_responses
from .inputs import COLIC, Dataset, DataSource
from .load import generate_load
from .process import ServerProcess, start_server
from .programs import Program
from .request_formats import Payload, Request
from .scenarios import Scenario

# wrk cycles through this many distinct single requests, or batches with this many rows in total.
MAX_SINGLE_REQUESTS = 4000
MAX_BATCH_ROWS = 20_000


def measure_scenarios(scenarios: list[Scenario], core: int) -> Results:
    """Return every run of each scenario, with its servers pinned to `core`."""
    pairs = [(scenario, server) for scenario in scenarios for server in scenario.servers]
    for scenario, server in pairs:
        server.prepare_model(scenario.source)
    results: Results = {s.name: {server.name: [] for server in s.servers} for s in scenarios}
    for round_index in range(max((scenario.runs for scenario in scenarios), default=0)):
        round_pairs = [pair for pair in pairs if round_index < pair[0].runs]
        for scenario, server, run in _run_round(round_pairs, core):
            results[scenario.name][server.name].append(run)
    return results


@contextmanager
def label_step(name: str, program: Program) -> Iterator[Callable[[str], None]]:
    """Yield a function that prints progress. Progress and errors name the row and the program."""
    label = f"{name}, {program.name}:"
    try:
        yield partial(print, label, file=sys.stderr)
    except BenchmarkError as error:
        raise BenchmarkError(f"{label} {error}") from error


def _run_round(
    pairs: list[tuple[Scenario, Program]], core: int
) -> Iterator[tuple[Scenario, Program, Run]]:
    """Run a scenario's servers consecutively, so that a slowdown of the machine affects all."""
    last_scenarios = {(server, scenario.source): scenario for scenario, server in pairs}
    processes: dict[tuple[Program, DataSource], tuple[ServerProcess, float]] = {}
    with ExitStack() as stack:
        server_stacks = {key: stack.enter_context(ExitStack()) for key in last_scenarios}
        for scenario, server in pairs:
            key = server, scenario.source
            if is_new := key not in processes:
                request, status = (
                    build_requests(scenario, server)[0],
                    scenario.servers[server].status,
                )
                context = start_server(*key, core, request, status)
                processes[key] = server_stacks[key].enter_context(context)
            process, start_seconds = processes[key]
            with label_step(scenario.name, server) as print_progress:
                run = _run_scenario(process, server, scenario, needs_warm_up=is_new)
                print_progress(f"{run['rows_per_second']:,.0f} rows/s, {run['core_busy']:.0%} CPU")
            if scenario is last_scenarios[key]:
                server_stacks[key].close()
            yield scenario, server, run | {"start_seconds": start_seconds}


def _run_scenario(
    process: ServerProcess, server: Program, scenario: Scenario, *, needs_warm_up: bool
) -> Run:
    request_format, requests = scenario.servers[server], build_requests(scenario, server)
    expected = _predict_offline(server, scenario.source)[: len(requests) * scenario.row_count]
    expected = expected.reshape(len(requests), -1)
    check_responses(process, request_format, requests, expected, server.tolerance)
    arguments = requests, process.port, request_format.status, scenario.connection_count
    if needs_warm_up:
        generate_load(*arguments, seconds=1)
    initial_cpu_seconds = process.get_cpu_seconds()
    load = generate_load(*arguments, scenario.seconds)
    return {
        "rows_per_second": load.requests_per_second * scenario.row_count,
        "p99_ms": load.p99_ms,
        # Well under 1 if wrk or another process was the bottleneck.
        "core_busy": (process.get_cpu_seconds() - initial_cpu_seconds) / load.seconds,
        "mib": process.get_resident_mib(),
    }


def build_requests(scenario: Scenario, server: Program) -> list[Request]:
    request_format = scenario.servers[server]
    payloads = _encode_payloads(request_format.encode, scenario.source, scenario.row_count)
    return [Request(request_format.path, *payload) for payload in payloads]


@cache
def _encode_payloads(
    encode: Callable[[Dataset], Payload], source: DataSource, row_count: int
) -> list[Payload]:
    dataset = _generate_dataset(source)
    max_count = MAX_SINGLE_REQUESTS if row_count == 1 else max(1, MAX_BATCH_ROWS // row_count)
    starts = range(0, len(dataset), row_count)[:max_count]
    return [encode(dataset[start : start + row_count]) for start in starts]


@cache
def _generate_dataset(source: DataSource) -> Dataset:
    return source.generate_rows(50_000 if source is COLIC else 2000)


@cache
def _predict_offline(server: Program, source: DataSource) -> np.ndarray:
    return server.predict_offline(source, _generate_dataset(source))
