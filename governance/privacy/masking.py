"""Masks personal data in free text.

Masked is not anonymous: unknown names and street addresses get through. Never pass an id field,
since one in eleven nine-digit numbers reads as a BSN. The checking libraries are imported at the
first candidate, because most text has none.
"""

import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache, partial

from governance.mail_terms import ADDRESS

_MANY_DIGITS = re.compile(r"\d(?:[ \xa0()./-]{0,3}\d){6}")
_IBAN = re.compile(r"\b[A-Za-z]{2}\d\d(?:[ \xa0.-]?[A-Za-z0-9]){11,30}")
# Dates and amounts are matched only so that their digits do not join a neighbouring number.
_NUMBER = re.compile(
    r"(?<![^\W_])(?:(?P<plain>"
    r"\d{4}-\d\d-\d\d(?![\d])|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d(?!\d)|\d\d?:\d\d"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:€|\$|£|EUR|USD) ?\d[\d.,]*+"
    r")|\(?\+?\d++(?:[ \xa0()./-]{1,3}+(?!\d\d?:\d\d|\d\d?-\d\d?-20\d\d\b)\d++)*+)"
)
_GROUP = re.compile(r"\+?\d+")
_INTERNATIONAL = re.compile(r"(?:\+|00 ?)[1-9]")
_TRUNK = re.compile(r"0[1-9]")
_NATIONAL = re.compile(
    r"(?:1[ .(-]{1,2})?[2-9]\d\d(?:\)[ -]?|[ .-])\d{3}[ .-]\d{4}"  # North America, Italy
    r"|(?:0[1-9][ ./-]\d{3}|[06-9]\d\d[ ./-]\d\d)[ .-]\d\d[ .-]\d\d"  # Belgium, Spain
    r"|0[1-9]\d{0,3}(?:\) ?|[ /-])\d{5,7}"  # an area code and a short subscriber's number
)
# After one of these words, a number of any shape is a phone number.
_PHONE_CUE = re.compile(
    r"\b(?:t[eé]l(?:[eé]fo+no?)?|tlf|(?:t[eé]l[eé])?phone|mob(?:ile?|iel)?|cell|gsm|fax|whatsapp"
    r"|(?:call|ring|reach|bel) (?:\w+ )?(?:on|at|op))(?: ?(?:number|nummer|no|nr))?(?: is)?[ .:]*$",
    re.IGNORECASE,
)
_LINE_END = re.compile(r" *(?:,|\r?\n|\Z)")
_BSN = re.compile(r"\d{9}|\d{4}[. ]\d\d[. ]\d{3}|\d{3}[ -]\d{3}[ -]\d{3}")
_CARD = re.compile(r"[2-6]\d{12,18}|[2-6]\d{3}(?:[ \xa0-]\d{4,6}){2,3}(?:[ -]\d{3})?")
_AMOUNT_ENDING = re.compile(r",\d\d\b|,-| ?(?:€|euro?\b|kg\b)", re.IGNORECASE)
# A French phone number with its country code has the most groups of digits.
_MOST_GROUPS = 7
PHONE_DIGITS = 9  # what is left of a number without its country code or leading zero
# Parts of a name such as "de" and "van" are ordinary words too.
PARTICLES = frozenset({"de", "den", "der", "van", "het", "ten", "ter", "the", "von", "in", "op"})

Span = tuple[int, int, str]  # start, end, label


def name_parts(names: Iterable[str]) -> list[str]:
    """The words of these names by which a person is also known."""
    words = (word for name in names for word in re.findall(r"[^\W\d_]{2,}", name))
    return [word for word in words if word.lower() not in PARTICLES]


def mask(
    text: str, names: Iterable[str] = (), *, keep: Container[str] = (), ordinary: str = ""
) -> str:
    """Replaces addresses, phone numbers, IBANs, BSNs, cards and the given names.

    Values whose `fingerprint` is in `keep` stay. So does a name that opens a sentence, if
    `ordinary` has the same word in lower case: "Price is for the rep to say."
    """
    pieces, done = [], 0
    for start, end, label in _values(text):
        pieces += [
            text[done:start],
            text[start:end] if fingerprint(text[start:end]) in keep else label,
        ]
        done = end
    pieces.append(text[done:])
    if names and _may_name(text, known := frozenset(names)):
        replace = partial(_mask_name, ordinary=set(re.findall(r"\w+", ordinary)))
        pieces[::2] = [_names_pattern(known).sub(replace, piece) for piece in pieces[::2]]
    return "".join(pieces)


def values_in(text: str) -> set[str]:
    """The fingerprints of all that `mask` would replace, names apart."""
    return {fingerprint(text[start:end]) for start, end, _label in _values(text)}


def fingerprint(value: str) -> str:
    """The same for every spelling of one address, account or phone number."""
    if "@" in value:
        return value.lower().lstrip("'")
    compact = re.sub(r"\W", "", value).lower()
    return compact[-PHONE_DIGITS:] if compact.isdecimal() else compact


