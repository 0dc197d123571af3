"""An index of the words in each run, as keyed hashes, so that nobody has to read them all.

No ticket waits for it. Every change to a run leaves an audit entry, so the scheduler follows the
audit chain and indexes the runs that it meets; a search first does the few that are left.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from django.db import transaction

from agents.gdpr import accents, inventory, places
from agents.gdpr.places import Place
from agents.gdpr.values import leaves
from governance.host import keys, locks
from governance.mail_terms import ADDRESS
from governance.models import AuditEntry, Marker, RunWords, VaultItem
from governance.privacy import vault

# Held by whatever deletes, so that a legal hold, or indexing, comes wholly before or wholly after.
LOCK = "privacy"
POSITION = "words_indexed_to"  # a marker: how far along the audit chain the index is
ENTRIES_AT_ONCE = 2000
NUMBER_ENDING = 7  # the digits by which a phone number is known, however it is written
UNREADABLE = "?"  # stands for the words of a vault item whose key is missing
_WORD = re.compile(r"[^\W\d_]{2,}")
_NUMBER = re.compile(r"\d+(?:[ \xa0()./-]{1,3}\d+)*")


def catch_up() -> None:
    """Index the runs that have changed. It can be cut short at any point."""
    # The unsealed first, so that an entry which is sealed meanwhile is still met.
    unsealed = AuditEntry.objects.filter(position=None).order_by()
    changed = set(unsealed.values_list("run_id", flat=True))
    while True:
        with transaction.atomic():
            locks.hold(LOCK)
            new = AuditEntry.objects.filter(position__gt=Marker.read(POSITION, 0))
            met = dict(new.order_by("position").values_list("position", "run_id")[:ENTRIES_AT_ONCE])
            refresh({run_id for run_id in (*changed, *met.values()) if run_id})
            if met:
                Marker.write(POSITION, list(met)[-1])
        if len(met) < ENTRIES_AT_ONCE:
            return
        changed = set()


def refresh(run_ids: Collection[int]) -> None:
    """Index these runs as they are now. The caller holds the lock."""
    RunWords.objects.filter(run_id__in=run_ids).delete()
    read = zip(sorted(run_ids), places.of_runs(run_ids), strict=True)
    rows = (RunWords(run_id=run_id, tags=_tags(_words_in(place))) for run_id, place in read)
    RunWords.objects.bulk_create([row for row in rows if row.tags], batch_size=200)


def runs_holding(terms: Iterable[str]) -> set[int]:
    """The runs that may hold one of these addresses, numbers or names, with all its words."""
    wanted = [_wanted(term) for term in (*terms, UNREADABLE)]
    # A query for each term: with all in one, PostgreSQL overrates the index's cost while new rows
    # wait in it, and reads every run's words instead.
    runs = RunWords.objects.values_list("run_id", flat=True)
    first, *more = (runs.filter(tags__contains=_tags(words)) for words in wanted if words)
    return set(first.union(*more, all=True))


def in_any_case(names: Iterable[str]) -> set[str]:
    """The terms that find each name by its first and last word, with or without capitals."""
    return {
        f"{first} {last}"
        for words in filter(None, (_WORD.findall(accents.key(name)) for name in names))
        for first in (words[0], words[0].capitalize())
        for last in (words[-1], words[-1].capitalize())
    }


def all_addresses() -> set[str]:
    """Every address wherever an erasure would look. It reads all that is stored."""
    found: set[str] = set()
    for model in inventory.searched_models():
        batch = 20 if model is VaultItem else 500  # a mail can be 25 MB
        for row in model._default_manager.order_by().iterator(batch):
            for _key, text in leaves(places.words_of(row)):
                if "@" in text:
                    found |= _addresses(text)
    return found


def _wanted(term: str) -> set[str]:
    if term.isdecimal():
        return {term[-NUMBER_ENDING:]}
    return {term} if "@" in term or term == UNREADABLE else set(_words(term))


def _words_in(place: Place) -> set[str]:
    text = "\n".join(text for _key, text in place.texts)
    words = {*_words(text), *_addresses(text), *_number_endings(text)}
    keys_used = {row.key_id for row in place.rows if isinstance(row, VaultItem)}
    return words if keys_used <= vault.keyring().keys() else words | {UNREADABLE}


def _words(text: str) -> Iterator[str]:
    """A capital is kept, so that a search for Mr Price skips the runs that only say "price"."""
    words = _WORD.findall(accents.bare(text))
    return (word if word.islower() else word.capitalize() for word in words)


def _addresses(text: str) -> set[str]:
    return {each.lower().lstrip("'") for each in ADDRESS.findall(text)}


def _number_endings(text: str) -> Iterator[str]:
    """The last digits after each group, since nothing says where in a row of them a number ends."""
    for number in _NUMBER.findall(text):
        ending = ""
        for group in re.findall(r"\d+", number):
            ending = (ending + group)[-NUMBER_ENDING:]
            yield from (ending, group[-NUMBER_ENDING:])


def _tags(words: Iterable[str]) -> list[int]:
    return sorted({_tag(word) for word in words})


def _tag(word: str) -> int:
    return int.from_bytes(keys.sign("mention", word.encode(errors="replace"))[:4], signed=True)
