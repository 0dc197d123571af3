import json
import re
import time
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from agents.intake import tickets
from agents.mail.parsing import MAX_BYTES
from agents.models import Run, Step, Ticket
from agents.tools import label_of, sentence_of
from governance.actors import SHELL
from governance.errors import Invalid
from governance.host.commands import ServiceCommand
from governance.reasons import explain

BUSY = (Run.Status.QUEUED, Run.Status.RUNNING)


class Command(ServiceCommand):
    help = "Submit .eml files to the running install, and print what came of each."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--json", action="store_true", dest="as_json", help="a JSON list")
        parser.add_argument("--wait", type=float, default=120, help="seconds (default: 120)")

    def handle(self, *args: Any, files: list[Path], as_json: bool, wait: float, **_: Any) -> None:
        submitted = [_submit(path) for path in files]
        deadline = time.monotonic() + wait
        results = [
            {"file": str(path)} | _result(each, deadline)
            for path, each in zip(files, submitted, strict=True)
        ]
        if as_json:
            self.stdout.write(json.dumps(results, indent=2))
        else:
            # A mail must not be able to steer the terminal.
            text = "\n\n".join("\n".join(_lines(result)) for result in results)
            self.stdout.write(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text))
        if failed := sum("error" in result for result in results):
            raise CommandError(f"{failed} of {len(files)} files had no result.")


def _submit(path: Path) -> tickets.Accepted | str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        return tickets.submit_raw(raw, channel=Ticket.Channel.FILE, actor=SHELL)
    except OSError as error:
        return f"Cannot read it: {error.strerror}."
    except Invalid as error:
        return str(error)


def _result(accepted: tickets.Accepted | str, deadline: float) -> dict[str, Any]:
    if isinstance(accepted, str):
        return {"error": accepted}
    ticket = accepted.ticket
    while (run := tickets.latest_run(ticket)).status in BUSY and time.monotonic() < deadline:
        time.sleep(0.05)
    late = {"error": f"Accepted, but not finished yet. {run.why or 'Is a worker running?'}"}
    return {
        "ticket": ticket.pk,
        "repeat": not accepted.is_new,
        "kind": ticket.kind,
        "sender": ticket.sender,
        "text": ticket.text,
        "id": run.pk,
        "status": run.status,
        "stop_reason": run.stop_reason or None,
        "why": run.why,
        "summary": run.summary,
        "model_calls": run.model_calls,
        "cost_usd": f"{run.cost_usd:.6f}",
        "steps": [
            {
                "id": step.pk,
                "tool": step.tool,
                "status": step.status,
                "would_have": sentence_of(step) or None,
                "wrote": step.wrote,
                "needs_approval": step.needs_approval,
                "why": str(explain(step.code)),
            }
            for step in run.steps.all()
        ],
    } | (late if run.status in BUSY else {})


def _lines(result: dict[str, Any]) -> list[str]:
    if "error" in result:
        return [f"{result['file']}: {result['error']}"]
    sender = f" from {result['sender']}" if result["sender"] else ""
    repeat = " (submitted before)" if result["repeat"] else ""
    outcome = result["stop_reason"] or result["status"]
    why, steps = result["why"], result["steps"]
    if steps and all(step["status"] == Step.Status.SIMULATED for step in steps):
        why += " Nothing was written."
    return [
        f"{result['file']}: {result['kind']}{sender}{repeat}",
        *filter(None, [result["summary"] and f"  {result['summary']}"]),
        *map(_step_line, steps),
        f"  Run {result['id']}: {outcome}. {why}".rstrip(),
        f"  Model calls: {result['model_calls']}, cost: ${float(result['cost_usd']):.4f}",
    ]


def _step_line(step: dict[str, Any]) -> str:
    what = " ".join((step["would_have"] or label_of(step["tool"])).split())
    if step["status"] == Step.Status.SIMULATED:
        return f"  - would have {what}" + (", after approval" if step["needs_approval"] else "")
    why = "" if step["status"] == Step.Status.DONE else f". {step['why']}"
    return f"  - {step['status']}: {what}{why}"
