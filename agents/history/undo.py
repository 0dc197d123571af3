"""Taking back what the agent wrote. An undo is a run: `agents.execution.undoing` carries it out."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from agents.execution import undoing
from agents.models import Run, Step
from agents.models.runs import concerning, unfinished_runs
from agents.review import binding
from agents.runs import jobs
from agents.tools import LOG, MAIL_TOOLS, catalogue, tool_of
from crm import identities
from crm.errors import CrmError
from crm.records import RecordType
from crm.snapshot import Snapshot
from crm.tools.base import Change, Refusal, WriteTool
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.models import AuditEntry, Event
from governance.policy import snapshots
from governance.reasons import explain
from governance.terms import BY_AN_AGENT, Origin
from governance.text import required_reason

Status = Step.Status
LOOKUP_SECONDS = 4
MAX_WRITES = 10_000
MAX_CHECKED = 1000  # by a preview: some twenty calls to HubSpot
MAX_LISTED = 200  # mails, doubtful writes and unfinished runs, each


@dataclass(frozen=True)
class Selection:
    """One step, one run, one customer or a time window. Several together narrow each other."""

    step: int | None = None
    run: int | None = None
    customer: str = ""
    since: datetime | None = None
    until: datetime | None = None
    merged: tuple[str, ...] = ()  # the customer's other ids

    def __post_init__(self) -> None:
        if not (self.step or self.run or self.customer or self.since):
            raise Invalid(_("Choose a step, a run, a customer or a time to undo from."))
        if self.customer and not re.fullmatch(r"(company|contact)-[0-9]{1,19}", self.customer):
            raise Invalid(_("Give a customer as company-123 or contact-123."), field="customer")
        if self.since and self.until and self.until <= self.since:
            raise Invalid(_("The end must come after the start."), field="until")

    def with_merged(self) -> Self:
        """Add the ids that were merged, which earlier runs still carry. Raises `CrmError`."""
        kind, _dash, number = self.customer.partition("-")
        if not number:
            return self
        record: RecordType = "company" if kind == "company" else "contact"
        ids = identities.known_as(record, [number], timeout=LOOKUP_SECONDS) - {number}
        return replace(self, merged=tuple(f"{kind}-{each}" for each in sorted(ids)))

    def steps(self) -> QuerySet[Step]:
        """The agent's steps that got as far as a call, newest first."""
        steps = Step.objects.filter(self._of_runs("run__"), started_at__isnull=False)
        if self.step:
            steps = steps.filter(pk=self.step)
        return steps.filter(self._within("started_at")).order_by("-started_at", "-pk")

    def unfinished(self) -> QuerySet[Run]:
        """The selected runs that may yet write."""
        runs = unfinished_runs().filter(self._of_runs())
        if self.step:
            return runs.filter(steps=self.step)
        if self.since or self.until:
            wrote = Exists(self.steps().filter(run=OuterRef("pk")))
            return runs.filter(self._within("created_at") | wrote)
        return runs

    def _of_runs(self, prefix: str = "") -> Q:
        wanted: dict[str, object] = {"origin__in": BY_AN_AGENT, "former_portal": ""}
        if self.run:
            wanted["pk"] = self.run
        runs = Q(**{prefix + name: value for name, value in wanted.items()})
        return runs & concerning([self.customer, *self.merged], prefix) if self.customer else runs

    def _within(self, column: str) -> Q:
        bounds = {f"{column}__gte": self.since, f"{column}__lt": self.until}
        return Q(**{name: value for name, value in bounds.items() if value})


class Item(NamedTuple):
    step: Step
    code: str  # from `governance.reasons`


@dataclass
class Preview:
    revert: list[Step] = field(default_factory=list)
    left: list[Item] = field(default_factory=list)
    cannot_recall: list[Item] = field(default_factory=list)
    may_have_happened: list[Step] = field(default_factory=list)
    unfinished: list[Run] = field(default_factory=list)
    already_undone: int = 0  # or being undone now
    # Writes that the preview did not compare with HubSpot. The undo itself checks every one.
    unchecked: int = 0
    crm_error: str = ""


