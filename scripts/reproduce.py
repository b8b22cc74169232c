"""Print the tutorials' published results beside ours, and draw their pictures."""

import argparse
from pathlib import Path

import numpy as np
from tutorials import missing, pictures

from logitserve.evaluation.cross_validation import CROSS_VALIDATION, evaluate_holdout
from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.exceptions import LogitserveError
from logitserve.features.matrix import BoolArray, Dataset, FloatArray
from logitserve.features.spec import ModelSpec, read_spec
from logitserve.model.artifact import ModelParameters
from logitserve.model.serialization import load_model_file
from logitserve.model.terms import build_design_matrix
from logitserve.tables.reader import open_table
from logitserve.training.config import TrainingConfig
from logitserve.training.encodings import RawEncoding
from logitserve.training.textbook_solvers import TEXTBOOK_SOLVERS, BatchGradientSolver
from logitserve.training.train import fit_parameters

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
MODELS_DIRECTORY = ROOT_DIRECTORY / "models"
POINTS_SPEC = ModelSpec.model_validate(
    {
        "outcome": {"name": "class", "classes": [{"name": "0"}, {"name": "1"}]},
        "fields": [{"name": "x1"}, {"name": "x2"}],
    }
)


def read_dataset(spec: ModelSpec, path: Path) -> Dataset:
    return open_table(path, spec, for_training=True).read_dataset()[0]


def read_shipped_dataset(name: str) -> tuple[ModelSpec, Dataset]:
    """Return a shipped model's spec and data in the raw encoding."""
    spec = RawEncoding().adapt_spec(read_spec(MODELS_DIRECTORY / f"{name}.toml"))
    return spec, read_dataset(spec, MODELS_DIRECTORY / "data" / f"{name}.csv")


def add_intercept_column(columns: FloatArray) -> FloatArray:
    return np.column_stack([np.ones(len(columns)), columns])


def count_errors(weights: FloatArray, rows: FloatArray, outcomes: FloatArray) -> int:
    return int(np.count_nonzero((rows @ weights > 0) != outcomes))


def format_weights(weights: FloatArray) -> str:
    return f"({', '.join(f'{weight:.5f}' for weight in weights)})"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def load_points(path: Path | None) -> tuple[FloatArray, FloatArray]:
    """Return the values and outcomes in `path`, or else 100 generated points."""
    if path:
        dataset = read_dataset(POINTS_SPEC, path)
        return np.nan_to_num(dataset.values), dataset.outcomes
    # Two clusters that barely overlap, on the scale of the tutorial's.
    outcomes = np.arange(100.0) % 2
    centers = np.where(outcomes[:, None], [0.3, 3.0], [-0.2, 10.0])
    return np.random.default_rng(0).normal(centers, [1.1, 2.1]), outcomes


def reproduce_points(values: FloatArray, outcomes: FloatArray, output_directory: Path) -> None:
    rows, final_weights, histories = add_intercept_column(values), {}, {}
    for solver_name, passes, published in (
        ("gradient", 500, "3 or 4 of 100 wrong"),
        ("sgd", 1, "clearly worse"),
        ("sgd", 200, "settles slowly, and oscillates"),
        ("annealed-sgd", 20, "as good as `gradient`, far sooner"),
    ):
        solver = TEXTBOOK_SOLVERS[solver_name](passes=passes)
        history = np.array(list(solver.iter_weights(rows, outcomes, np.ones(3))))
        name = f"{solver_name}, {passes} {'pass' if passes == 1 else 'passes'}"
        errors = f"{count_errors(history[-1], rows, outcomes)} of {len(rows)} wrong"
        print_row(f"Points: {name}", published, f"{errors}, w = {format_weights(history[-1])}")
        final_weights[f"{name}: {errors}"] = history[-1]
        if solver_name != "gradient" and passes > 1:
            histories[name] = history
    pictures.plot_boundaries(values, outcomes, final_weights, output_directory / "boundaries.png")
    pictures.plot_weights(histories, output_directory / "weights.png")


