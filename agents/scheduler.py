"""The chores that no ticket triggers. Extra copies of the scheduler are harmless."""

import logging
import signal
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db import close_old_connections
from django.utils.module_loading import import_string

from governance.models import Marker

logger = logging.getLogger(__name__)

TICK_SECONDS = 1
SWEEP = "sweep"


class Chore(NamedTuple):
    name: str
    every: timedelta
    do: Callable[[], object]


def _later(path: str) -> Callable[[], object]:
    def do() -> object:
        try:
            return import_string(path)()
        except ImportError:
            return None

    return do


SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
# One thread a lane, so that a slow HubSpot or Slack never holds up the sweeper.
LANES = (
    (Chore(SWEEP, SECOND / 2, _later("agents.running.recovery.sweep")),),
    (Chore("seal", 2 * SECOND, _later("governance.audit.seal.seal")),),
    (
        Chore("alerts", SECOND / 2, _later("governance.outbox.deliver_due")),
        Chore("digest", MINUTE, _later("agents.digest.send_if_due")),
        Chore("heartbeat", MINUTE, _later("agents.health.send_heartbeat")),
    ),
    (
        Chore("poll", SECOND / 2, _later("agents.intake.polling.poll_if_due")),
        Chore("watch", 10 * MINUTE, _later("agents.intake.polling.watch_for_silence")),
    ),
    (
        Chore("demote", MINUTE, _later("agents.autonomy.trust.demote_distrusted")),
        Chore("bookmarks", HOUR, _later("governance.bookmarks.file_revocations")),
        Chore("retention", HOUR, _later("agents.privacy.retention.expire")),
        Chore("verify", DAY, _later("governance.audit.verify.verify_and_alert")),
    ),
)


def serve() -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    threads = [threading.Thread(target=_lane, args=(lane, stopping), daemon=True) for lane in LANES]
    for thread in threads:
        thread.start()
    stopping.wait()
    for thread in threads:
        thread.join(2)  # every chore can be cut short and done again


def _lane(chores: tuple[Chore, ...], stopping: threading.Event) -> None:
    while not stopping.is_set():
        for chore in chores:
            close_old_connections()
            try:
                if Marker.take_turn(marker_of(chore.name), chore.every):
                    chore.do()
            except Exception:
                logger.exception("The chore %s failed", chore.name)
        stopping.wait(TICK_SECONDS)


def marker_of(chore: str) -> str:
    """The marker whose `at` says when this chore last began."""
    return f"chore:{chore}"
