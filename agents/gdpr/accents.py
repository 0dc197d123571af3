"""Names are typed with and without their accents, so a search for one goes by the bare letters."""

import re
import unicodedata
from itertools import chain

_MARKS = range(0x300, 0x370)  # accents that are stored apart from their letter
_LATIN = re.compile(r"LATIN (SMALL|CAPITAL) LETTER (?:DOTLESS )?(\w)(?: WITH (?!SMALL).*)?")
# Latin, Greek and Cyrillic.
_LETTERS = chain(range(0xC0, 0x250), range(0x386, 0x500), range(0x1E00, 0x1F00))


def _plain(letter: str) -> str:
    """Latin goes by Unicode's names, since it does not decompose the Danish o or the Polish l."""
    if found := _LATIN.fullmatch(unicodedata.name(letter, "")):
        return found[2].lower() if found[1] == "SMALL" else found[2]
    return unicodedata.normalize("NFD", letter)[0]


_BARE = {"\u2019": "'"} | {
    each: _plain(each) for each in map(chr, _LETTERS) if _plain(each) != each
}
_TABLE = {ord(letter): plain for letter, plain in _BARE.items()} | dict.fromkeys(_MARKS, "")
_FORMS = {
    plain: "".join(letter for letter in _BARE if _BARE[letter] == plain)
    for plain in set(_BARE.values())
}


def bare(text: str) -> str:
    return text if text.isascii() else text.translate(_TABLE)


def key(name: str) -> str:
    """The same for two ways to type one name."""
    return " ".join(bare(name).lower().split())


def pattern(word: str) -> str:
    """Matches this word with any accents, or none."""
    marks = f"(?-i:[{chr(_MARKS[0])}-{chr(_MARKS[-1])}]*+)"  # one has a Greek letter as its capital
    return "".join(f"[{re.escape(each)}{_FORMS.get(each, '')}]{marks}" for each in bare(word))
