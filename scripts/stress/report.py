"""The results as Markdown tables."""

import os
import platform
import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT_DIRECTORY

PAGE_PATH = ROOT_DIRECTORY / "docs" / "robustness.md"


class ResultRow(NamedTuple):
    """The measurements of one scenario by column name, and whether they are within its bounds."""

    cells: dict[str, object]
    has_passed: bool


def format_table(rows: list[ResultRow]) -> str:
    """Return `rows` as a table, followed by the machine and the date."""
    header = [*rows[0].cells, "Result"]
    body = [[*row.cells.values(), "passed" if row.has_passed else "**failed**"] for row in rows]
    lines = [f"| {' | '.join(map(str, line))} |" for line in [header, ["---"] * len(header), *body]]
    match = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    machine = f"{match[1] if match else platform.machine()}, {os.cpu_count()} cores"
    caption = f"Measured on {machine}, Python {platform.python_version()} ({date.today()})."
    return "\n".join([*lines, "", caption])


def write_table(name: str, table: str) -> None:
    """Replace the text between the page's markers for the run `name`."""
    marker = f"<!-- generated: {name} -->"
    before, after = PAGE_PATH.read_text("utf-8").split(marker)
    after = after[after.index("<!-- end -->") :]
    PAGE_PATH.write_text(f"{before}{marker}\n\n{table}\n\n{after}", "utf-8")
