"""Turns HTML into plain text, with quoted history marked by ">" as in a plain mail. No Django."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from lxml import etree

MAX_DEPTH = 500
MAX_LINK = 300
# Opens text that its writer withdrew; "]" closes it.
STRUCK = "[struck out: "

_OPENS_AS_HTML = re.compile(
    r"<(?:!doctype|!--|\?xml|(?:html|head|body|meta|style|div|p|span|table|font|br|b)[\s/>])",
    re.IGNORECASE,
)
_LINE_ENDING_TAG = re.compile(r"</(?:p|div|table|blockquote|html)>|<br ?/?>", re.IGNORECASE)
_HIDDEN_STYLE = re.compile(r"display\s{0,9}:\s{0,9}none", re.IGNORECASE)
_STRUCK_STYLE = re.compile(r"text-decoration[^;]{0,40}line-through", re.IGNORECASE)
_STRUCK_TAGS = frozenset({"s", "strike", "del"})
_QUOTE_CLASS = re.compile(r"quote|cite", re.IGNORECASE)
_UNSEEN = frozenset({"style", "script", "title", "template"})
_PARAGRAPHS = frozenset({"p", "h1", "h2", "h3", "h4", "h5", "h6"})
_BLOCKS = _PARAGRAPHS | {"div", "blockquote", "pre", "table", "tr", "li", "dt", "dd", "hr", "body"}


class TooDeep(ValueError):
    """The HTML is nested more than `MAX_DEPTH` levels. `text` is what came before that."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


def is_html(body: str) -> bool:
    """Whether a body is HTML, and not plain text that mentions a tag."""
    if _OPENS_AS_HTML.match(body):
        return True
    return len(_LINE_ENDING_TAG.findall(body, 0, 10_000)) > body.count("\n", 0, 10_000) + 1


def to_text(html: str, limit: int = 1_000_000) -> str:
    """The text, which stops soon after `limit` characters."""
    if not html:
        return ""
    # Streaming keeps the time linear, which laying out tables and margins would not.
    writer = _Writer(limit)
    parser = etree.HTMLParser(target=writer, encoding="utf-8", huge_tree=True)
    etree.fromstring(html.encode(errors="ignore").replace(b"\0", b"") or b" ", parser)
    return "\n".join(writer.lines)


class _Element(NamedTuple):
    hidden: bool = False
    quote_depth: int = 0
    preformatted: bool = False
    struck: bool = False
    link: str = ""


class _Writer:
    """An lxml parser target."""

    def __init__(self, limit: int) -> None:
        self.lines: list[str] = []
        self._room = limit + 1
        self._pieces: list[str] = []
        self._open = [_Element()]
        self._striking = False
        self._link_words: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            self._end_line()
            raise TooDeep("\n".join(self.lines))
        if tag in _BLOCKS or tag == "br":
            self._end_line(even_if_empty=tag == "br")
        attributes = attributes or {}  # lxml's own empty mapping is slow to ask
        style, outer = attributes.get("style", ""), self._open[-1]
        self._open.append(
            _Element(
                hidden=outer.hidden or tag in _UNSEEN or bool(_HIDDEN_STYLE.search(style)),
                quote_depth=min(outer.quote_depth + _is_quote(tag, attributes), 9),
                preformatted=outer.preformatted or tag == "pre" or "pre-wrap" in style,
                struck=outer.struck or tag in _STRUCK_TAGS or bool(_STRUCK_STYLE.search(style)),
                link=_target(attributes.get("href", "")) if tag == "a" else "",
            )
        )
        if tag == "a":
            self._link_words.clear()
        elif tag == "li":
            self.data("- ")
        elif tag in ("td", "th"):
            self.data(" ")

    def end(self, tag: str) -> None:
        if link := self._open[-1].link:
            words = "".join(self._link_words).strip().lower()
            # A logo has no words, and an address that is written out need not be given twice.
            if words and link.lower().split("//", 1)[-1].rstrip("/") not in words:
                self.data(f" ({link})")
        if tag in _BLOCKS:
            self._end_line()
        if tag in _PARAGRAPHS:
            self._end_line(even_if_empty=True)
        if len(self._open) > 1:
            self._open.pop()

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.hidden or self._room <= 0:
            return
        text = text[: self._room]
        self._room -= len(text)
        self._link_words.append(text)
        for number, line in enumerate(text.split("\n") if element.preformatted else [text]):
            if number:
                self._end_line(even_if_empty=True)
            if line.strip() or not element.struck:
                self._strike(element.struck)
            self._pieces.append(line)

    def close(self) -> None:
        self._end_line()

    def _strike(self, struck: bool) -> None:
        if struck != self._striking:
            self._pieces.append(STRUCK if struck else "]")
            self._striking = struck

    def _end_line(self, *, even_if_empty: bool = False) -> None:
        self._strike(False)
        line = " ".join("".join(self._pieces).split())
        self._pieces.clear()
        if line:
            self.lines.append("> " * self._open[-1].quote_depth + line)
        elif even_if_empty and self.lines and self.lines[-1]:
            self.lines.append("")


def _target(href: str) -> str:
    """Where a link leads, also if Microsoft's or Google's link checker stands in between."""
    href = href.strip()[:10_000]
    with suppress(ValueError):
        url = urlsplit(href)
        if url.netloc.endswith(".safelinks.protection.outlook.com"):
            href = parse_qs(url.query).get("url", [href])[0]
        elif (url.netloc, url.path) == ("www.google.com", "/url"):
            href = parse_qs(url.query).get("q", [href])[0]
    if href.lower().startswith("mailto:"):
        href = href[len("mailto:") :].partition("?")[0]
    elif not href.lower().startswith(("http://", "https://", "ftp://", "www.")):
        return ""
    return href if len(href) <= MAX_LINK else f"{href[:MAX_LINK]}…"


def _is_quote(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag != "blockquote":
        return tag == "div" and attributes.get("name") == "quote"
    # The indent button of Gmail and Outlook makes a blockquote too, but an unmarked one.
    marks = f"{attributes.get('type', '')} {attributes.get('class', '')}"
    return bool(_QUOTE_CLASS.search(marks)) or "border-left" in attributes.get("style", "")
