"""Jobs that read everything. Each runs in a new process, so that its memory is its own."""

import io
import json
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

import psutil
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from agents.evaluation import replay
from agents.operations import audit_check
from governance.audit import seal
from governance.models import AuditEntry
from governance.policy import snapshots

START = f"import django; django.setup(); import {__name__} as jobs; jobs.report(jobs.%s)"
TARGET = "Long jobs. Linear is at most 12x the CPU, flat at most 1.2x the memory:"


class Cost(NamedTuple):
    job: str
    rows: int
    seconds: float
    cpu_seconds: float  # with PostgreSQL's
    peak_mb: float  # without PostgreSQL's


def watch(job):
    command = [sys.executable, "-c", START % job.__name__]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        assert process.returncode == 0, f"{job.__name__} failed"
        cost = Cost(job.__name__.replace("_", " "), *json.load(process.stdout), peak / 2**20)
    print(cost, flush=True)  # the table is many minutes away
    return cost


def compared(small, large):
    is_met = large.cpu_seconds <= 12 * small.cpu_seconds and large.peak_mb <= 1.2 * small.peak_mb
    return {
        "Job": large.job,
        "Rows": f"{small.rows:,}, {large.rows:,}",
        "Seconds": f"{small.seconds:.1f}, {large.seconds:.1f}",
        "CPU seconds": f"{small.cpu_seconds:.1f}, {large.cpu_seconds:.1f}",
        "Peak MB": f"{small.peak_mb:.0f}, {large.peak_mb:.0f}",
        "Met": "yes" if is_met else "NO",
    }


def report(job):
    Client(SERVER_NAME="localhost").get("/admin/")  # loading the pages is not part of a job
    connection.ensure_connection()
    server = psutil.Process(connection.connection.info.backend_pid).parent()
    began, used = time.perf_counter(), _cpu_seconds(server)
    rows = job()
    print(json.dumps([rows, time.perf_counter() - began, _cpu_seconds(server) - used]))


def _cpu_seconds(server):
    """This process's, and that of all the server's processes, running or ended."""
    total = time.process_time()
    for process in (*server.children(), server):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def replay_policy():
    since = timezone.now() - timedelta(days=400)
    return replay.replay(
        snapshots.current().model_copy(update={"dry_run": True}), since=since
    ).steps


def verify_audit():
    call_command("verify_audit", stdout=io.StringIO(), stderr=io.StringIO())
    result = audit_check.last_result()
    assert result.has_kept_head
    assert result.sealed == seal.head().position
    return result.sealed


def export_csv():
    return _download("csv", line_end=b"\r\n", headings=1)


def export_jsonl():
    return _download("jsonl", line_end=b"\n", headings=0)


def _download(kind, *, line_end, headings):
    browser = Client(SERVER_NAME="localhost")
    browser.force_login(User.objects.earliest("pk"))
    expected = seal.head().position + AuditEntry.objects.filter(position=None).count()
    answer = browser.get(f"/admin/audit/export.{kind}")
    rows = sum(part.count(line_end) for part in answer.streaming_content) - headings
    assert rows == expected, (rows, expected)
    return rows
