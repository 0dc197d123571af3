"""What is compared. Each subject runs tickets, so many at a time, and says how long each took."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from django.db import connection

from agents.intake import tickets
from agents.mail import parsing
from agents.models import Run
from agents.planning import prompt
from governance.host import sql
from governance.policy import snapshots
from tests.benchmarks import context
from tests.benchmarks.rig import Child, stop
from tests.benchmarks.stage import MAIL

PEERS = Path(__file__).parent / "peers"
CONTROL = "Control: one call on DBOS"
MODULES = {"LangGraph": "on_langgraph", "Pydantic AI + DBOS": "on_pydantic_ai", CONTROL: "on_dbos"}
UNFINISHED = "SELECT count(*) FROM agents_run WHERE finished_at IS NULL"


def peers(rig, options):
    if options.no_peers:
        return []
    python = _peer_python(options.peers.resolve())
    return [Peer(rig, name, module, python) for name, module in MODULES.items()]


class Inkader:
    """The whole product, from an accepted ticket to `session_end`."""

    name = "Inkader"

    def __init__(self, rig, threads=None, workers=1):
        self.rig, self.database = rig, connection.settings_dict["NAME"]
        options = ["--threads", threads] if threads else []
        self.processes = [rig.inkader("worker", *options) for _ in range(workers)]

    def run(self, senders, lanes):
        first = (Run.objects.order_by("pk").values_list("pk", flat=True).last() or 0) + 1
        waiting = list(senders)
        while (busy := sql.query(UNFINISHED)[0][0]) or waiting:
            for _ in range(min(lanes - busy, len(waiting))):
                self.submit(waiting.pop())
            time.sleep(0.01)
        times = Run.objects.filter(pk__gte=first).values_list("created_at", "finished_at")
        return [(end - start).total_seconds() for start, end in times]

    def submit(self, sender):
        message = parsing.compose(sender=sender, subject="Re: Our quote", body=MAIL)
        return tickets.submit(message, external_id=sender, channel="api", actor=self.rig.operator)

    def stop(self):
        for process in self.processes:
            stop(process)


class Peer:
    def __init__(self, rig, name, module, python):
        self.name, self.database = name, f"{module}_{time.monotonic_ns()}"
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE DATABASE {self.database}")
        policy = snapshots.current()
        request = prompt.prefix_for(policy).request
        setup = rig.addresses | {
            "database_url": rig.postgres.url.replace("@/inkader?", f"@/{self.database}?"),
            "instructions": f"{request['system'][0]['text']}\n\n{context.facts_as_text()}",
            "descriptions": {name: tool.description for name, tool in policy.tools.items()},
            "submit_plan": request["tools"][-1],
            "model": request["model"],
            "max_tokens": request["max_tokens"],
            "stages": [
                {"id": key, "label": stage.label, "access": stage.access}
                for key, stage in policy.stages["default"].items()
            ],
            "mail": MAIL,
        }
        env = {  # nothing is inherited, so no key or tracing setting reaches a peer
            "BENCHMARK": json.dumps(setup),
            "HOME": os.environ["INKADER_DATA_DIR"],
            "OTEL_SDK_DISABLED": "true",
            "PYDANTIC_AI_NO_BANNER": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.processes = [rig.start(python, PEERS / "serve.py", module, env=env)]

    def run(self, senders, lanes):
        return Child(self.processes[0]).ask(senders, lanes)

    def stop(self):
        stop(self.processes[0])


def _peer_python(folder):
    """The peers' own environment, made on first use."""
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [python, "-m", "pip", "install", "--quiet", "-r", PEERS / "requirements.txt"]
        subprocess.run(install, check=True)
    return python
