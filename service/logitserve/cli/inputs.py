"""The parameters that name a table, and say how to read it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
lazy from tempfile import TemporaryDirectory

import click

INPUT_PATH = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT_PATH = click.Path(dir_okay=False, path_type=Path)

_TABLE_OPTIONS = [
    click.option("--charset", help="Encoding, if not UTF-8, UTF-16 or Windows-1252."),
    click.option("--decimal", type=click.Choice(".,"), help="The decimal mark, if it is unclear."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option(
        "--missing", multiple=True, metavar="[COLUMN=]WORD", help="A word that means missing."
    ),
    click.option(
        "--invalid",
        type=click.Choice(["error", "missing"]),
        help="Refuse an unreadable cell (the default), or impute it with a warning.",
    ),
    click.option(
        "--layout",
        type=click.Choice(["training", "fields"]),
        help="The column order of a table without a header, if it is unclear.",
    ),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="A column not to read."),
]


def add_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each key of `TableArguments`."""
    for add_option in reversed(_TABLE_OPTIONS):
        command = add_option(command)
    return command


@contextmanager
def spool_input(path: Path) -> Iterator[Path]:
    """Yield a regular file. Standard input and pipes are copied, because a table is read twice."""
    if str(path) != "-" and path.is_file():
        yield path
        return
    with TemporaryDirectory() as directory, click.open_file(str(path), "rb") as stream:
        copy_path = Path(directory, "table")
        with copy_path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield copy_path


def get_input_name(path: Path) -> str:
    """Return the name of the input for reports and metadata."""
    return "standard input" if str(path) == "-" else path.name


def check_output_path(output_path: Path | None, input_path: Path) -> None:
    """Raise a usage error if writing `output_path` would replace the input."""
    if (
        output_path
        and output_path.exists()
        and input_path.exists()
        and output_path.samefile(input_path)
    ):
        raise click.UsageError(f"{output_path} is the input; write to another file")
