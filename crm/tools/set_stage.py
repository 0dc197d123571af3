from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from crm.reader import BY_API, Reader
from crm.snapshot import Snapshot
from crm.tools.base import SWITCH, Case, Change, DealArguments, Refusal, Touches
from crm.tools.fields import FieldTool
from crm.tools.set_property import SetProperty, ValueArguments
from crm.writer import DEALS_SCOPE
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Effect, Tier
from governance.tools import Contract


class StageArguments(DealArguments):
    stage: Annotated[str, Field(min_length=1, max_length=100, description="A stage's id.")]
    # By field tool. A planner lists these as steps of their own, and code joins them to the move.
    values: SkipJsonSchema[Annotated[dict[str, Any], Field(max_length=5)]] = {}


class SetStage(FieldTool[StageArguments]):
    label = _("Move the deal")
    undo_label = _("Move the deal back")
    sentence = _("set deal %(id)s (%(deal)s) from '%(old)s' to '%(new)s'")
    undo_sentence = _("set deal %(id)s (%(deal)s) back from '%(new)s' to '%(old)s'")
    arguments = StageArguments
    field = "dealstage"
    field_label = _("Stage")
    contract = Contract(
        name="set_stage",
        effect=Effect.WRITE,
        tier=Tier.SEMI_REVERSIBLE,
        scope=DEALS_SCOPE,
        description=(
            "Move the deal to a stage of its pipeline, when the reply plainly meets that "
            "stage's use_when or, if it has none, its label. Not on politeness or vague interest."
        ),
        on_deny="Move the deal in HubSpot yourself if it belongs elsewhere.",
        idempotency="The deal is read just before; setting the same stage again changes nothing.",
        why_needed="The forecast is only as good as the stages.",
        bad_arguments='{"deal_id": "1", "stage": "Qualified"}, a label, is refused: unknown_stage.',
        masking="It handles ids only.",
        off_switch=SWITCH,
    )

    def describe(self, case: Case, arguments: StageArguments) -> Change:
        change = self.change(case, case.deal.stage_id, arguments.stage, case.stage_labels)
        for name, value in arguments.values.items():
            policy = snapshots.current()
            if not (name in policy.tools and policy.tools[name].property_key.startswith("deal.")):
                raise Refusal("unknown_tool")
            tool = SetProperty(name, policy)
            part = tool.describe(case, ValueArguments(value=value))
            if not part.skip:
                change = _carrying(change, part.before, part.after, policy)
                change = change.model_copy(update={"along": (*change.along, name)})
        asks = tuple(
            key
            for key in case.required_by_stage.get(arguments.stage, ())
            if case.properties.get(key) == "" and key.removeprefix("deal.") not in change.after
        )
        return change.model_copy(update={"asks": asks})

    def answered(self, change: Change, given: Mapping[str, str]) -> Change:
        """The move with the values that a person gave for its `asks`."""
        after = {key.removeprefix("deal."): given[key] for key in change.asks}
        change = _carrying(change, dict.fromkeys(after, ""), after, snapshots.current())
        return change.model_copy(update={"asks": ()})

    def invert(self, reader: Reader, change: Change, record_id: str, at: datetime) -> Change:
        """The values that went with the move go back too, unless they have changed since."""
        inverse = super().invert(reader, change, record_id, at)
        names, carried = [self.field], self._carried(change)
        history = reader.history(change.deal_id, carried) if carried else []
        for name in carried:
            policy = snapshots.current()
            known = policy.properties[f"deal.{name}"]
            newest = next((each for each in history if each.field == name), None)
            if newest and newest.source_type == BY_API:
                written = known.plain(change.after[name], policy.zone)
                if known.plain(newest.value, policy.zone) == written:
                    names.append(name)
        sides = {"before": inverse.before, "after": inverse.after}
        return inverse.model_copy(
            update={side: {name: values[name] for name in names} for side, values in sides.items()}
        )

    def preload(self, snapshot: Snapshot, writes: Sequence[tuple[Change, str]]) -> None:
        for name in {name for change, _id in writes for name in change.after}:
            ids = [change.deal_id for change, _id in writes if name in change.after]
            snapshot.load_history(ids, name)

    def _carried(self, change: Change) -> list[str]:
        return [name for name in change.after if name != self.field]

    def touches(self, change: Change) -> Touches:
        stage_id, needs_value = change.after[self.field], bool(change.asks)
        return Touches(self.field, stage_id=stage_id, along=change.along, needs_value=needs_value)

    def show(self, value: str, policy: PolicySnapshot) -> str:
        stage = policy.stages_by_id.get(value)
        return stage.label if stage else value

    def also_sets(self, change: Change, policy: PolicySnapshot) -> list[str]:
        stage = policy.stages_by_id.get(change.after[self.field])
        return self._carried(change) + (["closedate"] if stage and stage.closed else [])

    def side_effects(self, change: Change, policy: PolicySnapshot) -> list[str]:
        stages = policy.stages_by_id
        ends = (stages.get(values[self.field]) for values in (change.before, change.after))
        closes = any(stage and stage.closed for stage in ends)
        return ["workflows_fired", "close_date_rewritten"] if closes else ["workflows_fired"]


def _carrying(
    move: Change, before: dict[str, str], after: dict[str, str], policy: PolicySnapshot
) -> Change:
    said = [move.words["along"]] if "along" in move.words else []
    for name, value in after.items():
        known = policy.properties[f"deal.{name}"]
        old, new = (known.show(each, policy.zone) for each in (before[name], value))
        said.append(f"{known.label}: {old or '-'} → {new}")
    words = move.words | {"along": "; ".join(said)}
    return move.model_copy(
        update={"before": move.before | before, "after": move.after | after, "words": words}
    )
