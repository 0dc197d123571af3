"""Writes that a person ordered rather than the agent: undoing, and logging a mail they sent.

The guard is for the agent and has no say here. The way a write is made and audited is the same.
"""

from functools import partial

from agents.models import Step
from agents.running import writing
from agents.running.session import Session
from agents.tools import LOG, tool_of
from crm.reader import Reader
from crm.tools.base import Case, Change, Refusal
from crm.tools.log_email import LogArguments, LogEmail
from crm.writer import Writer
from governance.actors import Actor
from governance.audit.events import Event

Status = Step.Status


def order_log(session: Session, sent: Step, case: Case) -> None:
    letter = {name: sent.approval.mail[name] for name in ("sender", "to", "cc", "subject", "body")}
    change = LogEmail().describe(case, LogArguments(deal_id=case.deal.id, **letter))
    step = Step.objects.create(
        run=session.run,
        revision=sent.revision,
        tool=LOG,
        change=change.model_dump(),
        code="logs_sent_mail",
        arguments={"sent_by": sent.approval.decided_as},
    )
    session.steps.append(step)


def log_sent_mail(session: Session, step: Step) -> None:
    def attempt() -> None:
        _write(session, step, _writer(session, step), Actor(step.arguments["sent_by"], ""))

    writing.see_through(session, step, attempt)


def undo(session: Session) -> None:
    """Take back each write, newest first. One that cannot be does not hold up the rest."""
    for step in session.steps:
        writing.see_through(session, step, partial(_revert, session, step))


def inverse_of(write: Step, reader: Reader) -> Change:
    """What would take this write back now. Raises `Refusal` if nothing should."""
    change: Change = tool_of(write).invert(
        reader, Change(**write.change), write.record_id, write.written_at
    )
    return change


def _revert(session: Session, step: Step) -> None:
    writer = _writer(session, step)
    reader = Reader(writing.contract_for(session, step).timeout_ms / 1000)
    try:
        step.change = inverse_of(Step.objects.get(undone_by=step), reader).model_dump()
    except Refusal as refusal:
        with session.commit():
            _skip(session, step, refusal.code)
    else:
        _write(session, step, writer, session.actor)


def _writer(session: Session, step: Step) -> Writer:
    timeout = writing.contract_for(session, step).timeout_ms / 1000
    return Writer(tool_of(step).contract.scope, timeout)


def _write(session: Session, step: Step, writer: Writer, actor: Actor) -> None:
    change = Change(**step.change)
    with session.authorising(step.tool):
        if step.tool == LOG and session.rules.dry_run:
            _skip(session, step, "dry_run")
            return
        detail = {"actor": actor, "before": change.before, "after": change.after}
        writing.start(session, step, detail, change=step.change)
    writing.write(session, step, partial(tool_of(step).apply, writer, change, step.reference))


def _skip(session: Session, step: Step, code: str) -> None:
    step.move(Status.SKIPPED, code=code)
    session.note(Event.DECISION, step, code=code, figures={"decision": "skip"})
