"""Stores the results, and rewrites the generated blocks of docs/performance.md."""

import json
import os
import platform
import re
from datetime import date
from pathlib import Path

from . import BUILD_DIRECTORY, PACKAGE_DIRECTORY, ROOT, Results
from .report import compute_row_ratios, format_blocks
lazy from .chart import draw_chart

PAGE_PATH = ROOT / "docs" / "performance.md"
CHART_LINK = "pictures/performance.png"
# Holds every run behind the page, so that one row can be measured again without the others.
RESULTS_PATH = PACKAGE_DIRECTORY / "results.json"
DRAFT_DIRECTORY = BUILD_DIRECTORY / "quick"
GENERATED_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def publish_results(new_results: Results, *, is_draft: bool) -> Path:
    """Merge `new_results` into the stored ones, and return the path of the written page."""
    page_path, results_path = (
        DRAFT_DIRECTORY / path.name if is_draft else path for path in (PAGE_PATH, RESULTS_PATH)
    )
    chart_path = page_path.parent / CHART_LINK
    chart_path.parent.mkdir(parents=True, exist_ok=True)

    entries = json.loads(results_path.read_text()) if results_path.exists() else {}
    for name, runs in new_results.items():
        entries[name] = {"date": str(date.today()), "machine": _describe_machine(), "runs": runs}
    # The file has one line per row, and five significant digits.
    entries = json.loads(json.dumps(entries), parse_float=lambda text: float(f"{float(text):.5g}"))
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    results_path.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    results = {name: entry["runs"] for name, entry in entries.items()}
    machines = sorted({f"{entry['machine']} ({entry['date']})" for entry in entries.values()})
    blocks = format_blocks(results) | {"machine": f"Measured on {'; '.join(machines)}."}
    if ratios := compute_row_ratios(results):
        draw_chart(ratios, chart_path)
        blocks["chart"] = f"![logitserve's speed as a multiple of the fastest peer's]({CHART_LINK})"
    page_path.write_text(
        GENERATED_BLOCK.sub(
            lambda match: f"{match[1]}\n{blocks.get(match[2], '')}\n\n{match[3]}",
            PAGE_PATH.read_text(),
        )
    )
    return page_path


def _describe_machine() -> str:
    match = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = match[1] if match else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"
