"""Real PostgreSQL and Redis, and the real SDKs against the loopback sandboxes."""

import gc
import shutil

import pytest
import time_machine
from django.db import connection, transaction
from django.utils import timezone
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from agents.demo.hubspot import HubSpotSandbox
from agents.demo.mailbox import MailCatcher
from agents.demo.model.sandbox import ModelSandbox
from agents.demo.workspace.sandbox import WorkspaceSandbox
from agents.operations import health, install
from agents.operations.worker import ThreadWorker
from agents.planning import prompt, providers
from agents.runs import jobs
from crm import client as hubspot_client
from crm import pipelines
from governance.actors import SYSTEM
from governance.host.store import redis
from governance.models import Marker
from governance.policy import snapshots
from tests.company import Company
from tests.processes import Processes
from tests.slack import SlackSandbox
from tests.workspace import Workspace

UNLIMITED = 1_000_000


def pytest_itemcollected(item):
    if "company" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the modules and tests again


def copy_rows(schema):
    """Copy every table into a new schema. Returns the SQL that puts those rows back."""
    reset = ""
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA {schema}")
        for table in connection.introspection.table_names():
            cursor.execute(f"CREATE TABLE {schema}.{table} AS TABLE {table}")
            # A table with a generated column cannot be filled this way, even with nothing.
            refill = f"INSERT INTO {table} TABLE {schema}.{table};" if cursor.rowcount else ""
            reset += f"DELETE FROM {table}; {refill}"
    return reset


@pytest.fixture(scope="session")
def django_db_setup(servers, django_test_environment, django_db_blocker):
    """Migrate once. Returns the SQL that gives a `new` install and, later, a `connected` one."""
    with django_db_blocker.unblock():
        connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
        return {"new": copy_rows("pristine")}


@pytest.fixture
def transactional_db(request, django_db_setup, django_db_blocker, settings):
    """A new install. Tests commit for real, since threads and processes must see their rows."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    start = "connected" if "company" in request.fixturenames else "new"
    with django_db_blocker.unblock():
        connection.close()  # the last test may have restarted the server
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL session_replication_role = replica")  # no triggers
            cursor.execute(django_db_setup.get(start, django_db_setup["new"]))
        redis().flushall()
        shutil.rmtree(settings.DATA_DIR / "records", ignore_errors=True)
        snapshots.load.cache_clear()
        prompt._prefixes.clear()
        if start not in django_db_setup:  # only once, as connecting costs more than most tests
            request.getfixturevalue("hubspot")
            install.create_first_operator()
            pipelines.sync(actor=SYSTEM)
            django_db_setup[start] = copy_rows(start)
        yield


@pytest.fixture
def db(transactional_db):
    """The same: no test runs inside a transaction."""


@pytest.fixture(scope="session")
def sandboxes():
    started = [HubSpotSandbox(), ModelSandbox(), SlackSandbox(), MailCatcher()]
    for sandbox in started:
        sandbox.start()
    yield started
    for sandbox in started:
        sandbox.stop()


@pytest.fixture
def hubspot(sandboxes, settings):
    sandbox = sandboxes[0]
    sandbox.reset()
    # A test's callbacks run on the thread behind a kept-alive connection. An old thread may hold
    # a database connection from before another test restarted PostgreSQL, so start new ones.
    hubspot_client._api_client.cache_clear()
    sandbox.requests_per_10s = settings.HUBSPOT_REQUESTS_PER_10S = UNLIMITED
    settings.HUBSPOT_BASE_URL, settings.HUBSPOT_ACCESS_TOKEN = sandbox.url, sandbox.token
    return sandbox


@pytest.fixture
def model(sandboxes, settings):
    sandbox = sandboxes[1]
    sandbox.reset()
    providers._provider.cache_clear()  # as for HubSpot
    settings.ANTHROPIC_BASE_URL, settings.ANTHROPIC_API_KEY = sandbox.url, "sandbox"
    return sandbox


@pytest.fixture
def slack(sandboxes, settings):
    sandbox = sandboxes[2]
    sandbox.reset()
    settings.SLACK_WEBHOOK_URL = sandbox.url
    return sandbox


@pytest.fixture
def smtp(sandboxes, settings):
    catcher = sandboxes[3]
    catcher.reset()
    settings.EMAIL_URL = catcher.url
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", int(catcher.url.rpartition(":")[2])
    return catcher


@pytest.fixture(scope="session")
def workspace_sandbox(sandboxes):
    sandbox = WorkspaceSandbox(sandboxes[3]).start()
    yield sandbox
    sandbox.stop()


@pytest.fixture
def workspace(request, company, workspace_sandbox, settings):
    """The company signs in with Microsoft, or with the vendor that the test names."""
    workspace_sandbox.reset()
    workspace_sandbox.catcher.reset()
    return Workspace(company, workspace_sandbox, settings, getattr(request, "param", "microsoft"))


@pytest.fixture
def clock():
    """Its `shift` and `move_to` change the time for this process, sandboxes included."""
    with time_machine.travel(timezone.now(), tick=True) as traveller:
        yield traveller


@pytest.fixture
def company(db, hubspot, model):
    """A connected install on its first day, with one customer."""
    return Company(hubspot, model)


@pytest.fixture
def processes(company, servers, settings):
    """Starts real `inkader` processes against the tests' servers and sandboxes."""
    started = Processes(servers, settings)
    yield started
    started.stop_all()


@pytest.fixture
def alive(db):
    """Leaves the traces of a running worker and scheduler. Call it to renew them."""
    worker = ThreadWorker([jobs.QUEUE], connection=redis(), serializer=JSONSerializer)
    worker.register_birth()

    def renew():
        SimpleWorker.heartbeat(worker)  # its own sends one in several seconds
        Marker.write(health.SWEEP)

    renew()
    return renew


@pytest.fixture
def portal(hubspot, monkeypatch):
    """The sandbox's records, for tests that need no database."""
    monkeypatch.setattr("crm.portals.require_ours", lambda: None)  # which portal is ours is in it
    redis().flushall()
    yield hubspot.portal
    redis().flushall()


@pytest.fixture
def anna(portal):
    return portal.add_customer("anna@tulpenhof.example", last_name="Jansen")
