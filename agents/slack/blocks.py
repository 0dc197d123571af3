"""Block Kit, in plain text only, so that nobody's words become a mention, a link or formatting."""

from html import escape
from typing import Any

from django.conf import settings
from django.utils.text import Truncator

Block = dict[str, Any]

# Slack's limits. It refuses a message that passes one.
MAX_TEXT, MAX_LABEL = 3000, 75
OPEN, APPROVE, REJECT, HALT = "open", "approve", "reject", "halt"


def escaped(text: str, limit: int = MAX_TEXT) -> str:
    """Slack reads &, < and > as markup everywhere, and counts them as they are escaped."""
    while (excess := _length(escape(text, quote=False)) - limit) > 0:
        text = text[: len(text) - 1 - max(1, excess // len("&amp;"))] + "…"
    return escape(text, quote=False)


def fits(text: str) -> bool:
    return _length(escape(text, quote=False)) <= MAX_TEXT


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # the stricter way to count an emoji


def plain(text: str, limit: int = MAX_TEXT) -> Block:
    return {"type": "plain_text", "text": escaped(text, limit), "emoji": False}


def lines(*parts: object) -> str:
    return "\n".join(str(part) for part in parts if part)


def header(text: str, block_id: str) -> Block:
    return {"type": "header", "block_id": block_id, "text": plain(" ".join(text.split()), 150)}


def section(*parts: object) -> Block:
    return {"type": "section", "text": plain(lines(*parts))}


def actions(*buttons: Block) -> Block:
    return {"type": "actions", "elements": list(buttons)}


def button(label: str, action: str, value: str, style: str = "") -> Block:
    element = {"type": "button", "text": plain(label, MAX_LABEL), "action_id": action}
    return element | {"value": value} | ({"style": style} if style else {})


def link(label: str, path: str) -> Block:
    element = {"type": "button", "text": plain(label, MAX_LABEL), "action_id": OPEN}
    return element | {"url": settings.PUBLIC_URL + path}


def reply(text: str, *buttons: Block) -> Block:
    """An answer that only the person who asked sees, and that Slack does not keep."""
    return {
        "response_type": "ephemeral",
        "replace_original": False,
        "text": escaped(Truncator(text).chars(200)),
        "blocks": [section(text), *map(actions, buttons)],
    }
