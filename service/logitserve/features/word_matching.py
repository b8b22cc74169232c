"""Comparison of names by their words, to recognize reordered words and short forms."""

import re
import unicodedata
from collections.abc import Iterable

type Words = tuple[str, ...]

_WORD = re.compile(r"[^\W\d_]+|\d+|[^\w\s.,()\[\]-]")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_STOP_WORDS = frozenset({"of", "the", "in"})
# Omitting one of these words, or moving it, changes the meaning: `not palpable`, `debt to income`.
_OPERATOR_WORDS = frozenset(
    {"no", "not", "non", "never", "without", "under", "over", "less", "more", "before", "after"}
    | {"to", "from", "per", "by", "vs", "minus", "ratio"}
)
_MIN_PREFIX_LENGTH = 3
_MAX_TEXT_LENGTH = 100


def split_words(text: str) -> Words:
    """Return the lowercase words, numbers and symbols of `text`, without stop words."""
    if len(text) > _MAX_TEXT_LENGTH:
        return ()
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", text))
    return tuple(word for word in _WORD.findall(spaced.casefold()) if word not in _STOP_WORDS)


def is_abbreviation(word: str, full_word: str) -> bool:
    """Whether `word` is `full_word`, or at least its first three letters."""
    return word == full_word or (
        len(word) >= _MIN_PREFIX_LENGTH and word.isalpha() and full_word.startswith(word)
    )


def is_short_form(words: Words, full_words: Words) -> bool:
    """Whether each of `words` abbreviates a different one of `full_words`.

    Their order is free and words may be omitted, unless there is a number, a symbol or an operator.
    """
    if not words or len(words) > len(full_words):
        return False
    all_words = words + full_words
    if not _OPERATOR_WORDS.isdisjoint(all_words) or not "".join(all_words).isalpha():
        return len(words) == len(full_words) and all(
            word == full if full in _OPERATOR_WORDS else is_abbreviation(word, full)
            for word, full in zip(words, full_words, strict=True)
        )
    remaining = sorted(full_words)
    for word in sorted(words, key=len, reverse=True):
        full_word = next((full for full in remaining if is_abbreviation(word, full)), None)
        if full_word is None:
            return False
        remaining.remove(full_word)
    return True


class WordIndex[T]:
    """Finds items by the words of their names."""

    def __init__(self, items: Iterable[tuple[str, T]]) -> None:
        self._items_by_prefix: dict[str, list[tuple[Words, T]]] = {}
        for name, item in items:
            words = split_words(name)
            for prefix in {word[:_MIN_PREFIX_LENGTH] for word in words}:
                self._items_by_prefix.setdefault(prefix, []).append((words, item))

    def find_matches(self, words: Words) -> list[tuple[Words, T]]:
        """Return the items with the same words, or else those of which `words` is a short form."""
        groups = [self._items_by_prefix.get(word[:_MIN_PREFIX_LENGTH], []) for word in words]
        candidates = min(groups, key=len) if groups else []
        matches = [candidate for candidate in candidates if is_short_form(words, candidate[0])]
        return [match for match in matches if sorted(match[0]) == sorted(words)] or matches
