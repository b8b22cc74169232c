"""Inference of the outcome's two classes, and of which is the event."""

import re

from logitserve.exceptions import InputValidationError
from logitserve.features.booleans import parse_boolean
from logitserve.features.number_formats import parse_number
from logitserve.features.spec import Level
from logitserve.features.text import format_list, format_value, normalize_name
from logitserve.tables.inference.column_profile import ColumnProfile

_NEGATIVE_NAMES = frozenset({"-", "−", "negative", "neg", "absent", "none", "normal", "benign"})
_NEGATIVE_NAMES |= {"healthy", "control", "ham", "legit", "legitimate", "genuine", "ok", "censored"}
_NEGATIVE_NAMES |= {"fail", "failed", "failure", "rejected", "died", "dead", "retained", "stayed"}
_POSITIVE_NAMES = frozenset({"+", "positive", "pos", "present", "abnormal", "malignant", "case"})
_POSITIVE_NAMES |= {"fraud", "spam", "default", "churn", "churned", "event", "disease", "sick"}
_NEGATION = re.compile(r"(?i:no|not|non|never|without|did not|didn't)(?:[\W_]|(?=[A-Z][a-z]))")
_NEGATING_PREFIXES = "no", "not", "non", "un", "in", "dis"


def infer_classes(profile: ColumnProfile, positive: str | None) -> tuple[Level, Level]:
    """Return class 0 and class 1. Class 1 is `positive`, or else the event.

    Raises:
        InputValidationError: The column does not have two classes, or `positive` is not one.
    """
    names = profile.list_levels()
    classes = list(merge_boolean_levels(names) or _merge_spellings(names))
    if len(classes) != 2:
        found = format_list((format_value(level.name) for level in classes), 8) or "none"
        has_single_row = 1 in profile.text_counts.values() or 1 in profile.number_counts
        advice = "; is there a row of totals?" if len(classes) == 3 and has_single_row else ""
        raise InputValidationError(
            f"column {profile.name} must have two classes, and has {len(classes)}: {found}{advice}"
        )
    first, second = classes
    if positive is None:
        is_reversed = _rank_class(first.name, second.name) > _rank_class(second.name, first.name)
    else:
        is_reversed = _is_spelling(positive, first)
        if not is_reversed and not _is_spelling(positive, second):
            raise InputValidationError(
                f"column {profile.name} has no class {format_value(positive)}, "
                f"only {first.name} and {second.name}"
            )
    return (second, first) if is_reversed else (first, second)


def merge_boolean_levels(names: list[str]) -> tuple[Level, ...]:
    """Return a false and a true level if `names` are spellings of both and of nothing else."""
    spellings: dict[bool | None, list[str]] = {}
    for name in names:
        spellings.setdefault(parse_boolean(name), []).append(name)
    if spellings.keys() != {False, True}:
        return ()
    groups = (sorted(spellings[value], key=len, reverse=True) for value in (False, True))
    return tuple(Level(name=name, aliases=tuple(aliases)) for name, *aliases in groups)


def _merge_spellings(names: list[str]) -> list[Level]:
    """Treat names that differ by a final period as one class."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(normalize_name(name.removesuffix(".")), []).append(name)
    return [Level(name=name, aliases=tuple(aliases)) for name, *aliases in spellings.values()]


def _rank_class(name: str, other_name: str) -> int:
    """Return a score that is higher for the event than for its absence."""
    key, other_key = (normalize_name(text.removesuffix(".")) for text in (name, other_name))
    if _NEGATION.match(name) or any(key == prefix + other_key for prefix in _NEGATING_PREFIXES):
        return -2
    if parse_number(name) is None and (value := parse_boolean(key)) is not None:
        return 2 if value else -2
    return (key in _POSITIVE_NAMES) - (key in _NEGATIVE_NAMES)


def _is_spelling(text: str, level: Level) -> bool:
    return any(
        parse(text) is not None and parse(text) == parse(spelling)
        for spelling in level.spellings
        for parse in (normalize_name, parse_number, parse_boolean)
    )
