from datetime import UTC, datetime
from typing import Annotated

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from crm import objects
from crm.reader import Reader, is_edited
from crm.tools.adding import AddingTool
from crm.tools.base import (
    MASKED,
    SWITCH,
    Case,
    CaseArguments,
    Change,
    Line,
    Refusal,
    Touches,
    folded,
)
from crm.writer import DEALS_SCOPE, Writer, Written
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Effect, Mode, Tier
from governance.tools import Contract

_WRITTEN = ("dealname", "pipeline", "dealstage", "hubspot_owner_id", "description", "amount")
_LAST_EDITOR = "hs_updated_by_user_id"  # tells of a person's edit to any other property


class NewDealArguments(CaseArguments):
    name: Line
    stage: Annotated[
        str, Field(min_length=1, max_length=100, description="An id from new_deal_stages.")
    ]


class CreateDeal(AddingTool[NewDealArguments]):
    label = _("Create a deal")
    undo_label = _("Archive the deal")
    sentence = _("created the deal '%(name)s' in '%(stage)s' for %(record)s")
    undo_sentence = _("archived the deal '%(name)s' of %(record)s")
    arguments = NewDealArguments
    field = "new_deal"
    contract = Contract(
        name="create_deal",
        effect=Effect.NEW_DEAL,
        tier=Tier.SEMI_REVERSIBLE,
        scope=DEALS_SCOPE,
        mode=Mode.APPROVE,
        description=(
            "Propose a deal for the sender when they ask for work that none of their open deals "
            "covers. Name it after the company and the work. Only if the ticket has "
            "new_deal_stages; not for a question or a complaint about work in hand."
        ),
        on_deny="Create the deal in HubSpot yourself if there is one to be won.",
        idempotency="Each deal carries its step's reference, and an open twin is not added.",
        why_needed="A lead's request or a customer's new lane should reach the pipeline.",
        bad_arguments='{"name": "Lane", "stage": "closedwon"} is refused: not_for_new_deals.',
        masking=MASKED,
        off_switch=SWITCH,
    )

    def describe(self, case: Case, arguments: NewDealArguments) -> Change:
        stage = next((each for each in case.new_deal_stages if each.id == arguments.stage), None)
        if stage is None:
            raise Refusal("not_for_new_deals")
        contact, open_deals = case.contact, [deal for deal in case.other_deals if not deal.closed]
        is_twin = folded(arguments.name) in {folded(deal.name) for deal in open_deals}
        return Change(
            contact_id=contact.id,
            company_id=contact.company_id,
            # A deal that someone opens while this waits may be the very same one.
            before={"open_deals": ", ".join(deal.id for deal in open_deals)},
            after={
                "dealname": arguments.name,
                "pipeline": stage.pipeline_id,
                "dealstage": stage.id,
                "hubspot_owner_id": case.owner_id,
            },
            words={
                "id": contact.id,
                "contact": contact.name,
                "name": arguments.name,
                "stage": stage.label,
            },
            skip="already_so" if is_twin else "",
        )

    def touches(self, change: Change) -> Touches:
        return Touches(self.field, new_deal_stage=change.after["dealstage"])

    def apply(self, writer: Writer, change: Change, reference: str) -> Written:
        if change.record_id:
            return writer.archive_deal(change.record_id)
        description = f"{gettext('Written by the Inkader agent')} ({reference})"
        return writer.create_deal(
            change.after | {"description": description},
            contact_id=change.contact_id,
            company_id=change.company_id,
        )

    def read_back(self, reader: Reader, change: Change, reference: str) -> Written | None:
        if change.record_id:
            found = "" if reader.deals([change.record_id]) else change.record_id
        else:
            contact = reader.contact_by_id(change.contact_id)
            ids = contact.deal_ids if contact else ()
            deals = objects.read("deals", ids, ["description"], timeout=reader.timeout)
            found = next((deal.id for deal in deals if reference in deal.text("description")), "")
        return Written(id=found, at=datetime.now(UTC), response={}) if found else None

    def is_changed(self, reader: Reader, record_id: str) -> bool | None:
        """A merge counts as a change, and so do activity and further contacts."""
        if (deal := reader.deal(record_id)) is None:
            return None
        if deal.id != record_id or len(deal.contact_ids) > 1 or deal.activity_ids:
            return True
        read = objects.read(
            "deals", [deal.id], [_LAST_EDITOR], history=_WRITTEN, timeout=reader.timeout
        )
        return any(record.text(_LAST_EDITOR) or is_edited(record) for record in read)

    def side_effects(self, change: Change, policy: PolicySnapshot) -> list[str]:
        return ["new_deal_workflows"]
