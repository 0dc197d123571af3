"""The sweeper: PostgreSQL says what is due, whatever became of the workers or of Redis."""

import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Run, Step
from agents.models.runs import unfinished_runs
from agents.runs import halted, jobs, rehearsing, turns
from agents.runs.context import RunContext, lock_steps
from agents.runs.stops import TURN
from governance.actors import SYSTEM
from governance.alerts import outbox
from governance.containment import halts
from governance.models.events import Event
from governance.terms import Origin

MAX_ENQUEUED = 1000  # per sweep; the rest follow as the queue drains
MAX_CRASHES = 3  # then the run is handed off
STUCK_WAIT = timedelta(minutes=15)


def sweep() -> None:
    expired = unfinished_runs().filter(status=Run.Status.RUNNING, lease_until__lt=timezone.now())
    for run_id, lease in expired.values_list("pk", "lease"):
        recover(run_id, lease)
    halts.reconcile()
    halted.release()
    rehearsing.admit()
    queued, in_front = jobs.queued_runs()
    due = due_runs()
    awaited = due_runs(_a_person_waits()) if due else []
    # Newest first, so that the oldest ends up in front. A job further back then finds nothing due.
    for run_id in reversed(awaited):
        if run_id not in in_front:
            jobs.enqueue_run(run_id, at_front=True)
    for run_id in due:
        if run_id not in queued and run_id not in awaited:
            jobs.enqueue_run(run_id)


def _a_person_waits() -> Q:
    """These runs go ahead of new mail, though each still waits for its customer's turn."""
    approved = Step.objects.filter(run=OuterRef("pk"), status=Step.Status.APPROVED)
    again = Q(redraft_of__isnull=False) | Q(rerun_of__isnull=False)
    return Q(origin__in=[Origin.UNDO, Origin.SYNTHETIC]) | again | Q(Exists(approved))


def due_runs(*only: Q) -> list[int]:
    due = unfinished_runs().filter(
        *only, status__in=[Run.Status.QUEUED, Run.Status.WAITING], due_at__lte=timezone.now()
    )
    unblocked = due.filter(~Q(wait_code=TURN) | ~turns.is_blocked())
    return list(unblocked.order_by("pk").values_list("pk", flat=True)[:MAX_ENQUEUED])


@transaction.atomic
def recover(run_id: int, lease: uuid.UUID | None, *, crashed: bool = True) -> None:
    """Take a run from a worker that crashed or froze. Whatever it had begun may have happened."""
    if lease is None:
        return
    lock_steps(run_id)
    run = Run.objects.select_for_update(no_key=True).filter(pk=run_id, lease=lease).first()
    if run is None:
        return
    context = RunContext(run)
    doubts = abandon_calls(context)
    if crashed:
        context.add(crashes=1)
        context.audit(Event.RECOVERED, actor=SYSTEM, figures={"crashes": run.crashes, **doubts})
    due_at = timezone.now()
    if crashed and run.crashes > MAX_CRASHES:  # even handing it off has failed
        due_at += STUCK_WAIT
        outbox.send(
            "stuck",
            _("Run %(run)s keeps crashing and cannot be handed off. The worker's log says why."),
            {"run": run.pk},
            link=run.get_absolute_url(),
        )
    context.release(Run.Status.QUEUED, due_at=due_at)
    context.save()
    jobs.enqueue_run(run_id)


def abandon_calls(context: RunContext) -> dict[str, int]:
    """Give up on the calls under way: a write becomes unknown, a model call counts in full."""
    started = [step for step in context.steps if step.status == Step.Status.STARTED]
    doubts = {"unknown_steps": len(started), "lost_model_calls": int(bool(context.run.reserved_on))}
    for step in started:
        step.move(Step.Status.UNKNOWN, context.batch)
    context.settle_reservation(context.run.reserved_usd)
    return doubts
