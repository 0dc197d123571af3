"""What a run knows of the earlier mail on its thread, and what it must not know or do again."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q

from agents.intake import attachments, repeats, screening
from agents.models import Run, Step, Ticket
from agents.models.steps import SENT_BY_HAND, Fate
from agents.runs.context import RunContext
from agents.tools import asks_person, sends_mail, sentence_of
from crm.records import Activity
from crm.tools.base import Case
from governance.text import CUT, cut

Status = Step.Status
MAX_MAILS = 5  # the newest; and all of them together are cut off at `screening.MAX_TEXT`
# The start of a mail of ours says what it is about. Further on stand terms and bank details.
READ_OF_OURS = 1400


def for_prompt(context: RunContext, earlier: Sequence[Run]) -> dict[str, Any]:
    """The thread's earlier mail that the model has read before, and what became of its steps."""
    run, zone = context.run, context.policy.zone
    read = [each for each in earlier if each.thread == run.thread and each.model_calls]
    if not read:
        return {}
    tickets = list(dict.fromkeys(each.ticket_id for each in read))
    has_older = len(tickets) > MAX_MAILS
    read = [each for each in read if each.ticket_id in tickets[-MAX_MAILS:]]
    steps = list(Step.objects.filter(run__in=read, undone_by=None))
    replied = [s.run_id for s in steps if sends_mail(s) and (s.wrote or s.code == SENT_BY_HAND)]
    firsts = {each.ticket: each.pk for each in read if each.ticket and each.ticket != run.ticket}
    mails, room = [], screening.MAX_TEXT
    for first, run_id in reversed(firsts.items()):
        for mail in reversed(first.with_followers()):
            if room > 0:
                sent = mail.sent_at.astimezone(zone).isoformat(timespec="minutes")
                answered = mail.answered or run_id <= max(replied, default=0)
                mails.append({"sent": sent, "text": cut(mail.text, room), "answered": answered})
                if mail.attachments and not answered:
                    mails[-1]["attachments"] = attachments.shown(mail)
            has_older |= room <= 0
            room -= len(mail.text)
    own = [step for step in steps if not asks_person(step)]
    found = {
        "older_mails": has_older and CUT.strip(),
        "mails": mails[::-1],
        "done": [sentence_of(step) for step in own if step.wrote],
        "waiting": [sentence_of(s) for s in own if s.status in (Status.AWAITING, Status.APPROVED)],
        "rejected": [sentence_of(step) for step in own if step.status == Status.REJECTED],
    }
    return {name: value for name, value in found.items() if value}


def without_held_mail(context: RunContext, case: Case) -> Case:
    """Mail that was held from the model is in HubSpot too. Leave it out of the activity."""
    ticket = context.run.ticket
    logged = [each for each in case.activity if each.kind == "email"]
    held = {each.id for each in logged if _touches_human_topic(context, each)}
    others = {
        repeats.key_of(Ticket.Channel.HUBSPOT, each.id): each.id
        for each in logged
        if not each.outgoing and not (ticket and each.id in (ticket.external_id, ticket.logged_id))
    }
    if others:
        unread = Ticket.objects.filter(external_key__in=others).exclude(runs__model_calls__gt=0)
        unread = unread.exclude(joined__runs__model_calls__gt=0)
        held |= {others[key] for key in unread.values_list("external_key", flat=True)}
    if not held:
        return case
    shown = tuple(each for each in case.activity if each.kind != "email" or each.id not in held)
    return case.model_copy(update={"activity": shown})


def _touches_human_topic(context: RunContext, mail: Activity) -> bool:
    text = mail.text[: READ_OF_OURS if mail.outgoing else screening.MAX_TEXT]
    return screening.has_human_topic(text, context.policy, subject=mail.subject)


def is_repeat(run: Run, step: Step) -> bool:
    """Whether an earlier run of this mail, or of its card, has already written this."""
    if asks_person(step) or not (run.rerun_of_id or run.card_id):
        return False
    theirs = Run.objects.filter(Q(card=run.card_id or 0) | Q(ticket=run.ticket_id), pk__lt=run.pk)
    if not (ids := list(theirs.filter(former_portal="").values_list("pk", flat=True))):
        return False
    written = Step.objects.filter(tool=step.tool, run__in=ids, written_at__isnull=False)
    written = written.exclude(undone_by__status=Status.DONE).exclude(change={})
    own = written.filter(run__ticket=run.ticket_id, run__origin=run.origin)
    if sends_mail(step):
        return own.exists()
    here = ("", step.change["deal_id"])
    same = {"change__after": step.change["after"], "run__deal_id__in": here}
    if step.change["before"]:  # a field: a later mail may well ask for the same value again
        return own.filter(**same).exists()
    if written.filter(**same).exists():
        return True
    # The model words a note or a task anew each time, so it is new only if one was left undone.
    tried = Step.objects.filter(
        tool=step.tool, run__in=own.values("run"), revision=F("run__revisions")
    )
    return own.filter(run__deal_id__in=here).exists() and not any(
        each.fate == Fate.LEFT for each in tried
    )
