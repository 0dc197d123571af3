"""Starting, stopping and adopting rehearsals: dry runs that show what the agent would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import ROUND_DOWN, ROUND_UP, Decimal

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.evaluation import scenes
from agents.models import Rehearsal, Run
from agents.models.runs import unfinished_runs
from agents.runs import rehearsing, simulation
from crm import inbound
from crm.errors import explained
from governance.actors import Actor, Can
from governance.audit.record import record
from governance.containment import budgets, halts
from governance.errors import Conflict, Invalid
from governance.host import locks
from governance.models import Event, Fact, Policy, Prompt, Rule
from governance.models.facts import MAX_TEXT, MAX_TITLE
from governance.policy import editing, snapshots
from governance.policy.rules import RulePolicy
from governance.policy.snapshots import PolicySnapshot
from governance.reasons import explain
from governance.terms import Mode
from governance.text import tidy

Source = Rehearsal.Source
MAX_PROMPT = 12_000
MAX_DAYS, MAX_MAILS = 365, 5000
DAYS, MAILS = 30, 500  # a backtest's defaults
MARGIN = 2  # over the estimate
HEADROOM = Decimal(1)  # a call reserves far more than it really costs
CENT = Decimal("0.01")


@dataclass(frozen=True)
class Trial:
    """A rehearsal that has not begun."""

    rehearsal: Rehearsal  # not saved
    needs_baseline: bool  # today's instructions must meet the same tickets first
    estimate: Decimal
    left_today: Decimal

    @property
    def runs(self) -> int:
        return self.rehearsal.total * (1 + self.needs_baseline)

    @property
    def fits(self) -> bool:
        """Forty tickets that stop halfway are wasted, but a backtest can go on tomorrow."""
        if self.rehearsal.usd_budget is None:
            return self.estimate * MARGIN <= self.left_today
        return self.rehearsal.usd_budget > 0

    @property
    def is_started(self) -> bool:
        return self.rehearsal.pk is not None

    @property
    def may_stop_early(self) -> bool:
        budget = self.rehearsal.usd_budget
        return budget is not None and budget < self.estimate


def prepare(
    source: str,
    *,
    actor: Actor,
    prompt: str | None = None,
    model: str = "",
    facts: Sequence[dict[str, str]] = (),
    rule_ids: Sequence[int] = (),
    backtest_id: int | None = None,
    days: int = DAYS,
    limit: int = MAILS,
    budget: Decimal | None = None,
) -> Trial:
    """Count the tickets and estimate the cost. Without a prompt or model, today's is taken."""
    actor.require(Can.OPERATE)
    policy = snapshots.current()
    if all(tool.unanswered or tool.mode == Mode.OFF for tool in policy.tools.values()):
        raise Invalid(_("Every tool is off or has an open checklist, so there is nothing to try."))
    rehearsal = Rehearsal(
        source=source,
        prompt=_checked_prompt(prompt, policy),
        model=model.strip() or policy.model,
        facts=list(map(_checked_fact, facts)),
        rules=_rules(rule_ids),
        policy_version=policy.version,
    )
    if rehearsal.model not in policy.prices:
        raise Invalid(_("Add a price for this model first."), field="model")
    tried = simulation.as_tried(policy, rehearsal)
    if source == Source.LOGGED:
        _count_logged(rehearsal, days, limit)
        estimate = rehearsal.total * scenes.cost_of_real_mail(tried)
    else:
        _choose_tickets(rehearsal, backtest_id, tried)
        estimate = scenes.estimate(source, rehearsal.pending, tried)
    needs_baseline = False
    if source == Source.SHIPPED and not is_in_force(rehearsal, policy):
        rehearsal.baseline = _baseline(policy)
        if needs_baseline := rehearsal.baseline is None:
            today = simulation.as_tried(policy, _as_today(rehearsal, policy))
            estimate += scenes.estimate(source, rehearsal.pending, today)
    left = budgets.left_for_trials(policy)
    if rehearsal.has_results:
        rehearsal.usd_budget = _budget(budget, estimate, left)
    return Trial(rehearsal, needs_baseline, estimate, left)


