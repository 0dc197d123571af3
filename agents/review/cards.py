"""Opening, routing and changing a card. `settling` decides when it closes.

All that changes a card holds its thread's lock, and takes it before it locks a step or a run.
"""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.delivery import slack_outbox
from agents.intake import threads
from agents.models import Card, Run, Ticket
from agents.review.contents import open_cards
from agents.runs.context import RunContext
from governance.actors import SYSTEM, Actor, Can
from governance.audit.record import record
from governance.errors import Conflict
from governance.host import locks
from governance.models import AuditEntry, Event, Rep, Team
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Kind, Origin


def lock(thread: str) -> None:
    locks.hold(f"thread:{thread}")


def locked(card_id: int) -> Card:
    lock(Card.objects.values_list("thread", flat=True).get(pk=card_id))
    return Card.objects.get(pk=card_id)


def changed(card: Card, news: str = "", **fields: Any) -> None:
    """Called whenever a card opens, changes or closes. The sweeper then tells whom it concerns."""
    if news:
        fields["news"] = news if news == Card.News.HANDED_ON else card.news or news
    fields["due_at"] = timezone.now()
    for name, value in fields.items():
        setattr(card, name, value)
    card.save(update_fields=list(fields))
    slack_outbox.refresh(card)


def hold_for(context: RunContext) -> Card | None:
    """Lock the run's thread, and return the card that the run is on."""
    run = context.run
    if run.card_id:
        return locked(run.card_id)
    lock(run.thread or threads.own(run))
    return None


def is_by_a_person(run: Run) -> bool:
    return run.origin == Origin.TRIAGE and bool(run.ticket and run.ticket.kind == Kind.REPLY)


def expect_answer(context: RunContext, mails: list[Ticket]) -> None:
    """From here on a person's mail is open, until someone answers or declines it."""
    if is_by_a_person(context.run) and not context.run.redraft_of_id:
        context.set(unanswered=not all(mail.answered for mail in mails))


def follow(context: RunContext, earlier: list[Run]) -> None:
    """Put a new run on its thread and, if that has an open card, on the card."""
    run = context.run
    if run.planned:
        return
    if not run.card_id:
        context.set(thread=threads.key_of(run, earlier))
    if not (run.card_id or any(each.thread == run.thread for each in earlier)):
        return
    with context.commit():
        if card := hold_for(context) or open_cards().filter(thread=run.thread).first():
            is_new_mail = is_by_a_person(run) and not (run.card_id or run.rerun_of_id)
            context.set(card_id=card.pk)
            before = card.runs.filter(pk__lt=run.pk).order_by("pk").last()
            if before and before.rep_id != run.rep_id:  # the deal, or its owner, is another now
                route(card, run.rep, team=card.team)
            changed(card, Card.News.WROTE_AGAIN if is_new_mail else "")


def open_for(context: RunContext) -> Card:
    """The card for something that the run leaves to a person. Call it in that transaction."""
    run = context.run
    context.set(thread=run.thread or threads.own(run))
    card = hold_for(context) or on_thread(run)
    context.set(card_id=card.pk)
    changed(card, Card.News.NEW)
    follow_intent(card, run, context.policy)
    return card


def follow_intent(card: Card, run: Run, policy: PolicySnapshot) -> None:
    """Give the card its intent's team and urgency, once, so that a person's hand-on stands."""
    intent = policy.intents.get(run.intent)
    if not intent or not (intent.team_id or intent.urgent) or card.intent == run.intent:
        return
    if card.runs.filter(pk__gt=run.pk, intent=card.intent).exists():
        return  # newer mail has decided
    team = Team.objects.filter(pk=intent.team_id or 0).first() or card.team
    changed(
        card,
        Card.News.NEW,
        intent=run.intent,
        team=team,
        urgent=card.urgent or intent.urgent,
        assigned_at=timezone.now(),
        reminded=False,
    )
    audit(Event.ROUTED, card, SYSTEM, {"team": card.team_id, "urgent": card.urgent}, run_id=run.pk)


def on_thread(run: Run) -> Card:
    found = open_cards().filter(thread=run.thread).first()
    return found or Card.objects.create(thread=run.thread, rep_id=run.rep_id)


def route(card: Card, rep: Rep | None, *, team: Team | None = None, overdue: bool = False) -> None:
    """Give the card to this rep or, with none, to the ops queue. Its 72 hours start again."""
    fresh = {"taken_by": None, "assigned_at": timezone.now(), "reminded": False}
    changed(card, Card.News.HANDED_ON, rep=rep, team=team, overdue=overdue, **fresh)


def for_person(card_id: int, actor: Actor) -> Card:
    """The open card, locked, for someone who may work on it."""
    actor.require(Can.REVIEW)
    card = locked(card_id)
    if card.closed_at:
        raise Conflict(_("This card has already been settled."), code="already_decided")
    return card


@transaction.atomic
def take(card_id: int, *, actor: Actor) -> Card:
    card = for_person(card_id, actor)
    now = timezone.now()
    changed(
        card, taken_by=actor.user, told=actor.id, assigned_at=now, reminded=False, overdue=False
    )
    audit(Event.HANDOFF_TAKEN, card, actor)
    return card


def note_on(card: Card) -> str:
    """What the person who last handed it on wrote."""
    entries = AuditEntry.objects.filter(run_id__in=card.runs.values("pk"), event=Event.HANDED_ON)
    last = entries.exclude(actor=SYSTEM.id).order_by("pk").last()
    return str(last.data.get("reason", "")) if last else ""


def audit(
    event: Event, card: Card, actor: Actor, figures: dict[str, Any] | None = None, **fields: Any
) -> None:
    runs = card.runs.order_by("pk").values_list("pk", flat=True)
    run_id = fields.pop("run_id", None) or runs.last()
    record(
        event, actor=actor, run_id=run_id, figures={"card": card.pk, **(figures or {})}, **fields
    )