def reproduce_admission(output_directory: Path) -> None:
    _, dataset = read_shipped_dataset("admission")
    rows, outcomes = add_intercept_column(dataset.values[:, :2]), dataset.outcomes
    # This tutorial uses the 0/1 prediction in place of the probability.
    *_, weights = BatchGradientSolver(step=1e-5, passes=1000).iter_weights(
        rows, outcomes, np.ones(3), lambda log_odds: np.heaviside(log_odds, 0)
    )
    accuracy = 1 - count_errors(weights, rows, outcomes) / len(rows)
    print_row("Admission: accuracy", "67.25%", f"{accuracy:.2%}")
    print_row("Admission: weights", "(0.826, -1.320, 0.719)", format_weights(weights))
    counts = [str((rows @ w > 0).sum()) for w in (np.array([0.826, -1.32, 0.719]), weights)]
    print_row(f"Admission: of our {len(rows)} applicants, those weights admit", *counts)
    pictures.plot_applicants(dataset.values, outcomes, output_directory / "admission.png")


def reproduce_colic_holdout(spec: ModelSpec, dataset: Dataset, passes: int) -> None:
    def compute_error_rate(seed: int) -> float:
        config = TrainingConfig("annealed-sgd", "raw", passes=passes, seed=seed, intercept=False)

        def fit_subset(mask: BoolArray) -> ModelParameters:
            values, outcomes = dataset.values[mask], dataset.outcomes[mask]
            return fit_parameters(spec, values, outcomes, config).parameters

        return evaluate_holdout(spec, fit_subset, dataset).error_rate

    rates = np.array([compute_error_rate(seed) for seed in range(10)])
    result = f"{rates.mean():.1%} (runs from {rates.min():.1%} to {rates.max():.1%})"
    print_row("Colic: error on the 67 test rows, mean of 10 runs", "39.4%", result)


def compare_colic_imputers(spec: ModelSpec, dataset: Dataset, passes: int) -> None:
    terms = RawEncoding().select_terms(spec, dataset.values, is_penalized=False)
    columns = build_design_matrix(terms, dataset.values)
    columns[np.isnan(dataset.values[:, [term.feature for term in terms]])] = np.nan
    folds = StratifiedGroupFolds(dataset.groups, dataset.outcomes, repeat_count=1)
    print_header("Missing values", "`annealed-sgd`", "`newton`")
    for name, imputer in missing.IMPUTERS.items():
        rates = missing.compute_error_rates(imputer, columns, folds, passes)
        print_row(name, *(f"{rate:.1%}" for rate in rates))
    shipped_model = load_model_file(MODELS_DIRECTORY / "horse-colic.joblib")
    evaluation = shipped_model.artifact.evaluations[CROSS_VALIDATION]
    print_row("The default model: 0 after centring", "", f"{evaluation.error_rate:.1%}")
    print_row("Always the larger class", *[f"{evaluation.baseline_error_rate:.1%}"] * 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=Path, help="rows of x1, x2 and a 0/1 class")
    parser.add_argument(
        "--out", type=Path, default=ROOT_DIRECTORY / "docs" / "pictures", help="for pictures"
    )
    parser.add_argument("--passes", type=int, default=500, help="over the colic rows (500)")
    arguments = parser.parse_args()
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")
    try:
        values, outcomes = load_points(arguments.points)
        arguments.out.mkdir(parents=True, exist_ok=True)
    except (LogitserveError, OSError) as error:
        parser.error(str(error))
    pictures.plot_sigmoids(arguments.out / "sigmoid.png")
    print_header("Result", "Published", "Ours")
    reproduce_points(values, outcomes, arguments.out)
    reproduce_admission(arguments.out)
    spec, dataset = read_shipped_dataset("horse-colic")
    reproduce_colic_holdout(spec, dataset, arguments.passes)
    compare_colic_imputers(spec, dataset, arguments.passes)


if __name__ == "__main__":
    main()
