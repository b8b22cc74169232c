"""Write the reference pages from the code. Run it after changing a command, setting or spec key."""

import sys
from pathlib import Path

import click
from pydantic.fields import FieldInfo

from logitserve.cli import main
from logitserve.settings import Settings
from scripts.spec_reference import render_spec_reference

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
HEADER = """# Commands and settings

`scripts/generate_reference.py` writes this page from the code.

## Settings

Each is an environment variable. [Operations](operations.md) explains their use.

| Variable | Default | Meaning |
|---|---|---|
"""


def describe_setting(name: str, field: FieldInfo) -> str:
    variable = str(field.validation_alias or f"logitserve_{name}").upper()
    has_default = not field.default_factory and field.default not in (None, ())
    default = f"`{field.default}`" if has_default else ""
    return f"| `{variable}` | {default} | {field.description} |\n"


def describe_command(command: click.Command, path: str) -> str:
    if isinstance(command, click.Group):
        return "".join(
            describe_command(item, f"{path} {name}") for name, item in command.commands.items()
        )
    context = click.Context(command, info_name=path, terminal_width=100)
    return f"\n## `{path}`\n\n```text\n{command.get_help(context)}\n```\n"


def render_pages() -> dict[Path, str]:
    settings = "".join(describe_setting(*item) for item in Settings.model_fields.items())
    return {
        DOCS_DIRECTORY / "reference.md": HEADER + settings + describe_command(main, "logitserve"),
        DOCS_DIRECTORY / "spec-reference.md": render_spec_reference(),
    }


if __name__ == "__main__":
    for path, text in render_pages().items():
        path.write_text(text, "utf-8")
        print(f"Wrote {path}", file=sys.stderr)
