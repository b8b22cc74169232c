"""`logitserve train`."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
lazy import tomli_w

from logitserve.cli.inputs import (
    INPUT_PATH,
    OUTPUT_PATH,
    add_table_options,
    check_output_path,
    get_input_name,
    spool_input,
)
from logitserve.cli.output import format_trained_model, print_notice, show_progress
from logitserve.exceptions import InputValidationError, ModelFileError
lazy from logitserve.api import train_model
lazy from logitserve.features.spec import ModelSpec, Outcome
lazy from logitserve.features.text import normalize_name
lazy from logitserve.model.atomic_write import write_atomically
lazy from logitserve.model.serialization import MODEL_FILE_SUFFIX, load_model_file


@click.command("train")
@click.argument("data", type=INPUT_PATH)
@click.option(
    "--spec", type=INPUT_PATH, help="A TOML file that declares the fields and the outcome."
)
@click.option("--target", metavar="COLUMN", help="Infer the spec, with this column as the outcome.")
@click.option("--positive", metavar="CLASS", help="With --target: which class is class 1.")
@click.option("--group-by", metavar="COLUMN", help="The subject id: its rows share a fold.")
@click.option("--force", is_flag=True, help="Replace a model of another outcome.")
@click.option("--out", type=OUTPUT_PATH, required=True, help="The model file, NAME.joblib.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Class 1 requires a probability above it.  [default: the spec's, or 0.5]",
)
@click.option("--linear", is_flag=True, help="Select no splines and interactions.")
@click.option("--report", type=OUTPUT_PATH, help="Also write an HTML page of metrics and shapes.")
@click.option("--penalty", type=click.FloatRange(0), help="[default: by marginal likelihood]")
@click.option(
    "--solver", type=click.Choice(["newton", "gradient", "sgd", "annealed-sgd"]), default="newton"
)
@click.option("--encoding", type=click.Choice(["centred", "raw"]), default="centred")
@click.option("--step", type=click.FloatRange(0, min_open=True), help="Of a textbook solver.")
@click.option("--passes", type=click.IntRange(1), help="Of a textbook solver.")
@click.option("--intercept/--no-intercept", default=True, help="Of a textbook solver.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Of folds and row order.")
@add_table_options
def train_command(data: Path, out: Path, force: bool, report: Path | None, **options: Any) -> None:
    """Fit and cross-validate a model on DATA, a table with two classes."""
    has_spec = options["spec"] is not None
    if has_spec == (options["target"] is not None) or (
        has_spec and options["positive"] is not None
    ):
        raise click.UsageError("give either --spec, or --target with an optional --positive")
    if out.suffix != MODEL_FILE_SUFFIX:
        raise click.UsageError(
            f"--out must end in {MODEL_FILE_SUFFIX}, or the model would not be served"
        )
    if report and report.resolve() == out.resolve():
        raise click.UsageError("--report and --out must be different files")
    check_output_path(report, data)
    options["data_name"] = get_input_name(data)
    with ExitStack() as stack:
        # The report reaches its path only if the model does.
        if report:
            options["report"] = Path(stack.enter_context(TemporaryDirectory()), "report.html")
        with spool_input(data) as path, show_progress("Cross-validating") as on_progress:
            model = train_model(
                path, name=out.stem, on_notice=print_notice, on_progress=on_progress, **options
            )
        if not force:
            _check_same_outcome(model.logistic_model.spec.outcome, out)
        if report:
            stack.enter_context(write_atomically(report)).write(options["report"].read_bytes())
        model.save(out)
    click.echo(format_trained_model(model))
    print_notice(f"Wrote {out}")
    if report:
        print_notice(f"Wrote {report}")
    if model.inferred_spec:
        print_notice(f"Wrote {_write_spec(model.inferred_spec, out)}, to edit and pass as --spec")


def _check_same_outcome(outcome: Outcome, model_path: Path) -> None:
    """Refuse to replace a model whose callers would get the probability of something else."""
    try:
        existing = load_model_file(model_path).spec.outcome
    except FileNotFoundError, ModelFileError:
        return  # nothing is served from this path
    if normalize_name(_format_outcome(existing)) != normalize_name(_format_outcome(outcome)):
        raise InputValidationError(
            f"{model_path} predicts {_format_outcome(existing)}, and the new model predicts "
            f"{_format_outcome(outcome)}; choose another --out, or replace it with --force",
            "training_option",
        )


def _format_outcome(outcome: Outcome) -> str:
    return f"{outcome.name} ({outcome.classes[0].name} or {outcome.classes[1].name})"


def _write_spec(spec: ModelSpec, model_path: Path) -> Path:
    """Write `spec` beside the model. A different file may hold edits, and is never replaced."""
    content = tomli_w.dumps(spec.model_dump(exclude_defaults=True)).encode()
    paths = (model_path.with_suffix(f".{n}.toml" if n > 1 else ".toml") for n in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    with write_atomically(path) as file:
        file.write(content)
    return path
