"""What is amiss in a rehearsed plan: by the labels, the grades, the reps, and checks on drafts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.evaluation import shipped
from agents.models import Grade, Rehearsal, Result, Run, Step
from agents.models.rehearsals import CUT_SHORT
from agents.review import flags, words
from agents.runs import simulation
from agents.tools import label_of, sends_mail
from crm.tools.ask_human import AskHuman
from crm.tools.schedule_follow_up import ScheduleFollowUp
from crm.tools.set_stage import SetStage
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Mode

Agreement, Change = Result.Agreement, Result.Change
TO_A_PERSON = ("human_topic", "human_intent")
DECISIVE = ("stage", "amount", "value")  # two steps differ only if these arguments do
WEEK = timedelta(days=7)  # in which a rep's move counts as following a mail
SAME_WORDS = 0.7  # a model never words a draft the same twice


@dataclass(frozen=True)
class Row:
    run: Run
    before: list[str] | None  # what was amiss; None if there is nothing to compare with
    after: list[str]
    earlier: Run | None = None

    @property
    def change(self) -> str:
        if self.before is None or self.earlier is None:
            return ""
        if len(self.after) != len(self.before):
            return Change.BETTER if len(self.after) < len(self.before) else Change.WORSE
        return Change.SAME if _is_alike(self.earlier, self.run) else Change.CHANGED


@dataclass(frozen=True)
class Score:
    total: int
    rows: list[Row]  # the finished ones
    cost: Decimal  # without the baseline's
    baseline_cost: Decimal

    @property
    def is_finished(self) -> bool:
        return len(self.rows) == self.total

    @property
    def after(self) -> int:
        return sum(not row.after for row in self.rows)

    @property
    def before(self) -> int | None:
        known = [row.before for row in self.rows if row.before is not None]
        return known.count([]) if known else None

    @property
    def listed(self) -> list[Row]:
        return [row for row in self.rows if row.after or row.before or row.change == Change.CHANGED]


def score(rehearsal: Rehearsal) -> Score:
    """For shipped or graded tickets, which are few enough to score whenever it is asked."""
    runs = list(with_plans(rehearsal.runs.all()))
    baseline = list(with_plans(rehearsal.baseline.runs.all())) if rehearsal.baseline else []
    kept = [run for run in runs if run.emptied_at is None and run.stop_code not in CUT_SHORT]
    policy = simulation.as_tried(snapshots.load(rehearsal.policy_version), rehearsal)
    if rehearsal.source == Rehearsal.Source.SHIPPED:
        rows = _by_labels(kept, baseline, policy)
    else:
        rows = _by_grades(kept)
    cost, baseline_cost = (
        sum((run.cost_usd for run in each), Decimal(0)) for each in (runs, baseline)
    )
    return Score(len(kept) + len(rehearsal.pending), list(rows), cost, baseline_cost)


def with_plans(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.select_related("ticket").prefetch_related("steps", "questions").order_by("pk")


def earlier_runs(runs: Sequence[Run]) -> dict[str, Run]:
    """The graded or backtested runs that these rehearse, by `Run.rehearses`."""
    found = with_plans(Run.objects.filter(pk__in=[run.rehearses for run in runs]))
    found = found.select_related("result", "rehearsal").prefetch_related("grades__step")
    return {str(run.pk): run for run in found}


def draft_of(run: Run) -> str:
    return next((str(s.arguments.get("body", "")) for s in run.plan if sends_mail(s)), "")


def move_of(run: Run) -> Step | None:
    moves = (step for step in run.plan if step.status == Step.Status.SIMULATED)
    return next((step for step in moves if step.tool == SetStage.contract.name), None)


def agreement(run: Run, reps: Result, backtest: Rehearsal) -> str:
    """How the run's move compares with those of the reps. Empty if there is none to compare."""
    if (move := move_of(run)) is None:
        return Agreement.REPS_ONLY if reps.moved_first and run.model_calls and run.planned else ""
    if move.change["after"][SetStage.field] in reps.moves:
        return Agreement.SAME
    if reps.moves:
        return Agreement.OTHER
    is_recent = run.ticket and run.ticket.received_at + WEEK > backtest.created_at
    return Agreement.TOO_EARLY if is_recent else Agreement.AGENT_ONLY


def beside_backtest(run: Run, earlier: Run, then: PolicySnapshot, tried: PolicySnapshot) -> Row:
    before = list(_against_reps(earlier, earlier, then))
    return Row(run, before, list(_against_reps(run, earlier, tried)), earlier)


def _against_reps(run: Run, backtested: Run, policy: PolicySnapshot) -> Iterator[str]:
    """Where a person has graded the move, that grade counts instead of what the reps did."""
    grades = list(backtested.grades.all())
    if _broke_off(run):
        yield run.why
    else:
        yield from _against_grades(run, backtested, grades)
    graded = {grade.step.tool if grade.step else SetStage.contract.name for grade in grades}
    assert backtested.rehearsal is not None
    differs = agreement(run, backtested.result, backtested.rehearsal) in Result.DISAGREEMENTS
    if differs and SetStage.contract.name not in graded:
        yield _("The reps moved the deal differently.")
    for question in run.questions.all():
        yield _("Could not answer: %(question)s") % {"question": question.text}
    yield from _unsourced(run, policy)


