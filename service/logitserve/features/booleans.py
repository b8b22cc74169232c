"""The spellings of a boolean, and the categories whose levels they can name."""

from collections.abc import Sequence
from typing import Final

from logitserve.features.number_formats import parse_number
from logitserve.features.spec import Level

# After the English words come those that localized spreadsheets write.
BOOLEAN_WORDS: Final = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja", "oui"), True),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"), False),
}
# These mean true only in a field whose empty cell means false.
TICK_MARKS: Final = frozenset({"x", "✓", "✔", "☑", "☒"})


def parse_boolean(text: str) -> bool | None:
    """Return the value of a boolean word in any letter case, or of 0 or 1. Otherwise None."""
    if (value := BOOLEAN_WORDS.get(text.strip().casefold())) is not None:
        return value
    number = parse_number(text)
    return number == 1 if number in (0, 1) else None


def find_true_level(levels: Sequence[Level]) -> int | None:
    """Return the index of the true level, if `levels` are named as true and false."""
    values = [parse_boolean(level.name) for level in levels]
    return values.index(True) if values in ([False, True], [True, False]) else None
