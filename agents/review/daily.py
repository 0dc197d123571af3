"""The daily list: people's mail that ended with no draft, handoff or answer.

The model may be wrong that a mail needs nothing, so it stays listed until a person has seen it.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, time

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.models import Card, Run
from agents.review import cards, contents, handoffs, notices
from agents.review.owners import Owner, Roster
from governance.actors import Actor, Can
from governance.alerts import links
from governance.audit import record
from governance.errors import Conflict
from governance.host import locks
from governance.models import AuditEntry, Event, Marker
from governance.policy import snapshots

KIND = "daily_list"


def listed() -> QuerySet[Run]:
    runs = Run.objects.filter(unanswered=True, finished_at__isnull=False, emptied_at=None)
    runs = runs.filter(rerun=None)
    return runs.filter(Q(card=None) | Q(card__closed_at__isnull=False))


@transaction.atomic
def open_card(run_id: int, *, actor: Actor) -> Card:
    """Put a listed mail on a card, for the person who asks."""
    actor.require(Can.REVIEW)
    cards.lock(Run.objects.get(pk=run_id).thread)
    run = Run.objects.select_related("card").get(pk=run_id)
    if run.card and not run.card.closed_at:
        return run.card
    if not listed().filter(pk=run_id).exists():
        raise Conflict(_("This mail is no longer on the list."))
    card = cards.on_thread(run)
    cards.follow_intent(card, run, snapshots.current())
    Run.objects.filter(pk=run_id).update(card=card, handoff=handoffs.on_card(card, run))
    cards.audit(Event.CARD_OPENED, card, actor)
    return cards.take(card.pk, actor=actor)


@transaction.atomic
def dismiss(run_ids: Collection[int], *, actor: Actor) -> int:
    """A person has read these lines, and they need nothing."""
    actor.require(Can.REVIEW)
    found = list(listed().filter(pk__in=run_ids).values_list("pk", flat=True))
    Run.objects.filter(pk__in=found).update(unanswered=False)
    AuditEntry.objects.bulk_create(
        record.build(Event.DISMISSED, actor=actor, run_id=pk) for pk in found
    )
    return len(found)


@transaction.atomic
def send_if_due() -> None:
    """Once a day, at the digest's hour: one message for each person who has something new."""
    now, policy = timezone.now(), snapshots.current()
    today = policy.day_of(now)
    locks.hold(KIND)
    last = Marker.read(KIND, {"day": "", "told": {}})
    if now < datetime.combine(today, time(policy.digest_hour), policy.zone):
        return
    if last["day"] >= str(today):
        return
    roster = Roster()
    mails: dict[Owner, list[int]] = defaultdict(list)
    waiting: dict[Owner, list[Card]] = defaultdict(list)
    for pk, rep_id, intent in listed().order_by("pk").values_list("pk", "rep", "intent"):
        mails[roster.owner_of_mail(rep_id, intent)].append(pk)
    for card in contents.waiting_cards():
        if (owner := roster.owner_of(card)).rep and owner.rep.daily_only:
            waiting[owner].append(card)
    told = {owner.key: [ids[-1], len(ids)] for owner, ids in mails.items()}
    with translation.override(policy.language):
        for owner in mails.keys() | waiting.keys():
            before, (newest, count) = (
                last["told"].get(owner.key, [0, 0]),
                told.get(owner.key, [0, 0]),
            )
            if waiting[owner] or newest > before[0] or count > before[1]:
                _tell(owner, mails[owner], waiting[owner])
    Marker.write(KIND, {"day": str(today), "told": {} if policy.dry_run else told})


def _tell(owner: Owner, mails: list[int], waiting: list[Card]) -> None:
    on_cards = [notices.main_run(card) for card in waiting[: notices.MAX_LINES]]
    runs = list(Run.objects.filter(pk__in=mails[-notices.MAX_LINES :]).order_by("-pk"))
    parts = []
    if waiting:
        heading = ngettext("%(count)s card waits.", "%(count)s cards wait.", len(waiting))
        parts.append(notices.listing(heading % {"count": len(waiting)}, on_cards, len(waiting)))
    if mails:
        heading = ngettext(
            "Inkader knows of no answer to %(count)s mail.",
            "Inkader knows of no answer to %(count)s mails.",
            len(mails),
        )
        parts.append(notices.listing(heading % {"count": len(mails)}, runs, len(mails)))
    link = links.to("inbox" if waiting else "daily-list")
    notices.tell(owner, KIND, "\n".join(parts), [*on_cards, *runs], link=link)
