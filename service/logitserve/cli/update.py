"""`logitserve update`, `rollback` and `versions`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from logitserve.cli.inputs import INPUT_PATH, add_table_options, get_input_name, spool_input
from logitserve.cli.output import print_notice, show_progress
lazy from logitserve.api import list_versions, roll_back_model, update_model


@click.command("update")
@click.argument("name", metavar="MODEL")
@click.argument("data", type=INPUT_PATH, required=False)
@click.option(
    "--spec",
    type=click.Path(exists=True, dir_okay=False),
    help="A spec file whose new fields are added.",
)
@click.option("--replace", is_flag=True, help="Let these cases replace those of earlier updates.")
@click.option("--dry-run", is_flag=True, help="Compare, and install nothing.")
@add_table_options
def update_command(name: str, data: Path | None, **options: Any) -> None:
    """Refit MODEL to the logged cases, or to DATA. It changes only if it improves."""
    with (
        spool_input(data) if data else nullcontext() as path,
        show_progress("Comparing") as on_progress,
    ):
        result = update_model(
            name,
            path,
            data_name=get_input_name(data) if data else None,
            on_notice=print_notice,
            on_progress=on_progress,
            **options,
        )
    model, previous_version = result.model, result.previous_version
    click.echo(result.reason)
    if model.version == previous_version:
        click.echo(f"Kept {model.name} at version {model.version}.")
    elif options["dry_run"]:
        click.echo(f"Would update {model.name} from version {previous_version} to {model.version}.")
    else:
        click.echo(f"Updated {model.name} from version {previous_version} to {model.version}.")
    if result.path:
        print_notice(f"Wrote {result.path}")
    if result.path and name != model.name:
        click.echo(
            f"{name} is unchanged. A service that loads it serves the update, {result.path}."
        )


@click.command("rollback")
@click.argument("name", metavar="MODEL")
@click.option("--to", metavar="VERSION", help="Any version that `logitserve versions` lists.")
def rollback_command(name: str, to: str | None) -> None:
    """Restore the version of MODEL before its last change."""
    model = roll_back_model(name, to=to)
    click.echo(f"{model.name} is back at version {model.version}.")


@click.command("versions")
@click.argument("name", metavar="MODEL")
def versions_command(name: str) -> None:
    """List the stored versions of MODEL. The active one is marked with *."""
    for item in list_versions(name):
        origin = "trained" if item["origin"] == "trained" else f"update of {item['base_version']}"
        marker = "*" if item["active"] else " "
        click.echo(f"{marker} {item['version']}  {item['created_at']}  {origin}")
