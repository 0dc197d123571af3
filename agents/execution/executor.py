"""Carrying out a plan, one step at a time. The guard judges each again just before it runs."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from agents.delivery import sending
from agents.execution import mail_log, writing
from agents.intake import earlier
from agents.intake.screening import MAX_AGE
from agents.models import Approval, Run, Step
from agents.models.steps import ALREADY_DONE
from agents.review import binding, cards, freshness, required, settling
from agents.runs import judging, limits
from agents.runs.context import RunContext
from agents.runs.stops import ASKED, Stop
from agents.tools import (
    LOG,
    asks_person,
    examine,
    find,
    sends_mail,
    sentence_of,
    tool_of,
)
from crm.reader import Reader
from crm.tools.base import Case, Change
from crm.writer import Written
from governance.containment import guard
from governance.containment.guard import Call, Decision, RunState, Verdict
from governance.host import sql
from governance.models.events import Event
from governance.terms import Kind

Status = Step.Status
WENT_WRONG = (Status.FAILED, Status.HANDED_OFF, Status.DENIED)
COUNTED = (Status.SIMULATED, Status.STARTED, Status.DONE, Status.UNKNOWN, Status.HANDED_OFF)


def execute(context: RunContext, case: Case) -> None:
    _stop_if_stale(context)
    for step in context.steps:  # sending a mail appends the step that logs it
        broken = any(other.status in WENT_WRONG for other in context.plan)
        if step.tool == LOG:
            mail_log.log_sent_mail(context, step)
        # The rest of a plan may rest on a step that went wrong; what a person approved does not.
        elif writing.is_due(step) and not (broken and step.status == Status.PLANNED):
            writing.attempt_until_settled(context, step, partial(_attempt, context, step, case))


def _stop_if_stale(context: RunContext) -> None:
    """A halt or an outage can hold a plan for days. What a person approved has its own expiry."""
    run = context.run
    left = any(step.status == Status.PLANNED and step.tool != LOG for step in context.plan)
    is_reply = run.ticket and run.ticket.kind == Kind.REPLY and not run.is_simulated
    if left and is_reply and timezone.now() - run.created_at > MAX_AGE:
        raise Stop(Run.StopReason.ESCALATED, "too_old")


def _attempt(context: RunContext, step: Step, case: Case) -> None:
    if not step.needs_approval:
        # A replay holds this against another limit on time.
        step.judgement = {**(step.judgement or {}), "reached_ms": context.active_ms}
        limits.before_tool_call(context)
    with ExitStack() as cleanup:
        # All waiting (rate limit, mail server, a fresh read) comes before the halt is checked.
        call = None
        if _expects_to_write(context, step, case):
            case, call = _get_ready(context, step, case, cleanup)
        # Without the lock, two workers could both take the hour's last write.
        lock = f"hourly:{step.tool}" if call and step.status != Status.APPROVED else ""
        with context.authorising(step.tool, lock=lock):
            writes_this_hour = _writes_this_hour(step) if lock else 0
            _decide(context, step, case, writes_this_hour, can_write=call is not None)
        if step.status == Status.STARTED and call:
            logs = sends_mail(step) and not context.policy.inbox_logs_mail
            afterwards = partial(mail_log.add_log_step, context, step, case) if logs else None
            writing.write(context, step, call, afterwards)


def _examine(context: RunContext, step: Step, case: Case) -> tuple[Call, Change | None]:
    call, change, _detail = examine(step.tool, step.arguments, case)
    is_new = change and not change.skip and step.status == Status.PLANNED
    if change and is_new and earlier.is_repeat(context.run, step):
        change = change.model_copy(update={"skip": ALREADY_DONE})
    return call, change


def _expects_to_write(context: RunContext, step: Step, case: Case) -> bool:
    call, change = _examine(context, step, case)
    verdict = guard.judge(call, _state(context, step, case), context.policy)
    return not asks_person(step) and _outcome(step, verdict, change)[0] == Status.STARTED


def _get_ready(
    context: RunContext, step: Step, case: Case, cleanup: ExitStack
) -> tuple[Case, Callable[[], Written]]:
    timeout = writing.contract_for(context, step).timeout_ms / 1000
    if sends_mail(step):
        return case, cleanup.enter_context(sending.prepare(step, timeout))
    tool, writer = tool_of(step), writing.writer_for(context, step)
    # A field tool whose value a move carries reads the deal too, and checks its definition.
    for each in [*filter(None, map(find, step.change.get("along", ())))] or [tool]:
        case = each.refresh(Reader(timeout), case)
    return case, lambda: tool.apply(writer, Change(**step.change), step.reference)


def _decide(
    context: RunContext, step: Step, case: Case, writes_this_hour: int, *, can_write: bool
) -> None:
    call, change = _examine(context, step, case)
    if step.status == Status.APPROVED and change and _is_held_back(context, step, change, case):
        return
    state = _state(context, step, case, writes_this_hour=writes_this_hour)
    verdict = guard.judge(call, state, context.policy)
    status, code = _outcome(step, verdict, change)
    if code == "other_deal":  # the plan named the right deal, so HubSpot has given it a new id
        code = "deal_merged"
    if step.status == Status.APPROVED and (
        lapse := (status != Status.STARTED and code) or binding.broken_by(step, change, case)
    ):
        if lapse == guard.RULE_DENY:
            judging.audit_verdict(context, verdict, step)
            step.move(step.status, detail=verdict.detail)
        binding.lapse(step, lapse)
        return
    if status == Status.STARTED and not can_write and not asks_person(step):
        return  # the policy was just loosened, so the write is unprepared; try again
    fields = _judged(context, step, call, state, verdict) | {"code": code}
    if verdict.rule and code == verdict.code:
        fields["detail"] = verdict.detail  # it stays once a person has approved
    if change and change.asks and status == Status.STARTED:
        change = tool_of(step).answered(change, required.given_to(step.approval))
    if change and code != "changed_since":
        fields["change"] = change.model_dump()
    if status == Status.STARTED:
        _start(context, step, verdict, fields)
        return
    step.move(status, context.batch, **fields)
    judging.audit_verdict(context, verdict, step)
    if status == Status.AWAITING and change:
        cards.open_for(context)
        binding.request_approval(step, change, case, context.plan)
    elif status == Status.SIMULATED:
        context.audit_tool_call(step.tool, step, attempt=1, **_described(step))
        result = {"wrote": False, "needs_approval": step.needs_approval}
        context.audit(
            Event.TOOL_RESULT, step, code="simulated", figures=result, would_have=sentence_of(step)
        )
    elif status == Status.SKIPPED:
        context.audit(Event.DECISION, step, code=code, figures={"decision": "skip"})


def _is_held_back(context: RunContext, step: Step, change: Change, case: Case) -> bool:
    """An approval holds only for what its card showed. Anything newer needs a new press."""
    card = cards.hold_for(context)
    assert card is not None
    if settling.has_unseen_mail(card, step) or freshness.unread_mail(context.run, case):
        settling.hold_back(step, "newer_mail")
        return True
    if binding.broken_by(step, change, case):
        return False
    asked, given = set(change.asks), set(required.given_to(step.approval))
    if not (found := binding.differences(step, change, case)) and asked == given:
        return False
    if settling.hold_back(step, "stage_needs_value" if asked - given else "facts_changed"):
        binding.show(step, change, case, found)
    return True


def _start(context: RunContext, step: Step, verdict: Verdict, fields: dict[str, Any]) -> None:
    step.change = fields["change"]
    detail = _described(step)
    if step.status == Status.APPROVED:
        detail |= binding.approved_as(step)
        fields["needs_approval"] = True
        # A rule on the hour, say, may no longer match by the time that she has decided.
        fields["judgement"]["asked"] = step.verdict and vars(step.verdict)
        # A send can be cancelled, edited and approved anew since this worker read it.
        decision = {"id": step.approval.pk, "decided_at": step.approval.decided_at}
        context.batch.update(Approval, where=decision)
    judging.audit_verdict(context, verdict, step)
    writing.start(context, step, detail, **fields)
    if asks_person(step):  # there is nothing to call: the run's ending hands it over
        context.save()
        step.move(Status.DONE, context.batch, code=ASKED)
        context.audit(Event.TOOL_RESULT, step, code="ok", figures={"wrote": False})


def _outcome(step: Step, verdict: Verdict, change: Change | None) -> tuple[str, str]:
    """The status that a ready step goes to, and why."""
    approved = step.status == Status.APPROVED
    if verdict.decision == Decision.DENY or change is None:
        return Status.DENIED, verdict.code
    if change.skip:
        return Status.SKIPPED, change.skip
    if change.before != step.change["before"]:
        return Status.SKIPPED, "changed_since"
    if verdict.dry:
        return Status.SIMULATED, "dry_run" if approved else verdict.code
    if approved:
        return Status.STARTED, "approved"
    return (
        Status.AWAITING if verdict.decision == Decision.ESCALATE else Status.STARTED,
        verdict.code,
    )


def _state(context: RunContext, step: Step, case: Case, **more: int) -> RunState:
    made = [other for other in context.steps if other is not step and other.status in COUNTED]
    writes = sum(guard.counts_as_write(other.tool, context.policy) for other in made)
    return judging.state_of(context, case, writes=writes, **more)


def _writes_this_hour(step: Step) -> int:
    since = timezone.now() - timedelta(hours=1)
    return int(sql.query(sql.WRITES_SINCE, [step.tool, since, step.pk])[0][0])


def _judged(
    context: RunContext, step: Step, call: Call, state: RunState, verdict: Verdict
) -> dict[str, Any]:
    reached = {"reached_ms": (step.judgement or {}).get("reached_ms")}
    return {
        "judgement": judging.judgement(context, call, state, verdict) | reached,
        "needs_approval": verdict.decision == Decision.ESCALATE,
    }


def _described(step: Step) -> dict[str, Any]:
    change = step.change
    return {"arguments": step.arguments, "before": change["before"], "after": change["after"]}
