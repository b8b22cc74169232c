"""The command line of `scripts/benchmark`."""

import compileall
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace

import click

from . import ROOT, BenchmarkError, Results
from .cases import time_case_log
from .jobs import JOBS
from .measure import measure_scenarios
from .publish import publish_results
from .report import format_blocks
from .scenarios import SCENARIOS
from .timing import time_job

NAMES = [*SCENARIOS, *JOBS, "cases"]


@click.command(epilog=f"\b\nNames:\n{textwrap.fill(', '.join(NAMES), break_on_hyphens=False)}")
@click.argument("names", nargs=-1, type=click.Choice(NAMES), metavar="[NAME]...")
@click.option("--quick", is_flag=True, help="Run each once, and do not change the docs.")
def main(names: tuple[str, ...], quick: bool) -> None:
    """Measure logitserve against its peers, and write the figures into docs/performance.md.

    With names, only those are measured, and only their rows change.
    """
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        raise click.ClickException("The benchmark needs Linux and two cores.")
    selected_names = set(names or NAMES)
    if selected_names & SCENARIOS.keys() and not shutil.which("wrk"):
        raise click.ClickException("The benchmark needs wrk. On Debian: apt install wrk")
    # Unwind as on Ctrl-C, so that no server outlives the harness.
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.default_int_handler)
    # pip compiles the peers' code as it installs them, but not an editable install's.
    compileall.compile_dir(ROOT / "service", quiet=1)

    results: Results = {}
    try:
        for partial_results in _iter_results(selected_names, quick):
            results |= partial_results
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from error
    except subprocess.SubprocessError as error:
        output = getattr(error, "stderr", None) or b""
        raise click.ClickException(f"{error}\n{output.decode()}") from error
    finally:
        # Results from before a failure are kept, so that only the rest must be run again.
        if results:
            click.echo("\n\n".join(format_blocks(results).values()))
            click.echo(f"Wrote {publish_results(results, is_draft=quick)}", err=True)


def _iter_results(names: set[str], is_quick: bool) -> Iterator[Results]:
    scenarios = [scenario for name, scenario in SCENARIOS.items() if name in names]
    jobs = [job for name, job in JOBS.items() if name in names]
    if is_quick:
        scenarios = [replace(scenario, runs=1) for scenario in scenarios]
        jobs = [replace(job, runs=1) for job in jobs]

    # The harness is pinned to one core, which wrk inherits. The server has another.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    yield measure_scenarios(scenarios, cores[-1])
    for job in jobs:
        yield {job.name: time_job(job, cores)}
    if "cases" in names:
        yield {"cases": time_case_log(1 if is_quick else 5, cores[-1])}


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
