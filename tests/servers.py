"""Gives each pytest process a clean environment, a data folder, PostgreSQL and Redis.

pyproject.toml loads this with -p, so it runs before Django reads its settings.
"""

import atexit
import os
import shutil
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from agents.project import embedded
from governance.host import programs
from governance.host.datadir import DataFolder


def isolate():
    # First, because the one download may need the proxy.
    installed = Path(programs.program("postgres")).parents[2]
    for name in list(os.environ):
        theirs = ("INKADER_", "ANTHROPIC_", "AWS_", "GOOGLE_", "PG")
        if name.startswith(theirs) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["INKADER_SERVERS_DIR"] = str(installed)
    path = Path(tempfile.mkdtemp(prefix="inkader-test-")).resolve()
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    os.environ["INKADER_DATA_DIR"] = str(path)
    os.environ["INKADER_ENV_FILE"] = os.devnull
    return DataFolder(path)


class Servers:
    """`postgres` and `redis` each have `url`, `start()`, `stop()`, `kill()` and `restart()`."""

    def __init__(self, folder):
        self.folder = folder
        self.postgres = embedded.Postgres(folder, durable=False)
        self.redis = embedded.Valkey(folder, durable=False)

    @property
    def env(self):
        """The environment in which an `inkader` process shares the tests' database and Redis."""
        url = self.postgres.url.replace("@/inkader?", "@/test_inkader?")
        return os.environ | {"INKADER_DATABASE_URL": url}


@contextmanager
def frozen(server, at_most=20):
    """Its connections stay open and answer nothing. It wakes by itself, so that no test hangs."""
    parent = psutil.Process(server.process.pid)
    parent.suspend()
    family = [parent, *parent.children()]

    def for_all(do):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                do(process)

    for_all(psutil.Process.suspend)
    waking = threading.Timer(at_most, for_all, [psutil.Process.resume])
    waking.start()
    try:
        yield
    finally:
        waking.cancel()
        for_all(psutil.Process.resume)


FOLDER = isolate()


@pytest.fixture(scope="session", autouse=True)
def servers():
    servers = Servers(FOLDER)
    try:
        servers.redis.start()
        servers.postgres.start()
        yield servers
    finally:
        servers.redis.stop()
        servers.postgres.stop()
