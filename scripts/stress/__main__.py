"""The command line of `scripts/stress/run`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from scripts.stress.contract import run_contract_test
from scripts.stress.crowd import run_crowd_test
from scripts.stress.fuzz_model import fuzz_model_files
from scripts.stress.fuzz_tensors import fuzz_tensor_requests
from scripts.stress.oversize import run_oversize_test
from scripts.stress.report import format_table, write_table
from scripts.stress.soak import run_soak_test

# The runs of one stage are concurrent. Those that measure latency have a stage each.
STAGES = [["oversize"], ["crowd"], ["fuzz_model", "fuzz_tensors"], ["contract", "soak"]]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([name for names in STAGES for name in names]))
@click.option(
    "--seconds",
    type=click.IntRange(min=1),
    help="The duration of each fuzzer (default 120), contract (180) and soak (600). In crowd, "
    "how long a client retries (by default until it is answered).",
)
@click.option("--seed", default=0, help="The seed of the fuzzers and of contract.")
@click.option("--write", is_flag=True, help="Also replace the tables in docs/robustness.md.")
def main(names: tuple[str, ...], seconds: int | None, seed: int, write: bool) -> None:
    """Run the named tests, or all. Print their tables, and exit with 1 if one misses a bound."""
    runs = {
        "oversize": run_oversize_test,
        "crowd": partial(run_crowd_test, seconds),
        "fuzz_model": partial(fuzz_model_files, seconds or 120, seed),
        "fuzz_tensors": partial(fuzz_tensor_requests, seconds or 120, seed),
        "contract": partial(run_contract_test, seconds or 180, seed),
        "soak": partial(run_soak_test, seconds or 600),
    }
    has_passed = True
    for stage in STAGES:
        # Each run has a new process, because a fuzzer limits the memory of its own.
        with ProcessPoolExecutor(len(stage), max_tasks_per_child=1) as pool:
            futures = {name: pool.submit(runs[name]) for name in stage if name in (names or runs)}
        for name, future in futures.items():
            rows = future.result()
            has_passed &= all(row.has_passed for row in rows)
            table = format_table(rows)
            click.echo(f"## {name}\n\n{table}\n")
            if write:
                write_table(name, table)
    sys.exit(not has_passed)


if __name__ == "__main__":
    main(prog_name="scripts/stress/run")
