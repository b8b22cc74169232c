"""`logitserve import`."""

from pathlib import Path
from typing import Any

import click

from logitserve.cli.inputs import (
    INPUT_PATH,
    OUTPUT_PATH,
    add_table_options,
    check_output_path,
    spool_input,
)
from logitserve.cli.output import format_trained_model, print_notice
lazy from logitserve.api import import_model


@click.command("import")
@click.argument("table", type=INPUT_PATH)
@click.option("--out", type=OUTPUT_PATH, required=True, help="The model file to write.")
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Records that supply the means of missing fields, and an evaluation.",
)
@click.option("--target", metavar="COLUMN", help="The name of the outcome.")
@click.option(
    "--classes",
    nargs=2,
    metavar="NEGATIVE POSITIVE",
    help="The names of the classes. TABLE gives the log-odds of POSITIVE.  [default: 0 1]",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Class 1 requires a probability above it.  [default: 0.5]",
)
@add_table_options
def import_command(table: Path, out: Path, data: Path | None, **options: Any) -> None:
    """Make a model of TABLE, with the columns field, level, and coefficient or odds_ratio."""
    for input_path in filter(None, (table, data)):
        check_output_path(out, input_path)
    with spool_input(table) as path:
        model = import_model(path, data=data, name=out.stem, on_notice=print_notice, **options)
    model.save(out)
    click.echo(format_trained_model(model))
    print_notice(f"Wrote {out}")