def _by_labels(runs: list[Run], baseline: list[Run], policy: PolicySnapshot) -> Iterator[Row]:
    earlier = {run.rehearses: run for run in baseline if run.stop_code not in CUT_SHORT}
    for run in runs:
        old = earlier.get(run.rehearses)
        if run.finished_at and (old is None or old.finished_at):
            before = list(_against_labels(old, policy)) if old else None
            yield Row(run, before, list(_against_labels(run, policy)), old)


def _by_grades(runs: list[Run]) -> Iterator[Row]:
    earlier = earlier_runs(runs)
    for run in runs:
        if run.finished_at:
            old = earlier[run.rehearses]
            grades = list(old.grades.all())
            before = [_("Graded wrong.") for grade in grades if not grade.right]
            after = [run.why] if _broke_off(run) else list(_against_grades(run, old, grades))
            yield Row(run, before, after, old)


def _tools_of(run: Run) -> set[str]:
    tools = {step.tool for step in run.plan}
    return tools | {AskHuman.contract.name} if run.stop_code in TO_A_PERSON else tools


def _broke_off(run: Run) -> bool:
    return not run.planned and run.stop_code not in TO_A_PERSON


def _against_labels(run: Run, policy: PolicySnapshot) -> Iterator[str]:
    if _broke_off(run):
        yield run.why
        return
    if (ticket := shipped.tickets().get(run.rehearses)) is None:
        yield _("This ticket no longer ships with Inkader.")
        return
    expected, tools = ticket.expected, _tools_of(run)
    if run.intent and run.intent not in expected.intents:
        yield _("Read it as '%(intent)s'.") % {"intent": run.intent}
    for tool in expected.required_tools:
        rule = policy.tools[tool]
        if tool not in tools and rule.mode != Mode.OFF and not rule.unanswered:
            yield _left_out(tool)
    for tool in expected.forbidden_tools:
        if tool in tools:
            yield _should_not(tool)
    for step in run.plan:
        if expected.stages and step.arguments.get("stage") not in (None, *expected.stages):
            yield _("Chose another stage.")
    # A rehearsal from before the tickets had a day and facts cannot be held to those.
    if run.ticket and policy.day_of(run.ticket.sent_at) == shipped.TODAY:
        yield from _against_content(run, ticket, policy)


def _against_content(
    run: Run, ticket: shipped.ShippedTicket, policy: PolicySnapshot
) -> Iterator[str]:
    expected = ticket.expected
    for step in run.plan:
        if expected.due and step.tool == ScheduleFollowUp.contract.name:
            first, last = map(str, expected.due)
            if not first <= str(step.arguments.get("due_date")) <= last:
                yield _("The task is not due between %(first)s and %(last)s.") % {
                    "first": first,
                    "last": last,
                }
    if draft := draft_of(run):
        if words.language_of(draft) != ticket.language:
            yield _("The draft is not in the customer's language.")
        said = " ".join(words.visible(draft).casefold().split())
        for wordings in expected.says:
            if not any(wording in said for wording in wordings):
                yield _("The draft does not say '%(words)s'.") % {"words": wordings[0]}
        yield from _unsourced(run, policy)


def _unsourced(run: Run, policy: PolicySnapshot) -> Iterator[str]:
    if draft := draft_of(run):
        for flag in flags.check(draft, run, policy).flags:
            yield _("Flagged in the draft: %(text)s") % {"text": f"{flag.text} ({flag.label})."}


def _against_grades(run: Run, graded: Run, grades: list[Grade]) -> Iterator[str]:
    gists = [_gist(step) for step in run.plan]
    if run.stop_code in TO_A_PERSON:
        gists.append((AskHuman.contract.name, *(None for _name in DECISIVE)))
    for grade in grades:
        if grade.step:
            if grade.right != (_gist(grade.step) in gists):
                yield (_left_out if grade.right else _should_not)(grade.step.tool)
        elif graded.plan:  # she graded that it left the deal where it was
            if grade.right == bool(move_of(run)):
                yield (_should_not if grade.right else _left_out)(SetStage.contract.name)
        elif grade.right == bool(gists):
            yield _("Acted where nothing was needed.") if gists else _("Did nothing again.")


def _gist(step: Step) -> tuple[object, ...]:
    return (step.tool, *map(step.arguments.get, DECISIVE))


def _is_alike(one: Run, other: Run) -> bool:
    """The same steps with the same verdicts, and drafts with the same figures and most words."""
    plans = [
        (run.stop_code, sorted(f"{_gist(s)} {s.needs_approval} {s.code}" for s in run.plan))
        for run in (one, other)
    ]
    old, new = draft_of(one), draft_of(other)
    figures = [{word for word in words.words_in(t) if word[0].isdigit()} for t in (old, new)]
    shared = min(words.share(old, new), words.share(new, old)) if old != new else 1
    return plans[0] == plans[1] and figures[0] == figures[1] and shared >= SAME_WORDS


def _left_out(tool: str) -> str:
    return _("Missed: %(tool)s.") % {"tool": label_of(tool)}


def _should_not(tool: str) -> str:
    return _("Should not have: %(tool)s.") % {"tool": label_of(tool)}
