"""`logitserve cases import`."""

from pathlib import Path
from typing import Any, cast

import click

from logitserve.cli.inputs import INPUT_PATH, add_table_options, spool_input
from logitserve.cli.output import print_notice
lazy from logitserve.api.table_arguments import TableArguments, open_for_model
lazy from logitserve.settings import load_settings
lazy from logitserve.storage.case_import import ImportOptions, read_case_table, store_case_table
lazy from logitserve.storage.case_repository import create_case_repository
lazy from logitserve.storage.import_summary import ImportSummary
lazy from logitserve.storage.registry import ModelRegistry
lazy from logitserve.tables.options import DateOrder
lazy from logitserve.tables.reader import TableReader


@click.group("cases")
def cases_command() -> None:
    """Manage the case log."""


@cases_command.command("import")
@click.argument("file", type=INPUT_PATH)
@click.option("--model", "model_name", required=True, metavar="NAME", help="A served model.")
@click.option("--timezone", metavar="ZONE", help="For times without an offset; by default UTC.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"]),
    help="The order of day and month, if it is unclear.",
)
@add_table_options
def import_cases_command(
    file: Path, model_name: str, timezone: str | None, date_order: DateOrder | None, **options: Any
) -> None:
    """Score and store all rows of FILE, or none. A second import changes nothing.

    FILE needs a column id, or the columns subject_id and observed_at. Columns that are neither
    fields nor the outcome become metadata.
    """
    settings = load_settings()
    model = ModelRegistry(settings).get_model(model_name)
    with spool_input(file) as path:

        def open_reader(ignore: tuple[str, ...]) -> TableReader:
            return open_for_model(model, path, cast("TableArguments", options | {"ignore": ignore}))

        import_options = ImportOptions(timezone, date_order, options["ignore"])
        table = read_case_table(model, open_reader, import_options)
    _print_summary(store_case_table(create_case_repository(settings), table))


def _print_summary(summary: ImportSummary) -> None:
    click.echo(
        f"Imported {summary['imported']:,} of {summary['rows']:,} cases into {summary['model']}. "
        f"Already stored: {summary['unchanged']:,}. Subjects: {summary['subjects']:,}."
    )
    if count := summary["outcomes_added"]:
        click.echo(f"Stored subjects that got an outcome: {count:,}.")
    if count := summary["in_sample"]:
        click.echo(f"Left out of live figures, because the model was fitted to them: {count:,}.")
    if summary["metadata_columns"]:
        print_notice(f"Metadata columns: {', '.join(summary['metadata_columns'])}")
    for notice in summary["notices"]:
        print_notice(notice)
