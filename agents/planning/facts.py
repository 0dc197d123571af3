"""Which facts the planner is shown: all of a small set, or those of a large one that fit a mail."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import lru_cache
from heapq import nlargest
from math import log

from governance.host import sql
from governance.models import Fact
from governance.policy import snapshots
from governance.policy.snapshots import FactPolicy
from governance.text import unaccented

Facts = tuple[FactPolicy, ...]

MAX_WORDS = 1000  # different ones, which is more than the longest mail has
COMMON = 1500  # a word that more facts hold than this tells them too little apart
MAX_MATCHES = 30_000  # of a word with a fact; a long mail has more, and loses its commonest words
BEST, MAX_PICKED = 10, 60
MAX_STANDING = 300  # more of them than this never fit a prompt


def size_of(facts: Iterable[FactPolicy]) -> int:
    return sum(len(json.dumps(shown(fact), ensure_ascii=False).encode()) for fact in facts)


def shown(fact: FactPolicy) -> dict[str, str]:
    until = {"valid_until": str(fact.valid_until)} if fact.valid_until else {}
    return {"title": fact.title, "text": fact.text, **until}


def standing(day: date, room: int) -> tuple[Facts, bool]:
    """The facts that every ticket is shown, within `room` bytes, and whether that is all."""
    rows = Fact.objects.valid_on(day).defer("stems").order_by("-pinned", "pk")[: MAX_STANDING + 1]
    facts = [FactPolicy.model_validate(row) for row in rows]
    if len(facts) <= MAX_STANDING and size_of(facts) <= room:
        return tuple(facts), True
    return within([fact for fact, row in zip(facts, rows, strict=True) if row.pinned], room), False


def within(facts: Iterable[FactPolicy], room: int) -> Facts:
    """As many as fit, the first ones first. Half a fact could mislead, so none is cut."""
    kept = []
    for fact in facts:
        if (size := size_of([fact])) <= room:
            kept.append(fact)
            room -= size
    return tuple(kept)


def pick(text: str, day: date) -> list[FactPolicy]:
    """The facts that share words with the text, best first, and then the typed ones.

    A search cannot translate. What the ops-lead typed herself is general, so it fills any room
    that is left, and still answers a mail in another language or in other words.
    """
    plain = unaccented(text.lower())
    words = list(dict.fromkeys(re.findall(r"[^\W_]{1,40}", plain)))[:MAX_WORDS]
    index = _index(snapshots.current().facts_digest, day)
    forms = {
        tuple(stem for stem in stems if stem in index): None
        for (stems,) in sql.query(sql.STEMS_OF_WORDS, [words])
    }
    holders = _rarest([[index[stem] for stem in stems] for stems in forms if stems])
    best, vague = _ranked([ids for ids in holders if len(ids) < COMMON] or holders)
    rows = sql.query(sql.FACTS_IN_ORDER, [best, best, day, MAX_PICKED])
    found = (FactPolicy(**dict(zip(FactPolicy.model_fields, row, strict=True))) for row in rows)
    return sorted(found, key=lambda fact: fact.id in vague)


@lru_cache(maxsize=1)
def _index(digest: str, day: date) -> dict[str, Sequence[int]]:
    """By stem, the facts that hold it. A long mail has too many words to look each one up.

    `digest` is only the cache's key.
    """
    return {stem: array("q", ids) for stem, ids in sql.query(sql.FACTS_BY_STEM, [COMMON, day])}


def _rarest(words: list[list[Sequence[int]]]) -> list[Collection[int]]:
    """`words` has, for each form of each word, the facts that hold it."""
    kept: list[Collection[int]] = []
    room = MAX_MATCHES
    for forms in sorted(words, key=lambda forms: max(map(len, forms))):
        kept.append(_union(forms))
        if (room := room - len(kept[-1])) < 0:
            break
    return kept


def _union(lists: list[Sequence[int]]) -> Collection[int]:
    first, *others = lists
    return first if all(each == first for each in others) else set(first).union(*others)


def _ranked(holders: list[Collection[int]]) -> tuple[list[int], set[int]]:
    """The best facts, and which of them match no better than many others.

    `holders` has, for each word, the ids of the facts that hold it. A rare word counts more.
    """
    scores: dict[int, float] = defaultdict(float)
    for ids in holders:
        weight = log(1 + COMMON / len(ids))
        for pk in ids:
            scores[pk] += weight
    ranked = nlargest(MAX_PICKED, scores, key=scores.__getitem__)
    # Each word's best fact comes early, or forty rates for one lane would bury a second question.
    leaders = sorted(
        {max(ids, key=scores.__getitem__) for ids in holders}, key=lambda pk: -scores[pk]
    )
    first = [*ranked[:BEST], *leaders]
    # Every rate from one depot matches alike, and together they would leave no room for the terms.
    alike = Counter(scores.values())
    vague = {pk for pk in ranked if alike[scores[pk]] > BEST}.difference(first)
    return list(dict.fromkeys([*first, *ranked]))[:MAX_PICKED], vague
