"""Parsing of numbers written with a decimal point or comma, and grouped digits or a currency."""

import re
import unicodedata

_NUMBER = re.compile(
    r"([+-]?(?:\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*\.?|[.,]\d+))([eE][+-]?\d+)?\s*(.*)", re.ASCII
)
# For each decimal mark: digits, ungrouped or in groups of three, then an optional fraction.
_NOTATIONS = {
    mark: re.compile(rf"([+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+))(?:[{mark}](\d*))?")
    for mark, groups in {".": ", '’", ",": ". '’"}.items()
}
_AMOUNT = re.compile(r"([+-]?)([^\w\s.,+-]?) ?([+-]?[\d.,](?:[\d.,'’ ]*\d)?) ?([^\w\s.,]?)")
_MAX_TEXT_LENGTH = 80


def split_number(text: str, decimal_mark: str = "") -> tuple[list[float], str]:
    """Return the numbers that `text` may begin with, and the suffix that follows them.

    A currency symbol is the suffix on either side of the digits, and parentheses around such an
    amount make it negative.

    Args:
        text: The text to parse.
        decimal_mark: `.` or `,` if the writer's mark is known. The empty string trusts a point,
            so only `1,234` has two candidates. `?` trusts neither, so `1.234` has two as well.
    """
    if len(text) > _MAX_TEXT_LENGTH:
        return [], text
    normalized = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").strip()
    if not normalized[:1].isdigit():
        normalized = _move_currency_to_suffix(normalized)
    match = _NUMBER.fullmatch(normalized)
    if not match:
        return [], text
    digits, exponent, suffix = match.groups("")
    candidates = {
        mark: float(f"{re.sub(r'[^0-9-]', '', parts[1])}.{parts[2] or 0}{exponent}")
        for mark, notation in _NOTATIONS.items()
        if (parts := notation.fullmatch(digits))
    }
    trusted_mark = decimal_mark or ("." if "." in digits else "")
    if trusted_mark in candidates:
        return [candidates[trusted_mark]], suffix
    return sorted(set(candidates.values())), suffix


def parse_number(text: str) -> float | None:
    """Return the number if `text` is exactly one unambiguous number, else None."""
    numbers, suffix = split_number(text)
    return numbers[0] if len(numbers) == 1 and not suffix else None


def is_currency_symbol(text: str) -> bool:
    """Whether `text` is one currency symbol, such as `$` or `€`."""
    return len(text) == 1 and unicodedata.category(text) == "Sc"


def _move_currency_to_suffix(text: str) -> str:
    """Rewrite an amount such as `-$5`, `$-5` or `($5)` as `-5 $`. Other text is unchanged."""
    is_parenthesized = text.startswith("(") and text.endswith(")")
    match = _AMOUNT.fullmatch(text[1:-1].strip() if is_parenthesized else text)
    if not match:
        return text
    sign, prefix, digits, suffix = match.groups()
    if not is_currency_symbol(prefix + suffix):
        return text
    return f"{'-' if is_parenthesized else ''}{sign}{digits} {prefix}{suffix}"
