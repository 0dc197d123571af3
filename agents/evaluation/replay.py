"""Walking past plans again under another policy. No model or CRM is called."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from agents.models import Run, Step
from agents.runs import judging
from agents.runs.cases import stored_properties
from governance.containment import guard
from governance.containment.guard import Call, Decision, RunState, Verdict
from governance.models import Intent
from governance.policy import rules, snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.terms import BY_AN_AGENT

Status = Step.Status
EXAMPLES = 5  # runs named for each kind of difference
PLANNING = ""  # in the place of a tool: whether a run without steps gets to its plan


class RunRow(NamedTuple):
    pk: int
    created_at: datetime
    planned: bool
    intent: str
    revisions: int
    tool_calls: int
    model_calls: int
    active_ms: int
    stop_code: str
    deal_amount: str
    rep__owner_id: str | None


class StepRow(NamedTuple):
    tool: str
    revision: int
    judgement: Any
    status: str
    code: str
    errors: list[str]


class Shift(NamedTuple):
    tool: str
    today: Verdict
    candidate: Verdict


@dataclass
class Difference:
    count: int = 0
    run_ids: list[int] = field(default_factory=list)


@dataclass
class Replay:
    steps: int = 0
    is_partial: bool = False  # the period holds more steps than were walked
    differences: dict[Shift, Difference] = field(default_factory=dict)

    @property
    def changed(self) -> int:
        return sum(difference.count for difference in self.differences.values())


def replay(candidate: PolicySnapshot, *, since: datetime, limit: int | None = None) -> Replay:
    """Walk the runs with the newest `limit` steps under today's policy and under `candidate`."""
    result = Replay()
    runs = Run.objects.filter(origin__in=BY_AN_AGENT, created_at__gte=since)
    runs = runs.filter(Q(planned=True) | Q(model_calls__gt=0) | Q(agent__isnull=False))
    if limit is not None:
        newest = Step.objects.filter(run__in=runs).order_by("-pk").values_list("run", flat=True)
        for run_id in newest[limit : limit + 1]:
            runs, result.is_partial = runs.filter(pk__gt=run_id), True
    today, tried = Walk(snapshots.current()), Walk(candidate)
    needs_properties = today.policy.ruled_properties or candidate.ruled_properties
    properties = stored_properties(runs) if needs_properties else {}
    for past in _past_runs(runs):
        past.properties = properties.get(past.run.pk, {})
        result.steps += len(past.judged) or 1
        for (tool, before), (_tool, after) in zip(today(past), tried(past), strict=True):
            if (before.decision, before.dry) != (after.decision, after.dry):
                difference = result.differences.setdefault(Shift(tool, before, after), Difference())
                difference.count += 1
                if past.run.pk not in difference.run_ids:
                    difference.run_ids = [past.run.pk, *difference.run_ids][:EXAMPLES]
    return result


def _past_runs(runs: QuerySet[Run]) -> Iterator["PastRun"]:
    """As plain rows from one query, since a year holds too many steps for model instances."""
    columns = [*RunRow._fields, *(f"steps__{name}" for name in StepRow._fields)]
    rows = runs.order_by("pk", "steps__pk").values_list(*columns).iterator()
    width = len(RunRow._fields)
    for run, group in groupby(rows, key=lambda row: row[:width]):
        steps = (StepRow._make(row[width:]) for row in group)
        yield PastRun(RunRow._make(run), [step for step in steps if step.tool is not None])


