"""From mail that HubSpot has logged to tickets, with the mails of one thread in one run."""

import logging
import re
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.intake import attachments, repeats, screening, threads, tickets
from agents.mail import parsing
from agents.mail.parsing import Mail
from agents.models import Run, Ticket
from agents.models.runs import unfinished_runs
from crm import inbound
from crm.inbound import LoggedMail
from governance.actors import SYSTEM
from governance.alerts import links, outbox
from governance.errors import Invalid
from governance.host import locks
from governance.mail_terms import is_address
from governance.policy import snapshots
from governance.terms import Kind

logger = logging.getLogger(__name__)

CHANNEL = Ticket.Channel.HUBSPOT
UNREADABLE = "unreadable"


def take_in(logged: list[LoggedMail]) -> bool:
    """Make tickets of the mails that are not known yet. Says whether there were any."""
    by_key = {
        repeats.key_of(CHANNEL, each.id): each
        for each in logged
        if not each.outgoing or each.bounced_from
    }
    known = set(
        Ticket.objects.filter(external_key__in=by_key).values_list("external_key", flat=True)
    )
    new = [each for key, each in by_key.items() if key not in known]
    new.sort(key=lambda each: (each.sent_at, int(each.id)))  # an inbox logs in any order
    deals = inbound.deal_ids_of(each.id for each in new)
    accepted = [_take(each, deals[each.id][0] if len(deals[each.id]) == 1 else "") for each in new]
    if any(each.redacted for each in new):
        outbox.send(
            UNREADABLE,
            _("HubSpot hides the text of mail. Give the token the scope sales-email-read."),
            link=links.to("setup"),
            fold=timedelta(days=1),
        )
    return any(each.is_new for each in accepted)


def _take(logged: LoggedMail, deal_id: str) -> tickets.Accepted:
    """Whatever is wrong with a mail, a person gets it and the next one is taken."""
    try:
        if logged.bounced_from:
            return _submit(_bounce(logged), logged, deal_id)
        if not logged.redacted:
            return _submit(read(logged), logged, deal_id)
    except (parsing.BadMail, Invalid) as refusal:
        logger.warning("A logged mail has an unusable %s", refusal.field)
    except Exception:
        logger.exception("A logged mail could not be read")
    # If it was PostgreSQL that failed, this does too, and the next poll tries again.
    return _submit(_envelope(logged), logged, deal_id, held=UNREADABLE)


def read(logged: LoggedMail) -> Mail:
    mail = parsing.compose(
        sender=logged.sender,
        subject=logged.subject,
        body=logged.text,
        html=logged.html,
        flagged_away=logged.out_of_office,
    )
    message_id, files = logged.message_id.strip(), attachments.listed_on(logged)
    return replace(
        mail,
        sent_at=logged.sent_at,
        # The id goes into the headers of our answer, so it must be printable ASCII.
        message_id=message_id if re.fullmatch(r"[!-~]{1,900}", message_id) else "",
        to=tuple(filter(is_address, logged.to)),
        cc=tuple(filter(is_address, logged.cc)),
        attachments=tuple(file["name"] for file in files),
        files=tuple(files),
    )


def _envelope(logged: LoggedMail) -> Mail:
    sender = logged.sender if is_address(logged.sender) else ""
    return Mail(sender=sender, subject=" ".join(logged.subject.split()), sent_at=logged.sent_at)


def _bounce(logged: LoggedMail) -> Mail:
    """Of mail that it sent itself, HubSpot changes the status instead of logging a report."""
    return replace(
        _envelope(logged), kind=Kind.BOUNCE, failed_recipient=logged.bounced_from, hard_bounce=True
    )


@transaction.atomic
def _submit(mail: Mail, logged: LoggedMail, deal_id: str, held: str = "") -> tickets.Accepted:
    locks.hold("arrivals")  # two schedulers must not each start a run for one thread
    held = held or screening.hold_on_arrival(mail)
    settles = mail.kind == Kind.REPLY and not held
    run = _run_to_join(mail, logged.thread_id, deal_id) if settles else None
    if run and deal_id and not run.named_deal_id:
        Run.objects.filter(pk=run.pk).update(named_deal_id=deal_id)
    wait = timedelta(minutes=snapshots.current().settle_minutes if settles else 0)
    return tickets.submit(
        mail,
        external_id=logged.id,
        channel=CHANNEL,
        actor=SYSTEM,
        deal_id=deal_id,
        due_at=timezone.now() + wait,
        held=held,
        thread=logged.thread_id,
        joined=run.ticket if run else None,
    )


def _run_to_join(mail: Mail, thread: str, deal_id: str) -> Run | None:
    """The sender's run on this thread that has no plan yet, locked so that no worker claims it."""
    waiting = unfinished_runs().filter(
        address=mail.sender,
        status__in=[Run.Status.QUEUED, Run.Status.HALTED],
        planned=False,
        rerun_of=None,
        redraft_of=None,
        ticket__channel=CHANNEL,
        ticket__kind=Kind.REPLY,
        ticket__held="",
        ticket__sent_at__gt=timezone.now() - screening.MAX_AGE,
    )
    locked = waiting.select_related("ticket").select_for_update(of=["self"], no_key=True)
    headers = threads.Headers(mail.subject, thread)
    for run in locked.order_by("-pk"):
        if not (run.ticket and threads.follows(headers, threads.headers_of(run.ticket))):
            continue
        length = len(mail.text) + sum(len(each.text) for each in run.ticket.with_followers())
        if length <= screening.MAX_TEXT and len({deal_id, run.named_deal_id} - {""}) <= 1:
            return run
    return None
