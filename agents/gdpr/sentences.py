"""The sentences of someone else's text that name a person."""

import re
from collections.abc import Callable, Iterator

from agents.gdpr.passages import LONGEST_QUOTATION, QUOTATION
from crm import markup

_MARKS = '"“”„«»'
# A sentence ends at a stop that follows no title or initial, or with a line that is not wrapped.
_TITLES = (r"[^\W\d]", "mr|ms|dr|mw|hr|fr", "mrs|dhr|mme", "mevr|prof")  # by length, to look behind
_NO_TITLE = "".join(rf"(?<!\b(?:{titles})\.)" for titles in _TITLES)
_END = re.compile(rf'(?<=[.!?]){_NO_TITLE}["”“»]?\s+|\n|\Z', re.IGNORECASE)
_WRAPPED = re.compile(r"(?<=[^\n]{60})\n(?:> ?)*(?=\w)")


def as_read(text: str) -> str:
    """A note is stored as the HTML that HubSpot got."""
    try:
        return markup.to_text(text) if markup.is_html(text) else text
    except markup.TooDeep:
        return text


def naming(text: str, names_them: Callable[[str], bool], *, is_mail: bool) -> Iterator[str]:
    """In a mail, a quotation that follows their name stays whole: it is what they said.

    In a note or a summary, a quotation is more likely the whole of the other's mail.
    """
    text, start = _WRAPPED.sub(" ", text), 0
    while start < len(text):
        end = _end_after(text, start)
        if names_them(text[start:end]):
            for quotation in QUOTATION.finditer(text, start, end + LONGEST_QUOTATION):
                is_split = quotation.start() < end < quotation.end()
                if is_mail and is_split and names_them(text[start : quotation.start()]):
                    end = _end_after(text, quotation.end(1) - 1)
            yield _without_stray_mark(text[start:end].strip("> \n"))
        start = end


def _end_after(text: str, position: int) -> int:
    return next(_END.finditer(text, position)).end()


def _without_stray_mark(sentence: str) -> str:
    """The first and the last sentence of a longer quotation each have one of its marks."""
    if not re.search(r"(?<![\w.!?”])'", sentence):
        sentence = re.sub(r"(?<=[.!?”])'$", "", sentence)
    if sum(map(sentence.count, _MARKS)) % 2 == 0:
        return sentence
    return sentence[1:] if sentence[0] in _MARKS else sentence.rstrip(_MARKS)
