"""The way of a ticket, from top to bottom.

    intake - scope - planner - guard - executor - stop - summary or handoff

A run can be put down at any point (a halt, a breaker, an approval, a crash) and comes back through
`work_on`, which skips what is already done.
"""

import logging
from datetime import timedelta

from django.db import close_old_connections
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy as _

from agents.intake import scope, screening
from agents.models import Run, Ticket
from agents.planning import planner
from agents.review import binding
from agents.running import ending, executor, leases, orders, recovery, turns
from agents.running.session import Session
from agents.running.stops import Pause, Stop
from crm.errors import CrmError
from crm.reader import Reader
from crm.tools.base import Case
from governance import alerts
from governance.models import VaultItem
from governance.privacy import vault
from governance.reasons import explain
from governance.site import logs
from governance.sql import Stale
from governance.terms import Kind, Origin

logger = logging.getLogger(__name__)

Reason = Run.StopReason
LONGEST_BACKOFF = 300
# After this many tries in a row, and a day, a person gets the ticket that HubSpot keeps failing on.
PATIENCE = (8, timedelta(hours=24))


def work_on(run_id: int) -> None:
    """The one job. Running it twice, or for a run that is not due, does no harm."""
    logged = logs.run_id.set(run_id)
    try:
        with leases.claim(run_id) as run:
            if run:
                _work(run)
    finally:
        logs.run_id.reset(logged)


def _work(run: Run) -> None:
    lease = run.lease
    try:
        session = Session(run)
        try:
            with translation.override(session.rules.language):
                _advance(session)
        except Stop as stop:
            ending.conclude(session, stop)
        except Pause as pause:
            ending.pause(session, pause)
        else:
            ending.conclude(session)
    except Stale:
        # Either the lease has gone, or a person has just changed a step: then start afresh.
        recovery.recover(run.pk, lease, crashed=False)
    except Exception:
        logger.exception("The run crashed")
        close_old_connections()
        recovery.recover(run.pk, lease)


def _advance(session: Session) -> None:
    run = session.run
    if run.crashes >= recovery.MAX_CRASHES:
        raise Stop(Reason.ERROR, "crashed")
    if run.ticket is None:
        orders.undo(session)
        return
    if run.planned and not any(map(executor.is_due, session.steps)):
        return  # woken by a person's decision, or for an approval to lapse
    session.pause_if_halted()

    mails = run.ticket.with_followers()
    case = _stored_case(session, mails) if run.is_pretend else _scope(session, mails)
    session.start_clock()
    if not run.planned:
        planner.make_plan(session, case, mails)
    executor.execute(session, case)


def _held(session: Session, mails: list[Ticket]) -> Stop | None:
    if session.run.planned or session.run.origin == Origin.AGENT:
        return None
    code, detail = screening.screen(session.run, mails, session.rules, timezone.now())
    return Stop(Reason.ESCALATED, code, detail) if code else None


def _stored_case(session: Session, mails: list[Ticket]) -> Case:
    if held := _held(session, mails):
        raise held
    item = VaultItem.objects.filter(run_id=session.run.pk, kind=VaultItem.Kind.CASE).latest("pk")
    return Case.model_validate_json(vault.decrypt(item))


def _scope(session: Session, mails: list[Ticket]) -> Case:
    """Find the contact and the deal. A held ticket needs them only to reach the right person."""
    run, reader, held = session.run, Reader(), _held(session, mails)
    try:
        contact = scope.find_contact(session, reader)
        earlier = turns.take(session)
        case = scope.find_case(session, reader, contact, mails)
    except CrmError as error:
        raise held or _outage(session, error) from error
    except Stop as stop:
        if held and stop.code in ("unknown_sender", "no_deal", "several_deals"):
            raise held from None
        raise
    session.set(pauses=0)
    if not run.planned:
        _admit(session, case, held, earlier)
    return case


def _admit(session: Session, case: Case, held: Stop | None, earlier: turns.Earlier) -> None:
    run = session.run
    is_reply = run.origin == Origin.TRIAGE and run.ticket and run.ticket.kind == Kind.REPLY
    if is_reply and earlier.wait_for_people:
        binding.lapse_earlier(run)
    if held:
        raise held
    by_mail = run.origin == Origin.TRIAGE and run.rerun_of_id is None
    if by_mail and earlier.this_hour >= session.rules.runs_per_customer_per_hour:
        raise Stop(Reason.LIMIT, "runs_per_customer")
    session.keep(VaultItem.Kind.CASE, case.model_dump_json().encode())


def _outage(session: Session, error: CrmError) -> Pause | Stop:
    run, (tries, time) = session.run, PATIENCE
    if run.pauses >= tries and timezone.now() - run.created_at > time:
        return Stop(Reason.ERROR, error.code)
    session.add(pauses=1)
    if not error.transient or run.pauses >= tries:
        alerts.send(
            "hubspot",
            _("Tickets are waiting for HubSpot. %(why)s"),
            {"why": explain(error.code)},
            about=error.code,
            link="/admin/setup/",
        )
    wait = max(error.retry_after or 0, min(2 ** (run.pauses - 1), LONGEST_BACKOFF))
    return Pause(error.code, seconds=wait)
