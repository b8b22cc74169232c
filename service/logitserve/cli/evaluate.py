"""`logitserve evaluate`."""

from pathlib import Path
from typing import Any

import click
lazy import msgspec

from logitserve.cli.inputs import (
    INPUT_PATH,
    OUTPUT_PATH,
    add_table_options,
    check_output_path,
    get_input_name,
    spool_input,
)
from logitserve.cli.output import format_evaluation, print_notice, show_progress
lazy from logitserve.api import evaluate_model, load_model


@click.command("evaluate")
@click.argument("name", metavar="MODEL")
@click.argument("data", type=INPUT_PATH, default="-")
@click.option("--json", "as_json", is_flag=True, help="Print the metrics as JSON.")
@click.option("--report", type=OUTPUT_PATH, help="Also write them as an HTML page, with charts.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="[default: the model's]")
@add_table_options
def evaluate_command(
    name: str, data: Path, as_json: bool, report: Path | None, **options: Any
) -> None:
    """Evaluate MODEL on DATA, a table with outcomes."""
    check_output_path(report, data)
    model = load_model(name)
    notices: list[str] = []
    with spool_input(data) as path, show_progress("Reading") as on_progress:
        metrics = evaluate_model(
            model,
            path,
            report=report,
            data_name=get_input_name(data),
            on_notice=notices.append,
            on_progress=on_progress,
            **options,
        )
    for notice in notices:  # after the progress bar's line has ended
        print_notice(notice)
    if as_json:
        del metrics["unused_columns"]  # a notice lists them
        click.echo(msgspec.json.format(msgspec.json.encode(metrics), indent=2))
    else:
        click.echo(format_evaluation(model.name, metrics, model.logistic_model.class_names[1]))
