"""Resolution of a JSON key or a column name to a feature and its value parser."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

from logitserve.features.category_parser import CategoryParser, NumberMeaning
from logitserve.features.number_parser import NumberParser
from logitserve.features.spec import Feature, Unit
from logitserve.features.text import (
    DEFAULT_MIN_SIMILARITY,
    find_closest_match,
    format_list,
    normalize_name,
    normalize_unit,
)
from logitserve.features.value_parsers import ValueParser
from logitserve.features.word_matching import WordIndex, split_words

_NAME_WITH_BRACKETS = re.compile(r"(.+?)\s*[(\[](?:in )?([^()\[\]]+)[)\]]")
_MAX_NAME_LENGTH = 200
_MAX_UNIT_LENGTH = 20


class NameResolver:
    """Finds the value parser for any name of a feature.

    Attributes:
        parsers: The parser for each name that the spec declares.
        positional_parsers: The parser for each feature's canonical name, in spec order.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.parsers: dict[str, ValueParser] = {}
        for index, feature in enumerate(features):
            self._add_feature(feature, index)
        self._declared_names = {normalize_name(name): name for name in self.parsers}
        label_counts = Counter(normalize_name(feature.label) for feature in features)
        for index, feature in enumerate(features):
            if feature.label and label_counts[normalize_name(feature.label)] == 1:
                self._add_label(feature, index)
        self.positional_parsers = [self.parsers[feature.name] for feature in features]
        self._unit_names = {
            name for feature in features for name in (feature.measurement or feature).get_units()
        }
        self._unit_parsers: dict[tuple[int, str], ValueParser] = {}
        self._resolve_cached = lru_cache(maxsize=2048)(self._resolve_variant)
        self._resolve_words_cached = lru_cache(maxsize=2048)(self._resolve_words)

    def _add_feature(self, feature: Feature, index: int) -> None:
        if not feature.levels:
            self.parsers |= dict.fromkeys(feature.accepted_names, NumberParser(feature, index))
            return
        names_by_meaning: dict[NumberMeaning, tuple[str, ...]] = {
            "invalid": feature.word_aliases,
            "either": feature.loose_aliases,
            "measurement": feature.measurement.spellings if feature.measurement else (),
            "code": feature.spellings,
        }
        for meaning, names in names_by_meaning.items():
            if names:
                self.parsers |= dict.fromkeys(names, CategoryParser(feature, index, meaning))

    def _add_label(self, feature: Feature, index: int) -> None:
        """Accept the form's label as a name. Category codes under it have no known scale."""
        name = self._declared_names.setdefault(normalize_name(feature.label), feature.label)
        if name not in self.parsers:
            self.parsers[name] = (
                CategoryParser(feature, index, "invalid")
                if feature.levels
                else self.parsers[feature.name]
            )

    def resolve(self, name: str) -> ValueParser | None:
        """As `resolve_declared`, and also for reordered words and unambiguous short forms."""
        if parser := self.resolve_declared(name):
            return parser
        return self._resolve_words_cached(name) if len(name) <= _MAX_NAME_LENGTH else None

    def list_candidates(self, name: str) -> list[str]:
        """Return the canonical names of the features of which `name` may be a short form."""
        matches = self._word_index.find_matches(split_words(name))
        return list(dict.fromkeys(parser.feature.name for _, parser in matches))

    def resolve_declared(self, name: str) -> ValueParser | None:
        """Return the parser for `name`, in any letter case and with any unit, as in `Temp [F]`."""
        if parser := self.parsers.get(name):
            return parser
        return self._resolve_cached(name) if len(name) <= _MAX_NAME_LENGTH else None

    def suggest_name(
        self, name: str, min_similarity: float = DEFAULT_MIN_SIMILARITY
    ) -> tuple[int, str] | None:
        """For an unknown name that resembles a feature's, return its index and the correction."""
        match = _NAME_WITH_BRACKETS.fullmatch(name[:_MAX_NAME_LENGTH].strip())
        if match and (parser := self._resolve_normalized(match[1])):
            quantity = parser.feature.measurement or parser.feature
            units = format_list(dict.fromkeys(unit.name for unit in quantity.get_units().values()))
            return parser.index, f"{quantity.name}, in {units}" if units else quantity.name
        stem = normalize_name(match[1] if match else name[:_MAX_NAME_LENGTH])
        if closest := find_closest_match(stem, self._declared_names.keys(), min_similarity):
            declared_name = self._declared_names[closest]
            return self.parsers[declared_name].index, declared_name
        return None

    @cached_property
    def _word_index(self) -> WordIndex[ValueParser]:
        return WordIndex(self.parsers.items())

    def _resolve_words(self, name: str) -> ValueParser | None:
        # One word is too often another word's prefix, as `count` is of `country`.
        words = split_words(name)
        matches = self._word_index.find_matches(words) if len(words) > 1 else []
        if len({parser.index for _, parser in matches}) != 1:
            return None
        # Only a category may omit words, because its values reveal a wrong match.
        complete = [parser for full_words, parser in matches if len(full_words) == len(words)]
        parsers = complete or [parser for _, parser in matches if parser.feature.levels]
        if len(set(parsers)) > 1:  # these names disagree on what a number means
            return CategoryParser(parsers[0].feature, parsers[0].index, "invalid")
        return parsers[0] if parsers else None

    def _resolve_normalized(self, name: str) -> ValueParser | None:
        return self.parsers.get(self._declared_names.get(normalize_name(name), ""))

    def _resolve_variant(self, name: str) -> ValueParser | None:
        if parser := self._resolve_normalized(name):
            return parser
        for stem, suffix in _split_unit_suffixes(name.strip()):
            unit_name = normalize_unit(suffix.lstrip("_ ,").removeprefix("in "))
            if unit_name in self._unit_names and (parser := self._resolve_normalized(stem)):
                units = (parser.feature.measurement or parser.feature).get_units()
                if unit := units.get(unit_name):
                    return self._get_unit_parser(parser.feature, parser.index, unit)
        return None

    def _get_unit_parser(self, feature: Feature, index: int, unit: Unit) -> ValueParser:
        if (index, unit.name) not in self._unit_parsers:
            self._unit_parsers[index, unit.name] = (
                CategoryParser(feature, index, "measurement", unit)
                if feature.levels
                else NumberParser(feature, index, unit)
            )
        return self._unit_parsers[index, unit.name]


def _split_unit_suffixes(name: str) -> list[tuple[str, str]]:
    """Return each way to split `name` into a stem and a possible unit."""
    if match := _NAME_WITH_BRACKETS.fullmatch(name):
        return [(match[1], match[2])]
    # Without brackets, a unit follows a separator, or starts with a capital or a symbol.
    return [
        (name[:start], name[start:])
        for start in range(len(name) - 1, max(len(name) - _MAX_UNIT_LENGTH, 0), -1)
        if not (name[start - 1].isalpha() and name[start].islower())
    ]
