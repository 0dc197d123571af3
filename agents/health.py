"""Whether the parts of a running install are alive. Nothing here asks an outside service."""

import logging
from collections.abc import Callable
from datetime import timedelta
from http.client import HTTPException
from urllib.request import urlopen

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone
from redis import RedisError
from rq import Worker
from rq.serializers import JSONSerializer
from rq.utils import now as rq_now

from agents import jobs, scheduler
from governance.models import Marker
from governance.store import redis

logger = logging.getLogger(__name__)

SCHEDULER_SILENCE = timedelta(seconds=30)
# An idle thread reports every second, and a busy one between runs. Redis forgets both in time.
IDLE_SILENCE = timedelta(seconds=120)
HEARTBEAT_TIMEOUT = 5


def database_answers() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return True


def redis_answers() -> bool:
    return bool(redis().ping())


def worker_threads() -> int:
    workers = Worker.all(queue=jobs.queue(), serializer=JSONSerializer)
    since = rq_now() - IDLE_SILENCE
    return sum(bool(each.last_heartbeat and each.last_heartbeat > since) for each in workers)


def scheduler_ticks() -> bool:
    return Marker.objects.filter(
        name=scheduler.marker_of(scheduler.SWEEP), at__gt=timezone.now() - SCHEDULER_SILENCE
    ).exists()


def parts() -> dict[str, bool]:
    return {
        "database": _holds(database_answers),
        "redis": _holds(redis_answers),
        "workers": _holds(worker_threads),
        "scheduler": _holds(scheduler_ticks),
    }


def _holds(probe: Callable[[], object]) -> bool:
    try:
        return bool(probe())
    except (DatabaseError, RedisError):
        return False


def send_heartbeat() -> None:
    """Tell an outside monitor that all is well. It raises the alarm when this stops."""
    if settings.HEARTBEAT_URL and all(parts().values()):
        try:
            urlopen(settings.HEARTBEAT_URL, timeout=HEARTBEAT_TIMEOUT).close()  # noqa: S310
        except (OSError, HTTPException):
            logger.warning("The heartbeat was not delivered")
