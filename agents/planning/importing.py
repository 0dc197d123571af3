"""Dividing a file or pasted text into facts, each of which makes sense without the others."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, zip_longest
from pathlib import PurePath
from statistics import median_high

from django.utils.translation import gettext as _

from agents.mail import documents
from agents.mail.documents import Block, Limits
from governance.errors import Invalid
from governance.models.facts import MAX_TEXT, MAX_TITLE

LIMITS = Limits(megabytes=10, pages=200, characters=2_000_000, seconds=20)
PASSAGE = 700  # characters: a few of these answer a mail, where whole pages would crowd it out
TITLED = (["title", "text"], ["titel", "tekst"], ["question", "answer"], ["vraag", "antwoord"])
_HEADING = re.compile(r"#+ (.+)|([^\d.?!:|]{3,60}):?")

Passage = tuple[str, str]  # a title and a text


def from_text(text: str, title: str = "") -> list[Passage]:
    is_table = all("\t" in line for line in text.strip().splitlines()[:2])  # cells from Excel
    return _passages(_read("pasted.tsv" if is_table else "pasted.txt", text.encode()), title)


def from_file(name: str, data: bytes, title: str = "") -> list[Passage]:
    return _passages(_read(name, data), title or PurePath(name).stem.replace("_", " "))


def _read(name: str, data: bytes) -> list[Block]:
    try:
        document = documents.read(name, data, LIMITS)
    except documents.Unreadable as error:
        raise Invalid(_(error.template) % error.values) from error
    if document.is_cut:
        raise Invalid(_("This has more than 200 pages or two million characters. Divide it."))
    return document.blocks


def _passages(blocks: list[Block], title: str) -> list[Passage]:
    found: list[Passage] = []
    for (heading, is_table), group in groupby(blocks, lambda each: (each.heading, bool(each.rows))):
        under = _joined(title, heading)
        if is_table:
            found += [row for block in group for row in _rows(block.rows, under)]
        else:
            found += _paragraphs("\n".join(block.text for block in group), under)
    passages = [
        ((name or textwrap.shorten(text, 60, placeholder="…"))[:MAX_TITLE], part)
        for name, text in found
        for part in _pieces(text, MAX_TEXT)
    ]
    return list(dict.fromkeys(passages))


def _rows(rows: list[list[str]], title: str) -> Iterator[Passage]:
    """Each row with the names of its columns, and with the lines that stand above it."""
    start = _header_at(rows)
    above = [_joined(*row) for row in rows[:start]]
    yield from ((title, line) for line in above)
    section = ""
    for row in rows[start + 1 :]:
        if _width(row) == 1:
            yield title, (section := _joined(*row))
        elif [cell.lower() for cell in rows[start]] in TITLED:
            yield row[0], " ".join(row[1:])
        elif row != rows[start]:
            pairs = zip_longest(rows[start], row, fillvalue="")
            cells = "; ".join(_joined(name, cell) for name, cell in pairs if cell)
            yield _joined(title, row[0]), "\n".join(filter(None, [*above[:3], section, cells]))


def _header_at(rows: list[list[str]]) -> int:
    """The first row that names most columns; past the end for a list of terms and values."""
    usual = median_high([width for width in map(_width, rows) if width > 1] or [0])
    for index, row in enumerate(rows[:-1]):
        if _width(row) > max(1, usual / 2):
            return len(rows) if usual == 2 and re.search(r"\d|\.$", row[-1]) else index
    return len(rows)


def _width(row: list[str]) -> int:
    return len(set(row) - {""}) if len(set(row)) == 1 else sum(map(bool, row))  # merged cells


def _paragraphs(text: str, title: str) -> Iterator[Passage]:
    heading, is_used = "", True
    for paragraph in re.split(r"\n{2,}", text):
        first, _end, rest = paragraph.partition("\n")
        found = _HEADING.fullmatch(first)
        if found and (found[1] or (rest and not rest[0].islower())):
            if not is_used:
                yield title, heading
            heading, paragraph, is_used = found[1] or found[2], rest, False
        for piece in _pieces(paragraph, PASSAGE):
            is_used = True
            yield _joined(title, heading), piece
        if found and not found[1] and rest and is_used:
            heading = ""  # a plain first line names its own paragraph only
    if not is_used:
        yield title, heading


def _pieces(text: str, size: int) -> Iterator[str]:
    """Cut after a sentence if possible, else after a line or a word."""
    start = 0
    while len(text) - start > size:
        ends = (
            text.rfind(mark, start + size // 3, start + size) for mark in (".\n", ". ", "\n", " ")
        )
        end = next((each for each in ends if each > 0), start + size - 1) + 1
        yield text[start:end].strip()
        start = end
    if rest := text[start:].strip():
        yield rest


def _joined(*parts: str) -> str:
    return ": ".join(dict.fromkeys(filter(None, parts)))
