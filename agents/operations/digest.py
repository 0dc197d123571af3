"""The morning digest: yesterday in one message, and a copy of the audit chain's head."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Run
from agents.review import contents
from governance.alerts import links, outbox
from governance.audit import seal
from governance.containment import halts
from governance.host import locks
from governance.models import Marker, SpendDay
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.terms import BY_AN_AGENT

SENT = "digest"
DAY = timedelta(days=1)
TEXT = _(
    "Inkader's digest for %(day)s. %(state)s\n"
    "Done: %(done)s. Set aside: %(set_aside)s. Went to a person: %(to_person)s.\n"
    "Cards that wait now: %(cards)s.\n"
    "Spent: USD %(spent)s of USD %(cap)s.\n"
    "Keep this head of the audit trail. It shows later that nothing was rewritten:"
)


@transaction.atomic
def send_if_due() -> None:
    """Once a day, at the policy's hour or as soon after it as the scheduler runs."""
    now, policy = timezone.now(), snapshots.current()
    today = policy.day_of(now)
    due = datetime.combine(today, time(policy.digest_hour), policy.zone)
    locks.hold(SENT)
    if now < due or Marker.read(SENT, "") >= str(today):
        return
    if policy.day_of(Marker.objects.get(name=Marker.INSTALLED).at) == today:
        return  # there was no yesterday
    Marker.write(SENT, str(today))
    figures, head = _figures(today - DAY, policy), seal.head() or seal.START
    outbox.send(SENT, TEXT, figures, about=today, link=links.to("home"), verbatim=f"\n{head}")


def _figures(day: date, policy: PolicySnapshot) -> dict[str, Any]:
    start = datetime.combine(day, time.min, policy.zone)
    runs = Run.objects.filter(
        created_at__gte=start, created_at__lt=start + DAY, origin__in=BY_AN_AGENT
    )
    done = Q(stop_reason=Run.StopReason.GOAL_REACHED)
    set_aside = Q(stop_reason=Run.StopReason.SET_ASIDE)
    spent = SpendDay.objects.filter(day=day).values_list("spent", flat=True).first() or Decimal(0)
    return runs.aggregate(
        done=Count("pk", filter=done),
        set_aside=Count("pk", filter=set_aside),
        to_person=Count("pk", filter=~(done | set_aside) & Q(card__isnull=False)),
    ) | {
        "day": day,
        "state": _state(policy),
        "cards": contents.waiting_cards().count(),
        "spent": f"{spent:.2f}",
        "cap": f"{policy.usd_per_day:.2f}",
    }


def _state(policy: PolicySnapshot) -> object:
    if halts.is_halted():
        return _("The agent is halted.")
    return _("The agent is in dry-run.") if policy.dry_run else _("The agent is live.")