def preview(selection: Selection, *, actor: Actor) -> Preview:
    """What `start` would do now. Reads HubSpot and changes nothing."""
    actor.require(Can.OPERATE)
    with suppress(CrmError):  # the comparison below reports it
        selection = selection.with_merged()
    writes = _to_undo(selection)
    found = Preview(
        may_have_happened=list(_in_doubt(selection)),
        unfinished=list(selection.unfinished().order_by("pk")[:MAX_LISTED]),
        already_undone=_writes(selection).filter(_is_dealt_with())[:MAX_WRITES].count(),
        cannot_recall=[Item(mail, "cannot_recall") for mail in _sent_mail(selection)],
    )
    try:
        _compare(writes[:MAX_CHECKED], found)
    except CrmError as error:
        found.crm_error = error.code
    found.unchecked = len(writes) - len(found.revert) - len(found.left)
    found.cannot_recall += _side_effects(writes)
    return found


def start(selection: Selection, *, actor: Actor, reason: str) -> Run:
    """Queue the undo. A repeat that finds nothing new to do returns the earlier undo."""
    actor.require(Can.OPERATE)
    reason = required_reason(reason)
    try:
        selection = selection.with_merged()
    except CrmError as error:  # without the merged ids, the undo could miss writes
        why = {"why": explain(error.code)}
        message = _("The facts cannot be checked just now. %(why)s") % why
        raise Conflict(message, code=error.code) from error
    return _queue(selection, actor, reason)


@transaction.atomic
def _queue(selection: Selection, actor: Actor, reason: str) -> Run:
    locks.hold("undo")  # so that no write is in two undos at once
    writes = _to_undo(selection)
    stopped = [] if selection.step else _stop_planned_steps(selection, actor)
    if not (writes or stopped) and (earlier := _earlier_undo(selection)):
        return earlier
    with translation.override(snapshots.current().language):
        summary = _("Undo what the agent changed.")
    run = Run.objects.create(origin=Origin.UNDO, planned=True, ordered_by=actor.id, summary=summary)
    Step.objects.bulk_create((undoing.step_against(write, run) for write in writes), batch_size=500)
    record(
        Event.UNDO_REQUESTED,
        actor=actor,
        channel=run.channel,
        run_id=run.pk,
        figures={
            "writes": len(writes),
            "stopped_steps": stopped,
            "sent_mail": [step.pk for step in _sent_mail(selection)],
            "in_doubt": [step.pk for step in _in_doubt(selection)],
            "unfinished": list(selection.unfinished().values_list("pk", flat=True)[:MAX_LISTED]),
        },
        target=f"customer:{selection.customer}" if selection.customer else "",
        selection=asdict(selection),
        reason=reason,
    )
    jobs.enqueue_run(run.pk)
    return run


@dataclass(frozen=True)
class Progress:
    total: int
    reverted: int
    undone: list[Step]  # the undo's own steps, one for each write that was reverted
    to_go: int
    left: list[Item]
    failed: list[Item]  # starting the undo again tries these once more
    cannot_recall: list[Item]
    may_have_happened: list[Step]
    unfinished: list[Run]
    request: AuditEntry


def progress(run: Run) -> Progress:
    request = AuditEntry.objects.get(run_id=run.pk, event=Event.UNDO_REQUESTED)
    tries = undoing.tries_by_write(run.steps.select_related("undoes"))
    left: list[Item] = []
    failed: list[Item] = []
    reverted, undone = [], []
    for *_earlier, step in tries:
        if step.undoes is None:
            continue
        if step.status == Status.DONE or step.code == "already_undone":
            reverted.append(step.undoes)
            undone.append(step)
        elif step.status in (Status.FAILED, Status.HANDED_OFF) or step.code == "not_reached":
            failed.append(Item(step.undoes, step.code))
        elif step.status == Status.SKIPPED:
            left.append(Item(step.undoes, step.code))
    mails = Step.objects.filter(pk__in=request.figures["sent_mail"])
    return Progress(
        total=len(tries),
        reverted=len(reverted),
        undone=undone,
        to_go=len(tries) - len(reverted) - len(left) - len(failed),
        left=left,
        failed=failed,
        cannot_recall=[*(Item(mail, "cannot_recall") for mail in mails), *_side_effects(reverted)],
        may_have_happened=list(Step.objects.filter(pk__in=request.figures["in_doubt"])),
        unfinished=list(Run.objects.filter(pk__in=request.figures["unfinished"]).order_by("pk")),
        request=request,
    )


