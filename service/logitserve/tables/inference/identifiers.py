"""Detection of columns whose values are labels rather than quantities: ids, codes and dates."""

import re
from itertools import islice

import numpy as np

from logitserve.tables.inference.column_profile import ColumnProfile

_SUBJECT_NOUNS = (
    "patient|pat|pt|subject|subj|participant|person|individual|respondent|customer|cust|client|user"
    "|member|account|employee|student|household|family|animal|horse|case|record|sample|hospital"
)
_SUBJECT_ID_NAME = re.compile(rf"(?:{_SUBJECT_NOUNS})(?:id|no|nr|num|number|code|key|name|#)|mrn")
# These nouns never name a count or a measurement, even without a suffix.
_SUBJECT_NAME = re.compile(r"patient|subject|subj|participant|person|individual|respondent|id")
_ID_WORDS = frozenset({"id", "uuid", "guid", "mrn", "identifier"})
_SERIAL_WORDS = frozenset({"no", "nr", "num", "number", "key", "#"})
_ROW_LABEL_NAMES = frozenset({"index", "idx", "row", "rowindex", "rowname", "rownames", "unnamed"})
_ENGLISH_ID_ENDING = re.compile(r"(?:[aou]|ac|lip|val|sol|hum|gr|b|cov|rap)id$")
_PREFIXED_SERIAL = re.compile(r"(\D+)\d+")
_CODE_WORDS = frozenset({"code", "zip", "zipcode", "postcode", "postalcode", "plz", "fips", "icd"})
_CODE_WORDS |= {"naics", "phone", "telephone", "isbn", "sku", "ssn"}
_DATE_WORDS = frozenset({"date", "datetime", "timestamp", "dob", "birthdate", "birthday", "datum"})
_EVENT_WORD = re.compile(r"\w{3,}ed|at|on|day|dt|born|since|start|end|admission|discharge|visit")
_DATE_TEXT = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([./-])\d\d?\1\d{2,4}|\d\d?[ -]?[A-Za-z]{3,9}[ -]?\d{4}"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d|[A-Za-z]{3,9}\.? \d\d?, \d{4}|\d\d:\d\d:\d\d)(?:$|[ T.])"
)
_SAMPLE_SIZE = 1000
_MIN_ID_COUNT = 21
_MIN_SUBJECT_COUNT = 11
_MIN_EXPECTED_TIE_COUNT = 10  # no tie at all then has a probability of e**-10
_MAX_MEAN_ID_STEP = 20
_EXCEL_SERIAL_RANGE = 18_264, 54_789  # 1950 to 2050


def is_subject_name(profile: ColumnProfile) -> bool:
    """Whether the column is named after the subject of a row, as `patient_no` is."""
    name = "".join(profile.name_words)
    return bool(_SUBJECT_ID_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name))


def find_identifier_evidence(profile: ColumnProfile, is_numeric: bool) -> str | None:
    """Return why the column is an id, or None if it is not. `is_numeric` is false for text."""
    if is_subject_name(profile) and profile.distinct_count >= _MIN_SUBJECT_COUNT:
        is_measured = not profile.has_only_integers and profile.name_words != ["id"]
        return None if is_measured else "its name is that of an id"
    if not profile.has_only_integers or (is_numeric and not len(profile.numbers)):
        return None
    if _has_id_name(profile):
        return "its name is that of an id"
    if profile.has_leading_zeros and profile.is_mostly_distinct:
        return "distinct numbers with leading zeros"
    if profile.distinct_count < _MIN_ID_COUNT:
        return None
    if not len(profile.numbers):
        matches = map(_PREFIXED_SERIAL.fullmatch, islice(profile.text_counts, _SAMPLE_SIZE))
        prefixes = {match and match[1] for match in matches}
        return "serial numbers with one prefix" if len(prefixes) == 1 and all(prefixes) else None
    return None if profile.text_counts else _find_serial_evidence(profile)


def _has_id_name(profile: ColumnProfile) -> bool:
    words = profile.name_words or [""]
    has_many_values = profile.distinct_count >= _MIN_ID_COUNT or profile.is_mostly_distinct
    if _ID_WORDS.intersection((words[0], words[-1])) or "".join(words) in _ROW_LABEL_NAMES:
        return has_many_values
    if words[-1] in _SERIAL_WORDS:
        # A count such as `cell_number` starts near 0 and has ties; a serial number does not.
        is_count = len(profile.numbers) > 0 and profile.numbers[0] < 1000
        return profile.is_mostly_distinct or (has_many_values and not is_count)
    return has_many_values and words[-1].endswith("id") and not _ENGLISH_ID_ENDING.search(words[-1])


def _find_serial_evidence(profile: ColumnProfile) -> str | None:
    count, low, high = profile.distinct_count, profile.numbers[0], profile.numbers[-1]
    if not profile.is_mostly_distinct or low < 0:
        return None
    span, is_unique = high - low + 1, count == profile.observed_count
    if is_unique and span == count:
        return "consecutive numbers, one per row"
    has_fixed_width = is_unique and len(f"{low:.0f}") == len(f"{high:.0f}")
    # A sorted quantity has long tails, whereas ids are issued at an even rate.
    is_even = np.diff(profile.numbers).max() <= span / 10 and span <= _MAX_MEAN_ID_STEP * count
    if profile.is_sorted and (has_fixed_width or is_even):
        return "whole numbers in sorted order, which seldom repeat"
    if is_unique and count**2 / (2 * span) > _MIN_EXPECTED_TIE_COUNT:
        return "whole numbers that never repeat, where a quantity would"
    return None


def find_code_evidence(profile: ColumnProfile) -> str | None:
    """Return why the whole numbers of the column are codes, or None if they are quantities."""
    if not profile.has_only_integers or not len(profile.numbers):
        return None
    words = profile.name_words or [""]
    is_count = "of" in words  # as in `lines of code`
    if not is_count and (words[-1] in _CODE_WORDS | _ID_WORDS or words[0] in ("zip", "postal")):
        return "its name is that of a code"
    return "numbers with leading zeros are codes" if profile.has_leading_zeros else None


def find_date_evidence(profile: ColumnProfile) -> str | None:
    """Return why the column holds dates, or None if it does not."""
    if profile.text_counts.total() > profile.observed_count / 2:
        texts = list(islice(profile.text_counts, _SAMPLE_SIZE))
        date_count = sum(_DATE_TEXT.match(text) is not None for text in texts)
        return "dates or times" if date_count >= 0.8 * len(texts) else None
    numbers, words = profile.numbers, profile.name_words or [""]
    low, high = numbers[0], numbers[-1]
    if profile.has_only_integers and low >= 1900_01_01 and high <= 2100_12_31:
        months, days = numbers // 100 % 100, numbers % 100
        if np.all((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)):
            return "dates written as YYYYMMDD"
    is_date_name = not _DATE_WORDS.isdisjoint(words) and "to" not in words  # not `paid to date`
    is_serial = _EXCEL_SERIAL_RANGE[0] <= low and high <= _EXCEL_SERIAL_RANGE[1]
    if is_serial and (is_date_name or _EVENT_WORD.fullmatch(words[-1])):
        return "dates written as spreadsheet serial numbers"
    return "dates written as numbers" if is_date_name and low > 3000 else None
