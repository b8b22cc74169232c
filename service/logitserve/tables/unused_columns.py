"""Detection of an unused column that probably holds an absent feature."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from logitserve.exceptions import ErrorDetail
from logitserve.features.booleans import parse_boolean
from logitserve.features.name_resolver import NameResolver
from logitserve.features.number_formats import split_number
from logitserve.features.text import format_value, normalize_name
from logitserve.features.value_parsers import ValueParser
from logitserve.features.word_matching import Words, is_abbreviation, is_short_form, split_words
from logitserve.tables.options import format_option

_MIN_TYPO_SIMILARITY = 0.75  # one edit in four characters
# Up to this length, replacing one letter often gives an unrelated word: `paid`, `purse`.
_MAX_SHORT_NAME_LENGTH = 5
# Each pair of an unused column and an absent feature is compared, up to this many.
_MAX_PAIR_COUNT = 5000


class _Suspect(NamedTuple):
    """An unused column, with the absent features that its name does not rule out."""

    name: str
    column_index: int
    suggestion: tuple[int, str] | None
    candidates: list[tuple[ValueParser, bool]]  # with whether the names are related


class MisnamedColumnFinder:
    """Finds each unused column whose name or values are an absent feature's.

    Args:
        column_indices: The index of each unused column, by its name.
        absent_features: The indices of the features that no column holds.
        resolver: The resolver of the spec.
    """

    def __init__(
        self, column_indices: Mapping[str, int], absent_features: set[int], resolver: NameResolver
    ) -> None:
        self._resolver = resolver
        self._suspects: list[_Suspect] = []
        parsers = [resolver.positional_parsers[index] for index in sorted(absent_features)]
        compared = [parser for parser in parsers if not parser.feature.unused]
        if len(compared) * len(column_indices) > _MAX_PAIR_COUNT:
            compared = []
        names = [list(map(split_words, parser.feature.accepted_names)) for parser in compared]
        for name, index in column_indices.items() if absent_features else ():
            suggestion, words = resolver.suggest_name(name, _MIN_TYPO_SIMILARITY), split_words(name)
            if suggestion and suggestion[0] not in absent_features:
                suggestion = None
            candidates = [
                (parser, is_related)
                for parser, feature_names in zip(compared, names, strict=True)
                if (is_related := _is_related(words, parser, feature_names))
                or parser.feature.levels
            ]
            if suggestion or candidates:
                self._suspects.append(_Suspect(name, index, suggestion, candidates))

    def find_errors(self, get_sample: Callable[[int], list[str]]) -> Iterator[ErrorDetail]:
        """Yield an error for each such column. `get_sample` returns a column's first cells."""
        for name, index, suggestion, candidates in self._suspects:
            texts = {cell.strip() for cell in get_sample(index)}
            if suggestion and _is_typo(name, suggestion[1], texts, self._resolver):
                matches = [suggestion]
            else:
                matches = [
                    (parser.index, parser.feature.name)
                    for parser, is_related in candidates
                    if _may_hold_feature(texts, parser, is_related)
                ]
            if matches:
                corrections = " or ".join(correction for _, correction in matches)
                reason = f"{format_value(name)} is not a field; did you mean {corrections}?"
                yield ErrorDetail(
                    f"column {reason} If not, skip it with {format_option('ignore', name[:100])}",
                    "unknown_field",
                    ("body", name),
                    field=self._resolver.positional_parsers[matches[0][0]].feature.name,
                    reason=reason,
                    option="ignore",
                )


def _is_typo(name: str, correction: str, texts: set[str], resolver: NameResolver) -> bool:
    """Whether a near miss is a typing error. A short name needs evidence from its values."""
    given, declared = normalize_name(name), normalize_name(correction)
    is_substitution = len(given) == len(declared) and sorted(given) != sorted(declared)
    parser = resolver.resolve(correction)
    if not parser or not is_substitution or len(given) > _MAX_SHORT_NAME_LENGTH:
        return True
    return bool(_list_evidence(texts, parser))


def _is_related(words: Words, parser: ValueParser, feature_names: list[Words]) -> bool:
    if parser.feature.levels:
        return any(is_abbreviation(a, b) for a in words for name in feature_names for b in name)
    return any(
        (len(words) > 1 and is_short_form(words, name)) or (name and set(name) < set(words))
        for name in feature_names
    )


def _may_hold_feature(texts: set[str], parser: ValueParser, is_related: bool) -> bool:
    evidence = _list_evidence(texts, parser)
    # A level of several words, such as `dark_cyanotic`, identifies its feature under any name.
    return bool(evidence) and (is_related or any(len(split_words(text)) > 1 for text in evidence))


def _list_evidence(texts: set[str], parser: ValueParser) -> list[str]:
    """Return the valid values, if they are the majority. Codes and booleans fit any category."""
    parsed = {text: parser.cache[text] for text in texts}
    valid = [text for text in texts if not math.isnan(parsed[text].value)]
    if len(valid) <= sum(bool(value.error) for value in parsed.values()):
        return []
    if not parser.feature.levels:
        return valid
    return [text for text in valid if parse_boolean(text) is None and not split_number(text)[0]]
