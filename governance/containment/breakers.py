"""Circuit breakers: after too many API errors in a row, pause, then let one call probe."""

from datetime import datetime, time, timedelta
from decimal import Decimal

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from governance.actors import SYSTEM
from governance.alerts import links, outbox
from governance.audit.record import record
from governance.containment import budgets
from governance.models import Breaker, Event
from governance.policy.snapshots import PolicySnapshot

MODEL = "model"
PROBE_TIME = timedelta(minutes=2)  # longer than any call with the usual timeouts
PROBES_SHARE = Decimal("0.5")  # of what is left of the cap: the most that they spend in 24 hours


def paused_until(name: str, *, may_probe: bool = True) -> datetime | None:
    """When to come back, or None if the call may go ahead, perhaps as the probe."""
    now, row = timezone.now(), Breaker.objects.filter(name=name)
    ended = row.filter(paused_until__lte=now)
    if may_probe and ended.update(paused_until=now + _probe_time(name)):
        return None
    return row.values_list("paused_until", flat=True).first()


def _probe_time(name: str) -> timedelta:
    return PROBE_TIME * (settings.MODEL_HOST.slowness if name == MODEL else 1)


def record_success(name: str) -> None:
    Breaker.objects.filter(name=name).delete()


@transaction.atomic
def record_failure(name: str, policy: PolicySnapshot, cost: Decimal = Decimal(0)) -> bool:
    """Returns whether the breaker was open already. `cost` is what the failed call is charged."""
    breaker, _created = Breaker.objects.select_for_update().get_or_create(name=name)
    was_open = breaker.paused_until is not None
    breaker.failures += 1
    if breaker.failures >= policy.breaker_errors:
        if not was_open:
            _announce(breaker, policy)
        now = timezone.now()
        until = now + timedelta(minutes=policy.breaker_minutes)
        if breaker.paused_until:
            # Unlike a probe, a call that was under way as the breaker opened finds a whole pause.
            was_probe = breaker.paused_until <= now + _probe_time(name)
            paced = _affordable_at(now, cost, policy) if was_probe else breaker.paused_until
            until = max(until, paced)
        breaker.paused_until = until
    breaker.save()
    return was_open


def _affordable_at(now: datetime, cost: Decimal, policy: PolicySnapshot) -> datetime:
    """Space out probes whose answer is lost, or an outage would use up the cap and halt all."""
    if not cost:
        return now
    room = (policy.usd_per_day - budgets.today(policy).spent - cost) * PROBES_SHARE
    new_day = datetime.combine(policy.day_of(now) + timedelta(days=1), time.min, policy.zone)
    return min(new_day, now + timedelta(days=float(cost / max(room, cost))))


def _announce(breaker: Breaker, policy: PolicySnapshot) -> None:
    figures = {"errors": breaker.failures, "minutes": policy.breaker_minutes}
    record(Event.BREAKER_OPENED, actor=SYSTEM, verb=breaker.name, figures=figures)
    outbox.send(
        "breaker",
        _(
            "The model is paused for %(minutes)s minutes after %(errors)s errors in a row. "
            "Tickets wait for it, and go to people once they are a day old."
        )
        if breaker.name == MODEL
        else _("%(name)s is paused for %(minutes)s minutes after %(errors)s errors in a row."),
        {"name": breaker.name, **figures},
        about=breaker.name,
        link=links.to("setup"),
    )
