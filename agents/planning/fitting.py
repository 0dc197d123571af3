"""Cutting a ticket's context, so that a plan and its revisions stay within the token limits."""

from typing import Any

from pydantic_core import to_json

from agents.planning.correspondence import OUR_LAST_MAIL
from governance.containment.budgets import BYTES_PER_TOKEN
from governance.models import Intent
from governance.policy.snapshots import PolicySnapshot
from governance.text import cut

ANSWER_TOKENS = 600  # a usual plan, with some thinking
# Bytes that the ticket and the facts get, however little the limits and the instructions leave.
MIN_TICKET, MIN_FACTS = 8000, 5000
MAX_REQUEST = 120_000  # bytes; higher limits should not make every ticket dear
SHORTEST_CUT = 120  # characters, which is also longer than any id or date
SHORTEST_BESIDE_OURS = 800  # characters that other texts keep before our last mail is cut


def size_of(value: Any) -> int:
    return len(to_json(value))


def room_for_request(policy: PolicySnapshot) -> int:
    """In bytes. Each call repeats the request and all the answers before it."""
    limits = policy.limits(Intent.DEFAULT)
    calls = 1 + limits.max_planner_revisions
    answers = ANSWER_TOKENS * calls * (calls + 1) // 2
    tokens = min(policy.tokens_per_run, limits.max_cost_tokens) - answers
    return min(MAX_REQUEST, tokens // calls * BYTES_PER_TOKEN)


def tokens_for(request: dict[str, Any], last_call: int) -> int:
    """A generous estimate of the next call. `last_call` is what the one before it really took."""
    newest = size_of(request["messages"][-1]) // 2 if last_call else 0
    longest_answer: int = request["max_tokens"]
    return max(size_of(request) // BYTES_PER_TOKEN, last_call + newest) + longest_answer


def fit(ticket: dict[str, Any], room: int) -> dict[str, Any]:
    """The ticket with its longest texts cut, all to one length, until it takes `room` bytes.

    The mails' own text stays whole, even if it then does not fit: their end can reverse them.
    Our last mail, which is what they answer, stays whole if that leaves the rest some room.
    """
    if size_of(ticket) <= room:
        return ticket
    keep_ours = size_of(shortened(ticket, SHORTEST_BESIDE_OURS, keep_ours=True)) <= room
    fits, too_long = SHORTEST_CUT, max(room, SHORTEST_CUT)
    while too_long - fits > 20:
        middle = (fits + too_long) // 2
        if size_of(shortened(ticket, middle, keep_ours=keep_ours)) <= room:
            fits = middle
        else:
            too_long = middle
    return shortened(ticket, fits, keep_ours=keep_ours)


def shortened(
    ticket: dict[str, Any], length: int = SHORTEST_CUT, *, keep_ours: bool = False
) -> dict[str, Any]:
    short: dict[str, Any] = _cut(ticket, length)
    for item, whole in zip(short.get("activity", ()), ticket.get("activity", ()), strict=True):
        item.update(whole if keep_ours and whole.get("kind") == OUR_LAST_MAIL else {})
    for mail, whole in zip(short.get("mails", ()), ticket.get("mails", ()), strict=True):
        mail.update({"text": whole["text"]} if "text" in whole else {})
    # What staff wrote for the model is instructions, not context.
    return short | {name: ticket[name] for name in ("stages", "voice", "redraft") if name in ticket}


def _cut(value: Any, length: int) -> Any:
    match value:
        case dict():
            return {key: _cut(item, length) for key, item in value.items()}
        case list():
            return [_cut(item, length) for item in value]
        case str():
            return cut(value, length)
    return value
