"""Changing the configuration. Each change is audited and publishes a new policy version."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from zoneinfo import available_timezones

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import models, transaction
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from governance.actors import Actor, Can
from governance.audit.record import record
from governance.errors import Conflict, Invalid
from governance.host import locks, sql
from governance.models import (
    Event,
    Example,
    Intent,
    ModelPrice,
    OutsideAgent,
    Pipeline,
    Policy,
    PolicyVersion,
    Prompt,
    Property,
    Rep,
    Rule,
    Stage,
    Team,
    ToolContract,
)
from governance.policy import reading, rules, snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.text import required_reason

Row = TypeVar("Row", bound=models.Model)
# The audit entries of the changes that wait for the number of the version that they share.
_unpublished: ContextVar[list[dict[str, Any]] | None] = ContextVar("unpublished", default=None)


def lock() -> None:
    """Keep out other changes to the configuration, until this transaction ends.

    Take it before locking or writing any of its rows, or two changes could wait for each other.
    """
    locks.hold("policy")


@contextmanager
def one_version() -> Iterator[list[dict[str, Any]]]:
    """Make the changes in this block all or none, and publish them as one version."""
    if (entries := _unpublished.get()) is not None:
        yield entries
        return
    entries = []
    token = _unpublished.set(entries)
    try:
        with transaction.atomic():
            yield entries
            version = publish() if entries else None
            for entry in entries:
                entry["figures"]["policy_version"] = version
                record(Event.CONFIG_CHANGED, **entry)
    finally:
        _unpublished.reset(token)


@transaction.atomic
def add(row: Row, *, actor: Actor, reason: str) -> Row:
    reason = _begin(row, actor, reason)
    reading.reread(row)
    _validate(row)
    row.save()
    _finish("add", row, {}, model_to_dict(row), actor, reason)
    return row


@transaction.atomic
def edit(row: Row, changes: Mapping[str, Any], *, actor: Actor, reason: str) -> Row:
    """Apply `changes` to the row as it is now, so that a stale form cannot undo another edit."""
    lock()
    row = type(row)._default_manager.get(pk=row.pk)
    reason = _begin(row, actor, reason)
    old, fixed = model_to_dict(row), _fixed_fields(row)
    reading.fill_in(row, changes)
    _validate(row)
    after = {name: value for name, value in model_to_dict(row).items() if value != old[name]}
    for name in after.keys() & fixed:
        raise Invalid(_("This cannot be changed."), field=name)
    if isinstance(row, Intent) and "name" in after:
        _refuse_if_in_a_rule(old["name"])
    if after:
        row.save()
        _finish("edit", row, {name: old[name] for name in after}, after, actor, reason)
    return row


@transaction.atomic
def remove(row: models.Model, *, actor: Actor, reason: str) -> None:
    reason = _begin(row, actor, reason)
    if isinstance(row, Stage) and row.in_hubspot():
        raise Conflict(_("HubSpot has this stage, so it would come back. Set it to Never instead."))
    if isinstance(row, Intent):
        _refuse_if_in_a_rule(row.name)
    if isinstance(row, Team) and (routed := row.intents.first()):
        raise Conflict(_("The intent '%(name)s' still goes to this team.") % {"name": routed})
    if not is_removable(row):
        raise Conflict(_("The agent needs this; it cannot be removed."))
    before, number = model_to_dict(row), row.pk
    row.delete()
    row.pk = number
    _finish("remove", row, before, {}, actor, reason)


def adopt_time_zone(name: str, *, actor: Actor, reason: str) -> None:
    """Start from the CRM's time zone, unless a person has already chosen one."""
    row = Policy.objects.get()
    if row.time_zone == Policy().time_zone and name in available_timezones():
        edit(row, {"time_zone": name}, actor=actor, reason=reason)


def is_removable(row: models.Model) -> bool:
    match row:
        case Intent():
            return row.name not in (Intent.DEFAULT, Intent.LEGAL, Intent.OTHER)
        case ModelPrice():
            return row.model != snapshots.current().model
        case Pipeline():
            return not row.stages.exists()
        case Stage():
            return not row.in_hubspot()
    return not isinstance(row, Policy | Prompt | Property | ToolContract | OutsideAgent | Rep)


