"""How far each tool is trusted: the evidence, a person's promotion, and the way back."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import sqrt

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.models import Grade, Step
from agents.tools import label_of
from governance.actors import SYSTEM, Actor, Can
from governance.alerts import links, outbox
from governance.errors import Conflict, Invalid
from governance.models import Policy, ToolContract
from governance.policy import editing, snapshots
from governance.policy.snapshots import PolicySnapshot, ToolPolicy
from governance.terms import ALWAYS_CONFIRMED, BY_AN_AGENT, Effect, Mode, Tier

MIN_DAYS = 3
MIN_GRADED = 20
MIN_LOWER_BOUND = 0.8  # twenty out of twenty passes, and nineteen does not
RECENT_GRADES = 100  # so that a tool's early mistakes stop counting
Z = 1.96  # 95% confidence

# A live tool drops back when this many of a week's changes, and this share of those that people
# looked at, were undone or graded wrong.
DISTRUST_WINDOW = timedelta(days=7)
DISTRUST_COUNT = 3
DISTRUST_SHARE = 0.2


@dataclass(frozen=True)
class Evidence:
    days: int  # in dry-run, from the first step it would have taken
    graded: int
    misses: list[Grade]
    distrusted: bool

    @property
    def right(self) -> int:
        return self.graded - len(self.misses)

    @property
    def lower_bound(self) -> float:
        return wilson_lower_bound(self.right, self.graded)

    @property
    def lower_percent(self) -> int:
        return int(self.lower_bound * 100)  # rounded down, as befits a lower bound

    @property
    def is_enough(self) -> bool:
        return (
            self.days >= MIN_DAYS
            and self.graded >= MIN_GRADED
            and self.lower_bound >= MIN_LOWER_BOUND
            and not self.distrusted
        )


def wilson_lower_bound(right: int, total: int) -> float:
    if not right:
        return 0.0
    spread = Z * sqrt(right * (total - right) / total + Z**2 / 4)
    return (right + Z**2 / 2 - spread) / (total + Z**2)


def is_looser(mode: str, *, than: str) -> bool:
    return Mode.values.index(mode) > Mode.values.index(than)


def modes_of(tool: ToolContract | ToolPolicy) -> list[Mode]:
    """The modes that are possible, and mean something, for this tool. Strictest first."""
    # Reads and requests to a person change nothing, so there is nothing to simulate or confirm.
    if tool.tier in (Tier.READ, Tier.HANDOFF):
        return [Mode.OFF, Mode.LIVE]
    needs_a_person = tool.effect in ALWAYS_CONFIRMED or tool.tier == Tier.IRREVERSIBLE
    return [mode for mode in Mode if not (needs_a_person and mode == Mode.LIVE)]


def stricter_modes(tool: ToolContract) -> list[Mode]:
    return [mode for mode in modes_of(tool) if is_looser(tool.mode, than=mode)]


def evidence_for(name: str, policy: PolicySnapshot) -> Evidence:
    return evidence_by_tool([name], policy)[name]


def evidence_by_tool(names: Collection[str], policy: PolicySnapshot) -> dict[str, Evidence]:
    days = _days_dry(names, policy)
    distrusted = _distrusted(names, timezone.now() - DISTRUST_WINDOW)
    found = {}
    for name in names:  # a query each, since only that can stop at a tool's newest grades
        recent = Grade.objects.filter(step__tool=name).order_by("-graded_at")[:RECENT_GRADES]
        grades = list(recent.select_related("step").defer("step__judgement"))
        misses = [grade for grade in grades if not grade.right]
        found[name] = Evidence(days.get(name, 0), len(grades), misses, name in distrusted)
    return found


@transaction.atomic
def set_mode(name: str, mode: str, *, actor: Actor, reason: str = "") -> ToolContract:
    """Change a tool's mode. Thin evidence needs a reason, and so does a field tool going live."""
    actor.require(Can.OPERATE)
    if mode not in Mode.values:
        choices = {"modes": ", ".join(Mode.values)}
        raise Invalid(_("Choose one of: %(modes)s.") % choices, field="mode")
    editing.lock()
    tool = ToolContract.objects.get(name=name)
    if mode == tool.mode:
        return tool
    if tool.sets_id and mode == Mode.LIVE and not reason.strip():
        question = _(
            "A property can start a HubSpot workflow. Give as the reason what you checked."
        )
        raise Invalid(question, field="reason")
    if is_looser(mode, than=tool.mode) and not reason.strip():
        evidence = evidence_for(name, snapshots.current())
        if not evidence.is_enough:
            raise Invalid(
                _("The evidence for this tool is still thin, so give a reason to go ahead."),
                field="reason",
            )
        reason = _("%(right)s of %(graded)s graded right, after %(days)s days in dry-run.") % {
            "right": evidence.right,
            "graded": evidence.graded,
            "days": evidence.days,
        }
    return editing.edit(tool, {"mode": mode}, actor=actor, reason=reason.strip() or _("Held back."))


