import pytest

from logitserve.features.number_formats import split_number


@pytest.mark.parametrize(
    ("text", "decimal_mark", "expected"),
    [
        ("1,234", "", [1.234, 1234]),
        ("1,234", ",", [1.234]),
        ("1.234", ",", [1234]),
        ("0,125", "", [0.125]),
        ("1,234.5", "", [1234.5]),
        ("1.234,5", "", [1234.5]),
        ("1 234,5", "", [1234.5]),
        ("−1.5e3", "", [-1500]),
        ("1.2.3", "", []),
    ],
)
def test_number_notation_is_parsed(text, decimal_mark, expected):
    assert split_number(text, decimal_mark)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,234.56", ([1234.56], "$")),
        ("-$5", ([-5], "$")),
        ("$-5", ([-5], "$")),
        ("($5.00)", ([-5], "$")),
        ("5 €", ([5], "€")),
        ("£ 5", ([5], "£")),
        ("(-$5)", ([], "(-$5)")),
        ("<5", ([], "<5")),
        ("(5)", ([], "(5)")),
    ],
)
def test_currency_symbol_is_the_suffix(text, expected):
    assert split_number(text) == expected
