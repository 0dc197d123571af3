"""Asking HubSpot for new mail.

The markers here hold moments only, never anything about a person.
"""

from calendar import SATURDAY
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from agents.intake import arrivals
from agents.intake.screening import MAX_AGE
from crm import inbound
from crm.inbound import LoggedMail
from governance.host import locks
from governance.models import Marker
from governance.policy import snapshots

START = "poll:start"  # mail logged before this is history
CURSOR = "poll:cursor"  # when the newest mail seen was logged, by HubSpot's clock
LAST_MAIL = "poll:last-mail"

DAY = timedelta(days=1)
# HubSpot's search can show a mail late, so every poll looks back, and once an hour much further.
OVERLAP, LONG_OVERLAP, LONG_EVERY = timedelta(minutes=10), DAY, timedelta(hours=1)
BATCH = 100


def take_in_new_mail() -> Iterator[LoggedMail]:
    """Make tickets of what HubSpot has logged since the last poll, and yield the reps' answers.

    Repeating it does no harm.
    """
    start = _start()
    overlap = LONG_OVERLAP if Marker.take_turn("poll:long-turn", LONG_EVERY) else OVERLAP
    found = inbound.mails_since(max(start, (moment(CURSOR) or start) - overlap))
    while batch := list(islice(found, BATCH)):
        recent = since_start(batch)
        take_in(recent)
        yield from (mail for mail in recent if mail.is_reps_answer)
        advance(CURSOR, min(batch[-1].created_at, timezone.now()))


def since_start(logged: Iterable[LoggedMail]) -> list[LoggedMail]:
    """Without history. An import, or a newly connected inbox, logs years of old mail today."""
    start = _start()
    # HubSpot's clock has no microseconds.
    first = start - timedelta(milliseconds=1)
    return [mail for mail in logged if mail.created_at >= first and mail.sent_at > start - MAX_AGE]


def take_in(logged: list[LoggedMail]) -> None:
    if logged and arrivals.take_in(logged):
        advance(LAST_MAIL, timezone.now())


def is_silent() -> bool:
    last, zone = moment(LAST_MAIL) or moment(START), snapshots.current().zone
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
def advance(name: str, to: datetime) -> None:
    locks.hold(name)  # a slower scheduler must not move it back
    Marker.write(name, max(to, moment(name) or to).isoformat())


def _start() -> datetime:
    """The time of install, but at most `MAX_AGE` before the first poll."""
    start = max(Marker.objects.get(name=Marker.INSTALLED).at, timezone.now() - MAX_AGE)
    row, _created = Marker.objects.get_or_create(name=START, defaults={"value": start.isoformat()})
    return datetime.fromisoformat(str(row.value))
