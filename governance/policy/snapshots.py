"""The configuration as plain, frozen values: what a policy version stores and the guard reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from governance.models import PolicyVersion
from governance.policy.rules import RulePolicy
from governance.properties import Bounds, PropertyPolicy
from governance.terms import Access, Effect, Mode, Tier


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class ToolPolicy(Value):
    effect: Effect
    tier: Tier
    mode: Mode
    unanswered: tuple[str, ...]
    description: str
    on_deny: str
    timeout_ms: int
    max_retries: int
    backoff_ms: int
    hourly_cap: int
    owner_id: int | None
    property_key: str = ""  # what a field tool sets
    values: tuple[str, ...] = ()
    minimum: Decimal | None = None
    maximum: Decimal | None = None

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.values, self.minimum, self.maximum)


class StagePolicy(Value):
    label: str
    position: int
    closed: bool
    removed: bool
    use_when: str
    access: Access
    new_deals: bool = False
    requires: tuple[str, ...] = ()  # names of deal properties


class IntentPolicy(Value):
    description: str
    always_human: bool
    max_tool_calls: int
    max_planner_revisions: int
    max_wall_time: int
    max_cost_tokens: int
    max_write_tools: int
    team_id: int | None = None
    urgent: bool = False
    needs: tuple[str, ...] = ()


class TeamPolicy(Value):
    name: str
    members: tuple[int, ...]
    task_owner: str  # a HubSpot owner's id


class Price(Value):
    input: Decimal
    output: Decimal
    cache_write: Decimal
    cache_read: Decimal


class AgentPolicy(Value):
    name: str
    enabled: bool
    tools: tuple[str, ...]
    pipelines: tuple[str, ...]
    hourly_cap: int


class RepPolicy(Value):
    id: int
    name: str
    email: str
    active: bool
    in_pilot: bool


class FactPolicy(Value):
    id: int = 0  # none for one that is not saved
    title: str
    text: str
    valid_until: date | None = None


class PolicySnapshot(Value):
    format: int = 1
    version: int = 0

    dry_run: bool
    usd_per_day: Decimal
    tokens_per_run: int
    tool_calls_per_run: int
    backstop_halts_all: bool
    runs_per_customer_per_hour: int
    breaker_errors: int
    breaker_minutes: int
    model: str
    effort: str
    time_zone: str
    language: str
    settle_minutes: int
    human_topics: str
    colleague_domains: str
    draft_allow_list: str
    inbox_logs_mail: bool
    alert_email: str
    digest_hour: int
    require_totp: bool

    prompt: str
    examples: tuple[int, ...]
    facts_digest: str = ""  # empty if there are no facts
    # For a trial, which plans with these as well. With no digest, it plans with these alone.
    unsaved_facts: tuple[FactPolicy, ...] = Field(default=(), exclude=True)
    tools: dict[str, ToolPolicy]
    intents: dict[str, IntentPolicy]
    stages: dict[str, dict[str, StagePolicy]]  # by pipeline id, then by stage id
    pilot_pipelines: tuple[str, ...]
    reps: dict[str, RepPolicy]  # by HubSpot owner id
    prices: dict[str, Price]
    agents: dict[int, AgentPolicy]
    pipeline_labels: dict[str, str] = {}
    teams: dict[int, TeamPolicy] = {}
    rules: dict[str, RulePolicy] = {}  # those that are switched on, by their row's id
    properties: dict[str, PropertyPolicy] = {}  # by key, such as deal.hs_priority

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def stages_by_id(self) -> dict[str, StagePolicy]:
        return {key: stage for stages in self.stages.values() for key, stage in stages.items()}

    @property
    def field_tools(self) -> dict[str, str]:
        """Their names, by the key of the property that each sets."""
        return {tool.property_key: name for name, tool in self.tools.items() if tool.property_key}

    @property
    def properties_shown(self) -> list[str]:
        """The keys of those that the agent sees: the readable ones, and those that it may set."""
        settable = {tool.property_key for tool in self.tools.values() if tool.mode != Mode.OFF}
        return [
            key
            for key, each in self.properties.items()
            if not each.gone and (each.readable or key in settable)
        ]

    @property
    def properties_read(self) -> list[str]:
        """Those shown, and those that a move must know to be filled."""
        required = (key for keys in self.required_by_stage.values() for key in keys)
        return list(dict.fromkeys([*self.properties_shown, *required]))

    @property
    def required_by_stage(self) -> dict[str, tuple[str, ...]]:
        """For each stage that requires properties, their keys."""
        known = {key for key, each in self.properties.items() if not each.gone}
        return {
            stage_id: keys
            for stage_id, stage in self.stages_by_id.items()
            if (keys := tuple(key for name in stage.requires if (key := f"deal.{name}") in known))
        }

    @property
    def ruled_properties(self) -> set[str]:
        named = {each.field for rule in self.rules.values() for each in rule.when}
        return named & self.properties.keys()

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def limits(self, intent: str) -> IntentPolicy:
        return self.intents.get(intent) or self.intents["default"]

    def stage(self, pipeline_id: str, stage_id: str) -> StagePolicy | None:
        return self.stages.get(pipeline_id, {}).get(stage_id)

    def rep_id(self, owner_id: str) -> int | None:
        """The rep who is this HubSpot owner, unless she has left."""
        rep = self.reps.get(owner_id)
        return rep.id if rep and rep.active else None

    def stage_labels(self, pipeline_id: str) -> dict[str, str]:
        return {key: stage.label for key, stage in self.stages.get(pipeline_id, {}).items()}

    @property
    def new_deal_stages(self) -> dict[str, str]:
        """The ids of the stages that a new deal may start in, each with its pipeline's id."""
        ticked = any(stage.new_deals for stage in self.stages_by_id.values())
        allowed = {}
        for pipeline_id, stages in self.stages.items():
            if self.pilot_pipelines and pipeline_id not in self.pilot_pipelines:
                continue
            in_use = [key for key, stage in stages.items() if not (stage.closed or stage.removed)]
            for index, key in enumerate(sorted(in_use, key=lambda key: stages[key].position)):
                chosen = stages[key].new_deals if ticked else index == 0
                if chosen and stages[key].access != Access.NEVER:
                    allowed[key] = pipeline_id
        return allowed

    def tightened_by(self, current: Self) -> Self:
        """This pinned policy, with whatever has been restricted since. Nothing is loosened."""
        if current is self:
            return self
        return self.model_copy(
            update={
                "dry_run": self.dry_run or current.dry_run,
                "usd_per_day": current.usd_per_day,  # the cap is the day's, not the run's
                "agents": current.agents,
                "rules": self.rules
                | {
                    f"{key}@{len(self.rules)}": rule  # an edited rule binds in both its forms
                    for key, rule in current.rules.items()
                    if self.rules.get(key) != rule
                },
                "properties": current.properties,  # HubSpot decides what they are
                "tools": {
                    name: _stricter_tool(tool, current.tools[name])
                    for name, tool in self.tools.items()
                    if name in current.tools
                },
                "stages": {
                    pipeline: {
                        key: _stricter_stage(stage, now)
                        for key, stage in stages.items()
                        if (now := current.stage(pipeline, key))
                    }
                    for pipeline, stages in self.stages.items()
                },
            }
        )

    def as_dry_as(self, earlier: Self) -> Self:
        """This policy, with what was in dry-run then still in dry-run."""
        dry = {name for name, tool in earlier.tools.items() if tool.mode == Mode.DRY_RUN}
        tools = {
            name: tool.model_copy(update={"mode": Mode.DRY_RUN})
            if name in dry and tool.mode != Mode.OFF
            else tool
            for name, tool in self.tools.items()
        }
        return self.model_copy(update={"dry_run": self.dry_run or earlier.dry_run, "tools": tools})

    def differences(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """Every setting that differs, by dotted path, as (ours, theirs)."""
        ours, theirs = (
            _flatten(policy.model_dump(mode="json", exclude={"version"}))
            for policy in (self, other)
        )
        pairs = {path: (ours.get(path), theirs.get(path)) for path in ours | theirs}
        return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}


