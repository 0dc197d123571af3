"""The company at one size, its interfaces, and the stopwatch."""

import gc
import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil
import psycopg
from django.test import override_settings
from django.utils import timezone
from rq import Worker

from agents.demo.mailbox import MailCatcher
from agents.operations import health
from agents.runs import jobs
from governance.host import sql
from governance.host.store import redis
from governance.models import Marker
from tests.benchmarks.features.inputs import Inputs
from tests.benchmarks.rig import ROOT, stop
from tests.benchmarks.stage import UNLIMITED
from tests.company import Company, until

ADMIN, API, COMMAND, WORKER, SLACK = "Admin", "API", "Command", "Worker", "Slack"
REASON = {"reason": "Benchmark"}
ROUNDS = 3  # of whatever changes nothing


class Bench(ExitStack):
    def __init__(self, rig, times):
        super().__init__()
        self.rig, self.times, self.draw, self.rows = rig, times, Inputs(), []
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.mailbox = MailCatcher()
        self.mailbox.start()
        self.callback(self.mailbox.stop)
        os.environ["INKADER_EMAIL_URL"] = self.mailbox.url
        self.set(
            ALLOWED_HOSTS=["testserver"],
            EMAIL_URL=self.mailbox.url,
            EMAIL_BACKEND="django.core.mail.backends.smtp.EmailBackend",
            EMAIL_HOST="127.0.0.1",
            EMAIL_PORT=int(self.mailbox.url.rpartition(":")[2]),
        )
        self.company = Company(rig.stage.hubspot, rig.stage.model)
        self.company.portal.configure(searches_per_second=UNLIMITED, search_lag=0)
        self.company.set_policy(runs_per_customer_per_hour=1000)
        self.browser, self.program = self.company.browser(), self.company.api()

    def set(self, **settings):
        self.enter_context(override_settings(**settings))

    def size(self, usual, unit):
        """Name the size of what is timed next, and return it."""
        self.sized = {"size": usual * self.times, "unit": unit}
        return self.sized["size"]

    # The interfaces

    def get(self, address, **query):
        answer = self._client(address).get(address, query or None)
        assert answer.status_code == 200, (address, answer.status_code)
        return answer

    def post(self, address, data=None, **options):
        """A form's answer includes the page that it leads to."""
        usual = {"content_type": "application/json"} if _is_api(address) else {"follow": True}
        answer = self._client(address).post(address, data or {}, **usual | options)
        assert answer.status_code in (200, 201), (address, answer.status_code, answer.text[:500])
        return answer

    def listed(self, address):
        """Every page of one of the API's lists."""
        rows = []
        while address:
            page = self.get(address).json()
            rows, address = rows + page["results"], page["next"]
        return rows

    def command(self, *words, **env):
        command = [sys.executable, "-m", "manage", *map(str, words)]
        env = os.environ | {f"INKADER_{name}": str(value) for name, value in env.items()}
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def processes(self):
        """A real worker and scheduler, for the commands that wait for them."""
        jobs.queue().empty()  # of the runs that this process has worked on itself
        began = timezone.now()
        started = [self.rig.inkader(name) for name in ("worker", "scheduler")]
        try:
            until(lambda: Marker.objects.filter(name=health.SWEEP, at__gt=began).exists())
            until(lambda: any(each.pid == started[0].pid for each in Worker.all(redis())))
            yield
        finally:
            for process in started:
                stop(process)

    def _client(self, address):
        return self.program if _is_api(address) else self.browser

    # The stopwatch

    @contextmanager
    def timed(self, feature, through):
        """For what can be done only once. The caller then asserts that it was."""
        with _watched() as figures:
            yield
        self._note(feature, through, figures)

    def read(self, *rows):
        """Each row is a feature, its interface, what to do, and what must hold of the result."""
        for feature, through, do, holds in rows:
            rounds = []
            for _ in range(ROUNDS):
                with _watched() as figures:
                    result = do()
                assert holds(result), (feature, through)
                rounds.append(figures)
            self._note(feature, through, {k: median(r[k] for r in rounds) for k in figures})

    def page(self, feature, address, shows):
        """A row for `read`."""
        through = API if _is_api(address) else ADMIN
        return feature, through, lambda: self.get(address), lambda answer: shows in answer.text

    def _note(self, feature, through, figures):
        unseen = {"queries": None} if through == COMMAND else {}
        self.rows.append({"feature": feature, "through": through} | self.sized | figures | unseen)


def _is_api(address):
    return "/api/v1/" in address


@contextmanager
def _watched():
    """Counts at the driver, since prepared statements go around Django's own counter."""
    figures, execute, ours = {"queries": 0}, psycopg.Cursor.execute, threading.current_thread()
    backend = psutil.Process(sql.query("SELECT pg_backend_pid()")[0][0])

    def counted(*arguments, **options):
        figures["queries"] += threading.current_thread() is ours
        return execute(*arguments, **options)

    def cpu():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.thread_time() + sum(children[:2]) + sum(backend.cpu_times()[:2])

    gc.freeze()  # or a collection would walk all that the sandboxes hold, on this clock
    with patch.object(psycopg.Cursor, "execute", counted):
        began, used = time.perf_counter(), cpu()
        yield figures
        figures |= {"ms": 1000 * (time.perf_counter() - began), "cpu": 1000 * (cpu() - used)}
