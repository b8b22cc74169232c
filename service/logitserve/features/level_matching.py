"""Recognition of a category's levels in reordered or shortened words."""

from functools import cached_property

from logitserve.features.spec import Feature
from logitserve.features.text import normalize_name
from logitserve.features.word_matching import WordIndex, split_words


class LevelMatcher:
    """Finds the levels that a text may mean, when it is none of their declared spellings."""

    def __init__(self, feature: Feature) -> None:
        self._feature = feature

    @cached_property
    def _spellings(self) -> WordIndex[int]:
        # Levels that were collected from data are an open set: `York` is not `New York`.
        feature = self._feature
        is_closed = feature.graded or any(level.codes for level in feature.levels)
        if not is_closed or feature.unknown_level == "missing":
            return WordIndex([])
        return WordIndex(
            (spelling, index)
            for index, level in enumerate(feature.levels)
            for spelling in (*level.spellings, level.label)
        )

    @cached_property
    def _ambiguous_words(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, level in enumerate(self._feature.levels):
            for word in level.ambiguous:
                indices.setdefault(normalize_name(word), []).append(index)
        return indices

    def find_levels(self, text: str) -> tuple[list[int], bool]:
        """Return the indices of the candidate levels, and whether the match is unambiguous."""
        if indices := self._ambiguous_words.get(normalize_name(text)):
            return indices, False
        matches = self._spellings.find_matches(split_words(text))
        indices = sorted({index for _, index in matches})
        return indices, len(indices) == 1
