"""Runs a job. Its programs alternate, each in a new process, and their first run is checked."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import BUILD_DIRECTORY, PACKAGE_DIRECTORY, BenchmarkError, Run, Runs
from .checks import JobOutput
from .jobs import Job
from .measure import label_step
from .programs import THREAD_VARIABLES, Program


def time_job(job: Job, cores: list[int]) -> Runs:
    task, cores = job.task, cores[-(job.thread_count or 2) :]
    for program in task.programs:
        program.prepare_model(job.source)
    dataset = job.source.generate_rows(max(job.row_count, task.min_input_rows))
    runs: Runs = {program.name: [] for program in task.programs}
    with TemporaryDirectory(dir=BUILD_DIRECTORY) as directory:
        input_path = task.write_input(dataset, Path(directory))
        for run_index in range(job.runs):
            for program in task.programs:
                with (
                    label_step(job.name, program) as print_progress,
                    TemporaryDirectory(dir=directory) as output,
                ):
                    run, stdout = _run_program(job, program, input_path, output, cores)
                    if run_index == 0:
                        task.check_output(
                            JobOutput(program, job.source, dataset, Path(output), stdout)
                        )
                    print_progress(f"{run['seconds']:.3g} s, {run['mib']:.0f} MiB")
                runs[program.name].append(run)
    return runs


def _run_program(
    job: Job, program: Program, input_path: Path, output_directory: str, cores: list[int]
) -> tuple[Run, str]:
    command, variables = program.format_command(
        program.command,
        job.source,
        input=input_path,
        output=output_directory,
        row_count=job.row_count,
    )
    if job.thread_count:
        variables |= dict.fromkeys(THREAD_VARIABLES, str(job.thread_count))
    process = subprocess.run(
        [
            *("taskset", "--cpu-list", ",".join(map(str, cores))),
            *(sys.executable, "-I", "-S", str(PACKAGE_DIRECTORY / "resource_usage.py")),
            *command,
        ],
        cwd=program.get_model_directory(job.source),
        env=variables,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise BenchmarkError(f"exit status {process.returncode}:\n{process.stderr}")
    stdout, _, usage = process.stdout.rstrip().rpartition("\n")
    seconds, mib = json.loads(usage)
    return {"seconds": float(stdout) if job.task.is_self_timed else seconds, "mib": mib}, stdout
