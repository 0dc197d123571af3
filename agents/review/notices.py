"""Telling a card's owner: of a new card at once, of a burst in one message, and once more later."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.delivery import slack_outbox
from agents.models import Card, Run, Step
from agents.models.runs import unfinished_runs
from agents.review import cards, contents
from agents.review.binding import LIFETIME
from agents.review.owners import OPS, ROUTE, Owner, Roster
from agents.runs.limits import last_call
from agents.runs.stops import ASKED
from agents.tools import label_of, sends_mail
from governance.access.owners import people_with
from governance.actors import SYSTEM, Actor, Can
from governance.alerts import links, outbox
from governance.audit.record import record
from governance.errors import Conflict
from governance.models import Alert, Event, Rep
from governance.policy import snapshots
from governance.privacy.masking import name_parts
from governance.reasons import explain
from governance.terms import BY_AN_AGENT

REMIND_AFTER, REMIND_URGENT_AFTER = timedelta(hours=24), timedelta(hours=1)
# After this many messages in a minute, a person's next cards wait and come as one.
BURST, BURST_WINDOW = 3, timedelta(minutes=1)
# With more than this many runs and cards under way, notices wait until the agent has caught up.
BACKLOG, LONGEST_WAIT = 5, timedelta(minutes=30)
SOON = timedelta(seconds=10)
MAX_LINES = 15
CARD, HANDOFF, COPY = "card", "handoff", "card_copy"
KINDS = (CARD, HANDOFF, ASKED)


def can_reach_anyone() -> bool:
    """A mailbox that a person has connected is no route: it sends only what she sends."""
    return bool(settings.EMAIL_URL or settings.SLACK_WEBHOOK_URL or settings.SLACK_APP)


def send_due() -> None:
    """The sweeper's look at the cards that have changed, or have waited long."""
    now = timezone.now()
    due = contents.open_cards().filter(due_at__lte=now)
    if not (count := due.count()):
        return
    if _is_backlog(count, due.aggregate(at=Min("due_at"))["at"]):
        due = due.filter(urgent=True)
        if not due.exists():
            return
    with transaction.atomic(), translation.override(snapshots.current().language):
        at_work = unfinished_runs().filter(status=Run.Status.RUNNING, card__isnull=False)
        ready = due.exclude(pk__in=at_work.values("card"))
        found = list(ready.select_for_update(skip_locked=True, no_key=True))
        waiting = set(contents.waiting_cards().values_list("pk", flat=True))
        roster, untold = Roster(), defaultdict(list)
        for card in found:
            if card.pk not in waiting:
                Card.objects.filter(pk=card.pk).update(due_at=None, news="")
                continue
            _age(card, roster)
            owner = roster.owner_of(card)
            if not card.news and card.told == _mark_of(owner):
                _mark_told(card, owner)
            elif card.urgent:
                _tell_of([card], owner)
            else:
                untold[owner].append(card)
        for owner, theirs in untold.items():
            _tell_of(theirs, owner)


def watch_owners() -> None:
    """Someone went away, came back or was switched off, so another must hear of her cards."""
    roster, waiting = Roster(), contents.waiting_cards()
    for alike in waiting.order_by().values(*ROUTE, "told").distinct():
        if alike["told"] != _mark_of(roster.owner(*(alike[column] for column in ROUTE))):
            moved = waiting.filter(**alike)
            moved.filter(Q(due_at=None) | Q(due_at__gt=timezone.now())).update(
                due_at=timezone.now()
            )


def _is_backlog(cards_due: int, oldest: datetime | None) -> bool:
    now = timezone.now()
    coming = Q(status=Run.Status.QUEUED, due_at__lte=now + SOON, wait_code__in=["", "turn"])
    busy = unfinished_runs().filter(coming | Q(status=Run.Status.RUNNING), origin__in=BY_AN_AGENT)
    runs = busy.filter(planned=False).count()
    return bool(runs and runs + cards_due > BACKLOG and oldest and now - oldest < LONGEST_WAIT)


