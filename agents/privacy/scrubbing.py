"""Taking one person out of text that belongs to someone else, and leaving the rest as it is."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet

from agents.privacy import inventory
from agents.privacy.people import Person

ERASED = "[erased]"
# A shorter number in a sentence is more likely an amount than an id, and a shorter word a particle.
SHORTEST_ID, SHORTEST_NAME = 7, 3
PHONE_DIGITS = 9  # what is left of a number without its country code or leading zero
_GAP = r"[ \xa0()./-]{0,3}"


class Scrubber:
    """Finds a person's addresses, phone numbers, ids and full names.

    `near` is for text known to be about them, where a first or last name alone is theirs too.
    `spare` are the names of those whose text it is: a namesake keeps their own name.
    """

    def __init__(
        self,
        person: Person,
        ids: Iterable[str] = (),
        *,
        near: bool = False,
        spare: Iterable[str] = (),
    ) -> None:
        self.ids = {*person.contact_ids, *ids}
        spared = {" ".join(name.lower().split()) for name in spare}
        names = [name for name in full_names(person) if name.lower() not in spared]
        choices = [
            *(rf"(?<![\w.+-]){re.escape(each)}(?![\w-]|\.\w)" for each in person.addresses),
            *(rf"(?<!\d){key}(?!\d)" for key in self.ids if len(key) >= SHORTEST_ID),
            *filter(None, map(_phone, person.phones)),
            *(_word(r"\s+".join(map(re.escape, name.split()))) for name in names),
        ]
        if near:
            taken = set(re.findall(r"\w+", " ".join(spared)))
            parts = {part for name in person.names for part in re.findall(r"[^\W\d_]+", name)}
            choices += [
                _word(f"(?-i:{part.capitalize()}|{part.upper()}|{part[0].upper()}{part[1:]})")
                for part in parts
                if len(part) >= SHORTEST_NAME and part.lower() not in taken
            ]
        self.pattern = re.compile("|".join(choices) or "(?!)", re.IGNORECASE)

    def text(self, text: str) -> str:
        return self.pattern.sub(ERASED, text)

    def __call__(self, value: Any) -> Any:
        return rewrite(value, self._leaf)

    def finds(self, value: Any) -> bool:
        return bool(self(value) != value)

    def _leaf(self, text: str, key: str) -> str:
        return ERASED if text in self.ids and key.endswith(("id", "ids")) else self.text(text)


def full_names(person: Person) -> list[str]:
    names = {" ".join(name.split()) for name in person.names}
    return sorted((name for name in names if " " in name), key=len, reverse=True)


def _word(pattern: str) -> str:
    return rf"(?<![^\W_]){pattern}(?![^\W_])"


def _phone(number: str) -> str:
    digits = re.sub(r"\D", "", number)
    if len(digits) < SHORTEST_ID:
        return ""
    start = _GAP.join(digits[:-PHONE_DIGITS].lstrip("0"))
    prefix = rf"(?:(?:\+|00)?{start or '[0-9]{1,3}'}{_GAP})?(?:\(?0{_GAP})?"
    return rf"(?<!\d){prefix}{_GAP.join(digits[-PHONE_DIGITS:])}(?!\d)"


def rewrite(value: Any, leaf: Callable[[str, str], str], key: str = "") -> Any:
    """Apply `leaf(text, key)` to all text in a JSON value. A list drops what is wholly erased."""
    match value:
        case dict():
            return {leaf(name, ""): rewrite(item, leaf, name) for name, item in value.items()}
        case list():
            pairs = ((item, rewrite(item, leaf, key)) for item in value)
            return [new for old, new in pairs if new != ERASED or old == ERASED]
        case str():
            return within_json(value, lambda inner: rewrite(inner, leaf)) or leaf(value, key)
    return value


def within_json(text: str, change: Callable[[Any], Any]) -> str | None:
    """Change text that is itself a JSON object, as a prompt's messages are. Else nothing."""
    if text.startswith('{"'):
        with suppress(ValueError, RecursionError):  # a mail can look like anything
            old = json.loads(text)
            if (new := change(old)) == old:
                return text
            return json.dumps(new, ensure_ascii=False, separators=(",", ":"))
    return None


def scrub_rows(rows: QuerySet[Any], scrubber: Scrubber, *, save: bool = True) -> list[int]:
    """The rows whose personal fields name the person, who with `save` is taken out of them."""
    changed = []
    for row in rows.values("pk", *inventory.personal(rows.model)).iterator(500):
        pk = row.pop("pk")
        if new := {name: now for name, was in row.items() if (now := scrubber(was)) != was}:
            changed.append(pk)
            if save:
                rows.model.objects.filter(pk=pk).update(**new)
    return changed
