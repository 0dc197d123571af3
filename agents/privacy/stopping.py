"""Ending the runs of a person who is being erased, whatever a worker is doing with them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from agents.models import Run, Step
from agents.models.runs import unfinished_runs
from agents.review import binding
from agents.running import recovery, writing
from agents.running.session import Session, lease_end
from governance.actors import Actor
from governance.audit.events import Event

ERASED = "erased"
Status = Step.Status


def stop(run_id: int, *, actor: Actor) -> None:
    """Unlike any other stop, this one leaves no handoff: there is nobody left to help."""
    with _seized(run_id) as session:
        if session is None:
            return
        _drop(session, session.steps, ERASED)
        session.set(stop_reason=Run.StopReason.HALTED, stop_code=ERASED)
        session.release(Run.Status.FINISHED, wait_code="", due_at=None, finished_at=timezone.now())
        run = session.run
        figures = {
            "outcome": run.stop_reason,
            "tokens": run.tokens,
            "cost_usd": f"{run.cost_usd:f}",
            "model_calls": run.model_calls,
            "tool_count": run.tool_calls,
        }
        session.note(Event.SESSION_END, actor=actor, code=ERASED, figures=figures)


def interrupt(run_id: int, step_ids: list[int], code: str) -> None:
    """Drop some steps of someone else's run, and have it start again from what is stored."""
    with _seized(run_id) as session:
        if session is None:
            return
        _drop(session, [step for step in session.steps if step.pk in step_ids], code)
        session.release(Run.Status.QUEUED, due_at=timezone.now())


@contextmanager
def _seized(run_id: int) -> Iterator[Session | None]:
    """Take the lease. From then on every commit of the worker that had it fails."""
    lease = uuid.uuid4()
    run = unfinished_runs().filter(pk=run_id)
    if not run.update(status=Run.Status.RUNNING, lease=lease, lease_until=lease_end()):
        yield None
        return
    session = Session(Run.objects.get(pk=run_id), lease)
    with session.commit():
        recovery.write_off(session)
        yield session


def _drop(session: Session, steps: list[Step], code: str) -> None:
    for step in steps:
        if step.status == Status.PLANNED:
            step.move(Status.SKIPPED, code=code)
        elif step.status == Status.UNKNOWN:
            writing.give_up_on(session, step)
        # A person may approve it at this very moment; `lapse` then reads the new status.
        while step.status in binding.PENDING:
            binding.lapse(step, code)