def _age(card: Card, roster: Roster) -> None:
    """Remind once. After 72 hours the card goes to the deputy, else to ops."""
    waited, owner = timezone.now() - card.assigned_at, roster.owner_of(card)
    if waited >= LIFETIME and owner != OPS:
        deputy = None if card.overdue else roster.deputy_of(owner.rep)
        rep = deputy.rep if deputy else None
        cards.route(card, rep, overdue=True)
        cards.audit(Event.HANDED_ON, card, SYSTEM, {"rep": rep and rep.pk}, code="expired")
    elif waited >= _remind_after(card) and not card.reminded:
        cards.changed(card, Card.News.REMINDER, reminded=True)


def _remind_after(card: Card) -> timedelta:
    return REMIND_URGENT_AFTER if card.urgent else REMIND_AFTER


def _is_muted(owner: Owner) -> bool:
    return owner != OPS and snapshots.current().dry_run


def _mark_of(owner: Owner) -> str:
    """Reps are told nothing in dry-run, so what waits then is news when it ends."""
    return f"muted {owner.key}" if _is_muted(owner) else owner.key


def _mark_told(card: Card, owner: Owner) -> None:
    wait = _remind_after(card) if not card.reminded else LIFETIME if owner != OPS else None
    due_at = wait and card.assigned_at + wait
    Card.objects.filter(pk=card.pk).update(news="", told=_mark_of(owner), due_at=due_at)


def _tell_of(theirs: list[Card], owner: Owner) -> None:
    is_urgent = theirs[0].urgent  # then she is told at once, whatever she chose
    if is_urgent or not (owner.rep and owner.rep.daily_only):
        if not is_urgent and _is_in_burst(owner):
            return
        _tell_of_all(theirs, owner)
        for card in theirs:
            _tell_in_slack(card, owner, card.news)
    if owner == OPS and settings.EMAIL_URL:
        _copy_reps(theirs)
    for card in theirs:
        _mark_told(card, owner)


def _is_in_burst(owner: Owner) -> bool:
    keys, since = [f"{kind}:{owner.key}" for kind in KINDS], timezone.now() - BURST_WINDOW
    return Alert.objects.filter(fold_key__in=keys, created_at__gt=since).count() >= BURST


def _tell_in_slack(card: Card, owner: Owner, news: str = "") -> None:
    if not _is_muted(owner):
        slack_outbox.announce(card, owner.people, news)


def _copy_reps(with_ops: list[Card]) -> None:
    """A rep who has no account yet cannot own a card, but can answer from her own mailbox."""
    for rep in Rep.objects.filter(user=None, active=True).exclude(email=""):
        if hers := [card for card in with_ops if card.rep_id == rep.pk]:
            _tell_of_all(hers, Owner(rep=rep))


def _tell_of_all(theirs: list[Card], owner: Owner) -> None:
    if len(theirs) == 1:
        _tell_of_one(theirs[0], owner)
        return
    runs = [main_run(card) for card in theirs[:MAX_LINES]]
    heading = ngettext("%(count)s card waits.", "%(count)s cards wait.", len(theirs))
    text = listing(heading % {"count": len(theirs)}, runs, len(theirs))
    tell(owner, CARD, text, runs, link=links.to("inbox"))


def _tell_of_one(card: Card, owner: Owner) -> None:
    run = main_run(card)
    left = card.runs.filter(handoff__isnull=False, handoff__resolved_at=None).order_by("pk").last()
    waits = contents.open_approvals().filter(step__run__card=card).values_list("step__tool")
    parts = [_("Urgent.") if card.urgent else "", f"{subject_of(run)}."]
    if card.told and card.news not in ("", Card.News.NEW):
        parts.append(f"{card.get_news_display()}.")
    if tools := dict.fromkeys(label_of(tool) for (tool,) in waits):
        parts.append(_("To decide: %(steps)s.") % {"steps": ", ".join(tools)})
    kind = CARD
    if left:
        kind = ASKED if left.stop_code == ASKED else HANDOFF
        at_limit = left.stop_reason == Run.StopReason.LIMIT
        parts.append(left.why_left)
        parts.append(last_call(left) if at_limit else left.stop_detail if kind == ASKED else "")
    text = " ".join(filter(None, parts))
    tell(owner, kind, text, [left or run], link=card.get_absolute_url(), urgent=card.urgent)


