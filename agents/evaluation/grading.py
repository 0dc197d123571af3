"""People say whether the agent was right. Going live and rehearsals rest on these grades."""

from collections import Counter, defaultdict
from datetime import datetime, time
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.evaluation import scoring
from agents.models import Grade, Rehearsal, Result, Run, Step
from agents.review import grades
from agents.tools import catalogue
from governance.actors import Actor, Can
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.policy.snapshots import PolicySnapshot
from governance.terms import BY_AN_AGENT
from governance.text import tidy

DAILY = 20
POOL = 1000  # the newest runs, from which the daily set is drawn
MAX_CORRECTION = 1000
IDLE = ""  # stands for the tool of a run that did nothing


class Pick(NamedTuple):
    run_id: int
    step_id: int | None


class DailySet(NamedTuple):
    graded: int
    waiting: list[Pick]


def gradable_steps() -> QuerySet[Step]:
    """What the agent would have done, what it did, and what a person decided on a card."""
    return Step.objects.filter(
        Q(status__in=[Step.Status.SIMULATED, Step.Status.DONE]) | Q(grades__isnull=False),
        tool__in=catalogue(),
        run__origin__in=BY_AN_AGENT,
        run__emptied_at=None,
    )


def is_backtested(run: Run) -> bool:
    return bool(run.rehearsal and run.rehearsal.is_backtest and not run.emptied_at)


def steps_in(run: Run) -> QuerySet[Step]:
    """Those that can be graded. A backtest's can, but they stay out of the log of live work."""
    if is_backtested(run):
        return run.steps.filter(status=Step.Status.SIMULATED)
    return gradable_steps().filter(run=run)


def is_idle(run: Run) -> bool:
    """Whether it is graded for doing nothing or, in a backtest, for not moving as the reps did."""
    if not is_backtested(run):
        return idle_runs().filter(pk=run.pk).exists()
    missed = Result.objects.filter(run=run, agreement=Result.Agreement.REPS_ONLY)
    return run.stop_code == "nothing_to_do" or missed.exists()


def disagreement_in(run: Run) -> Pick:
    move = scoring.move_of(run)
    return Pick(run.pk, move.pk if move else None)


def idle_runs() -> QuerySet[Run]:
    return Run.objects.filter(origin__in=BY_AN_AGENT, stop_code="nothing_to_do", emptied_at=None)


def daily_set(policy: PolicySnapshot) -> DailySet:
    """Where the last backtest and the reps differ; then the riskiest work, tools taking turns."""
    midnight = datetime.combine(policy.day_of(timezone.now()), time(), policy.zone)
    # Decisions on cards do not use up the day's set, or nobody would look at what needs none.
    asked_for = Grade.objects.filter(graded_at__gte=midnight, step__approval=None)
    today = asked_for.values_list("step__tool", flat=True)
    turns = Counter(tool or IDLE for tool in today)
    graded, queues = turns.total(), _ungraded_by_tool()
    waiting = _ungraded_disagreements()[: max(DAILY - graded, 0)]
    while graded + len(waiting) < DAILY and (tools := [tool for tool in queues if queues[tool]]):
        tool = min(tools, key=turns.__getitem__)
        turns[tool] += 1
        waiting.append(queues[tool].pop(0))
    return DailySet(graded, waiting)


def _ungraded_disagreements() -> list[Pick]:
    last = Rehearsal.objects.filter(source=Rehearsal.Source.LOGGED).values("pk")[:1]
    differ = Run.objects.filter(
        rehearsal__in=last, result__agreement__in=Result.DISAGREEMENTS, emptied_at=None, grades=None
    )
    return list(map(disagreement_in, differ.prefetch_related("steps").order_by("pk")[:DAILY]))


def _ungraded_by_tool() -> dict[str, list[Pick]]:
    pool = list(
        Run.objects.filter(origin__in=BY_AN_AGENT)
        .order_by("-pk")
        .values_list("pk", flat=True)[:POOL]
    )
    oldest = min(pool, default=0)
    steps = gradable_steps().filter(run__gte=oldest, grades=None, approval=None)
    steps = steps.order_by("-run__risk", "-pk")
    idle = idle_runs().filter(pk__gte=oldest, grades=None)
    queues: dict[str, list[Pick]] = defaultdict(list)
    for tool, run_id, step_id in steps.values_list("tool", "run", "pk"):
        queues[tool].append(Pick(run_id, step_id))
    for run_id in idle.order_by("-risk", "-pk").values_list("pk", flat=True)[:DAILY]:
        queues[IDLE].append(Pick(run_id, None))
    return queues


@transaction.atomic
def grade(
    pick: Pick, *, right: bool, actor: Actor, correction: str = "", replace: bool = False
) -> Grade:
    """Replaces one's own earlier grade, and with `replace` another's. The trail keeps both."""
    actor.require(Can.REVIEW)
    correction = "" if right else tidy(correction)
    if len(correction) > MAX_CORRECTION:
        raise Invalid(_("Keep the correction under 1,000 characters."), field="correction")
    run = Run.objects.get(pk=pick.run_id)
    step = steps_in(run).filter(pk=pick.step_id or 0).first()
    if not (step if pick.step_id else is_idle(run)):
        raise Conflict(_("Only what the agent did, or would have done, on real mail is graded."))
    locks.hold(f"grade:{run.pk}")
    by_others = Grade.objects.filter(run=run, step=step).exclude(graded_by=actor.user)
    if not replace and by_others.exists():
        message = _("Someone else has graded this already. Look at their verdict first.")
        raise Conflict(message, code="already_graded")
    return grades.store(run, step, right=right, correction=correction, actor=actor)
