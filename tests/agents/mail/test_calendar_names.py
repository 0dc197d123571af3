import pytest
from babel.dates import get_day_names, get_month_names

from agents.mail import calendar_names


@pytest.mark.parametrize(
    ("table", "names", "width"),
    [
        (calendar_names.MONTHS, get_month_names, "wide"),
        (calendar_names.SHORT_MONTHS, get_month_names, "abbreviated"),
        (calendar_names.WEEKDAYS, get_day_names, "wide"),
        (calendar_names.SHORT_WEEKDAYS, get_day_names, "abbreviated"),
    ],
)
def test_the_names_are_those_of_cldr(table, names, width):
    for language, ours in table.items():
        theirs = sorted(names(width, locale=language).items())
        assert ours.split() == [name.lower().rstrip(".") for _number, name in theirs]
