"""The rules that decide the type of a column, in order of precedence."""

import re
from dataclasses import replace

from logitserve.features.booleans import TICK_MARKS, parse_boolean
from logitserve.features.spec import Feature, Level
from logitserve.features.text import format_list, format_value, normalize_name
from logitserve.tables.inference.classes import merge_boolean_levels
from logitserve.tables.inference.column_profile import ColumnProfile
from logitserve.tables.inference.description import ColumnDescription, ColumnType
from logitserve.tables.inference.identifiers import (
    find_code_evidence,
    find_date_evidence,
    find_identifier_evidence,
)
from logitserve.tables.inference.quantities import describe_number

MAX_LEVEL_COUNT = 250

_TICK_MARKS = TICK_MARKS | {"*", "checked", "on"}
_UPPER_CASE_CODE = re.compile(r"[A-Z]{2,5}")
# Beside one of these, the other level of two is not the only possible answer.
_RESIDUAL_LEVELS = frozenset({"unknown", "other", "missing", "unspecified"})


def describe_column(profile: ColumnProfile) -> ColumnDescription:
    """Infer the type of a column other than the outcome, and its field if it can be one."""
    description = _infer_type(profile)
    if not profile.name:
        return replace(description, feature=None, evidence=("it has no name",))
    return description


def _infer_type(profile: ColumnProfile) -> ColumnDescription:
    def exclude_column(column_type: ColumnType, reason: str) -> ColumnDescription:
        return ColumnDescription(profile.name, column_type, profile.missing_count, (reason,))

    if profile.name.startswith("probability_") or profile.name == "model_version":
        return exclude_column(ColumnType.PREDICTION, "it comes from a model")
    if not profile.distinct_count:
        return exclude_column(ColumnType.EMPTY, "it has no values")
    may_be_constant = len(profile.numbers) <= 1 and profile.distinct_count <= MAX_LEVEL_COUNT
    if may_be_constant and len(_list_levels(profile)) == 1:
        return _describe_tick_box(profile) or exclude_column(ColumnType.CONSTANT, "it never varies")
    if evidence := find_date_evidence(profile):
        return exclude_column(ColumnType.DATE, evidence)
    number = describe_number(profile)
    if evidence := find_identifier_evidence(profile, number is not None):
        return exclude_column(ColumnType.IDENTIFIER, evidence)
    is_binary = number is not None and number.type is ColumnType.BOOLEAN
    code_evidence = None if is_binary else find_code_evidence(profile)
    if number and not code_evidence:
        return number
    is_unique = profile.distinct_count == profile.observed_count > 3
    if profile.is_mostly_distinct or is_unique or profile.distinct_count > MAX_LEVEL_COUNT:
        reason = f"{profile.distinct_count:,} distinct values are too many for a category"
        if code_evidence:
            return exclude_column(ColumnType.CODE, f"{code_evidence}, and {reason}")
        return exclude_column(ColumnType.TEXT, reason)
    return _describe_category(profile, [code_evidence] if code_evidence else [])


def _list_levels(profile: ColumnProfile) -> list[str]:
    """Return the levels, with `NA` among them if the others are codes such as `EMEA`."""
    levels = profile.list_levels()
    is_na_a_level = (
        "NA" in profile.missing_counts
        and "NA" not in profile.missing_tokens
        and len(levels) > 1
        and all(map(_UPPER_CASE_CODE.fullmatch, levels))
        and all(parse_boolean(level) is None for level in levels)
    )
    return sorted([*levels, "NA"]) if is_na_a_level else levels


def _describe_tick_box(profile: ColumnProfile) -> ColumnDescription | None:
    (mark,) = profile.list_levels()
    is_mark = mark.lower() in _TICK_MARKS or parse_boolean(mark)
    has_empty_cells = profile.missing_count > profile.missing_counts.total()
    if not is_mark or not has_empty_cells or profile.list_number_homonyms():
        return None
    aliases = () if normalize_name(mark) == "yes" else (mark,)
    feature = Feature(
        name=profile.name or "value",
        levels=(Level(name="no"), Level(name="yes", aliases=aliases)),
        blank="no",
        missing=profile.missing_tokens,
    )
    evidence = (f"a tick box: {format_value(mark)} is yes, and an empty cell is no",)
    missing_count = profile.missing_counts.total()
    return ColumnDescription(profile.name, ColumnType.BOOLEAN, missing_count, evidence, feature)


def _describe_category(profile: ColumnProfile, evidence: list[str]) -> ColumnDescription:
    names = _list_levels(profile)
    missing_count, missing_tokens = profile.missing_count, profile.missing_tokens
    if "NA" in names:
        missing_count -= profile.missing_counts["NA"]
        evidence.append("NA is read as a level; if it means missing, delete that level in the spec")
    if "None" in profile.text_counts and "none" in profile.text_counts:
        names = ["none" if name == "None" else name for name in names]
        missing_count += profile.text_counts["None"]
        missing_tokens += ("None",)
        evidence.append("beside the level none, None is read as missing")
    for text in profile.list_number_homonyms():
        missing_count += profile.text_counts[text]
        missing_tokens += (text,)
        evidence.append(f"{format_value(text)} is read as missing, as it resembles another level")
    boolean_levels = merge_boolean_levels(names)
    levels = boolean_levels or tuple(Level(name=name) for name in names)
    is_open = len(levels) > 2 or not _RESIDUAL_LEVELS.isdisjoint(map(normalize_name, names))
    feature = Feature(
        name=profile.name or "value",
        levels=levels,
        missing=missing_tokens,
        unknown_level="missing" if is_open else "error",
    )
    evidence.insert(0, format_list((" ".join(level.name[:30].split()) for level in levels), 6))
    column_type = ColumnType.BOOLEAN if boolean_levels else ColumnType.CATEGORY
    return ColumnDescription(profile.name, column_type, missing_count, tuple(evidence), feature)
