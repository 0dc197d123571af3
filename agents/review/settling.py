"""Whether a customer's business is settled. This is the only place that closes a card.

A card closes when its plans are complete, a person has settled what she saw, or a rep's answer has
settled all that it asked for.
"""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone, translation

from agents.intake import screening, threads
from agents.mail.opt_outs import asks_to_opt_out
from agents.models import Approval, Card, Handoff, Run, Step
from agents.models.steps import ANSWERED, REPLACED, Fate
from agents.review import binding, cards, contents, notices
from agents.tools import sends_mail
from governance.actors import SYSTEM, Actor
from governance.audit.record import record
from governance.models.events import Event
from governance.policy import snapshots
from governance.reasons import explain

Status = Step.Status
# Any other intent, such as unsubscribe or one that the company added, may need more than an answer.
CONVERSATION = ("", "interested", "question", "meeting_request", "objection")


def settle(card: Card, actor: Actor = SYSTEM) -> None:
    """Bring a card up to date with its thread. Call it, under its lock, after every change."""
    if card.closed_at:
        return
    steps = list(Step.objects.filter(run__card=card).select_related("approval", "run__ticket"))
    for step in steps:
        if step.status in binding.PENDING:
            _settle_step(card, step, steps)
    _reopen_unsent(card)
    handoff = contents.open_handoffs().filter(card=card).first()
    if handoff and _is_answered(handoff):
        with translation.override(snapshots.current().language):
            resolve(handoff, SYSTEM, str(explain(ANSWERED)))
    if (handoff and not handoff.resolved_at) or card.runs.filter(finished_at=None).exists():
        cards.changed(card)
    else:
        cards.changed(card, closed_at=timezone.now())
        cards.audit(Event.CARD_CLOSED, card, actor)


def _settle_step(card: Card, step: Step, steps: Sequence[Step]) -> None:
    if sends_mail(step) and is_answered(step.run):
        binding.drop(step, ANSWERED)
    if step.status == Status.APPROVED and has_unseen_mail(card, step):
        hold_back(step, "newer_mail")
    if step.status == Status.AWAITING and (
        any(_replaces(later, step) for later in steps) or _comes_too_late(step, steps)
    ):
        binding.drop(step, REPLACED)


def _reopen_unsent(card: Card) -> None:
    """A press on Send settles the thread's mail, unless the reply may then not have left."""
    pressed = Approval.objects.filter(step__run__card=card, shown__has_key="settled_runs")
    sent_or_under_way = [Status.APPROVED, Status.STARTED, Status.UNKNOWN, Status.DONE]
    for draft in pressed.exclude(step__status__in=sent_or_under_way):
        runs = Run.objects.filter(pk__in=draft.shown.pop("settled_runs")).select_related("ticket")
        still_open = [run.pk for run in runs if not is_answered(run)]
        Run.objects.filter(pk__in=still_open).update(unanswered=True)
        draft.save(update_fields=["shown"])


def _comes_too_late(step: Step, steps: Sequence[Step]) -> bool:
    """A redraft of a draft that has been sent or rejected while the model was writing."""
    old = next((each for each in steps if each.pk == step.run.redraft_of_id), None)
    return bool(old and old.status != Status.AWAITING and old.code != REPLACED)


def has_unseen_mail(card: Card, step: Step) -> bool:
    return bool(contents.newest_mail(card) > step.approval.shown["newest_mail"])


def _replaces(later: Step, step: Step) -> bool:
    """A later run's draft answers the whole thread, and its change to a field is newer."""
    stands = later.status != Status.SIMULATED and later.fate == Fate.DONE
    if later.run_id <= step.run_id or not (stands or later.status in binding.PENDING):
        return False
    if later.tool != step.tool or not later.change or _field_of(later) != _field_of(step):
        return False
    return bool(_field_of(step)) or later.change["after"] == step.change["after"]


def _field_of(step: Step) -> str:
    return str(step.judgement["call"]["field"]) if step.judgement else ""


@transaction.atomic
def hold_back(step: Step, code: str, detail: str = "") -> bool:
    """Put an approved step back on its card, edits and all, and tell whoever had approved it."""
    approver = step.approval.decided_as
    if not take_back(step, code=code, detail=detail):
        step.refresh_from_db()
        return False
    binding.audit_step(Event.HELD_BACK, step, SYSTEM, code=code)
    notices.tell_held_back(step, approver)
    return True


def take_back(step: Step, **fields: str) -> bool:
    """Make an approved step wait for a person again, unless it has started."""
    if step.status != Status.APPROVED or not step.move(Status.AWAITING, None, **fields):
        return False
    approval = step.approval
    approval.decided_as = approval.decided_by = ""
    approval.decided_at = approval.run_after = None
    approval.save(update_fields=["decided_as", "decided_by", "decided_at", "run_after"])
    return True


def is_answered(run: Run) -> bool:
    return run.ticket is not None and all(mail.answered for mail in run.ticket.with_followers())


def _is_answered(handoff: Handoff) -> bool:
    runs = handoff.runs.filter(rerun=None).select_related("ticket")
    return runs.exists() and all(is_answered(run) and asks_only_for_answer(run) for run in runs)


def asks_only_for_answer(run: Run) -> bool:
    """Whether the run left a person nothing to do but read the mail and answer it."""
    if run.stop_reason in (Run.StopReason.GOAL_REACHED, Run.StopReason.SUPERSEDED):
        return True  # a person opened its card from the daily list
    if run.ticket is None or run.intent not in CONVERSATION:
        return False
    plan = run.plan if run.planned else []
    mails = run.ticket.with_followers()
    return not (
        any(step.fate == Fate.LEFT and not _is_unsent_draft(step) for step in plan)
        or threads.is_doubted(run)
        or any(asks_to_opt_out(mail.subject, mail.text) for mail in mails)
        or screening.human_topic(mails, snapshots.current())
    )


def _is_unsent_draft(step: Step) -> bool:
    return sends_mail(step) and step.status != Status.HANDED_OFF


def resolve(handoff: Handoff, actor: Actor, resolution: str, *, one_step: bool = False) -> None:
    handoff.resolved_at, handoff.resolved_by = timezone.now(), actor.name[:200]
    handoff.resolution, handoff.one_step = resolution, one_step
    handoff.save()
    record(
        Event.HANDOFF_RESOLVED,
        actor=actor,
        run_id=handoff.runs.values_list("pk", flat=True).order_by("pk").last(),
        figures={"handoff": handoff.pk, "one_step": one_step},
        reason=resolution,
    )


def let_go(run_ids: Collection[int], actor: Actor) -> None:
    """Take runs that are being emptied off their handoffs, and close what was there for them."""
    runs = Run.objects.filter(pk__in=run_ids)
    for card_id in sorted(set(runs.exclude(card=None).values_list("card", flat=True))):
        card = cards.locked(card_id)
        for handoff in Handoff.objects.filter(card=card, runs__in=runs).distinct():
            if handoff.runs.filter(emptied_at=None).exists():
                runs.filter(handoff=handoff).update(handoff=None)
            elif handoff.resolved_at is None:
                resolve(handoff, actor, "")
        settle(card, actor)
