"""Whether the parts of a running install are alive. Nothing here asks an outside service."""

import logging
from collections.abc import Callable
from datetime import timedelta

import urllib3
from django.conf import settings
from django.db import Error as DatabaseError
from django.utils import timezone
from redis import RedisError
from rq import Worker
from rq.serializers import JSONSerializer

from agents.models import Run
from agents.models.runs import unfinished_runs
from agents.runs import jobs
from governance.host import outbound, sql
from governance.host.store import redis
from governance.models import Marker

logger = logging.getLogger(__name__)

SWEEP = "sweep"  # the chore whose marker shows that the scheduler is alive
SCHEDULER_SILENCE = timedelta(seconds=30)
# An idle thread reports every few seconds; a busy one shows itself by renewing its run's lease.
WORKER_SILENCE = timedelta(seconds=15)
HEARTBEAT_TIMEOUT = 5


def workers_work(*, ask_database: bool) -> bool:
    now, workers = timezone.now(), Worker.all(queue=jobs.queue(), serializer=JSONSerializer)
    if any(each.last_heartbeat and each.last_heartbeat > now - WORKER_SILENCE for each in workers):
        return True
    held = unfinished_runs().filter(status=Run.Status.RUNNING, lease_until__gt=now)
    return ask_database and held.exists()


def scheduler_ticks() -> bool:
    return Marker.objects.filter(name=SWEEP, at__gt=timezone.now() - SCHEDULER_SILENCE).exists()


def parts() -> dict[str, bool]:
    database = _holds(lambda: sql.query(sql.PING))  # if it hangs, it is not waited for again
    return {
        "database": database,
        "redis": _holds(lambda: redis().ping()),
        "workers": _holds(lambda: workers_work(ask_database=database)),
        "scheduler": database and _holds(scheduler_ticks),
    }


def _holds(probe: Callable[[], object]) -> bool:
    try:
        return bool(probe())
    except (DatabaseError, RedisError):
        return False


def send_heartbeat() -> None:
    """Tell an outside monitor that all is well. It raises the alarm when this stops."""
    if not (settings.HEARTBEAT_URL and all(parts().values())):
        return
    try:
        url = settings.HEARTBEAT_URL
        status = outbound.request("GET", url, timeout=HEARTBEAT_TIMEOUT).status
    except urllib3.exceptions.HTTPError:
        logger.warning("The heartbeat's monitor could not be reached")
    else:
        if status >= 300:
            logger.warning("The heartbeat's monitor answered %s", status)
