"""The fault drill's long outage: the model is down until two probes of its breaker have failed."""

import time
from collections import Counter

from django.db import connection
from django.utils import timezone

from agents.demo.model import replies
from agents.execution.recovery import MAX_CRASHES
from agents.models import Run
from agents.models.runs import unfinished_runs
from agents.planning.calls import ATTEMPTS
from agents.runs.stops import BREAKER
from governance.containment.breakers import MODEL
from governance.models import Breaker

PROBES = 2


class Outage:
    def __init__(self, faults, in_real_time):
        self.faults, self.in_real_time = faults, in_real_time
        self.is_on = self.is_down = False
        self.refused, self.calls_by_pause, self.waiting, self.seconds = [], [], 0, 0
        self.probes, self.tries_used = [], 0

    def spoil(self, plan, mark):
        if not self.is_down:
            return self.faults.spoil(plan)
        self.refused.append(mark)
        return replies.error(529)

    def strike(self):
        for thaw in self.faults.thaws:  # a worker that wakes may still make the call it had begun
            thaw.join()
        self.is_on = self.is_down = True
        began = time.monotonic()
        # A call that began earlier may still succeed, and close the breaker again.
        self._wait(lambda: _breaker().exists() and not _is_planning() and _breaker().exists())
        self.faults.flush_redis()
        tries = _tries_used()
        for _ in range(PROBES):
            self._see_a_probe()
        self.tries_used = _tries_used() - tries
        self.waiting = unfinished_runs().filter(planned=False).count()
        self.is_down, self.seconds = False, round(time.monotonic() - began)
        self._wait(lambda: not _breaker().exists(), cut_short=True)
        self._wake()
        self.is_on = False
        self.faults.struck.append("model outage")
        connection.close()

    def judge(self, runs, asked, figures):
        figures["outage: seconds"] = self.seconds
        figures["outage: calls refused"] = len(self.refused)
        figures["outage: probes that failed"] = len(self.calls_by_pause)
        figures["outage: tickets waiting at its end"] = self.waiting
        counted = asked - Counter(self.probes)
        return {
            "pauses without exactly one probe": [n for n in self.calls_by_pause if n != 1],
            "tries used up by probes": [*range(self.tries_used)],
            "tickets given up before their third try": [
                (mark, run.stop_code)
                for mark, own in runs.items()
                for run in own
                if not run.planned and run.stop_code != "erased"
                if counted[mark] < ATTEMPTS and run.crashes < MAX_CRASHES
            ],
        }

    def _see_a_probe(self):
        before = len(self.refused)
        self._wait(lambda: len(self.refused) > before, cut_short=True)
        self._wait(lambda: not _is_planning())
        self.calls_by_pause.append(len(self.refused) - before)
        self.probes += self.refused[before:]

    def _wait(self, condition, cut_short=False):
        while not (self.faults.stopping.wait(0.1) or condition()):
            if cut_short and not self.in_real_time:
                # Not if a run has taken the probe meanwhile: it would get company.
                until = _breaker().values_list("paused_until", flat=True).first()
                if not (_is_planning() or condition()):
                    _breaker().filter(paused_until=until).update(paused_until=timezone.now())
                    self._wake()

    def _wake(self):
        if not self.in_real_time:
            unfinished_runs().filter(wait_code=BREAKER).update(due_at=timezone.now())


def _breaker():
    return Breaker.objects.filter(name=MODEL).exclude(paused_until=None)


def _tries_used():
    return sum(Run.objects.values_list("model_failures", flat=True))


def _is_planning():
    return unfinished_runs().filter(planned=False, status="running").exists()
