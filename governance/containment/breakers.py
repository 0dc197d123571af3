"""Circuit breakers: after too many API errors in a row, pause, then let one call probe."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from governance.actors import SYSTEM
from governance.alerts import links, outbox
from governance.audit.record import record
from governance.models import Breaker, Event
from governance.policy.snapshots import PolicySnapshot

MODEL = "model"
PROBE_TIME = timedelta(minutes=2)  # longer than any call may take


def paused_until(name: str, *, may_probe: bool = True) -> datetime | None:
    """When to come back, or None if the call may go ahead, perhaps as the probe."""
    now, row = timezone.now(), Breaker.objects.filter(name=name)
    if may_probe and row.filter(paused_until__lte=now).update(paused_until=now + PROBE_TIME):
        return None
    return row.values_list("paused_until", flat=True).first()


def record_success(name: str) -> None:
    Breaker.objects.filter(name=name).delete()


@transaction.atomic
def record_failure(name: str, policy: PolicySnapshot) -> bool:
    """Returns whether the breaker was open already."""
    breaker, _created = Breaker.objects.select_for_update().get_or_create(name=name)
    was_open = breaker.paused_until is not None
    breaker.failures += 1
    if breaker.failures >= policy.breaker_errors:
        if not was_open:
            _announce(breaker, policy)
        breaker.paused_until = timezone.now() + timedelta(minutes=policy.breaker_minutes)
    breaker.save()
    return was_open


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
