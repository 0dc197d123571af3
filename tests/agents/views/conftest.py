import pytest
from rq.serializers import JSONSerializer

from agents import health, jobs
from agents.worker import ThreadWorker
from governance.models import Marker
from governance.store import redis


@pytest.fixture
def alive(db):
    """Leaves the traces of a running worker and scheduler. Call it to renew them."""
    worker = ThreadWorker([jobs.QUEUE], connection=redis(), serializer=JSONSerializer)
    worker.register_birth()

    def renew():
        worker.heartbeat()
        Marker.write(health.SWEEP)

    renew()
    return renew