class PastRun:
    """What a run needed, which is more than it used if a limit stopped it."""

    def __init__(self, run: RunRow, steps: list[StepRow]) -> None:
        self.run = run
        self.properties: dict[str, str] = {}
        self.judged = [step for step in steps if "facts" in (step.judgement or ())]
        self.plan = [s for s in self.judged if run.planned and s.revision == run.revisions]
        self.refused = self.judged[: len(self.judged) - len(self.plan)]
        called = (Status.SIMULATED, Status.STARTED, Status.DONE)
        by_steps = sum(len(step.errors) + (step.status in called) for step in steps)
        self.reads = max(0, run.tool_calls - by_steps)

    def values(self, policy: PolicySnapshot) -> dict[str, str]:
        """For rules, where a step's own record lacks them: no rule asked for them at the time."""
        run = self.run
        owner = {rules.OWNER: run.rep__owner_id} if run.rep__owner_id else {}
        return {
            **judging.property_values(self.properties, policy),
            **judging.time_values(run.created_at, policy),
            **owner,
            rules.AMOUNT: run.deal_amount,
        }

    def limit_on_planning(self, policy: PolicySnapshot) -> str:
        run = self.run
        stopped_by = "" if run.planned else run.stop_code
        limits = policy.limits(run.intent)
        # The default's limits apply until a first plan names the intent.
        early = limits if run.revisions else policy.limits(Intent.DEFAULT)
        if self.reads + (stopped_by == "max_tool_calls") > early.max_tool_calls:
            return "max_tool_calls"
        if run.revisions + (stopped_by == "max_planner_revisions") > limits.max_planner_revisions:
            return "max_planner_revisions"
        if stopped_by and self._ms_before_last_call() > early.max_wall_time * 1000:
            return "max_wall_time"
        return ""

    def limit_before(self, step: StepRow, calls: int, policy: PolicySnapshot) -> str:
        limits = policy.limits(self.run.intent)
        if calls >= policy.tool_calls_per_run:
            return "tool_calls_per_run"
        if calls >= limits.max_tool_calls:
            return "max_tool_calls"
        if self._ms_before(step) > limits.max_wall_time * 1000:
            return "max_wall_time"
        return ""

    def _ms_before_last_call(self) -> float:
        """Time is checked before a model call, so the last call's own does not count."""
        run = self.run
        if run.stop_code == "max_wall_time":
            return run.active_ms
        return run.active_ms * (1 - 1 / max(1, run.model_calls))

    def _ms_before(self, step: StepRow) -> int:
        if (reached := step.judgement.get("reached_ms")) is not None:
            return int(reached)
        if step.code == "not_reached":
            return self.run.active_ms
        # Release 0.1.0 did not time its steps. One that was reached was within its own limit.
        then = snapshots.load(step.judgement["versions"][0]).limits(self.run.intent)
        return min(self.run.active_ms, then.max_wall_time * 1000)


class Walk:
    """Goes through runs, oldest first, counting as the executor would have under `policy`.

    The stored counts will not do: a step that waited then, and runs now, uses up a limit.
    """

    def __init__(self, policy: PolicySnapshot) -> None:
        self.policy, self.index = policy, rules.Index(policy.rules.values())
        self.written: dict[str, deque[datetime]] = defaultdict(deque)  # by tool

    def __call__(self, past: PastRun) -> Iterator[tuple[str, Verdict]]:
        """Each step's tool and verdict. A limit that ends the run is a denial with its name."""
        values = past.values(self.policy) if self.policy.rules else {}
        for step in past.refused:  # none of these ran, so they use up nothing
            yield step.tool, self._judge(step, values)
        stop = past.limit_on_planning(self.policy)
        if not past.plan:
            yield PLANNING, Verdict(Decision.DENY if stop else Decision.ALLOW, stop or "allowed")
        calls, writes = past.reads, 0
        for step in past.plan:
            if stop := stop or past.limit_before(step, calls, self.policy):
                yield step.tool, Verdict(Decision.DENY, stop)
                continue
            written = self._last_hour(step.tool, past.run.created_at)
            # A backlog is written in a shorter time than it came in, which the stored count shows.
            this_hour = max(len(written), step.judgement["facts"].get("writes_this_hour", 0))
            verdict = self._judge(step, values, writes=writes, writes_this_hour=this_hour)
            yield step.tool, verdict
            is_needless = step.status == Status.SKIPPED and step.code != "not_reached"
            if (verdict.dry or verdict.decision == Decision.ALLOW) and not is_needless:
                calls += 1
                writes += guard.counts_as_write(step.tool, self.policy)
                if not verdict.dry:
                    written.append(past.run.created_at)

    def _judge(self, step: StepRow, values: dict[str, str], **counts: Any) -> Verdict:
        facts = step.judgement["facts"]
        state = RunState(**facts | counts | {"values": values | facts.get("values", {})})
        return guard.judge(Call(**step.judgement["call"]), state, self.policy, self.index)

    def _last_hour(self, tool: str, now: datetime) -> deque[datetime]:
        written = self.written[tool]
        while written and written[0] <= now - timedelta(hours=1):
            written.popleft()
        return written


def candidate(
    policy: PolicySnapshot,
    *,
    dry_run: bool,
    modes: Mapping[str, str],
    access: Mapping[tuple[str, str], str],
    intent: str,
    limits: Mapping[str, int],
) -> PolicySnapshot:
    """`policy` with changes. `access` is by pipeline and stage id; `limits` are for `intent`."""
    values = policy.model_dump()
    values["dry_run"] = dry_run
    for name, mode in modes.items():
        values["tools"][name]["mode"] = mode
    for (pipeline_id, stage_id), level in access.items():
        values["stages"][pipeline_id][stage_id]["access"] = level
    for limit, value in limits.items():
        heirs = Intent.objects.filter(**{limit: None}) if intent == Intent.DEFAULT else ()
        for name in (intent, *(heir.name for heir in heirs)):
            values["intents"][name][limit] = value
    return PolicySnapshot.model_validate(values)
