"""Finds the days that a text names. A day that can be read in two ways is not given.

Libraries that search prose for dates are not used, because they guess: they read "2/3" as
3 February, and "January 2-27" as 27 February.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from agents.mail.calendar_names import MONTHS, SHORT_MONTHS, SHORT_WEEKDAYS, WEEKDAYS, numbered

# An out-of-office gives its dates at the top; further down are footers.
_READ_CHARACTERS = 2000
# Without a year, a date that passed this recently is a stale notice and not next year's.
_RECENT = timedelta(days=90)

_MONTHS = numbered(MONTHS, first=1) | numbered(SHORT_MONTHS, first=1)
_WEEKDAYS = numbered(WEEKDAYS)
_DAYS_AHEAD = {
    word: ahead
    for ahead, words in enumerate(
        ("today vandaag heute", "tomorrow morgen demain", "overmorgen übermorgen après-demain")
    )
    for word in words.split()
}
MONTH = "|".join(_MONTHS)
WEEKDAY = "|".join(_WEEKDAYS)
_NTH = r"(?:st|nd|rd|th|ste|de|er|e|\.|°)?"
_NO_TIME = r"(?![:.]\d| ?(?:uur|uhr|h|[ap]\.?m)\b)"
_DAY = re.compile(
    rf"\b(?:(?:(?:(?P<named>{WEEKDAY})|{'|'.join(numbered(SHORT_WEEKDAYS))})\.?,? "
    r"(?:the |den |dem |le )?)?(?:"
    r"(?P<iso>20\d\d[-/.]\d\d?[-/.]\d\d?)"
    rf"|(?P<day>\d\d?){_NTH}[ -]?(?:of |de )?(?P<month>{MONTH})\b"
    r"(?:\.?,?[ -](?:de )?(?P<year>20\d\d))?"
    rf"|(?P<month_first>{MONTH})\.? (?:the )?(?P<then_day>\d\d?){_NTH}"
    # "January 2-27" ends on a day of the same month, unless another month follows.
    rf"(?:(?P<range> ?[-\u2013\u2014] ?| (?:to|through|thru|until|till) )(?:the )?(?P<last>\d\d?)"
    rf"{_NTH}\b{_NO_TIME}(?!\.? (?:of )?(?:{MONTH})\b))?(?:,? (?P<then_year>20\d\d))?"
    r"|(?<![\d.:]\.)(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)"
    r"(?:(?P=mark)(?P<three>(?:20)?\d\d)|(?<=\.\d\d)(?=\.)|(?<=\.\d)(?=\.)|(?<!\.\d\d)(?<!\.\d)"
    rf"(?!{_NTH} ?(?:uur|uhr|[ap]m|(?:working |business |werk)?(?:days?|dagen|tage\w?|jours)"
    rf"|we+k\w*|woche\w?|semaines|hours|{MONTH})\b))"
    r"|(?:(?<=the )|(?<=de ))(?P<nth>\d\d?)(?:st|nd|rd|th|e)"
    rf")|(?P<weekday>{WEEKDAY})(?:ochtend|morgen|middag)?"
    rf"|(?<!guten )(?<!goede )(?P<ahead>{'|'.join(_DAYS_AHEAD)})(?:ochtend|middag)?)\b"
)
_ENGLISH = re.compile(r"\b(?:the|i|will|until|back|return\w*|away|on|out)\b")
_DAY_FIRST_LANGUAGE = re.compile(
    r"\b(?:ik|ich|je|tot|bis|ben|bin|afwezig|terug|zurück|jusqu|retour|hasta|fino)\b"
)


@dataclass(frozen=True)
class NamedDay:
    day: date | None  # None if it is impossible or ambiguous
    before: str
    after: str
    # A weekday or "tomorrow", as opposed to a date.
    relative: bool


def named_days(text: str, *, sent_on: date) -> Iterator[date]:
    """Every day that the text names without ambiguity, in order."""
    return (each.day for each in mentions(text, sent_on=sent_on) if each.day)


def mentions(text: str, *, sent_on: date) -> Iterator[NamedDay]:
    text = " ".join(text[:_READ_CHARACTERS].lower().split())
    day_leads = bool(_DAY_FIRST_LANGUAGE.search(text)) and not _ENGLISH.search(text)
    for found in _DAY.finditer(text):
        if found[0] == "24/7":
            continue
        day = _resolve(found, sent_on, day_leads=day_leads)
        if day and found["named"] and day.weekday() != _WEEKDAYS[found["named"]]:
            day = None
        before = text[: found.start()] + ("- " if found["last"] else "")
        yield NamedDay(day, before, text[found.end() :], bool(found["weekday"] or found["ahead"]))


def _resolve(found: re.Match[str], sent_on: date, *, day_leads: bool) -> date | None:
    if found["ahead"]:
        return sent_on + timedelta(days=_DAYS_AHEAD[found["ahead"]])
    if found["weekday"]:
        return sent_on + timedelta(days=(_WEEKDAYS[found["weekday"]] - sent_on.weekday()) % 7 or 7)
    if found["nth"]:  # only the weekday with it can confirm the month
        coming = (sent_on + timedelta(days=ahead) for ahead in range(31) if found["named"])
        return next((day for day in coming if day.day == int(found["nth"])), None)
    if found["iso"]:
        year, month, day = re.split(r"\D", found["iso"])
        return _day(int(day), int(month), year, sent_on)
    if found["last"] and int(found["last"]) <= int(found["then_day"]):
        return None
    if name := found["month"] or found["month_first"]:
        number = int(found["day"] or found["last"] or found["then_day"])
        return _day(number, _MONTHS[name], found["year"] or found["then_year"], sent_on)
    one, two = int(found["one"]), int(found["two"])
    orders = [(one, two)] if day_leads or found["mark"] == "." else [(one, two), (two, one)]
    possible = {
        reading
        for day, month in orders
        if (reading := _day(day, month, found["three"], sent_on))
        and reading >= sent_on
        and (not found["named"] or reading.weekday() == _WEEKDAYS[found["named"]])
    }
    return possible.pop() if len(possible) == 1 else None


def _day(day: int, month: int, year: str | None, sent_on: date) -> date | None:
    for each in [2000 + int(year) % 100] if year else range(sent_on.year - 1, sent_on.year + 2):
        with suppress(ValueError):
            if (reading := date(each, month, day)) >= sent_on - _RECENT or year:
                return reading
    return None
