"""`logitserve predict`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any
lazy from tempfile import TemporaryFile

import click

from logitserve.cli.inputs import (
    INPUT_PATH,
    OUTPUT_PATH,
    add_table_options,
    check_output_path,
    spool_input,
)
from logitserve.cli.output import print_notice, show_progress
lazy from logitserve.api import load_model, write_predictions


@click.command("predict")
@click.argument("name", metavar="MODEL")
@click.argument("data", type=INPUT_PATH, default="-")
@click.option(
    "--out", type=OUTPUT_PATH, help="A .csv, .tsv, .xlsx or .parquet file.  [default: print CSV]"
)
@click.option("--threshold", type=click.FloatRange(0, 1), help="[default: the model's]")
@add_table_options
def predict_command(name: str, data: Path, out: Path | None, **options: Any) -> None:
    """Write each row of DATA (a table, or - for standard input) with MODEL's prediction."""
    check_output_path(out, data)
    model = load_model(name)
    with (
        spool_input(data) as path,
        nullcontext(out) if out else _buffer_standard_output() as output,
        show_progress("Scoring") as on_progress,
    ):
        write_predictions(
            model, path, output, on_notice=print_notice, on_progress=on_progress, **options
        )


@contextmanager
def _buffer_standard_output() -> Iterator[IO[bytes]]:
    """Yield a file that is printed on success, so that an error leaves no partial result."""
    with TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer, 2**20)
        sys.stdout.buffer.flush()