def start(trial: Trial, *, actor: Actor) -> Rehearsal:
    actor.require(Can.OPERATE)
    rehearsal = trial.rehearsal
    if rehearsal.is_backtest:
        since = rehearsal.created_at - timedelta(days=rehearsal.days or 0)
        with explained():
            rehearsal.pending = inbound.received_ids(since, rehearsal.created_at, rehearsal.total)
        rehearsal.total = len(rehearsal.pending)
    with transaction.atomic():
        _require_a_free_turn()
        if not trial.fits:
            raise Conflict(_("This could reach today's limit for trials: four fifths of the cap."))
        policy = snapshots.current()
        if trial.needs_baseline:
            rehearsal.baseline = _begin(_as_today(rehearsal, policy), policy, actor)
        return _begin(rehearsal, policy, actor)


@transaction.atomic
def cancel(rehearsal_id: int, *, actor: Actor) -> None:
    """Stop a rehearsal, with its baseline if that still runs. Tickets under way finish."""
    actor.require(Can.OPERATE)
    locks.hold("rehearsal")
    rehearsal = Rehearsal.objects.get(pk=rehearsal_id)
    going = _under_way().filter(pk__in=[rehearsal.pk, rehearsal.baseline_id or 0])
    if not [rehearsing.interrupt(each.pk, "cancelled", actor=actor) for each in going]:
        raise Conflict(_("This rehearsal has already ended."))


@transaction.atomic
def resume(rehearsal_id: int, *, actor: Actor, budget: Decimal | None = None) -> None:
    """Go on with the tickets that are left or have failed. `budget` is what they may cost."""
    actor.require(Can.OPERATE)
    _require_a_free_turn()
    rehearsal = Rehearsal.objects.select_for_update(no_key=True).get(pk=rehearsal_id)
    if not can_resume(rehearsal):
        raise Conflict(_("This rehearsal is not stopped."))
    if rehearsal.runs.exclude(former_portal="").exists():
        raise Conflict(explain("former_portal"))
    if rehearsal.usd_budget is not None:
        if not (more := budget_to_finish(rehearsal, budget)):
            raise Conflict(_("This could reach today's limit for trials: four fifths of the cap."))
        rehearsal.usd_budget = cost_of(rehearsal).quantize(CENT, ROUND_DOWN) + more
    for each in (rehearsal.baseline, rehearsal):
        if each and can_resume(each) and each.source == rehearsal.source:
            if each.runs.filter(finished_at=None).exists():
                raise Conflict(_("It is still stopping. Try again in a moment."))
            if each.has_results:
                each.retried_at = timezone.now()
            each.pending = [*_still_to_do(each), *each.pending]
            each.cancelled_at, each.finished_at, each.stop_code = None, None, ""
            each.save()
            _audit_start(each, actor, code="resumed")


@transaction.atomic
def adopt(rehearsal_id: int, *, actor: Actor, reason: str) -> None:
    """Put in force all that was tried."""
    actor.require(Can.OPERATE)
    rehearsal = Rehearsal.objects.get(pk=rehearsal_id)
    if rehearsal.cancelled_at:
        raise Conflict(explain("cancelled"))
    if _under_way().filter(pk=rehearsal.pk).exists():
        raise Conflict(_("This rehearsal has not finished yet."))
    editing.lock()
    then, now = snapshots.load(rehearsal.policy_version), snapshots.current()
    if (now.prompt, now.model) not in (
        (then.prompt, then.model),
        (rehearsal.prompt, rehearsal.model),
    ):
        raise Conflict(_("The instructions or the model have changed since. Rehearse again."))
    if _rules(list(map(int, rehearsal.rules)), only_off=False) != rehearsal.rules:
        raise Conflict(_("The rule has changed since. Rehearse again."))
    editing.edit(Prompt.objects.get(), {"text": rehearsal.prompt}, actor=actor, reason=reason)
    editing.edit(Policy.objects.get(), {"model": rehearsal.model}, actor=actor, reason=reason)
    for fact in _unsaved_facts(rehearsal):
        editing.add(Fact(**fact), actor=actor, reason=reason)
    for rule in Rule.objects.filter(pk__in=rehearsal.rules):
        editing.edit(rule, {"enabled": True}, actor=actor, reason=reason)