def _undoable() -> list[str]:
    return [name for name, tool in catalogue().items() if isinstance(tool, WriteTool)]


def _writes(selection: Selection) -> QuerySet[Step]:
    return selection.steps().filter(tool__in=_undoable(), status=Status.DONE)


def _sent_mail(selection: Selection) -> QuerySet[Step]:
    return selection.steps().filter(tool__in=MAIL_TOOLS, status=Status.DONE)[:MAX_LISTED]


def _in_doubt(selection: Selection) -> QuerySet[Step]:
    tools = [*_undoable(), *MAIL_TOOLS]
    return selection.steps().filter(tool__in=tools, status__in=Step.IN_DOUBT)[:MAX_LISTED]


def _is_dealt_with() -> Q:
    under_way = Step.objects.filter(undoes=OuterRef("pk"), run__finished_at=None)
    return Q(undoing.is_undone()) | Q(Exists(under_way))


def _to_undo(selection: Selection) -> list[Step]:
    if selection.step and not Step.objects.filter(pk=selection.step).exists():
        raise Invalid(_("There is no such step."), field="step")
    if selection.run and not Run.objects.filter(pk=selection.run).exists():
        raise Invalid(_("There is no such run."), field="run")
    named = Step.objects.filter(Q(pk=selection.step or 0) | Q(run=selection.run or 0))
    if named.exclude(run__former_portal="").exists():
        raise Conflict(explain("former_portal"), code="former_portal")
    wanted = _writes(selection).exclude(_is_dealt_with()).defer("judgement")
    if wanted.order_by()[MAX_WRITES:].exists():
        raise Invalid(_("That is more than 10,000 changes. Undo the newest part first."))
    return [write for write in wanted if write.change]  # an erased one has nothing to go by


def _earlier_undo(selection: Selection) -> Run | None:
    steps = Step.objects.filter(undoes__in=_writes(selection).order_by())
    return Run.objects.filter(pk__in=steps.values("run")).order_by("pk").last()


def _stop_planned_steps(selection: Selection, actor: Actor) -> list[int]:
    """A run that was paused in mid-plan, by a halt say, would carry on after the undo."""
    resting = selection.unfinished().filter(planned=True).exclude(status=Run.Status.RUNNING)
    stopped = []
    for run in resting.select_for_update(no_key=True):  # no worker can claim it meanwhile
        for step in run.steps.filter(status=Status.PLANNED).exclude(tool=LOG):
            step.move(Status.SKIPPED, code="by_undo")
            binding.audit_step(
                Event.DECISION, step, actor, code="by_undo", figures={"decision": "skip"}
            )
            stopped.append(step.pk)
    return stopped


def _compare(writes: list[Step], found: Preview) -> None:
    """Simulate the undo in order, so that each write is checked after those undone before it."""
    snapshot, tools = Snapshot(), _tools_of(writes)
    for name, tool in tools.items():
        own = [write for write in writes if write.tool == name]
        tool.preload(snapshot, [(Change(**write.change), write.record_id) for write in own])
    standing: dict[str, list[Step]] = defaultdict(list)
    for other in undoing.standing_writes(write for write in writes if tools[write.tool].field):
        standing[Change(**other.change).target].append(other)
    for write in writes:
        target = Change(**write.change).target
        try:
            inverse = undoing.inverse_of(write, snapshot, standing[target])
        except Refusal as refusal:
            found.left.append(Item(write, refusal.code))
        else:
            found.revert.append(write)
            of, record_id = inverse.about
            snapshot.suppose(record_id, inverse.after, of)
            snapshot.suppose_archived(inverse.record_id)
            standing[target] = [other for other in standing[target] if other != write]


def _tools_of(writes: list[Step]) -> dict[str, Any]:
    return {name: tool_of(write) for name, write in {each.tool: each for each in writes}.items()}


def _side_effects(writes: list[Step]) -> list[Item]:
    policy, tools = snapshots.current(), _tools_of(writes)
    return [
        Item(write, code)
        for write in writes
        if write.change
        for code in tools[write.tool].side_effects(Change(**write.change), policy)
    ]
