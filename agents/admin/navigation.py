"""The sidebar, and what every admin page knows."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.review import contents, notices
from agents.review.owners import Roster
from governance.actors import Actor, Can
from governance.admin.site import actor_of
from governance.containment import halts
from governance.policy import snapshots

SECTIONS: tuple[tuple[Any, tuple[tuple[Any, str, str, Can], ...]], ...] = (
    (
        None,
        (
            (_("Home"), "home", "home", Can.VIEW),
            (_("Inbox"), "inbox", "inbox", Can.VIEW),
            (_("Runs"), "mail", "runs", Can.VIEW),
            (_("Alerts"), "notifications", "alerts", Can.VIEW),
        ),
    ),
    (
        _("Trust"),
        (
            (_("What it can do"), "fence", "tools", Can.VIEW),
            (_("Grade its work"), "grading", "grading", Can.VIEW),
            (_("Try a change first"), "science", "try", Can.OPERATE),
            (_("Undo"), "undo", "undo", Can.OPERATE),
            (_("Halts"), "stop_circle", "halts", Can.VIEW),
        ),
    ),
    (
        _("Answers"),
        (
            (_("Report"), "summarize", "report", Can.VIEW),
            (_("Why did a deal change?"), "help", "why", Can.VIEW),
            (_("Audit trail"), "receipt_long", "audit", Can.VIEW),
            (_("Privacy requests"), "shield_person", "privacy", Can.PRIVACY),
        ),
    ),
    (
        _("Settings"),
        (
            (_("Policy"), "tune", "admin:governance_policy_changelist", Can.VIEW),
            (_("Rules"), "rule", "admin:governance_rule_changelist", Can.VIEW),
            (_("Stages"), "view_kanban", "admin:governance_stage_changelist", Can.VIEW),
            (_("Intents and limits"), "speed", "admin:governance_intent_changelist", Can.VIEW),
            (_("Facts"), "menu_book", "admin:governance_fact_changelist", Can.VIEW),
            (_("Instructions"), "edit_note", "admin:governance_prompt_changelist", Can.VIEW),
            (_("Exclusion list"), "block", "admin:governance_exclusion_changelist", Can.VIEW),
            (_("People and access"), "group", "admin:governance_rep_changelist", Can.VIEW),
            ("Slack", "chat", "slack", Can.VIEW),
            (_("Set-up check"), "checklist", "setup", Can.VIEW),
        ),
    ),
)
DEMO_MAIL = (_("Sent in this demo"), "outbox", "demo_sent", Can.VIEW)
DEMO_SLACK = (_("Slack in this demo"), "forum", "demo_slack", Can.VIEW)
FOR_REPS = ("inbox", "runs", "grading", "why")
# Pages without a link of their own, by the link that lights up for them: how their URL names begin.
ALSO_UNDER = {
    "admin:governance_fact_changelist": ("facts-", "question"),
    "inbox": ("card",),
    "runs": ("vault-item",),
    "grading": ("example",),
    "tools": (
        "going-live",
        "admin:governance_toolcontract",
    ),
    "admin:governance_policy_changelist": ("admin:governance_modelprice",),
    "admin:governance_intent_changelist": ("admin:governance_team",),
    "admin:governance_stage_changelist": ("admin:governance_pipeline",),
    "admin:governance_rep_changelist": ("user", "token", "admin:governance_outsideagent"),
}


def is_rep(actor: Actor) -> bool:
    """Someone who is here only to work on cards."""
    return actor.can(Can.REVIEW) and not (actor.can(Can.OPERATE) or actor.can(Can.PRIVACY))


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    actor = actor_of(request)
    badges = _badges(actor) if actor.can(Can.REVIEW) else {}
    sections = SECTIONS
    if is_rep(actor):
        links = tuple(item for _heading, items in SECTIONS for item in items if item[2] in FOR_REPS)
        sections = ((None, links),)
    if settings.IS_DEMO:
        sections += ((_("Demo"), (DEMO_MAIL, DEMO_SLACK) if settings.SLACK_APP else (DEMO_MAIL,)),)
    return [
        {
            "title": heading,
            "items": [
                {"title": title, "icon": icon, "link": reverse(name)}
                | {"active": _is_at(request, name)}
                | {"badge": badges.get(name), "badge_variant": "primary"}
                for title, icon, name, right in items
                if actor.can(right)
            ],
        }
        for heading, items in sections
    ]


def _badges(actor: Actor) -> dict[str, int]:
    return {"inbox": Roster().cards_of(actor, contents.waiting_cards()).count()}


def _is_at(request: HttpRequest, name: str) -> bool:
    here = request.resolver_match.view_name if request.resolver_match else ""
    if name == "home":
        return here == name
    return request.path.startswith(reverse(name)) or here.startswith(ALSO_UNDER.get(name, ()))


def every_page(request: HttpRequest) -> dict[str, Any]:
    actor = actor_of(request)
    if not actor.can(Can.VIEW):
        return {}
    return {
        "can": dict.fromkeys(actor.rights, True),
        "policy": snapshots.current(),
        "halted": halts.is_halted(),
        "notices_leave": notices.can_reach_anyone(),
    }
