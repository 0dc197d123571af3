"""What a rep would also read before she answers, and the model therefore gets with its case."""

import re

from django.db.models import Q

from agents.intake import earlier, screening
from agents.mail import segments
from agents.mail.phrases import phrases, repeats
from agents.models import Ticket
from agents.runs.context import RunContext
from crm import background
from crm.tools.base import Case
from governance.access import voices
from governance.text import cut

MAX_QUOTED = 4000  # characters
MAX_EARLIER_MAILS = 20  # of the sender, which the quoted history is compared with


def add(context: RunContext, case: Case, mails: list[Ticket]) -> Case:
    """The case as the model may see it. Raises `CrmError`."""
    more = {
        "meetings": tuple(background.coming_meetings(_meeting_ids(case))),
        "line_items": tuple(background.line_items(case.deal)),
        "quoted": _unlogged_history(context, case, mails),
        "voice": voices.for_prompt(context.policy.reps.get(case.owner_id)),
    }
    return earlier.without_held_mail(context, case).model_copy(update=more)


def _meeting_ids(case: Case) -> set[str]:
    """A meeting on the contact may be about another of their deals, which may be excluded."""
    contact, deal = case.contact, case.deal
    if not case.is_own_deal:
        return set(contact.meeting_ids) - set(case.hidden_activity_ids)
    return {*deal.meeting_ids, *(contact.meeting_ids if len(contact.deal_ids) == 1 else ())}


def _unlogged_history(context: RunContext, case: Case, mails: list[Ticket]) -> str:
    """The quoted mail that is known from nowhere else. So held mail does not return as a quote."""
    newest = mails[-1]
    if not newest.quoted:
        return ""
    theirs = Ticket.objects.filter(
        sender__in=[newest.sender, *case.contact.emails], sent_at__lte=newest.sent_at
    ).exclude(Q(pk=newest.pk) | Q(channel=Ticket.Channel.BACKTEST))
    logged = [each for each in case.activity if each.kind == "email"]
    received = phrases(
        text[: screening.MAX_TEXT]
        for text in (
            *(segments.own_text(each.text) for each in logged if not each.outgoing),
            *theirs.order_by("-received_at").values_list("text", flat=True)[:MAX_EARLIER_MAILS],
        )
    )
    ours = [segments.own_text(each.text)[: screening.MAX_TEXT] for each in logged if each.outgoing]
    kept = (
        part.header + part.text
        for part in segments.segments(newest.quoted)
        if not (repeats(part.text, received) or any(_is_copy(part.text, each) for each in ours))
    )
    allowed = (text for text in kept if not screening.has_human_topic(text, context.policy))
    return cut("".join(allowed).strip(), MAX_QUOTED)


def _is_copy(passage: str, mail: str) -> bool:
    """Two quotes from one template differ only in their figures."""
    figures, known = (set(re.findall(r"\d+", text)) for text in (passage, mail))
    return figures <= known and repeats(passage, phrases([mail]))
