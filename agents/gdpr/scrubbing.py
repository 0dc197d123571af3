"""Recognising one person in text that belongs to someone else, and leaving the rest as it is."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from agents.gdpr import accents, passages
from agents.gdpr.people import Person
from agents.gdpr.values import PLACEHOLDER, rewrite
from agents.mail.phrases import repeats
from agents.mail.segments import Segment, segments
from governance.host import keys
from governance.mail_terms import ADDRESS
from governance.privacy.masking import PARTICLES, PHONE_DIGITS, name_parts

# A shorter number in a sentence is more likely an amount than an id, and a shorter word a particle.
SHORTEST_ID, SHORTEST_NAME = 7, 3
# A name in lower case may be an ordinary word, but less likely so after one of these.
TITLES = ("mr", "mrs", "ms", "miss", "dr", "dhr", "mevr", "mw", "heer", "meneer", "mevrouw")
_GAP = r"[ \xa0()./-]{0,3}"
_THEN_ADDRESS = re.compile(rf'"?\s*[<\[(]\s*(?:mailto:)?{ADDRESS.pattern}[>\])]?')


class Scrubber:
    """Finds a person's addresses, phone numbers, ids and names, and their passages in `mails`.

    `spare` are the names of those whose text it is: a namesake or a relative keeps their own.
    `staff` keep their full names, whoever shares a part of one. `also` are further words to remove.
    `lower_case` adds names in lower case after a title, which only a person may judge.
    """

    def __init__(
        self,
        person: Person,
        *,
        spare: Iterable[str] = (),
        staff: Iterable[str] = (),
        mails: Iterable[str] = (),
        also: str = "",
        lower_case: bool = False,
    ) -> None:
        self.person = person
        self.ids = person.contact_ids | person.sole_deal_ids | person.sole_company_ids
        spared = set(map(accents.key, spare))
        taken = set(re.findall(r"\w+", " ".join(spared)))
        identifiers = [
            *(rf"(?<![\w.+-]){re.escape(each)}(?![\w-]|\.\w)" for each in person.addresses),
            *(rf"(?<!\d){key}(?!\d)" for key in self.ids if len(key) >= SHORTEST_ID),
            *map(_phone, phone_digits(person)),
        ]
        names = [_name(name) for name in person.full_names if accents.key(name) not in spared]
        singles = [part for part in single_names(person) if part.lower() not in taken]
        parts = [
            _name(form, any_case=False)
            for part in singles
            for form in {part.capitalize(), part.upper(), part[0].upper() + part[1:]}
        ]
        self.titled = _any_of([_after_title(singles if lower_case else ())])
        parts.append(self.titled.pattern)
        others = _either(_word(name) for name in staff if " " in name)
        self.identifiers = _any_of(identifiers)
        self.full_names = _any_of(names)
        self.named = _any_of([*identifiers, *names])
        further = [_word(also)] if also else []
        self.pattern = _any_of([*further, *identifiers, *names, f"(?P<staff>{others})", *parts])
        self.cutter = passages.Cutter(self.wrote, mails, PLACEHOLDER, person.phrases)

    def wrote(self, passage: Segment) -> bool:
        addresses = {each.lower() for each in ADDRESS.findall(passage.author)}
        if self.named.search(passage.author):
            return addresses.isdisjoint(self.person.namesakes)
        return not addresses and repeats(passage.text, self.person.phrases)

    def possible_namesakes(self, texts: Iterable[str]) -> list[str]:
        """Where their name has an address that is not known as theirs, as above a quotation."""
        found = []
        for text in (each for each in texts if "@" in each):
            found += [part.author for part in segments(text) if self.full_names.search(part.author)]
            for name in self.full_names.finditer(text):
                if address := _THEN_ADDRESS.match(text, name.end()):
                    found.append(name[0] + address[0])
        return [each for each in found if "@" in each and not self.identifiers.search(each)]

    def text(self, text: str) -> str:
        return self.pattern.sub(_replacement, self.cutter.cut(text))

    def value(self, value: Any) -> Any:
        """Any JSON value, with all its text scrubbed."""
        return rewrite(value, self._leaf)

    def names_them(self, text: str) -> bool:
        return any(not found["staff"] for found in self.pattern.finditer(text))

    def names_in_full(self, text: str) -> bool:
        """Whether their full name stands there as a name, unlike in "Will price drop?"."""
        return any(map(_is_written_as_name, self.full_names.findall(text)))

    def says_more(self, text: str) -> bool:
        """Whether it holds a word beside their name or address."""
        return bool(re.search(r"\w", self.pattern.sub("", text)))

    def _leaf(self, text: str, key: str) -> str:
        if text in self.person.customers:  # so that their halt still holds a colleague's run
            return keys.pseudonym(text)
        return PLACEHOLDER if text in self.ids and key.endswith(("id", "ids")) else self.text(text)


def single_names(person: Person) -> set[str]:
    return {
        part for part in name_parts(map(accents.bare, person.names)) if len(part) >= SHORTEST_NAME
    }


def phone_digits(person: Person) -> list[str]:
    numbers = (re.sub(r"[^0-9]", "", number) for number in person.phones)
    return [digits for digits in numbers if len(digits) >= SHORTEST_ID]


def _replacement(found: re.Match[str]) -> str:
    return found["staff"] or (found["title"] or "") + PLACEHOLDER


def _is_written_as_name(words: str) -> bool:
    capitals = sum(not word.islower() for word in words.split())
    return capitals > 1 and not words.isupper()


def _either(choices: Iterable[str]) -> str:
    return "|".join(choices) or "(?!)"


def _any_of(choices: list[str]) -> re.Pattern[str]:
    return re.compile(_either(choices), re.IGNORECASE)


def _name(words: str, *, any_case: bool = True) -> str:
    return _word(words, any_case=any_case, spell=accents.pattern)


def _word(words: str, *, any_case: bool = True, spell: Callable[[str], str] = re.escape) -> str:
    spaced = r"\s+".join(map(spell, words.split()))
    return rf"(?<![^\W_])(?{'' if any_case else '-i'}:{spaced})(?![^\W_])"


def _after_title(names: Iterable[str]) -> str:
    """Some of these names in lower case, after a title and any initials or particles."""
    between = "|".join([r"'?\w\b[.'’]?", *PARTICLES])
    title = rf"\b(?:{'|'.join(TITLES)})[.\s]+(?:(?:{between})\s*){{0,6}}"
    name = _either(_name(each.lower(), any_case=False) for each in names)
    return rf"(?P<title>{title})(?:{name})(?:[\s-](?:{name}))*"


def _phone(digits: str) -> str:
    start = _GAP.join(digits[:-PHONE_DIGITS].lstrip("0"))
    prefix = rf"(?:(?:\+|00)?{start or '[0-9]{1,3}'}{_GAP})?(?:\(?0{_GAP})?"
    return rf"(?<!\d){prefix}{_GAP.join(digits[-PHONE_DIGITS:])}(?!\d)"