def _refuse_if_in_a_rule(intent: str) -> None:
    """Without that name the rule would stop matching, and nobody would notice."""
    for rule in Rule.objects.all():
        when = rules.RulePolicy.model_validate(rule).when
        if any(each.field == rules.INTENT and intent in each.values for each in when):
            raise Conflict(_("The rule '%(name)s' names this intent.") % {"name": rule})


def _fixed_fields(row: models.Model) -> Iterable[str]:
    match row:
        case ToolContract() if row.sets_id:  # its schema and effect follow its property
            return ["name", "tier", "scope", "sets"]
        case ToolContract():
            return [*row.FIXED_BY_CODE, "sets"]
        case Intent() if not is_removable(row):
            return ["name"]
        case ModelPrice():
            return ["model"]
        case Example():
            return ["mail", "lesson"]
    return []


def _begin(row: models.Model, actor: Actor, reason: str) -> str:
    actor.require(Can.OPERATE)
    reason = required_reason(reason)
    lock()
    # A typed reason can name a customer, so it goes only where it can be erased: the audit trail.
    vars(row)["_history_user"] = actor.user
    return reason


def _validate(row: models.Model) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        invalid = Invalid.first_in(error)
        if invalid.field == NON_FIELD_ERRORS:
            invalid.field = "mode" if isinstance(row, ToolContract) else ""
        raise invalid from error


def _finish(
    verb: str,
    row: models.Model,
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    actor: Actor,
    reason: str,
) -> None:
    entry = {
        "actor": actor,
        "verb": verb,
        "code": row._meta.model_name,
        "figures": {"row": row.pk, "fields": sorted({*before, *after})},
        "run_id": row.run_id if isinstance(row, Example) else None,  # erasure finds it by this
        "target": target_of(row),
        "name": str(row),
        "before": before,
        "after": after,
        "reason": reason,
    }
    with one_version() as entries:
        entries.append(entry)


def target_of(row: models.Model) -> str:
    return f"{row._meta.model_name}:{row.pk}"


@transaction.atomic
def publish() -> int:
    """Store the configuration as a new version if it has changed, and return the version."""
    lock()
    policy = _collect().model_dump(mode="json", exclude={"version"})
    latest = PolicyVersion.objects.order_by("pk").last()
    if latest is None or latest.rules != policy:
        latest = PolicyVersion.objects.create(rules=policy)
        snapshots.release()
    return latest.pk


def _collect() -> PolicySnapshot:
    intents = {row["name"]: row for row in Intent.objects.values()}
    pipelines = Pipeline.objects.prefetch_related("stages")
    return PolicySnapshot.model_validate(
        Policy.objects.values().get()
        | {
            "prompt": Prompt.objects.get().text,
            "examples": list(Example.objects.filter(retired=False).values_list("pk", flat=True)),
            "facts_digest": sql.query(sql.FACTS_DIGEST)[0][0],
            "tools": {tool.name: tool for tool in ToolContract.objects.select_related("sets")},
            "properties": {row.key: row for row in Property.objects.all()},
            "intents": {
                name: intents[Intent.DEFAULT] | {k: v for k, v in row.items() if v is not None}
                for name, row in intents.items()
            },
            "stages": {
                pipeline.pipeline_id: {stage.stage_id: stage for stage in pipeline.stages.all()}
                for pipeline in pipelines
            },
            "pilot_pipelines": [line.pipeline_id for line in pipelines if line.in_pilot],
            "reps": {rep.owner_id: rep for rep in Rep.objects.all()},
            "prices": {price.model: price for price in ModelPrice.objects.all()},
            "pipeline_labels": {line.pipeline_id: line.label for line in pipelines},
            "teams": {
                team.pk: vars(team) | {"task_owner": getattr(team.task_owner, "owner_id", "")}
                for team in Team.objects.select_related("task_owner")
            },
            "rules": {str(rule.pk): rule for rule in Rule.objects.filter(enabled=True)},
            "agents": {agent.pk: agent for agent in OutsideAgent.objects.all()},
        }
    )
