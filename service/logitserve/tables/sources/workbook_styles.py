"""What calamine does not report about a sheet: number formats, and formulas without a value."""

import re
from dataclasses import dataclass, field

type Position = tuple[int, int]  # row and column, from 0
type CellRange = tuple[Position, Position]  # inclusive

_LITERAL = r'"[^"]*"|\\.'
_LITERAL_OR_DIRECTIVE = re.compile(rf"{_LITERAL}|\[[^]]*\]|[_*].")
_IDENTIFIER_FORMAT = re.compile(r'(?:"[A-Za-z][^"0]*"|\\[A-Za-z-])*0+(?:(?:\\?-|"-")?0)+')


@dataclass(slots=True)
class SheetStyles:
    """Annotations of one sheet.

    Attributes:
        cell_formats: The format of each number that shows as a percentage or an identifier.
        number_formats: By column index, the format of its other numbers.
        date_formats: By column index, the format of its dates.
        merged_ranges: The merged cells.
        unsaved_formula: The first formula that has no saved value.
    """

    cell_formats: dict[Position, str] = field(default_factory=dict)
    number_formats: dict[int, str] = field(default_factory=dict)
    date_formats: dict[int, str] = field(default_factory=dict)
    merged_ranges: list[CellRange] = field(default_factory=list)
    unsaved_formula: Position | None = None


def is_percent_format(number_format: str) -> bool:
    """Whether the format multiplies by 100. A quoted or escaped percent sign is only a label."""
    return "%" in number_format and "%" in _LITERAL_OR_DIRECTIVE.sub("", number_format)


def changes_meaning(number_format: str) -> bool:
    """Whether the format shows a percentage, or an identifier such as `007` or `H-0012`."""
    return is_percent_format(number_format) or bool(_IDENTIFIER_FORMAT.fullmatch(number_format))


def format_number(number: float, number_format: str) -> str | None:
    """Return the text of a number whose format `changes_meaning`, or None if that would round."""
    if is_percent_format(number_format):
        return f"{100 * number:.15g}%"
    if number < 0 or not number.is_integer():
        return None
    template = number_format.replace('"', "").replace("\\", "")
    digits = list(f"{int(number):0{template.count('0')}d}")
    prefix, _, rest = template.partition("0")
    tail = [digits.pop() if character == "0" else character for character in reversed(rest)]
    return prefix + "".join(digits) + "".join(reversed(tail))
