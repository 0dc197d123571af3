"""The chores that no ticket triggers. Extra copies of the scheduler are harmless."""

import logging
import signal
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from django.db import close_old_connections

from agents.evaluation import trust
from agents.execution import recovery
from agents.gdpr import mentions, retention
from agents.operations import (
    answer_history,
    audit_check,
    digest,
    health,
    hubspot_sync,
    monthly_report,
    rehearsals,
)
from agents.review import daily, notices
from governance.access import bookmarks
from governance.alerts import delivery
from governance.audit import safeguards, seal
from governance.models import Marker

logger = logging.getLogger(__name__)

TICK_SECONDS = 1


class Chore(NamedTuple):
    name: str  # also of the marker that says when it last began
    every: timedelta
    do: Callable[[], object]


SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
EACH_TICK = SECOND / 2  # well under a tick, so that the chore never misses one
# One thread a lane, so that a slow HubSpot or Slack never holds up the sweeper.
LANES = (
    (Chore(health.SWEEP, EACH_TICK, recovery.sweep),),
    (Chore("seal", 2 * SECOND, seal.seal), Chore("safeguards", MINUTE, safeguards.save)),
    (
        Chore("notices", EACH_TICK, notices.send_due),
        Chore("owners", 10 * SECOND, notices.watch_owners),
        Chore("daily", MINUTE, daily.send_if_due),
        Chore("alerts", EACH_TICK, delivery.deliver_due),
        Chore("digest", MINUTE, digest.send_if_due),
        Chore("monthly", 10 * MINUTE, monthly_report.send_if_due),
        Chore("heartbeat", MINUTE, health.send_heartbeat),
    ),
    (
        Chore("poll", EACH_TICK, hubspot_sync.poll_if_due),
        Chore("watch", 10 * MINUTE, hubspot_sync.watch_for_silence),
    ),
    (Chore("rehearsals", EACH_TICK, rehearsals.advance),),
    (
        Chore("demote", MINUTE, trust.demote_distrusted),
        Chore("bookmarks", HOUR, bookmarks.file_revocations),
        Chore("index", 5 * MINUTE, mentions.catch_up),
        Chore("retention", HOUR, retention.expire),
        Chore("verify", DAY, audit_check.verify_and_alert),
        Chore("answers", 10 * SECOND, answer_history.read_if_due),
    ),
)


def serve(*more: Callable[[threading.Event], None]) -> None:
    """Each lane, and each of `more`, runs in a thread until the event is set."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    tasks: list[Callable[..., None]] = [*(partial(run_lane, lane) for lane in LANES), *more]
    threads = [threading.Thread(target=task, args=(stopping,), daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    stopping.wait()
    for thread in threads:
        thread.join(2)  # every chore can be cut short and done again


def run_lane(chores: tuple[Chore, ...], stopping: threading.Event) -> None:
    while not stopping.is_set():
        for chore in chores:
            close_old_connections()
            try:
                if Marker.take_turn(chore.name, chore.every):
                    chore.do()
            except Exception:
                logger.exception("The chore %s failed", chore.name)
        stopping.wait(TICK_SECONDS)