def is_in_force(rehearsal: Rehearsal, policy: PolicySnapshot) -> bool:
    is_same = (rehearsal.prompt, rehearsal.model) == (policy.prompt, policy.model)
    has_rules = rehearsal.rules.keys() <= policy.rules.keys()
    return is_same and has_rules and not _unsaved_facts(rehearsal)


def finished_backtests() -> QuerySet[Rehearsal]:
    """Also those that were stopped: what they did is a test set too."""
    return Rehearsal.objects.filter(source=Source.LOGGED).exclude(finished_at=None)


def cost_of(rehearsal: Rehearsal) -> Decimal:
    return Decimal(rehearsal.runs.aggregate(cost=Sum("cost_usd", default=0))["cost"])


def done_in(rehearsal: Rehearsal) -> int:
    return rehearsal.ended_runs().count() + rehearsal.skipped


def left_in(rehearsal: Rehearsal) -> int:
    return rehearsal.total - done_in(rehearsal) + rehearsal.runs_to_retry().count()


def can_resume(rehearsal: Rehearsal) -> bool:
    return bool(rehearsal.cancelled_at or (rehearsal.finished_at and rehearsal.runs_to_retry()[:1]))


def budget_to_finish(rehearsal: Rehearsal, asked: Decimal | None = None) -> Decimal:
    policy = snapshots.current()
    each = scenes.cost_of_real_mail(simulation.as_tried(policy, rehearsal))
    return _budget(asked, left_in(rehearsal) * each, budgets.left_for_trials(policy))


def _budget(asked: Decimal | None, estimate: Decimal, left: Decimal) -> Decimal:
    left = left.quantize(CENT, ROUND_DOWN)
    if asked is None:
        return min((estimate * MARGIN + HEADROOM).quantize(CENT, ROUND_UP), left)
    if not CENT <= asked <= left:
        message = _("Give a budget of at most $%(left)s, which is what trials have left today.")
        raise Invalid(message % {"left": left}, field="budget")
    return asked.quantize(CENT, ROUND_DOWN)


def _checked_prompt(prompt: str | None, policy: PolicySnapshot) -> str:
    if prompt is None or tidy(prompt) == tidy(policy.prompt):
        return policy.prompt
    if not 0 < len(prompt := tidy(prompt)) <= MAX_PROMPT:
        raise Invalid(_("Give instructions of 1 to 12,000 characters."), field="prompt")
    return prompt


def _checked_fact(fact: dict[str, str]) -> dict[str, str]:
    title, text = tidy(fact["title"]), tidy(fact["text"])
    if not (0 < len(title) <= MAX_TITLE and 0 < len(text) <= MAX_TEXT):
        message = _("A fact needs a title of up to 200 characters and a text of up to 4,000.")
        raise Invalid(message, field="facts")
    return {"title": title, "text": text}


def _rules(ids: Sequence[int], *, only_off: bool = True) -> dict[str, object]:
    rows = Rule.objects.filter(pk__in=ids)
    if only_off and rows.filter(enabled=False).count() != len(set(ids)):
        raise Invalid(_("Choose a rule that is switched off."), field="rules")
    return {str(row.pk): RulePolicy.model_validate(row).model_dump(mode="json") for row in rows}


def _unsaved_facts(rehearsal: Rehearsal) -> list[dict[str, str]]:
    return [fact for fact in rehearsal.facts if not Fact.objects.filter(**fact).exists()]