def _may_name(text: str, names: frozenset[str]) -> bool:
    """Most text holds none of the names, and compiling their pattern costs far more than this."""
    words = _first_words(names)
    if not text.isascii():  # `lower` and `re` disagree about letters such as the Turkish i
        return bool(words)
    return any(map(text.lower().__contains__, words))


@lru_cache(maxsize=256)
def _first_words(names: frozenset[str]) -> set[str]:
    """The start of each name, as far as it is ASCII."""
    return {re.split(r"[^!-~]", name)[0].lower() for name in _longest_first(names)}


def _longest_first(names: Iterable[str]) -> list[str]:
    return sorted((name for name in map(str.strip, names) if len(name) > 1), key=len, reverse=True)


@lru_cache(maxsize=256)
def _names_pattern(names: frozenset[str]) -> re.Pattern[str]:
    longest_first = _longest_first(names)
    choices = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


def _mask_name(found: re.Match[str], ordinary: set[str]) -> str:
    """One word of a name can be an ordinary word too, as both of "Will Price" are."""
    name, text = found[0], found.string
    before = text[max(0, found.start() - 20) : found.start()].rstrip(" ")[-1:]
    if len(name.split()) > 1:
        is_name = True
    elif name.islower():  # only as a signature or a possessive
        signs = before in ",\n" and _LINE_END.match(text, found.end())
        is_name = bool(signs) or text.startswith(("'s", "\u2019s"), found.end())
    else:
        is_name = not (before in ".!?\n" and name.lower() in ordinary)
    return "[name]" if is_name else name


def _values(text: str) -> list[Span]:
    spans: list[Span] = []
    if "@" in text:
        spans += [(*found.span(), "[address]") for found in ADDRESS.finditer(text)]
    if _MANY_DIGITS.search(text):
        spans += _ibans(_blanked(text, spans))
        for found in _NUMBER.finditer(_blanked(text, spans)):
            spans += _numbers(found)
    return sorted(spans)


def _blanked(text: str, spans: list[Span]) -> str:
    """The text at its own length, so that what was found is not found again as something else."""
    letters = list(text)
    for start, end, _label in spans:
        letters[start:end] = "#" * (end - start)
    return "".join(letters)


def _ibans(text: str) -> Iterator[Span]:
    position = 0
    while found := _IBAN.search(text, position):
        length = _iban_length(found[0])
        position = found.start() + (length or 4)
        if length:
            yield found.start(), position, "[IBAN]"


def _iban_length(candidate: str) -> int:
    """The candidate may run on into the next words, so try it up to each word's end."""
    from stdnum import iban

    ends = [word.end() for word in re.finditer(r"\w+", candidate) if word.end() >= 15]
    return next((end for end in ends if iban.is_valid(candidate[:end], check_country=False)), 0)


def _numbers(found: re.Match[str]) -> Iterator[Span]:
    """The personal numbers in a run of digit groups, which may hold several."""
    text, run = found.string, found[0]
    if found["plain"] or len(run) < 8:
        return
    groups = [group.span() for group in _GROUP.finditer(text, *found.span())]
    if len(groups) == 1 and _AMOUNT_ENDING.match(text, found.end()):
        return
    done = found.start()
    for index, (start, _end) in enumerate(groups):
        if start < done:
            continue
        for _start, end in reversed(groups[index : index + _MOST_GROUPS]):
            number = text[start:end]
            if 9 <= len(number) <= 25 and (label := _label(number)):
                # The bracket in "(010) 123 45 67" belongs to the number.
                opened = number.count(")") > number.count("(") and start > done
                yield start - opened, end, label
                done = end
                break
    announced = _PHONE_CUE.search(text, max(0, found.start() - 30), found.start())
    if done == found.start() and announced and 7 <= sum(map(str.isdigit, run)) <= 15:
        yield *found.span(), "[phone]"


def _label(number: str) -> str:
    if _is_phone(number):
        return "[phone]"
    if _BSN.fullmatch(number):
        from stdnum.nl import bsn

        return "[BSN]" if bsn.is_valid(number) else ""
    if _CARD.fullmatch(number):
        from stdnum import luhn

        return "[card]" if luhn.is_valid(re.sub(r"\D", "", number)) else ""
    return ""


def _is_phone(number: str) -> bool:
    if not _INTERNATIONAL.match(number):
        # Nothing says which country a national number is of, so its shape must do.
        with_trunk = _TRUNK.match(number) and 10 <= sum(map(str.isdigit, number)) <= 12
        return bool(with_trunk or _NATIONAL.fullmatch(number))
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number, "NL")
    except phonenumbers.NumberParseException:
        return False
    if parsed.country_code == 31:
        return len(str(parsed.national_number)) == 9
    if number[0] == "+":
        # The plus sign says it is a phone number, even in a range the library does not know.
        reason = phonenumbers.is_possible_number_with_reason(parsed)
        return reason == phonenumbers.ValidationResult.IS_POSSIBLE
    return phonenumbers.is_valid_number(parsed)
