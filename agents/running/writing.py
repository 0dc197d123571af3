"""Making one write at most once: commit the intent, check the halt, call, commit the outcome."""

import time
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from agents.models import Step
from agents.review.sending import SendError
from agents.running import failures
from agents.running.session import Session
from agents.running.stops import HALTED, Pause
from agents.tools import DRAFT, LOG, tool_of
from crm.errors import CrmError
from crm.reader import Reader
from crm.tools.base import Change, WriteTool
from crm.writer import Written
from governance import breakers
from governance.audit.events import Event
from governance.audit.record import canonical, content_hash
from governance.models import VaultItem
from governance.rules import ToolRule

Status = Step.Status
READY = (Status.PLANNED, Status.APPROVED)
# Seconds before the second and third look for a write whose answer was lost.
READ_BACK_WAITS = (3, 15)


def contract_for(session: Session, step: Step) -> ToolRule:
    return session.rules.tools[DRAFT if step.tool == LOG else step.tool]


def see_through(session: Session, step: Step, attempt: Callable[[], None]) -> None:
    """Call `attempt` until the step is no longer ready; then settle any doubt about it."""
    while step.status in READY:
        try:
            attempt()
        except (CrmError, SendError) as error:
            _failed(session, step, error)
    if step.status == Status.UNKNOWN:
        _read_back(session, step)


def start(session: Session, step: Step, detail: dict[str, Any], **fields: Any) -> None:
    """Within `Session.authorising`: make this the step's one turn to write, and say so."""
    session.pass_breaker(step.tool)
    session.move(step, Status.STARTED, started_at=timezone.now(), **fields)
    session.note_tool_call(step.tool, step, attempt=len(step.errors) + 1, **detail)


def write(
    session: Session,
    step: Step,
    call: Callable[[], Written],
    afterwards: Callable[[], None] | None = None,
) -> None:
    """Make a started step's call. `afterwards` shares the transaction that records success."""
    if session.is_halted():
        session.move(step, _ready_status(step), started_at=None)
        session.add(tool_calls=-1)
        session.note(Event.TOOL_RESULT, step, code=HALTED)
        raise Pause(HALTED)
    began = time.monotonic()
    written = call()
    _done(session, step, written, step.code, int((time.monotonic() - began) * 1000))
    if afterwards:
        with session.commit():
            afterwards()
    else:
        session.save()
    if session.gate.failing:
        breakers.note_success(step.tool)


def _ready_status(step: Step) -> str:
    return Status.APPROVED if step.needs_approval else Status.PLANNED


def _done(session: Session, step: Step, written: Written, code: str, latency_ms: int = 0) -> None:
    session.move(step, Status.DONE, code=code, record_id=written.id, written_at=written.at)
    session.note(
        Event.TOOL_RESULT,
        step,
        code="ok",
        figures={"latency_ms": latency_ms, "wrote": True, "read_back": code == "confirmed"},
        record_id=written.id,
        result_hash=content_hash(written.response),
    )
    if written.response:
        session.keep(VaultItem.Kind.RESPONSE, canonical(written.response).encode())


def _failed(session: Session, step: Step, error: CrmError | SendError) -> None:
    started, rule = step.status == Status.STARTED, contract_for(session, step)
    if failures.is_own_pacing(error) and not started:
        raise Pause(error.code, seconds=error.retry_after or 1)
    errors = [*step.errors, error.code]
    code = error.code
    if started and error.may_have_landed:
        status: str = Status.UNKNOWN
    elif failures.may_retry(error, rule, errors, len(errors)):
        status, code = _ready_status(step), step.code
    else:
        status = Status.FAILED
    with session.commit():
        session.move(step, status, code=code, detail=error.detail, errors=errors)
        if not started:  # it failed while getting ready, which counts all the same
            session.add(tool_calls=1)
        failures.note(session, step.tool, error, step)
    if status in READY:
        failures.back_off(error, rule, len(errors))


def _read_back(session: Session, step: Step) -> None:
    """Look for the write. It is never sent again: not finding it proves nothing."""
    tool, found = tool_of(step), None
    if can_look := isinstance(tool, WriteTool):
        try:
            reader = Reader(contract_for(session, step).timeout_ms / 1000)
            found = tool.read_back(reader, Change(**step.change), step.reference)
        except CrmError:
            found = None
    looks = step.looks
    with session.commit():
        if found:
            _done(session, step, found, "confirmed")
        elif can_look and looks < len(READ_BACK_WAITS):
            session.move(step, Status.UNKNOWN, looks=looks + 1)
        else:
            give_up_on(session, step)
    if step.status == Status.UNKNOWN:
        raise Pause("read_back", seconds=READ_BACK_WAITS[looks])


def give_up_on(session: Session, step: Step) -> None:
    session.move(step, Status.HANDED_OFF, code="may_have_happened")
    session.note(Event.DECISION, step, code=step.code, figures={"decision": "escalate"})
