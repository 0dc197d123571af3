"""Putting a run down: paused, waiting for a person, or finished with a reason."""

from datetime import datetime
from decimal import Decimal, InvalidOperation

from django.utils import timezone

from agents.models import Run, Step
from agents.review import binding, handoffs
from agents.running import orders, turns, writing
from agents.running.session import Session, lock_steps
from agents.running.stops import HALTED, Pause, Stop
from agents.tools import ASK
from governance import risk
from governance.audit.events import Event
from governance.models import AuditEntry
from governance.privacy import vault
from governance.terms import Origin

Status, Reason = Step.Status, Run.StopReason
CLEAN = (Status.DONE, Status.SIMULATED)
# Skips and lapses that leave nothing for anyone to do.
HARMLESS = (
    "already_so",
    "duplicate",
    "already_answered",
    "newer_mail",
    "already_gone",
    "not_reached",
)
LARGEST_AMOUNT = Decimal(10**15)


def pause(session: Session, why: Pause) -> None:
    status = Run.Status.HALTED if why.code == HALTED else Run.Status.QUEUED
    session.release(status, wait_code=why.code, due_at=why.until)
    session.save()


def conclude(session: Session, stop: Stop | None = None) -> None:
    run = session.run
    if stop is None and all(step.status in CLEAN and step.tool != ASK for step in session.steps):
        _finish(session)  # the usual ticket, which needs no transaction
        session.save()
    else:
        with session.commit():
            _settle(session, stop)
    if run.customer:
        turns.pass_on(run)


def _settle(session: Session, stop: Stop | None) -> None:
    run = session.run
    if any(step.status in binding.PENDING for step in session.steps):
        lock_steps(run.pk)  # people decide at any moment; now each decision is before or after
        session.save()
        session.steps = list(run.steps.select_related("approval"))
    _close_steps(session, stop)
    # Setting a run aside must not hide what its plan had already begun.
    if stop is None or (stop.reason == Reason.SET_ASIDE and run.planned):
        stop = _unfinished_business(session) or stop
    if stop:
        _record_stop(session, stop)
    if waits := [_next_look(step) for step in session.steps if step.status in binding.PENDING]:
        session.release(Run.Status.WAITING, wait_code="", due_at=min(waits))
    else:
        _finish(session)


def _next_look(step: Step) -> datetime:
    approval = step.approval
    return (step.status == Status.APPROVED and approval.run_after) or approval.expires_at


def _close_steps(session: Session, stop: Stop | None) -> None:
    skipped = {"status": Status.SKIPPED, "code": "not_reached"}
    if any(step.status == Status.PLANNED for step in session.steps):
        session.save()
        # In one update: an undo can have more steps than a batch can hold.
        session.run.steps.filter(status=Status.PLANNED).update(**skipped)
    for step in session.steps:
        if step.status == Status.PLANNED:
            vars(step).update(skipped)
        elif step.status == Status.UNKNOWN:
            writing.give_up_on(session, step)
        elif step.status in binding.PENDING and stop and stop.reason != Reason.LIMIT:
            binding.lapse(step, stop.code)
        elif step.status == Status.AWAITING and step.approval.expires_at <= timezone.now():
            binding.lapse(step, "expired")


def _unfinished_business(session: Session) -> Stop | None:
    """The gravest thing among the steps that no person has been told of."""
    if session.run.origin == Origin.UNDO:
        return orders.unfinished_business(session.steps)
    told = _told_of(session.run)
    steps = [step for step in session.plan if step.pk not in told]
    for statuses, reason in (
        ([Status.HANDED_OFF], Reason.ERROR),
        ([Status.FAILED], Reason.ERROR),
        ([Status.DENIED, Status.LAPSED, Status.SKIPPED], Reason.ESCALATED),
    ):
        for step in steps:
            if step.status in statuses and step.code not in HARMLESS:
                missing = step.code == "no_owner"
                return Stop(Reason.MISSING_DATA if missing else reason, step.code, step.detail)
    for step in steps:
        if step.tool == ASK and step.status in (Status.DONE, Status.SIMULATED):
            return Stop(Reason.ESCALATED, ASK, step.change["after"]["reason"])
    return None


def _told_of(run: Run) -> set[int]:
    """The steps that had ended when the run was handed off, before it waited for an approval."""
    if run.handoff_id is None:
        return set()
    entries = AuditEntry.objects.filter(run_id=run.pk, event=Event.HANDOFF)
    return {pk for entry in entries for pk in entry.figures["ended_steps"]}


def _record_stop(session: Session, stop: Stop) -> None:
    run = session.run
    session.set(stop_reason=stop.reason, stop_code=stop.code, stop_detail=stop.detail)
    for_a_person = stop.reason != Reason.SET_ASIDE
    decision = "escalate" if for_a_person else "stop"
    session.note(Event.DECISION, code=stop.code, figures={"decision": decision}, detail=stop.detail)
    if not for_a_person:
        session.save()
        vault.keep_briefly(run.pk)
    elif not run.is_pretend:
        handoffs.open_for(session)


def _finish(session: Session) -> None:
    run, steps = session.run, session.steps
    if not run.stop_reason:
        rejected = any(step.status == Status.REJECTED for step in steps)
        code = "rejected" if rejected else "done" if steps else "nothing_to_do"
        session.set(
            stop_reason=Reason.ESCALATED if rejected else Reason.GOAL_REACHED, stop_code=code
        )
    tools = session.rules.tools
    points = risk.score(
        denials=sum(step.status == Status.DENIED for step in steps),
        errors=sum(len(step.errors) for step in steps) + run.model_failures + run.crashes,
        tiers=[tools[step.tool].tier for step in steps if step.tool in tools],
        amount=_amount(run.deal_amount),
    )
    session.release(
        Run.Status.FINISHED,
        wait_code="",
        due_at=None,
        finished_at=timezone.now(),
        risk=sum(points.values()),
    )
    session.note(
        Event.SESSION_END,
        code=run.stop_code,
        figures={
            "outcome": run.stop_reason,
            "tokens": run.tokens,
            "cost_usd": f"{run.cost_usd:f}",
            "model_calls": run.model_calls,
            "tool_count": run.tool_calls,
            "risk": run.risk,
            **{f"risk_{cause}": value for cause, value in points.items()},
        },
    )


def _amount(text: str) -> Decimal:
    try:
        return min(max(Decimal(text or 0), Decimal(0)), LARGEST_AMOUNT)
    except InvalidOperation:  # also for NaN, which has no order
        return Decimal(0)
