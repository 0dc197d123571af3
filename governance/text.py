"""Text as people and models give it, made fit to store and compare."""

import re
import unicodedata
from typing import Any

from django.utils.translation import gettext as _

from governance.errors import Invalid

_SURROGATE = re.compile("[\ud800-\udfff]")
MAX_REASON = 1000
CUT = " [cut]"


def storable(value: Any, surrogate: str = "") -> Any:
    """`value` without the characters and numbers that PostgreSQL refuses in text and JSON.

    `surrogate` takes the place of half a character.
    """
    match value:
        case str():
            return _SURROGATE.sub(surrogate, value.replace("\0", ""))
        case dict():
            return {
                storable(key, surrogate): storable(item, surrogate) for key, item in value.items()
            }
        case list():
            return [storable(item, surrogate) for item in value]
        case float() if value - value != 0:  # NaN or infinite
            return str(value)
    return value


def tidy(text: str) -> str:
    """Typed text as it is stored: trimmed, and without a browser's line ends."""
    return "\n".join(storable(text).strip().splitlines())


def unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def cut(text: str, length: int) -> str:
    """About `length` characters at most, with a mark if there were more."""
    if len(text) <= length + len(CUT):
        return text
    # Between words, so that € 1,250 does not become € 1,2.
    return re.sub(r"\s\S{0,40}\Z", "", text[:length]) + CUT


def entries(text: str) -> tuple[str, ...]:
    """The lower-case entries of a list typed one a line, or with commas or semicolons."""
    parts = (" ".join(part.lower().split()) for part in re.split(r"[\n\r,;]", text))
    return tuple(part for part in parts if part)


def required_reason(reason: str) -> str:
    reason = storable(reason).strip()
    if not reason:
        raise Invalid(_("Give a reason. It goes into the audit trail."), field="reason")
    if len(reason) > MAX_REASON:
        raise Invalid(_("Keep the reason under 1,000 characters."), field="reason")
    return reason
