"""The columns of a table of cases that hold neither a feature nor the outcome."""

from collections.abc import Collection
from typing import NamedTuple

from logitserve.exceptions import InputValidationError
from logitserve.features.spec import ModelSpec
from logitserve.features.text import find_closest_match, format_value, normalize_name
from logitserve.tables.options import format_option
lazy from logitserve.tables.reader import TableReader
lazy from logitserve.tables.writers import make_unique_names

_MIN_TYPO_SIMILARITY = 0.75


class CaseColumnNames(NamedTuple):
    """The names in an export. One that the spec also has gets a suffix."""

    id: str
    created_at: str
    version: str
    probability: str
    subject_id: str
    observed_at: str
    metadata: str


class CaseColumns(NamedTuple):
    """The indices of an imported table's columns.

    Attributes:
        reserved: By the attribute's name in `CaseColumnNames`.
        other: The columns that become metadata, by their keys.
    """

    reserved: dict[str, int]
    other: dict[str, int]


def create_column_names(spec: ModelSpec) -> CaseColumnNames:
    """Return the names of these columns for the model of `spec`."""
    names = ["id", "created_at", "model_version", f"probability_{spec.class_names[1]}"]
    names += ["subject_id", "observed_at", "metadata"]
    return CaseColumnNames(*make_unique_names(names, [*spec.feature_names, spec.outcome.name]))


def match_case_columns(
    reader: TableReader, spec: ModelSpec, ignored_names: Collection[str]
) -> CaseColumns:
    """Assign the columns that `reader` does not parse, except those in `ignored_names`.

    Raises:
        InputValidationError: A name is repeated or misspelled, or no column identifies the rows.
    """
    names = create_column_names(spec)
    roles = {normalize_name(name): role for role, name in names._asdict().items()}
    skipped = {"", *map(normalize_name, ignored_names)}
    header = {index: name.strip() for index, name in enumerate(reader.header)}
    present = {roles.get(normalize_name(name)) for name in header.values()}
    if not present >= {"created_at", "version", "probability"}:  # so it is not an export
        for name in names.created_at, names.version, names.probability:
            del roles[normalize_name(name)]

    columns = CaseColumns({}, {})
    for index, name in header.items():
        if index in reader.parsed_indices or normalize_name(name) in skipped:
            continue
        if (role := roles.get(normalize_name(name))) is None:
            columns.other[make_unique_names([name], list(columns.other))[0]] = index
        elif columns.reserved.setdefault(role, index) != index:
            message = f"the table has two columns {format_value(name)}"
            raise InputValidationError(message, "duplicate_key", ("body", name))

    absent = [getattr(names, role) for role in ("subject_id", "observed_at") if role not in present]
    _check_misspelled_names(columns.other, absent + [spec.outcome.name] * (not reader.has_outcome))
    if "id" not in columns.reserved and not columns.reserved.keys() >= {
        "subject_id",
        "observed_at",
    }:
        raise InputValidationError(
            f"the table needs a column {names.id}, or the columns {names.subject_id} and "
            f"{names.observed_at}, so that a row is never imported twice",
            "missing",
            ("body", names.id),
        )
    return columns


def _check_misspelled_names(names: Collection[str], absent_names: Collection[str]) -> None:
    candidates = {normalize_name(name): name for name in absent_names}
    for name in names:
        if match := find_closest_match(
            normalize_name(name), list(candidates), _MIN_TYPO_SIMILARITY
        ):
            raise InputValidationError(
                f"column {format_value(name)}: did you mean {candidates[match]}? "
                f"If not, skip it with {format_option('ignore', name[:100])}",
                "unknown_field",
                ("body", name),
                option="ignore",
            )