def tell_held_back(step: Step, approver: str) -> None:
    """She believes that it has left, so she is told at once, whatever she chose."""
    roster, card = Roster(), step.approval.card
    users = [user for user in roster.reviewers.values() if f"user:{user.pk}" == approver]
    with translation.override(snapshots.current().language):
        what = _("Your mail was not sent.") if sends_mail(step) else _("Your change was not made.")
        text = f"{subject_of(step.run)}. {what} {explain(step.code)}"
        owner = Owner(users[0]) if users else roster.owner_of(card)
        tell(owner, "held_back", text, [step.run], link=card.get_absolute_url())
    _tell_in_slack(card, owner)


def main_run(card: Card) -> Run:
    """The newest run that left something for a person, and not a "thanks" after it."""
    is_left = Q(handoff__isnull=False, handoff__resolved_at=None, rerun=None)
    waiting = card.runs.filter(is_left | Q(steps__status=Step.Status.AWAITING))
    return waiting.order_by("pk").last() or card.runs.latest("pk")


def subject_of(run: Run) -> str:
    """The company and the kind of request. A notice names no person."""
    is_company = run.customer.startswith("company-") or bool(run.contact_name)
    known = is_company and run.customer_name != run.contact_name and run.customer_name
    kind = run.intent.replace("_", " ") or _("mail")
    return f"{known or _('A customer')}: {kind}"


def listing(heading: str, runs: Sequence[Run], total: int) -> str:
    lines = [heading, *map(_line_for, runs)]
    if total > len(runs):
        lines.append(_("And %(count)s more.") % {"count": total - len(runs)})
    return "\n".join(lines)


def _line_for(run: Run) -> str:
    """A mail that the model never read has no kind of request, so its line says what held it."""
    why = f". {run.why_left}" if run.handoff_id and not run.intent else ""
    return f"- {subject_of(run)}{why}"


def tell(
    owner: Owner, kind: str, text: str, runs: Sequence[Run], *, link: str, urgent: bool = False
) -> None:
    is_copy = owner.rep is not None and owner.user is None
    outbox.send(
        COPY if is_copy else kind,
        "%(who)s: %(text)s",
        {"who": _("For %(name)s") % {"name": owner.name}, "text": text},
        about=owner.key,
        link=link,
        to=[user.email for user in owner.team.members] if owner.team else _address_of(owner),
        for_rep=owner != OPS,
        priority=Alert.Priority.URGENT if urgent else None,
        in_slack=not is_copy,
        names=_people_in(runs),
        run_id=runs[0].pk if len(runs) == 1 else None,
        fold=timedelta(),
    )


def _people_in(runs: Iterable[Run]) -> list[str]:
    names = [run.contact_name for run in runs]
    return [*name_parts(names), *names]


def _address_of(owner: Owner) -> str:
    if owner != OPS:
        return (owner.user.email if owner.user else "") or (owner.rep.email if owner.rep else "")
    operators = people_with(Can.OPERATE).exclude(email="").values_list("email", flat=True)
    return snapshots.current().alert_email or operators.first() or ""


@transaction.atomic
def choose(*, daily_only: bool, actor: Actor) -> None:
    """A rep's own choice between a message for each card and one list a day."""
    actor.require(Can.REVIEW)
    if not (actor.user and Rep.objects.filter(user=actor.user).update(daily_only=daily_only)):
        raise Conflict(_("Your account is not linked to a rep."))
    figures = {"daily_only": daily_only}
    record(Event.ACCESS_CHANGED, actor=actor, verb="edit", code="notices", figures=figures)
