"""The faults. Each counts only once it has struck."""

import random
import signal
import threading
from collections import Counter, deque
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import psutil
from django.db import Error as DatabaseError
from django.db import connection

from agents.demo.model import replies
from agents.operations.scheduler import LANES
from governance.errors import Conflict
from governance.host.store import redis
from tests.company import until

LEASE_SECONDS = 3
FREEZE_SECONDS = 6  # long enough for others to take the frozen worker's runs
TIMEOUT_MS = 1500
THREADS = 8

WRITES = [("POST", "/notes"), ("POST", "/tasks"), ("PATCH", "/deals")]
READS = [("GET", "/contacts"), ("GET", "/deals")]
HUBSPOT = {
    "429": {"retry_after": 1},
    "5xx": {"status": 503},
    "5xx after storing": {"status": 502, "html": True, "store": True},
    "drop": {"drop": True},
    "drop after storing": {"drop": True, "store": True},
    "stall, then stored": {"stall": 2.5},
    "stall after storing": {"stall": 2.5, "store": True},
}
MODEL = {
    "429": lambda plan: replies.error(429, retry_after=1),
    "5xx": lambda plan: replies.error(529),
    "drop after billing": lambda plan: replace(plan, dropped=True),
    "stall": partial(replies.stall, LEASE_SECONDS + 1),
}


def succeeds(action, *arguments):
    try:
        action(*arguments)
    except Conflict:
        return False
    except DatabaseError:
        connection.close()
        return False
    return True


def _has_started(process):
    with suppress(psutil.NoSuchProcess):
        return process.poll() is not None or psutil.Process(process.pid).num_threads() > len(LANES)
    return True


class Chaos:
    def __init__(self, company, processes, servers, seed):
        self.hubspot, self.processes, self.servers = company.hubspot, processes, servers
        self.random = random.Random(seed)
        self.struck, self.thaws = [], []
        self.model_faults = deque()
        self.stopping, self.starting = threading.Event(), threading.Lock()
        self.workers = [self._start("worker"), self._start("worker")]
        self.schedulers = [self._start("scheduler")]

    def schedule(self, rounds, halfway):
        """Every kind of fault once a round, in this seed's order, and `halfway` once in all."""
        faults = []
        for number in range(rounds):
            batch = [
                *(partial(self.fail_hubspot, name, WRITES) for name in HUBSPOT),
                *(partial(self.fail_hubspot, name, READS) for name in ("429", "5xx", "drop")),
                *(partial(self.model_faults.append, name) for name in MODEL),
                partial(self.hit_worker, self.kill),
                partial(self.hit_worker, self.freeze),
                partial(self.kill if number % 2 else self.freeze, self.schedulers, 0),
                self.flush_redis,
                self.crash_postgres if number % 2 else self.restart_postgres,
            ]
            faults += [halfway] * (number == rounds // 2)
            faults += self.random.sample(batch, len(batch))
        return faults

    def tally(self):
        return Counter(self.struck)

    def spoil(self, plan):
        """The model's answer: this plan, unless a fault is waiting."""
        try:
            name = self.model_faults.popleft()
        except IndexError:
            return plan
        self.struck.append(f"model {name}")
        return MODEL[name](plan)

    def fail_hubspot(self, name, requests):
        note = partial(self.struck.append, f"HubSpot {name}")
        self.hubspot.fail(*self.random.choice(requests), before=note, **HUBSPOT[name])

    def hit_worker(self, blow):
        """Strike while a write is under way, just before or after HubSpot stores it."""
        hit, request, stored = threading.Event(), self.random.choice(WRITES), self.random.random()

        def strike():
            if not self.stopping.is_set():
                blow(self.workers, self._writer(request[0]))
            hit.set()

        self.hubspot.fail(*request, after=strike, store=stored < 0.7, drop=stored >= 0.7)
        hit.wait(2)

    def kill(self, group, index):
        victim = group[index]
        victim.kill()
        victim.wait()
        with self.starting:
            group[index] = self._start(self._part(group))
        self.struck.append(f"{self._part(group)} killed")

    def freeze(self, group, index):
        group[index].send_signal(signal.SIGSTOP)
        thaw = threading.Timer(FREEZE_SECONDS, group[index].send_signal, [signal.SIGCONT])
        thaw.daemon = True
        thaw.start()
        self.thaws.append(thaw)
        self.struck.append(f"{self._part(group)} frozen")

    def flush_redis(self):
        redis().flushall()
        self.struck.append("Redis flushed")

    def restart_postgres(self):
        with self._none_starting():
            self.servers.postgres.restart()
        self.struck.append("PostgreSQL restarted")

    def crash_postgres(self):
        with self._none_starting():
            self.servers.postgres.kill()
            self.servers.postgres.start()
        self.struck.append("PostgreSQL killed")

    def died_by_themselves(self):
        ended = [each for each in self.workers + self.schedulers if each.poll() is not None]
        return [f"{each.args[-1]}, with exit code {each.returncode}" for each in ended]

    @contextmanager
    def _none_starting(self):
        """A process that starts without PostgreSQL exits, and here no supervisor restarts it."""
        with self.starting:
            for each in self.workers + self.schedulers:
                until(partial(_has_started, each))
            yield

    def _writer(self, method):
        """Which worker sent the latest write, going by its connection's port."""
        port = next(each.port for each in reversed(self.hubspot.requests) if each.method == method)
        ports = {each.laddr.port for each in psutil.Process(self.workers[0].pid).net_connections()}
        return 0 if port in ports else 1

    def _part(self, group):
        return "worker" if group is self.workers else "scheduler"

    def _start(self, part):
        return self.processes.start(part, LEASE_SECONDS=LEASE_SECONDS, WORKER_THREADS=THREADS)
