"""Normalization of names and units, and formatting of values for messages."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

lazy from rapidfuzz import distance, process

DEFAULT_MIN_SIMILARITY = 0.65

_SEPARATORS = re.compile(r"(?<=[^\W\d_])\s*[-.,/]\s*(?=[^\W\d])|[\s_]+")
_MAX_FORMATTED_LENGTH = 40
_MAX_CACHED_LENGTH = 100


def normalize_name(name: str) -> str:
    """Remove letter case and word separators.

    `Pale cyanotic`, `pale-cyanotic` and `pale_cyanotic` give the same result. A sign that
    separates no words is kept, so `A-` differs from `A`. Enclosing single quotes are removed,
    because models of release 0.1.0 kept them in the names of their levels.
    """
    return (_get_normal_form if len(name) <= _MAX_CACHED_LENGTH else _compute_normal_form)(name)


def _compute_normal_form(name: str) -> str:
    if name[:1] == "'" == name[-1:] and len(name) > len("''"):
        name = name[1:-1]
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold())


_get_normal_form = lru_cache(maxsize=4096)(_compute_normal_form)


def normalize_unit(unit: str) -> str:
    """Remove letter case, spaces and degree signs, so that `°F` equals `deg f`."""
    return re.sub(r"[\s°º]|^deg(?:rees?)?|\.$", "", unit.casefold()).replace("_", "/")


def find_closest_match(
    name: str, candidates: Iterable[str], min_similarity: float = DEFAULT_MIN_SIMILARITY
) -> str | None:
    """Return the candidate with the least edit distance, or None if none is similar enough."""
    match = process.extractOne(
        name[:100],
        candidates,
        scorer=distance.OSA.normalized_similarity,
        score_cutoff=min_similarity,
    )
    return match[0] if match else None


def format_value(value: object) -> str:
    """Format an input value for a message: truncated, and on one line."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    text = repr(value[: _MAX_FORMATTED_LENGTH + 1] if isinstance(value, str) else value)
    return text if len(text) <= _MAX_FORMATTED_LENGTH + 2 else text[:_MAX_FORMATTED_LENGTH] + "…"


def format_list(items: Iterable[str], max_count: int = 25) -> str:
    """Join up to `max_count` items with commas, and count the rest."""
    items = list(items)
    suffix = f" and {len(items) - max_count} more" if len(items) > max_count else ""
    return ", ".join(items[:max_count]) + suffix
