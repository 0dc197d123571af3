"""Audit entries in the words that the list, an entry's page and the downloads share."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from django.apps import apps
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.history.edits import field_labels
from agents.tools import label_of, show_value
from governance.models import Event, VaultItem
from governance.policy.snapshots import PolicySnapshot
from governance.reasons import REASONS
from governance.terms import Kind

EVENTS = dict(Event.choices)
# The details that say most about an entry in one line.
TELLING = ("name", "reason", "would_have", "summary", "detail")
# These events' codes name an intent or a setting, and must not be read as a reason of that name.
NO_REASON = (Event.PLAN_CREATED, Event.CONFIG_CHANGED, Event.ACCESS_CHANGED)
VERBS = {
    "add": _("Added"),
    "edit": _("Changed"),
    "remove": _("Deleted"),
    "bind": _("Connected a work account"),
    "connect_mailbox": _("Connected a mailbox"),
    "disconnect_mailbox": _("Disconnected a mailbox"),
    "consent_ended": _("The consent to send ended"),
    "link_slack": _("Linked a Slack account"),
    "unlink_slack": _("Unlinked a Slack account"),
    "slack_on": _("Switched deciding from Slack on"),
    "slack_off": _("Switched deciding from Slack off"),
    "passwords_off": _("Switched passwords off"),
    "passwords_on": _("Switched passwords on"),
}
RECORDS = {"deal": _("Deal"), "contact": _("Contact"), "company": _("Company")}
# Words for the codes that `governance.reasons` lacks. Empty where the row says it already.
CODES = {
    "ok": "",
    "simulated": _("Only in dry-run."),
    "password": _("With a password."),
    "provider": _("With a work account."),
    **dict(Kind.choices),
    **dict(VaultItem.Kind.choices),
}


def in_words(
    rows: Iterable[dict[str, Any]], policy: PolicySnapshot, *, undos: Container[int]
) -> Iterator[dict[str, Any]]:
    """For each row from `search.present`. Translating is slow, so what repeats is worded once."""
    labels = {each.name: each.label for each in policy.properties.values()} | field_labels(policy)
    subject = cache(about)

    @cache
    def heading(event: str, verb: str, code: str, undoing: bool) -> dict[str, str]:
        return {
            "what": str(EVENTS.get(event, event)),
            "action": action(verb, undoing=undoing, policy=policy),
            "outcome": outcome(event, code),
        }

    for row in rows:
        yield heading(row["event"], row["verb"], row["code"], row["run"] in undos) | {
            "summary": " · ".join(_said(row["verb"], row["detail"], labels, policy)),
            "about": subject(row["target"]),
        }


def action(verb: str, *, undoing: bool, policy: PolicySnapshot | None = None) -> str:
    if not verb:
        return ""
    if verb in VERBS:
        return str(VERBS[verb])
    return str(capfirst(label_of(verb, undoing=undoing, policy=policy).replace("_", " ")))


def outcome(event: str, code: str) -> str:
    plain = str(capfirst(code.replace("_", " ")))
    if event in (Event.CONFIG_CHANGED, Event.ACCESS_CHANGED):
        return _kind_of_row(code) or plain
    return plain if event in NO_REASON else str(REASONS.get(code) or CODES.get(code, plain))


def about(target: str) -> str:
    kind, _colon, number = target.partition(":")
    return f"{RECORDS.get(kind) or _kind_of_row(kind) or capfirst(kind)} {number}".strip()


def deal_in(target: str) -> str:
    kind, _colon, number = target.partition(":")
    return number if kind == "deal" and number.isascii() and number.isdecimal() else ""


def flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested JSON as (label, text), without what is empty."""
    for key, value in values.items():
        label = prefix + key.replace("_", " ")
        if isinstance(value, dict):
            yield from flattened(value, f"{label}: ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from flattened({str(n): item for n, item in enumerate(value, 1)}, f"{label} ")
        elif value not in ("", None, []):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield str(capfirst(label)), text


def _said(
    tool: str, detail: dict[str, Any], labels: Mapping[str, object], policy: PolicySnapshot
) -> Iterator[str]:
    yield from (str(detail[key]) for key in TELLING if detail.get(key))
    before, after = detail.get("before"), detail.get("after")
    if isinstance(before, dict) and isinstance(after, dict):
        for key in after or before:  # a removal has only what was there
            values = [str(side[key]) for side in (before, after) if key in side]
            shown = " → ".join(show_value(tool, value, policy) for value in values)
            yield f"{labels.get(key, key.replace('_', ' '))}: {shown}"


def _kind_of_row(model_name: str) -> str:
    model = (apps.all_models["auth"] | apps.all_models["governance"]).get(model_name)
    return str(capfirst(str(model._meta.verbose_name))) if model else ""
