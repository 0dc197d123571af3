"""The process that `documents.read` starts: a file on stdin, its blocks as JSON on stdout."""

import codecs
import csv
import io
import json
import re
import resource
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from functools import cache
from itertools import islice
from typing import Any

from agents.mail.documents import Block, Limits
from agents.mail.text import decode, line

DELIMITERS = "\t;,|"


class Collector:
    """Gathers blocks until the limit on characters is reached."""

    def __init__(self, limits: Limits) -> None:
        self.blocks: list[Block] = []
        self.room, self.max_pages, self.is_cut = limits.characters, limits.pages, False

    def pages(self, pages: Iterable[Any]) -> Iterator[Any]:
        for number, page in enumerate(pages):
            self.is_cut |= number >= self.max_pages
            if self.is_cut:
                return
            yield page

    def add_text(self, heading: str, text: str) -> None:
        text = "\n".join(map(line, text.splitlines())).strip()
        if text and not self.is_cut:
            self.blocks.append(Block(heading, text[: self.room], []))
            self._use(len(heading) + len(text))

    def add_table(self, heading: str, rows: Iterable[Iterable[str]]) -> None:
        kept = []
        for row in rows:
            cells = [line(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            self._use(sum(len(cell) + 1 for cell in cells))
            if self.is_cut:
                break
            if cells:
                kept.append(cells)
        if kept:
            self.blocks.append(Block(heading, "", kept))

    def _use(self, characters: int) -> None:
        self.is_cut |= characters > self.room
        self.room = max(0, self.room - characters)


def _pdf(data: bytes, found: Collector) -> None:
    import pypdfium2

    for page in found.pages(pypdfium2.PdfDocument(data)):
        found.add_text("", page.get_textpage().get_text_bounded())


def _word(data: bytes, found: Collector) -> None:
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.table import Table

    document, heading = docx.Document(io.BytesIO(data)), ""

    @cache  # the library goes through all the styles for each paragraph that it is asked about
    def is_heading(style_id: str | None) -> bool:
        style = document.styles.get_by_id(style_id, WD_STYLE_TYPE.PARAGRAPH)
        return bool(style and (style.name or "").startswith(("Heading", "Title")))

    for item in document.iter_inner_content():
        if isinstance(item, Table):
            rows = (
                [""] * row.grid_cols_before + [_word_text(cell._tc) for cell in row.cells]
                for row in item.rows
            )
            found.add_table(heading, rows)
        elif is_heading(item._p.style):
            heading = line(_word_text(item._p))[:200]
        else:
            found.add_text(heading, _word_text(item._p))


def _word_text(element: Any) -> str:
    # The library's own `text` leaves out tracked insertions, form fields and nested tables.
    runs = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish)]"
    paragraphs = element.xpath("self::w:p | .//w:p[not(ancestor::w:txbxContent)]")
    return "\n".join("".join(run.text for run in each.xpath(runs)) for each in paragraphs)


def _excel(data: bytes, found: Collector) -> None:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in found.pages(each for each in book.worksheets if each.sheet_state == "visible"):
        sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
        hidden = set(_hidden_columns(sheet))
        rows = (
            [_shown(cell) for column, cell in enumerate(row, 1) if column not in hidden]
            for row in sheet.iter_rows()
        )
        found.add_table(line(sheet.title), rows)


def _hidden_columns(sheet: Any) -> Iterator[int]:
    """A rate card may hide its margins. The library's streaming mode does not say which columns."""
    from openpyxl.xml.functions import iterparse

    with sheet._get_source() as source:
        for _event, element in iterparse(source, events=["start"]):
            if element.tag.endswith("}sheetData"):
                return
            if element.tag.endswith("}col") and element.get("hidden") in ("1", "true"):
                yield from range(int(element.get("min")), int(element.get("max")) + 1)


def _shown(cell: Any) -> str:
    """A cell as Excel shows it: 0.12 may be 12%, and 95 may be € 95.00."""
    match value := cell.value:
        case None:
            return ""
        case datetime() if value.time() == time():
            return str(value.date())
        case int() | float() if not isinstance(value, bool):
            style = re.sub(r"\[\$-\w+\]", "", cell.number_format or "")  # a locale, not a dollar
            if "%" in re.sub(r'"[^"]*"|\\.', "", style):
                return f"{value * 100:.12g}%"
            if currency := re.search(r"[€£]|EUR|USD|GBP|CHF|(?<!\[)\$", style):
                decimals = re.search(r"\.(0+)", style)
                return f"{currency[0]} {value:.{len(decimals[1]) if decimals else 0}f}"
            return f"{value:.15g}"
    return str(value)


def _decoded(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = decode(data, "utf-16" if is_wide else None)
    if "\0" in text:
        raise ValueError("not text")
    return text.removeprefix("\ufeff")


def _csv(data: bytes, found: Collector) -> None:
    text = re.sub(r"\Asep=.\s*?[\r\n]", "", _decoded(data))  # Excel's hint

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def regular_rows(delimiter: str) -> int:
        widths = Counter(len(row) for row in islice(rows(delimiter), 50) if len(row) > 1)
        return max(widths.values(), default=0)

    csv.field_size_limit(len(text) + 1)
    # Python's own sniffer takes the decimal commas of a Dutch price list for the delimiter.
    found.add_table("", rows(max(DELIMITERS, key=regular_rows)))


def _text(data: bytes, found: Collector) -> None:
    found.add_text("", _decoded(data))


READERS = {".pdf": _pdf, ".docx": _word, ".xlsx": _excel, ".xlsm": _excel}
READERS |= {".csv": _csv, ".tsv": _csv, ".txt": _text, ".md": _text}


def main(suffix: str, *numbers: str) -> None:
    limits = Limits(*map(int, numbers))
    resource.setrlimit(resource.RLIMIT_AS, (limits.memory_mb * 1024**2,) * 2)
    # This one ends the process even if its parent, which keeps the time, is killed.
    resource.setrlimit(resource.RLIMIT_CPU, (limits.seconds + 1,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    found = Collector(limits)
    READERS[suffix](sys.stdin.buffer.read(), found)
    json.dump([found.blocks, found.is_cut], sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
