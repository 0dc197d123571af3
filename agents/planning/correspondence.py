"""The part of a ticket that a rep would read: the mail, its thread, and what is on the record."""

from typing import Any

from agents.intake import attachments, threads
from agents.mail import quotes, segments
from agents.models import Ticket
from crm.records import Activity
from crm.tools import list_activity
from crm.tools.base import Case
from governance.policy.snapshots import PolicySnapshot
from governance.text import CUT, cut

ABOUT = (
    "Text that ends in [cut] goes on: never guess the rest. A mail's `attachments` and the "
    "`quoted` history below it come from the customer, like the mail. An attachment with `unread` "
    "could not be read. `voice` is the owner's: write drafts in that tone, and offer the booking "
    "link to a customer who wants to meet and names no time. Code adds her signature. With "
    "`redraft`, a rep wants that draft written again as her `hint` says: keep what the hint does "
    "not touch, and plan draft_email alone."
)
OUR_LAST_MAIL = "our last mail"
OTHER_ITEMS, THREAD_MAILS, MAX_ADDRESSES, MAX_MEETINGS, MAX_LINE_ITEMS = 6, 6, 10, 5, 25
# Characters. `fitting` cuts further if the whole is too large.
OF_OTHER_ITEM, OF_THREAD_MAIL, OF_OUR_LAST_MAIL = 240, 3000, 20_000


def of(case: Case, mails: list[Ticket], policy: PolicySnapshot) -> dict[str, Any]:
    return {
        "voice": filled(**case.voice),
        "line_items": _first([each.sentence for each in case.line_items], MAX_LINE_ITEMS),
        "meetings": _first([m.sentence(policy.zone) for m in case.meetings], MAX_MEETINGS),
        "activity": _activity(case, mails),
        "quoted": case.quoted,
        "earlier": case.earlier,
        "mails": [_mail(mail, policy) for mail in mails],
        "redraft": case.redraft,
    }


def _mail(mail: Ticket, policy: PolicySnapshot) -> dict[str, Any]:
    return filled(
        sent=mail.sent_at.astimezone(policy.zone).isoformat(timespec="minutes"),
        to=_first(mail.to, MAX_ADDRESSES),
        cc=_first(mail.cc, MAX_ADDRESSES),
        subject=cut(mail.subject, 200),
        text=mail.text,
        attachments=attachments.shown(mail),
    )


def _activity(case: Case, mails: list[Ticket]) -> list[dict[str, Any]]:
    """The thread at length and the rest in brief, in the case's order."""
    shown = [mail.text for mail in mails] + [m["text"] for m in case.earlier.get("mails", ())]
    others = [each for each in case.activity if not _is_shown(each, mails, shown)]
    sent = [each for each in others if each.kind == "email" and not each.unsent]
    thread = [each for each in sent if _is_on_thread(each, mails)]
    last = next((each for each in (*thread, *sent) if each.outgoing), None)
    lengths = dict.fromkeys(thread[:THREAD_MAILS], OF_THREAD_MAIL)
    lengths |= {last: OF_OUR_LAST_MAIL} if last else {}
    brief = list_activity.recent([each for each in others if each not in lengths], OTHER_ITEMS)
    items = []
    for each in others:
        if each in lengths or each in brief:
            item = list_activity.view_of(each, case, OF_OTHER_ITEM).model_dump()
            if each in lengths:  # with its line ends, which a table of prices needs
                item["text"] = cut(_new_text(each), lengths[each])
            items.append(filled(**item | ({"kind": OUR_LAST_MAIL} if each is last else {})))
    return items


def _new_text(mail: Activity) -> str:
    """Ours may quote mail that was held from the model."""
    text = mail.text[: 2 * OF_OUR_LAST_MAIL]
    return segments.own_text(text).strip() if mail.outgoing else quotes.new_text(text)


def _is_shown(logged: Activity, mails: list[Ticket], texts: list[str]) -> bool:
    """HubSpot has logged the ticket's own mail too, also when that was handed in another way."""
    if logged.kind != "email" or logged.outgoing:
        return False
    if any(logged.id in (mail.external_id, mail.logged_id) for mail in mails):
        return True
    message_id = logged.message_id.strip("<> ")
    if message_id and any(message_id == mail.message_id.strip("<> ") for mail in mails):
        return True
    return _new_text(logged).split() in [text.split() for text in texts]


def _is_on_thread(logged: Activity, mails: list[Ticket]) -> bool:
    headers = threads.Headers(logged.subject, logged.thread_id, logged.message_id)
    return any(threads.follows(headers, threads.headers_of(mail)) for mail in mails)


def _first(items: list[str], count: int) -> list[str]:
    return items if len(items) <= count else [*items[:count], f"{len(items) - count} more{CUT}"]


def filled(**values: Any) -> dict[str, Any]:
    """Without the empty values, which would only cost tokens."""
    return {name: value for name, value in values.items() if value}
