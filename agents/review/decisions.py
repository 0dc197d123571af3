"""Deciding a card at the version that a person saw. Pages and the API all come through here."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from agents.delivery import sending
from agents.delivery.messages import Letter
from agents.models import Approval, Card, Run, Step
from agents.models.steps import SENT_BY_HAND
from agents.review import (
    answer_times,
    binding,
    cards,
    freshness,
    grades,
    letters,
    required,
    settling,
)
from agents.review.contents import Contents
from agents.review.letters import Text
from agents.runs.stops import REJECTED
from agents.tools import sends_mail
from governance.actors import Actor, Can
from governance.containment.guard import Verdict
from governance.errors import Conflict, Invalid
from governance.models import Event, Rep
from governance.policy import snapshots
from governance.reasons import explain
from governance.terms import Mode
from governance.text import MAX_REASON, storable

Status = Step.Status
CANCEL_WINDOW = timedelta(seconds=30)


@dataclass(frozen=True)
class Decision:
    """One press. Approvals go by their ids; those that it does not name keep waiting."""

    approve: Collection[int] = ()
    reject: Collection[int] = ()
    text: Text | None = None  # of the approved draft, as the person left it
    by_hand: bool = False  # she has sent that draft from her own mail program
    resolve: int | None = None  # the handoff
    one_step: bool = False
    values: Mapping[str, Any] = field(default_factory=dict)  # that a stage requires, by key
    reason: str = ""


def decide(card_id: int, decision: Decision, *, actor: Actor, version: str | None = None) -> None:
    """All of it or nothing. With no `version`, it is bound to the card as it stands."""
    if set(decision.approve) & set(decision.reject):
        raise Invalid(_("A step cannot be both approved and rejected."), field="reject")
    seen = _as_seen(card_id, [*decision.approve, *decision.reject], actor, version)
    approved = [each for each in seen.waiting if each.pk in decision.approve]
    letter = _letter_for(approved, decision, actor)
    to_run = [each for each in approved if not (decision.by_hand and sends_mail(each.step))]
    _check_now(seen, to_run)
    reason = storable(decision.reason).strip()[:MAX_REASON]
    with _unchanged(seen, to_run) as now:
        decided = [each for each in now.waiting if each.pk in {*decision.approve, *decision.reject}]
        for approval in decided:
            if approval.pk in decision.reject:
                _reject(approval, actor, reason)
            elif letter and sends_mail(approval.step):
                _send(approval, letter, actor, now, by_hand=decision.by_hand)
            else:
                basis = approval.basis | {"given": required.checked(approval.step, decision.values)}
                _approve(approval, actor, now, reason, basis=basis, run_after=timezone.now())
                _grade(approval, actor, right=True)
        if decision.resolve:
            if now.handoff is None or now.handoff.pk != decision.resolve:
                raise _already_resolved()
            settling.resolve(now.handoff, actor, reason, one_step=decision.one_step)
        if decision.resolve or any(sends_mail(each.step) for each in decided):
            settled = [run.pk for run in now.runs if run.unanswered]
            Run.objects.filter(pk__in=settled).update(unanswered=False)
            for each in decided:
                if sends_mail(each.step) and each.step.status == Status.APPROVED:
                    _save(each, shown=each.shown | {"settled_runs": settled})
        settling.settle(now.card, actor)


def download(
    card_id: int, approval_id: int, text: Text, *, actor: Actor, version: str | None = None
) -> None:
    """Release a draft for her own mail program. It keeps waiting until she has sent it."""
    seen = _as_seen(card_id, [approval_id], actor, version)
    draft = _draft_in([each for each in seen.waiting if each.pk == approval_id])
    letter = letters.checked_letter(draft, text, actor)
    _check_now(seen, [draft])
    with _unchanged(seen, [draft]) as now:
        draft = next(each for each in now.waiting if each.pk == approval_id)
        _require_mailable(draft)
        _save(draft, mail=letter)
        digest = binding.digest_of(draft)
        binding.audit_step(
            Event.DOWNLOADED, draft.step, actor, approval_digest=digest, after=letter
        )
        cards.changed(now.card)


@transaction.atomic
def hand_on(
    card_id: int,
    rep: Rep | None,
    *,
    actor: Actor,
    note: str = "",
    text: Text | None = None,
    version: str | None = None,
) -> None:
    """Give the card to someone else, with a note and the draft as it has been edited."""
    now = Contents(cards.for_person(card_id, actor))
    if text and now.draft:
        require_version(now, version)
        letters.keep_edits(now.draft, text, actor)
    cards.route(now.card, rep)
    # The note is kept in the audit entry, where export and erasure find it.
    note = storable(note).strip()[:MAX_REASON]
    cards.audit(Event.HANDED_ON, now.card, actor, {"rep": rep and rep.pk}, reason=note)


@transaction.atomic
def keep_edits(card_id: int, text: Text, *, actor: Actor, version: str) -> None:
    """Save the draft as she has typed it, before she leaves the page to connect her mailbox."""
    now = Contents(cards.for_person(card_id, actor))
    require_version(now, version)
    if now.draft:
        letters.keep_edits(now.draft, text, actor)


@transaction.atomic
def cancel_send(approval_id: int, *, actor: Actor) -> Approval:
    """Put a mail that has not left yet back on its card, with its edits."""
    actor.require(Can.REVIEW)
    card = cards.locked(Approval.objects.get(pk=approval_id).card.pk)
    approval = Approval.objects.select_related("step__run__ticket").get(pk=approval_id)
    if not (sends_mail(approval.step) and settling.take_back(approval.step)):
        raise Conflict(_("This mail is no longer waiting to be sent."), code="too_late")
    binding.audit_step(Event.SEND_CANCELLED, approval.step, actor)
    settling.settle(card, actor)
    return approval


def require_version(now: Contents, version: str | None) -> None:
    if version not in (None, now.version):
        raise _has_changed() if now.waiting or now.handoff else _already_decided()


def _already_resolved() -> Conflict:
    return Conflict(_("This handoff has already been resolved."), code="already_resolved")


def _has_changed() -> Conflict:
    message = _("This card has changed, so nothing was done. Look at it again, then decide.")
    return Conflict(message, code="card_changed")


def _already_decided() -> Conflict:
    return Conflict(_("This has already been decided, or has lapsed."), code="already_decided")


def _as_seen(card_id: int, named: Collection[int], actor: Actor, version: str | None) -> Contents:
    actor.require(Can.REVIEW)
    seen = Contents(Card.objects.get(pk=card_id))
    if not set(named) <= {each.pk for each in seen.waiting}:
        raise _already_decided()
    require_version(seen, version)
    return seen


def _check_now(seen: Contents, to_run: list[Approval]) -> None:
    """Tell the person now if it cannot run. The executor checks all this again when it does."""
    policy = snapshots.current()
    for approval in to_run:
        tool = policy.tools.get(approval.step.tool)
        if policy.dry_run or tool is None or tool.mode in (Mode.OFF, Mode.DRY_RUN):
            raise Conflict(_("This tool is in dry-run or off, so nothing can run."), code="dry_run")
    if to_run:
        freshness.refresh(seen.card.pk)


@contextmanager
def _unchanged(seen: Contents, to_run: list[Approval]) -> Iterator[Contents]:
    """A transaction in which the card is locked, and still what the person saw."""
    with transaction.atomic():
        now = Contents(cards.locked(seen.card.pk))
        if now.version != seen.version:
            for step in Step.objects.filter(approval__in=to_run).exclude(status=Status.AWAITING):
                if step.status != Status.LAPSED:
                    raise _already_decided()
                message = _("This has lapsed. %(why)s") % {"why": explain(step.code)}
                raise Conflict(message, code=step.code)
            raise _has_changed()
        yield now


def _draft_in(approvals: list[Approval]) -> Approval:
    drafts = [each for each in approvals if sends_mail(each.step)]
    if len(drafts) != 1:
        raise Conflict(_("This step is not a mail."), code="not_a_draft")
    return drafts[0]


def _letter_for(approved: list[Approval], decision: Decision, actor: Actor) -> Letter | None:
    if decision.text is None:
        if any(sends_mail(each.step) for each in approved):
            message = _("A mail is sent from its page, by a signed-in person.")
            raise Conflict(message, code="is_draft")
        return None
    actor.require(Can.SEND)
    draft = _draft_in(approved)
    if decision.by_hand:
        return letters.letter_of(draft, decision.text, actor)
    letter = letters.checked_letter(draft, decision.text, actor)
    assert actor.user  # only a person may send
    if obstacle := sending.obstacle_for(actor.user):
        raise obstacle
    sending.require_room(actor.user, draft.step, letter)
    return letter


def _require_mailable(draft: Approval) -> None:
    if draft.shown["facts"].get("opted_out"):
        raise Conflict(str(explain("opted_out")), code="opted_out")


def _send(draft: Approval, letter: Letter, actor: Actor, now: Contents, *, by_hand: bool) -> None:
    step, edited = draft.step, letters.is_edited(draft, letter, actor)
    if by_hand:
        _save(draft, mail=letter, **_by(actor))
        binding.drop(step, SENT_BY_HAND, actor)
        answer_times.record_draft(step.run, timezone.now())
    else:
        _require_mailable(draft)
        # A worker that took the run up before a send was cancelled still holds the earlier text.
        if draft.mail and step.run.status == Run.Status.RUNNING:
            raise Conflict(_("The agent is busy with this. Try again in a moment."), code="busy")
        _approve(draft, actor, now, mail=letter, run_after=timezone.now() + CANCEL_WINDOW)
        Step.objects.filter(pk=step.pk).update(edited=edited)
    with translation.override(snapshots.current().language):
        correction = _("The draft was edited before it was sent.") if edited else ""
    _grade(draft, actor, right=not edited, correction=correction)


def _approve(
    approval: Approval, actor: Actor, now: Contents, reason: str = "", **fields: Any
) -> None:
    shown = approval.shown | {"newest_mail": now.newest_mail}
    _move(approval, Status.APPROVED, Event.APPROVED, actor, note=reason, shown=shown, **fields)


def _reject(approval: Approval, actor: Actor, reason: str) -> None:
    _move(approval, Status.REJECTED, Event.REJECTED, actor, note=reason)
    _grade(approval, actor, right=False, correction=reason)


def _move(approval: Approval, status: str, event: Event, actor: Actor, **fields: Any) -> None:
    step = approval.step
    assert step.judgement is not None
    verdict = Verdict(**step.judgement["verdict"])  # without why it was last held back
    code = REJECTED if status == Status.REJECTED else verdict.code
    if not step.move(status, code=code, detail=verdict.detail):
        raise _already_decided()  # erasure does not wait for the card's lock
    _save(approval, **_by(actor), **fields)
    binding.audit_step(
        event,
        step,
        actor,
        reason=approval.note,
        approval_digest=binding.digest_of(approval),
        after=approval.mail or approval.basis["after"] | required.given_to(approval),
    )
    binding.wake(step.run_id)


def _grade(approval: Approval, actor: Actor, *, right: bool, correction: str = "") -> None:
    step = approval.step
    grades.store(step.run, step, right=right, correction=correction, actor=actor)


def _by(actor: Actor) -> dict[str, Any]:
    return {"decided_as": actor.id, "decided_by": actor.name[:200], "decided_at": timezone.now()}


def _save(approval: Approval, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(approval, name, value)
    approval.save(update_fields=list(fields))
