"""What a run knew at the time, and what people have done in HubSpot since."""

from typing import NamedTuple

from agents.models import Run, Step
from agents.runs.cases import stored_case
from agents.tools import LOG
from crm.reader import BY_API, Reader
from crm.records import Activity, Revision, Timeline
from crm.tools.set_amount import SetAmount
from crm.tools.set_stage import SetStage


class Since(NamedTuple):
    revisions: list[Revision]  # a stage is given by its name
    activity: list[Activity]


def done_since(run: Run) -> Since | None:
    """None if there is nothing left to compare. Raises `CrmError`."""
    reader, case = Reader(), stored_case(run)
    if case is None or run.former_portal:
        return None
    if case.is_own_deal:
        then: Timeline = case.deal
        now: Timeline | None = reader.deal(run.deal_id)
    else:
        then, now = case.contact, reader.contact_by_id(run.contact_id, timeline=True)
    if now is None:
        return None
    revisions = [
        each.model_copy(update={"value": case.stage_labels.get(each.value, each.value)})
        for each in reader.history(run.deal_id, [SetStage.field, SetAmount.field])
        if each.at > run.created_at and each.source_type != BY_API
    ]
    # By id, since a task's date is when it is due and not when it was made.
    whose = (
        {"run__deal_id": run.deal_id} if case.is_own_deal else {"run__contact_id": run.contact_id}
    )
    steps = Step.objects.filter(**whose).exclude(tool=LOG)  # a person sent those
    ours = steps.values_list("record_id", flat=True)
    known = {*then.activity_ids, *ours}
    activity = [
        each
        for each in reader.activity(now)
        if each.id not in known and (each.kind != "email" or each.outgoing)
    ]
    return Since(revisions, activity)
