"""The earlier versions of a configuration row: who changed what and why, and going back."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from difflib import ndiff
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from governance.actors import Actor, name_of
from governance.audit.names import names_of
from governance.models import AuditEntry, Event
from governance.models.audit import about
from governance.policy import conditions, editing, snapshots
from governance.policy.rules import Condition


class Difference(NamedTuple):
    label: str
    before: str
    after: str


class Change(NamedTuple):
    version: int
    at: datetime
    who: str
    why: str
    is_first: bool
    differences: list[Difference]


def explain(row: Any, versions: list[Any]) -> list[Change]:
    """Pair consecutive versions of `row`, newest first, with the audit entries made with them."""
    if not versions:
        return []
    oldest = versions[-1]
    earlier = row.history.filter(pk__lt=oldest.pk).order_by("pk").last()
    entries = AuditEntry.objects.filter(
        about([editing.target_of(row)]), event=Event.CONFIG_CHANGED, at__gte=oldest.history_date
    )
    unpaired = list(entries.order_by("pk")[: len(versions)])
    names = names_of(entry.actor for entry in unpaired)
    later = row.history.filter(pk__gt=versions[0].pk).order_by("pk").first()
    changes = []
    for version, previous, following in zip(
        versions, [*versions[1:], earlier], [later, *versions[:-1]], strict=True
    ):
        # An entry is written after its version, while the row is still locked.
        ours = (
            entry
            for entry in unpaired
            if version.history_date <= entry.at
            and (following is None or entry.at < following.history_date)
        )
        entry = next(ours, None)
        changes.append(
            Change(
                version=version.pk,
                at=version.history_date,
                who=names[entry.actor] if entry else str(version.history_user or "Inkader"),
                why=entry.data.get("reason", "") if entry else "",
                is_first=previous is None,
                differences=list(_differences(previous, version)) if previous else [],
            )
        )
    return changes


def revert(row: Any, version: int, fields: Iterable[str], *, actor: Actor, reason: str) -> None:
    """Give `fields` the values they had in `version`. That is an edit like any other."""
    then = row.history.get(pk=version).instance
    editing.edit(row, {name: getattr(then, name) for name in fields}, actor=actor, reason=reason)


def _differences(old: Any, new: Any) -> Iterator[Difference]:
    for change in new.diff_against(old, foreign_keys_are_objs=True).changes:
        field = new.instance_type._meta.get_field(change.field)
        before, after = _shown(field, change.old), _shown(field, change.new)
        if "\n" in before:  # of a long text, only the lines that differ
            lines = list(ndiff(before.splitlines(), after.splitlines()))
            before, after = (
                "\n".join(line[2:] for line in lines if line[0] == sign) for sign in "-+"
            )
        yield Difference(capfirst(field.verbose_name), before, after)


def _shown(field: "models.Field[Any, Any]", value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return _("yes") if value else _("no")
        case Decimal():
            return f"{value.normalize():f}"
        case list() if field.name == "when":
            known = conditions.subjects(snapshots.current())
            return conditions.in_words([Condition(**each) for each in value], known)
        case list() if field.name == "members":
            return ", ".join(map(name_of, User.objects.filter(pk__in=value).order_by("pk")))
        case list():
            return ", ".join(value)
        case str():
            return str(dict(field.flatchoices).get(value, value))
    return str(value)