_held: ContextVar[PolicySnapshot | None] = ContextVar("held_policy", default=None)


def current() -> PolicySnapshot:
    return _held.get() or load(PolicyVersion.objects.values_list("pk", flat=True).latest("pk"))


@contextmanager
def held() -> Iterator[None]:
    """Ask once which version is current. Only for showing: what acts must see a change at once."""
    token = _held.set(current())
    try:
        yield
    finally:
        _held.reset(token)


def release() -> None:
    """Whoever publishes a version must not be held to the one before."""
    _held.set(None)


@lru_cache(maxsize=64)
def load(number: int) -> PolicySnapshot:
    return PolicySnapshot.model_validate(
        PolicyVersion.objects.get(pk=number).rules | {"version": number}
    )


def _stricter_tool(pinned: ToolPolicy, current: ToolPolicy) -> ToolPolicy:
    return pinned.model_copy(
        update={
            "mode": min(pinned.mode, current.mode, key=Mode.values.index),
            "unanswered": pinned.unanswered or current.unanswered,
            "hourly_cap": min(pinned.hourly_cap, current.hourly_cap),
        }
    )


def _stricter_stage(pinned: StagePolicy, current: StagePolicy) -> StagePolicy:
    access = min(pinned.access, current.access, key=Access.values.index)
    return current.model_copy(update={"access": access})


def _flatten(value: Any, path: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        return {path: value}
    return {
        inner: leaf
        for key, item in value.items()
        for inner, leaf in _flatten(item, f"{path}.{key}" if path else key).items()
    }