@transaction.atomic
def restrict(name: str, mode: str, *, actor: Actor) -> ToolContract:
    """As `set_mode`, for a button that must never give freedom, even on a page that is stale."""
    actor.require(Can.OPERATE)
    editing.lock()
    tool = ToolContract.objects.get(name=name)
    if mode != tool.mode and mode not in stricter_modes(tool):
        raise Conflict(_("That is not stricter than now. Give more freedom under What it can do."))
    return set_mode(name, mode, actor=actor)


@transaction.atomic
def set_dry_run(on: bool, *, actor: Actor, reason: str, seen_version: int | None = None) -> Policy:
    """`seen_version` is the policy version that the person reviewed before going live."""
    actor.require(Can.OPERATE)
    editing.lock()
    row = Policy.objects.get()
    if row.dry_run and not on and seen_version not in (None, snapshots.current().version):
        raise Conflict(_("A setting has just changed. Check again what becomes live."))
    return editing.edit(row, {"dry_run": on}, actor=actor, reason=reason)


def demote_distrusted() -> None:
    live = ToolContract.objects.filter(mode=Mode.LIVE).exclude(effect=Effect.NONE)
    for name in live.values_list("name", flat=True):
        with transaction.atomic():
            editing.lock()
            if tool := live.filter(name=name).first():
                since = max(_live_since(tool), timezone.now() - DISTRUST_WINDOW)
                if count := _distrusted([name], since).get(name):
                    _demote(tool, count)


def _demote(tool: ToolContract, count: int) -> None:
    message = gettext_lazy(
        "People undid or disagreed with %(count)s recent changes by '%(tool)s'. "
        "A person now confirms each one."
    )
    with translation.override(snapshots.current().language):
        values = {"count": count, "tool": label_of(tool.name)}
        editing.edit(tool, {"mode": Mode.APPROVE}, actor=SYSTEM, reason=str(message) % values)
    outbox.send(
        "demoted", message, values, about=tool.name, link=links.to("going-live"), fold=timedelta()
    )


def _live_since(tool: ToolContract) -> datetime:
    history = tool.history.order_by("history_id")
    last_other = history.exclude(mode=Mode.LIVE).values_list("history_id", flat=True).last()
    promoted: datetime = history.filter(history_id__gt=last_other or 0)[0].history_date
    return promoted


def _distrusted(names: Collection[str], since: datetime) -> dict[str, int]:
    """By tool, how many changes since then were undone or graded wrong, where that is too many."""
    grades = Grade.objects.filter(
        graded_at__gt=since, step__tool__in=names, step__started_at__gt=since
    )
    undos = Step.objects.filter(tool__in=names, status=Step.Status.DONE, started_at__gt=since)
    right: dict[str, dict[int | None, bool]] = defaultdict(dict)
    for name, step, is_right in grades.values_list("step__tool", "step", "right"):
        right[name][step] = is_right
    for name, step in undos.filter(undoes__started_at__gt=since).values_list("tool", "undoes"):
        right[name][step] = False
    return {
        name: wrong
        for name, seen in right.items()
        if (wrong := len(seen) - sum(seen.values()))
        >= max(DISTRUST_COUNT, DISTRUST_SHARE * len(seen))
    }


def _days_dry(names: Collection[str], policy: PolicySnapshot) -> dict[str, int]:
    """For the tools that have been dry at all."""
    moments = Step.objects.filter(
        tool=OuterRef("name"), status=Step.Status.SIMULATED, run__origin__in=BY_AN_AGENT
    ).values("run__created_at")
    spans = ToolContract.objects.filter(name__in=names).values_list(
        "name", *(Subquery(moments.order_by(order)[:1]) for order in ("pk", "-pk"))
    )
    days = {}
    for name, first, last in spans:
        if first:
            mode = policy.tools[name].mode
            still_dry = mode == Mode.DRY_RUN or (policy.dry_run and mode != Mode.OFF)
            days[name] = max(0, ((timezone.now() if still_dry else last) - first).days)
    return days
