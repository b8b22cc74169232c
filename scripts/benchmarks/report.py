"""Formats the results as Markdown. A figure is a median, with the range of the runs."""

from statistics import geometric_mean, median

from . import Results, Run, Runs
from .cases import IMPORT_ROW_COUNT, IMPORT_TITLE, LOG_SIZES
from .jobs import JOBS
from .scenarios import SCENARIOS

Row = dict[str, str]

TITLES = {name: entry.title for name, entry in (SCENARIOS | JOBS).items()}
# The rows with 50 and with 500 fields, by the prefix of their names.
SCALING_TITLES = {"predict": "`predict`", "single": "A single request", "batch": "A batch"}


def format_blocks(results: Results) -> dict[str, str]:
    """Return the page's generated blocks by name. Rows without results are omitted."""
    jobs = [job for name, job in JOBS.items() if name in results]
    tables = {
        "single": _format_single_rows(results.get("single", {})),
        "http": [
            _format_comparison(name, results[name], "rows_per_second", "rows/s")
            for name in SCENARIOS
            if name in results
        ],
        "commands": [
            _format_job_row(job.name, results[job.name], "s", 1)
            for job in jobs
            if not job.task.is_self_timed
        ],
        "python": [
            _format_job_row(job.name, results[job.name], "ms", 1000)
            for job in jobs
            if job.task.is_self_timed
        ],
        "growth": [
            _format_scaling_row(title, results[small], results[large])
            for prefix, title in SCALING_TITLES.items()
            if (small := f"{prefix}-50-fields") in results
            and (large := f"{prefix}-500-fields") in results
        ],
        "cases": [_format_case_row(*item) for item in results.get("cases", {}).items()],
    }
    blocks = {name: _format_table(rows) for name, rows in tables.items() if rows}
    if ratios := compute_row_ratios(results):
        blocks["summary"] = (
            f"The geometric mean of the ratios is **{geometric_mean(ratios.values()):.2f}×**."
            f" logitserve is behind the fastest peer in"
            f" **{sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}** rows."
        )
    return blocks


def compute_row_ratios(results: Results) -> dict[str, float]:
    """Return the ratio to the fastest peer, for each measured row that has a peer."""
    return {
        name: min(_compute_ratios(results[name]).values())
        for name in TITLES
        if len(results.get(name, {})) > 1
    }


def _compute_ratios(runs: Runs) -> dict[str, float]:
    """Return logitserve's speed as a multiple of each peer's, with the fastest peer first."""
    (_, own_cost), *peers = ((name, _compute_cost(items)) for name, items in runs.items())
    return {name: cost / own_cost for name, cost in sorted(peers, key=lambda peer: peer[1])}


def _compute_median(runs: list[Run], key: str) -> float:
    return median(run[key] for run in runs)


def _compute_cost(runs: list[Run]) -> float:
    if "seconds" in runs[0]:
        return _compute_median(runs, "seconds")
    return 1 / _compute_median(runs, "rows_per_second")


def _format_single_rows(runs: Runs) -> list[Row]:
    ratios = _compute_ratios(runs) if runs else {}
    return [
        {
            "Server": name,
            "Requests/s": _format_runs(items, "rows_per_second"),
            "Ratio": f"{ratios[name]:.2f}×" if name in ratios else "",
            "p99, ms": _format_runs(items, "p99_ms"),
            "Memory after load, MiB": f"{_compute_median(items, 'mib'):.0f}",
            "Start to first response, s": _format_runs(items, "start_seconds"),
            "CPU": f"{_compute_median(items, 'core_busy'):.0%}",
        }
        for name, items in sorted(runs.items(), key=lambda item: _compute_cost(item[1]))
    ]


def _format_job_row(name: str, runs: Runs, unit: str, scale: float) -> Row:
    programs = ["logitserve", *_compute_ratios(runs)][:2]
    memory = " / ".join(f"{_compute_median(runs[program], 'mib'):,.0f}" for program in programs)
    row = _format_comparison(name, runs, "seconds", unit, scale)
    return row | {"Peak MiB, logitserve / peer": memory}


def _format_comparison(name: str, runs: Runs, key: str, unit: str, scale: float = 1) -> Row:
    peer, ratio = next(iter(_compute_ratios(runs).items()), ("", 0))
    return {
        "Name": f"`{name}`",
        "Workload": TITLES[name],
        f"logitserve, {unit}": _format_runs(runs["logitserve"], key, scale),
        "Fastest peer": peer,
        f"Peer, {unit}": _format_runs(runs[peer], key, scale) if peer else "",
        "Ratio": f"**{ratio:.2f}×**" if peer else "",
    }


def _format_scaling_row(title: str, small_runs: Runs, large_runs: Runs) -> Row:
    small, large = small_runs["logitserve"], large_runs["logitserve"]
    return {
        "From 50 to 500 fields": title,
        "Time": f"{_compute_cost(large) / _compute_cost(small):.1f}×",
        "Memory, MiB": f"{_compute_median(small, 'mib'):,.0f}"
        f" → {_compute_median(large, 'mib'):,.0f}",
    }


def _format_case_row(title: str, runs: list[Run]) -> Row:
    unit, scale = "ms", 1000
    if title == IMPORT_TITLE:
        unit, scale = "rows/s", IMPORT_ROW_COUNT
        runs = [{size: 1 / seconds for size, seconds in run.items()} for run in runs]
    cells = {f"{size:,} cases": _format_runs(runs, str(size), scale) for size in LOG_SIZES}
    return {"Request": title, "Unit": unit} | cells


def _format_runs(runs: list[Run], key: str, scale: float = 1) -> str:
    values = [scale * run[key] for run in runs]
    value_range = f" ({_format_number(min(values))}–{_format_number(max(values))})"
    return _format_number(median(values)) + (value_range if len(runs) > 1 else "")


def _format_number(value: float) -> str:
    """Round to three significant digits, since runs do not agree on more."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def _format_table(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
