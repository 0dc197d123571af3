"""Asking HubSpot for new mail, and saying so when none can be had.

The markers here hold moments only, never anything about a person.
"""

import logging
from calendar import SATURDAY
from collections.abc import Callable
from datetime import datetime, time, timedelta
from itertools import islice

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from agents.install import INSTALLED
from agents.intake import arrivals
from agents.intake.screening import MAX_AGE
from agents.review import answers
from crm import inbound, pipelines
from crm.errors import CrmError
from crm.reader import Reader
from governance import alerts, halts, locks, policy
from governance.actors import SYSTEM
from governance.models import Marker
from governance.reasons import explain

logger = logging.getLogger(__name__)

START = "poll:start"  # mail logged before this is history
CURSOR = "poll:cursor"  # when the newest mail seen was logged, by HubSpot's clock
SUCCEEDED = "poll:succeeded"
LAST_MAIL = "poll:last-mail"
WEBHOOK = "poll:webhook"

DAY = timedelta(days=1)
EVERY = timedelta(minutes=1)
# Search shows a mail some seconds after its webhook came, so one early poll would miss it.
HURRIED_EVERY, HURRY_FOR = timedelta(seconds=5), timedelta(seconds=30)
# How far back a poll looks for what search showed late: usually, and once an hour.
OVERLAP, LONG_OVERLAP, LONG_EVERY = timedelta(minutes=10), DAY, timedelta(hours=1)
OUTAGE = timedelta(minutes=30)  # passing errors are an alert after this long
BATCH = 100


def poll_if_due() -> None:
    if not settings.HUBSPOT_ACCESS_TOKEN:
        return
    if Marker.take_turn("poll:sync-turn", EVERY):
        _attempt(_carry_halts_over)
        _attempt(_sync)
    hurried = Marker.objects.filter(name=WEBHOOK, at__gt=timezone.now() - HURRY_FOR).exists()
    if Marker.take_turn("poll:turn", HURRIED_EVERY if hurried else EVERY):
        _attempt(poll)


def hurry() -> None:
    """Bring the next polls forward."""
    Marker.write(WEBHOOK)


def poll() -> None:
    """Take in what HubSpot has logged since the last poll. Repeating it does no harm."""
    start = _start()
    overlap = LONG_OVERLAP if Marker.take_turn("poll:long-turn", LONG_EVERY) else OVERLAP
    found = inbound.mails_since(max(start, (moment(CURSOR) or start) - overlap))
    while batch := list(islice(found, BATCH)):
        # An import, or a newly connected inbox, logs years of old mail today.
        recent = [mail for mail in batch if mail.sent_at > start - MAX_AGE]
        if arrivals.take_in(recent):
            _advance(LAST_MAIL, timezone.now())
        for mail in recent:
            if mail.is_reps_answer:
                answers.note_answer(mail.to, mail.sent_at)
        _advance(CURSOR, min(batch[-1].created_at, timezone.now()))
    answers.clear_answered()
    _advance(SUCCEEDED, timezone.now())


def watch_for_silence() -> None:
    """A disconnected inbox looks like a quiet day, so a whole working day of it is an alert."""
    if settings.HUBSPOT_ACCESS_TOKEN and is_silent():
        alerts.send(
            "silence",
            _("No mail has come from HubSpot for a working day. Is the inbox still connected?"),
            link="/admin/setup/",
            fold=DAY,
        )


def is_silent() -> bool:
    last, zone = moment(LAST_MAIL) or moment(START), policy.current().zone
    now = timezone.now().astimezone(zone)
    if last is None or now.weekday() >= SATURDAY:
        return False
    return now >= _in_working_week(_in_working_week(last.astimezone(zone)) + DAY, keep_time=True)


def _in_working_week(at: datetime, *, keep_time: bool = False) -> datetime:
    """A moment in the weekend becomes one on Monday."""
    if at.weekday() < SATURDAY:
        return at
    monday = at + (7 - at.weekday()) * DAY
    return monday if keep_time else datetime.combine(monday, time.min, at.tzinfo)


def moment(name: str) -> datetime | None:
    value = Marker.read(name)
    return datetime.fromisoformat(value) if value else None


@transaction.atomic
def _advance(name: str, to: datetime) -> None:
    locks.hold(name)  # a slower scheduler must not move it back
    Marker.write(name, max(to, moment(name) or to).isoformat())


def _start() -> datetime:
    """The time of install; but an install that stood unconnected does not bring its backlog."""
    start = max(Marker.objects.get(name=INSTALLED).at, timezone.now() - MAX_AGE)
    row, _created = Marker.objects.get_or_create(name=START, defaults={"value": start.isoformat()})
    return datetime.fromisoformat(str(row.value))


def _sync() -> None:
    pipelines.sync(actor=SYSTEM)


def _carry_halts_over() -> None:
    """Merging a halted customer in HubSpot must not lift the halt."""
    halted = list(halts.open_halts().values_list("customer", flat=True))
    for customer, name in Reader().survivors(halted):
        if customer not in halted:
            halts.halt(actor=SYSTEM, code="halted_merged", customer=customer, customer_name=name)


def _attempt(work: Callable[[], None]) -> None:
    """A failed sync does not keep mail out, and neither fails without a word."""
    try:
        work()
    except CrmError as error:
        logger.warning("Could not read from %s", error)
        if not error.transient or _is_outage():
            _alert(error.code, explain(error.code))
    except Exception:
        logger.exception("Reading from HubSpot crashed")
        _alert("crashed", _("The scheduler's log has the cause."))


def _is_outage() -> bool:
    since = (
        moment(SUCCEEDED) or Marker.objects.filter(name=START).values_list("at", flat=True).first()
    )
    return since is not None and timezone.now() - since > OUTAGE


def _alert(code: str, why: str | Promise) -> None:
    alerts.send(
        "poll",
        _("Inkader cannot read from HubSpot. %(why)s No mail is lost: it catches up afterwards."),
        {"why": why},
        about=code,
        link="/admin/setup/",
        fold=DAY,
    )
