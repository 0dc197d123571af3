"""HubSpot's own history of a deal, with the revisions that Inkader's steps made."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from agents.history.acts import Act
from agents.tools import catalogue, tool_of
from crm.reader import BY_API
from crm.records import Revision
from crm.tools.base import Change
from crm.tools.create_deal import CreateDeal
from crm.tools.fields import FieldTool
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot

# HubSpot dates a revision within moments of the answer that our step keeps.
SAME_MOMENT = timedelta(seconds=5)
LONGEST_CALL = timedelta(minutes=2)
CLOSE_DATE, OWNER = "closedate", "hubspot_owner_id"
# What is shown besides the fields that the tools set.
FIELDS = {CLOSE_DATE: _("Close date"), OWNER: _("Owner"), "dealname": _("Name")}
SOURCES = {
    "CRM_UI": _("A person, in HubSpot"),
    "CRM_UI_BULK_ACTION": _("A person, in HubSpot"),
    "MOBILE_IOS": _("A person, in HubSpot"),
    "MOBILE_ANDROID": _("A person, in HubSpot"),
    "AUTOMATION_PLATFORM": _("A HubSpot workflow"),
    "IMPORT": _("An import"),
    "MERGE_OBJECTS": _("A merge of two deals"),
    BY_API: _("A connected app. Inkader has no record of this change."),
}


@dataclass(frozen=True)
class Edit:
    field: str
    label: Promise
    at: datetime
    old: str
    new: str
    source: str | Promise
    act: Act | None  # where the change is one of ours, or came with one

    @property
    def is_side_effect(self) -> bool:
        return self.act is not None and self.field not in self.act.step.change["after"]


def field_labels(policy: PolicySnapshot | None = None) -> dict[str, Promise]:
    """The deal's properties whose history is shown."""
    tools = _field_tools(policy)
    return {name: tool.field_label or tool.label for name, tool in tools.items()} | FIELDS


def edits_of(revisions: list[Revision], acts: list[Act]) -> list[Edit]:
    """Newest first, as the revisions are."""
    policy = snapshots.current()
    labels, makers = field_labels(policy), _makers(revisions, acts, policy)
    edits = []
    previous: dict[str, str] = {}
    for revision in reversed(revisions):
        name, new = revision.field, _shown(revision, policy)
        source = SOURCES.get(revision.source_type, f"HubSpot ({revision.source_type})")
        old, previous[name] = previous.get(name, ""), new
        edits.append(Edit(name, labels[name], revision.at, old, new, source, makers.get(revision)))
    return edits[::-1]


def _field_tools(policy: PolicySnapshot | None) -> dict[str, FieldTool[Any]]:
    tools = catalogue(policy).values()
    return {tool.field: tool for tool in tools if isinstance(tool, FieldTool) and tool.of == "deal"}


def _shown(revision: Revision, policy: PolicySnapshot) -> str:
    name, value = revision.field, revision.value
    if name == CLOSE_DATE:
        return value[:10]
    if name == OWNER and value in policy.reps:
        return policy.reps[value].name
    tool = _field_tools(policy).get(name)
    return tool.show(value, policy) if tool else value


def _makers(
    revisions: list[Revision], acts: list[Act], policy: PolicySnapshot
) -> dict[Revision, Act]:
    makers: dict[Revision, Act] = {}
    by_api = [each for each in revisions if each.source_type == BY_API]
    writes = [act for act in reversed(acts) if act.took_effect and act.step.change]
    for act in sorted(writes, key=lambda act: not act.step.wrote):  # the certain ones choose first
        tool, change = tool_of(act.step), Change(**act.step.change)
        if isinstance(tool, CreateDeal):
            for name, value in change.after.items():
                given = (each for each in by_api if (each.field, each.value) == (name, value))
                if first := _nearest(given, act.at, LONGEST_CALL):
                    makers.setdefault(first, act)
        if not isinstance(tool, FieldTool) or tool.of != "deal":
            continue
        free, value = [each for each in by_api if each not in makers], change.after[tool.field]
        alike = (each for each in free if each.field == tool.field and tool.same(value, each.value))
        own = _nearest(alike, act.at, SAME_MOMENT if act.step.wrote else LONGEST_CALL)
        if own is None:
            continue
        makers[own] = act
        for name in tool.also_sets(change, policy):
            along = (each for each in free if (each.field, each.source_id) == (name, own.source_id))
            if side_effect := _nearest(along, own.at, SAME_MOMENT):
                makers[side_effect] = act
    return makers


def _nearest(revisions: Iterable[Revision], at: datetime, within: timedelta) -> Revision | None:
    near = (each for each in revisions if abs(each.at - at) <= within)
    return min(near, key=lambda each: abs(each.at - at), default=None)
