"""Comparing English and Dutch sentences by their words."""

# ruff: noqa: SIM905 (a word list reads best as a sentence)

import re
import unicodedata

from governance.text import unaccented

STEM = 5  # letters
_ENGLISH = frozenset(
    """a about after all already also an and any are as at be been both but by can could do does for
    from has have how i if in is it its just may me much my no not of on one only or our per please
    should so still than that the their them then there these they this to too up us was we what
    when where which who will with would yes you your""".split()
)
_DUTCH = frozenset(
    """aan al alle als bij dan dat de deze die dit dus een en er geen graag heb hebben heeft het hoe
    hoeveel ik in is ja je jij jullie kan kun kunnen kunt maar me met mij naar nee niet nog of om
    ons onze ook op per te tot u uit uw van voor waar wanneer was wat we wel welke wij word worden
    wordt zal zijn zit zitten zo zullen""".split()
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z\d])|\n\s*\n|\n(?=[^a-z])")


def visible(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    return text if text.isascii() else "".join(c for c in text if unicodedata.category(c) != "Cf")


def words_in(text: str) -> list[str]:
    plain = unaccented(visible(text).casefold())
    return re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[%€$£]", plain)


def stems_in(text: str) -> list[str]:
    """The starts of the words that carry meaning, in order."""
    words = (word for word in words_in(text) if word not in _ENGLISH and word not in _DUTCH)
    return [word.removesuffix("s")[:STEM] for word in words if len(word) > 2 and word.isalpha()]


def sentences_in(text: str) -> list[str]:
    return [" ".join(each.split()) for each in _SENTENCE_END.split(visible(text)) if each.strip()]


def language_of(text: str) -> str:
    """Either "en" or "nl", or nothing if its small words do not tell."""
    words = words_in(text)
    lead = sum(word in _DUTCH for word in words) - sum(word in _ENGLISH for word in words)
    return "" if lead == 0 else "nl" if lead > 0 else "en"


def share(part: str, whole: str) -> float:
    """How much of `part`, from 0 to 1, also stands in `whole`."""
    ours = set(stems_in(part)) or set(words_in(part))
    return len(ours & {*stems_in(whole), *words_in(whole)}) / len(ours) if ours else 0
