"""Keeping the stored properties, and the tools that set them, in line with HubSpot."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from crm import definitions
from crm.definitions import Definition
from governance.actors import SYSTEM, Actor
from governance.alerts import links, outbox
from governance.models import Property, Stage, ToolContract
from governance.policy import editing, snapshots
from governance.properties import Object, Type
from governance.terms import Mode

REASON = "Synced from HubSpot"
SWITCHED_OFF = _(
    "The property '%(property)s' was removed or changed in HubSpot, so its tool is now off. "
    "Check the tool's values before you switch it on again."
)
UNREADABLE = _("The property '%(property)s' is no longer in HubSpot, so the agent cannot read it.")


def sync() -> None:
    rows = list(Property.objects.all())
    for of in {row.object for row in rows}:
        found = definitions.listed(of)
        for row in rows:
            if row.object == of:
                _follow(row, found.get(row.name))


def sync_one(key: str, *, timeout: float) -> None:
    of, _dot, name = key.partition(".")
    row = Property.objects.get(object=of, name=name)
    _follow(row, definitions.find(of, name, timeout=timeout))


def remember(of: str, found: Definition, *, actor: Actor, reason: str) -> Property:
    """The row for this definition, which is added if it is new. Call it in a transaction."""
    editing.lock()
    if row := Property.objects.filter(object=of, name=found.name).first():
        return _follow(row, found)
    row = Property(object=of, name=found.name, **_facts(of, found))
    return editing.add(row, actor=actor, reason=reason)


def learn_required(stage_id: str, names: Iterable[str]) -> bool:
    """HubSpot has no API for what a stage requires; it only says so when it refuses a move.

    Returns whether a person can be asked for all of it.
    """
    found = [definitions.find(Object.DEAL, name) for name in names]
    # The amount is no tool's to set, but the person who confirms the move may give it.
    askable = [
        each
        for each in found
        if each and (each.name == "amount" or not each.why_not_a_tool(Object.DEAL))
    ]
    with editing.one_version():
        editing.lock()
        for stage in Stage.objects.filter(stage_id=stage_id):
            for each in askable:
                remember(Object.DEAL, each, actor=SYSTEM, reason=REASON)
            if new := [each.name for each in askable if each.name not in stage.requires]:
                editing.edit(stage, {"requires": stage.requires + new}, actor=SYSTEM, reason=REASON)
    return len(askable) == len(found)


def _facts(of: str, found: Definition | None) -> dict[str, Any]:
    if found is None:
        return {"gone": True}
    wanted = {"label", "type", "choices", "money", "gone"}
    return found.known_as(of).model_dump(mode="json", include=wanted)


@transaction.atomic
def _follow(row: Property, found: Definition | None) -> Property:
    facts = _facts(row.object, found)
    may_be_set = found is not None and not found.why_not_a_tool(row.object)
    in_use = ToolContract.objects.filter(sets=row).exclude(mode=Mode.OFF)
    is_same = all(getattr(row, name) == value for name, value in facts.items())
    if is_same and (may_be_set or not in_use.exists()):
        return row
    with editing.one_version():
        editing.lock()
        was, was_in_use = Property.objects.get(pk=row.pk), in_use.exists()
        row = editing.edit(row, facts, actor=SYSTEM, reason=REASON)
        if tool := ToolContract.objects.filter(sets=row).first():
            changes = _consequences(tool, was, row) | ({} if may_be_set else {"mode": Mode.OFF})
            editing.edit(tool, changes, actor=SYSTEM, reason=REASON)
    if was_in_use and not in_use.exists():
        _alert(SWITCHED_OFF, row)
    elif row.readable and row.gone and not was.gone:
        _alert(UNREADABLE, row)
    return row


def _consequences(tool: ToolContract, was: Property, now: Property) -> dict[str, Any]:
    """What must change in a tool, so that it never allows more than the ops-lead chose."""
    if (was.type, was.money) != (now.type, now.money):
        return {"mode": Mode.OFF, "values": [], "minimum": None, "maximum": None}
    if now.type != Type.CHOICE or not tool.values:
        return {}
    left = now.definition.allowed(tool.bounds)
    return {"values": left} if left else {"values": [], "mode": Mode.OFF}


def _alert(message: Any, row: Property) -> None:
    about = f"{row.pk}:{snapshots.current().version}"
    link = links.to("going-live")
    outbox.send("property", message, {"property": row.label}, about=about, link=link)
