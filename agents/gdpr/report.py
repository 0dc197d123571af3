"""An export as a file: a report to read, and the same again as JSON."""

import io
import json
import re
import zipfile
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.dateparse import parse_datetime
from django.utils.html import escape
from django.utils.translation import gettext_lazy as _

from agents.gdpr import inventory, processors, retention, sentences
from agents.gdpr.export import NOT_TEXT
from agents.gdpr.values import leaves
from agents.models import Run, Step
from agents.tools import MAIL_TOOLS, label_of
from governance.errors import Invalid
from governance.host.model_host import Kind
from governance.policy import snapshots
from governance.privacy import vault

TEMPLATE = "inkader/privacy/report.html"
# Codes and settings, which say nothing about the person that the report does not say in words.
PLAIN = " ".join(fields.plain for fields in inventory.FIELDS.values()).split()
CODES = {*PLAIN, "by", "decision", "role", "thread", "today", "type", "weekday"} - {"name", "text"}
CODES |= {"processor", "processors", "field", "hs_task_status"}
CODE = re.compile(r"[\w./:+-]+")
# Under any key: a moment, a fingerprint, a Message-ID, a mask by itself, the planner's tool.
TECHNICAL = re.compile(
    r"\d{4}-\d\d-\d\dT\S+|(?:\S+ )?[0-9a-f]{64}|<[^\s<>]+@[^\s<>]+>|\[\w+\]|submit_plan"
)
LABELS = {
    "job_title": _("Job title"),
    "company_name": _("Company"),
    "customer_name": _("Company"),
    "deal_amount": _("Amount"),
    "amount": _("Amount"),
    "attachments": _("Attachment"),
    "content": _("Mail as received"),
    "note": _("Reason"),
    "reason": _("Reason"),
    "correction": _("Correction"),
    "resolution": _("What was done"),
}


def as_zip(data: dict[str, Any], language: str = "") -> bytes:
    """The report is in the company's language, or in this one."""
    policy = snapshots.current()
    language = language.strip().lower() or policy.language
    if language not in dict(settings.LANGUAGES):
        raise Invalid(_("The report comes in English (en) or Dutch (nl)."), field="language")
    with translation.override(language), timezone.override(policy.zone):
        context = _context(data)
        rest = _not_shown(data, render_to_string(TEMPLATE, context))
        report = render_to_string(TEMPLATE, context | {"rest": rest})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("report.html", report)
        files.writestr("data.json", json.dumps(data, ensure_ascii=False, indent=2))
    return archive.getvalue()


def _context(data: dict[str, Any]) -> dict[str, Any]:
    letters = {row["step"]: row["mail"] for row in data["approvals"]}
    steps: dict[int, list[dict[str, Any]]] = {}
    labels = {name: label_of(name) for name in {step["tool"] for step in data["steps"]}}
    for step in data["steps"]:
        described = _described(step, labels[step["tool"]], letters.get(step["id"]))
        steps.setdefault(step["run"], []).extend(described)
    readers = [processors.named(code) for code in data["processors"]]
    return {
        "data": data,
        "readers": "; ".join(map(str, readers)),
        "american": ", ".join(
            sorted({"HubSpot", *(each.american_company for each in readers)} - {""})
        ),
        "is_unnamed": any(each.kind == Kind.UNNAMED for each in readers),
        "made_at": parse_datetime(data["made_at"]),
        "mails": [row | {"at": parse_datetime(row["sent_at"])} for row in data["mails"]],
        "runs": [
            row
            | {
                "at": parse_datetime(row["created_at"]),
                "outcome": dict(Run.StopReason.choices).get(row["stop_reason"], ""),
                "steps": steps.get(row["id"], []),
            }
            for row in data["runs"]
        ],
        "long_life": vault.LONG_LIFE.days,
        "short_life": vault.SHORT_LIFE.days,
        "ledger_years": retention.LEDGER_LIFE.days // 365,
    }


def _described(
    step: dict[str, Any], label: str, letter: dict[str, Any] | None
) -> list[dict[str, Any]]:
    words, after = step["change"].get("words", {}), step["change"].get("after", {})
    text = f"{words['old'] or '-'} → {words['new']}" if "new" in words else _wording(after)
    status = Step.Status(step["status"]).label
    proposed = {"label": label, "status": status, "reason": step["reason"], "text": text}
    if not (letter and step["tool"] in MAIL_TOOLS):
        return [proposed]
    # The step's status is that of the mail as a person approved it.
    approved = {"label": _("Mail to you"), "status": status, "text": _wording(letter)}
    return (
        [approved] if approved["text"] == text else [proposed | {"status": _("Not sent")}, approved]
    )


def _wording(values: dict[str, Any]) -> str:
    return "\n\n".join(values[key] for key in ("subject", "body", "reason") if values.get(key))


def _not_shown(data: dict[str, Any], report: str) -> list[tuple[Any, str]]:
    """Each text in the data that the report lacks so far, so that the two files hold the same."""
    stages, rest, shown = snapshots.current().stages_by_id, [], " ".join(report.split())
    for key, text in dict.fromkeys(leaves(data)):  # a run holds many copies of each
        is_code = (key in CODES or NOT_TEXT.fullmatch(key)) and CODE.fullmatch(text)
        if is_code or TECHNICAL.fullmatch(text):
            continue
        words = stages[text].label if text in stages else sentences.as_read(text)
        if (wanted := " ".join(escape(words).split())) not in shown:
            rest.append((LABELS.get(key, ""), words))
            shown += f" {wanted}"
    return rest
