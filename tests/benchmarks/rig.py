"""A whole install to measure: durable PostgreSQL and Redis, the sandboxes, and real processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from agents.project import embedded
from tests.benchmarks.stage import UNLIMITED
from tests.servers import FOLDER

ROOT = Path(__file__).parents[2]
WRITES = ("append_note", "set_stage", "schedule_follow_up")


class Child:
    """A process that answers a line of JSON with a line of JSON."""

    def __init__(self, process):
        self.process = process

    def ask(self, *message):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Rig:
    def __init__(self, stack, stage):
        self.stack = stack
        self.postgres = embedded.Postgres(FOLDER)
        self.servers = (self.postgres, embedded.Valkey(FOLDER))
        for server in self.servers:
            server.start()
            stack.callback(server.stop)
        self.stage = stage or Child(self.start(sys.executable, "-m", "tests.benchmarks.stage"))
        self.addresses = self.stage.ask("addresses")
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "agents.project.settings",
            "INKADER_HUBSPOT_BASE_URL": self.addresses["hubspot_url"],
            "INKADER_HUBSPOT_ACCESS_TOKEN": self.addresses["hubspot_token"],
            "INKADER_HUBSPOT_REQUESTS_PER_10S": str(UNLIMITED),
            "INKADER_ANTHROPIC_BASE_URL": self.addresses["model_url"],
            "INKADER_ANTHROPIC_API_KEY": "sandbox",
        }
        self.operator = _install()

    def start(self, *command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
        process = psutil.Popen([str(part) for part in command], **pipes | options)
        self.stack.callback(stop, process)
        return process

    def inkader(self, *arguments):
        return self.start(sys.executable, "-m", "manage", *arguments)


def stop(process):
    if process.poll() is None:
        process.kill()
    process.wait()


def _install():
    """Default settings, but live, and with the day's cap and the hourly caps raised."""
    import django

    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    from agents.operations import install
    from crm import pipelines
    from governance.actors import for_user
    from governance.models import Policy, Stage, ToolContract
    from governance.policy import editing

    call_command("migrate", verbosity=0)
    install.create_first_operator()
    operator = for_user(User.objects.get())
    pipelines.sync(actor=operator)
    edits = [
        (Policy.objects.get(), {"dry_run": False, "usd_per_day": UNLIMITED}),
        (Stage.objects.get(stage_id="qualifiedtobuy"), {"access": "free"}),
        *(
            (tool, {"mode": "live", "hourly_cap": UNLIMITED})
            for tool in ToolContract.objects.filter(name__in=WRITES)
        ),
    ]
    for row, changes in edits:
        editing.edit(row, changes, actor=operator, reason="Benchmark")
    return operator


@contextmanager
def running(stage=None):
    """Without a `Stage` of the caller's own, the sandboxes get a process to themselves."""
    with ExitStack() as stack:
        yield Rig(stack, stage)


def table(rows, decimals=2):
    """Dictionaries with the same keys, as Markdown."""

    def cell(value):
        return f"{value:,.{decimals}f}" if isinstance(value, float) else str(value)

    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(cell, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