def _count_logged(rehearsal: Rehearsal, days: int, limit: int) -> None:
    if not 0 < days <= MAX_DAYS:
        raise Invalid(_("Give 1 to 365 days."), field="days")
    if not 0 < limit <= MAX_MAILS:
        raise Invalid(_("Give 1 to 5,000 mails."), field="limit")
    with explained():
        now = rehearsal.created_at
        found = inbound.count_received(now - timedelta(days=days), now)
    if not found:
        raise Invalid(_("HubSpot has logged no incoming mail in these days."), field="days")
    rehearsal.days, rehearsal.total, rehearsal.is_whole = days, min(found, limit), found <= limit


def _choose_tickets(rehearsal: Rehearsal, backtest_id: int | None, policy: PolicySnapshot) -> None:
    if rehearsal.source == Source.BACKTEST:
        rehearsal.baseline = finished_backtests().filter(pk=backtest_id or 0).first()
        if rehearsal.baseline is None:
            raise Invalid(_("Choose a backtest that has finished."), field="backtest")
    rehearsal.pending = scenes.keys_of(rehearsal.source, rehearsal.baseline, policy)
    rehearsal.total = len(rehearsal.pending)
    if rehearsal.source == Source.GRADED and not rehearsal.total:
        raise Invalid(_("No graded tickets can be rehearsed yet. Use the shipped ones."))
    if not rehearsal.total:
        raise Invalid(_("This backtest has no mail left that the model read. Run a new one."))


def _as_today(rehearsal: Rehearsal, policy: PolicySnapshot) -> Rehearsal:
    return Rehearsal(
        source=rehearsal.source,
        prompt=policy.prompt,
        model=policy.model,
        policy_version=policy.version,
        pending=rehearsal.pending,
        total=rehearsal.total,
    )


def _baseline(policy: PolicySnapshot) -> Rehearsal | None:
    broken = Run.objects.filter(stop_reason=Run.StopReason.ERROR, rehearsal=OuterRef("pk"))
    same = {"prompt": policy.prompt, "model": policy.model, "policy_version": policy.version}
    return Rehearsal.objects.filter(
        ~Exists(broken), source=Source.SHIPPED, cancelled_at=None, facts=[], rules={}, **same
    ).first()


def _under_way() -> QuerySet[Rehearsal]:
    has_runs = Exists(unfinished_runs().filter(rehearsal=OuterRef("pk")))
    return Rehearsal.objects.filter(has_runs | ~Q(pending=[]), cancelled_at=None)


def _require_a_free_turn() -> None:
    locks.hold("rehearsal")
    if _under_way().exists():
        raise Conflict(_("Another rehearsal is still running. Wait for it, or cancel it."))
    if halts.is_halted():
        raise Conflict(_("The model is not called during a halt. Resume first."))


def _begin(rehearsal: Rehearsal, policy: PolicySnapshot, actor: Actor) -> Rehearsal:
    """Forty tickets get their runs at once. The scheduler feeds the mail of a backtest."""
    keys: list[str] = []
    if not rehearsal.has_results:
        keys, rehearsal.pending = rehearsal.pending, []
    rehearsal.save()
    if keys:
        scenes.queue(rehearsal, keys, simulation.as_tried(policy, rehearsal), actor)
    _audit_start(rehearsal, actor, code=rehearsal.source)
    return rehearsal


def _audit_start(rehearsal: Rehearsal, actor: Actor, *, code: str) -> None:
    figures = {"rehearsal": rehearsal.pk, "runs": rehearsal.total, "model": rehearsal.model}
    if rehearsal.usd_budget is not None:
        figures["budget_usd"] = f"{rehearsal.usd_budget:f}"
    record(Event.REHEARSAL_STARTED, actor=actor, code=code, figures=figures)


def _still_to_do(rehearsal: Rehearsal) -> list[str]:
    """The ids of the tickets that have had a run, but have none that counts."""
    left: dict[str, bool] = {}
    done = set(rehearsal.ended_runs().values_list("pk", flat=True))
    rows = rehearsal.runs.filter(emptied_at=None).order_by("pk")
    for pk, rehearses, mail in rows.values_list("pk", "rehearses", "ticket__external_id"):
        left[rehearses or mail.partition(" ")[0]] = pk not in done
    return [key for key, is_left in left.items() if is_left]
