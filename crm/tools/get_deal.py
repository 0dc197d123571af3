from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from crm.reader import Reader
from crm.tools.base import MASKED, SWITCH, Case, DealArguments, ReadTool, current_deal
from governance.terms import Effect, Mode, Tier
from governance.tools import Contract


class DealView(BaseModel):
    id: str
    name: str
    stage: str
    amount: str
    close_date: str
    owner: str


class GetDeal(ReadTool[DealArguments]):
    label = _("Read the deal")
    arguments = DealArguments
    result = DealView
    contract = Contract(
        name="get_deal",
        effect=Effect.NONE,
        tier=Tier.READ,
        scope="crm.objects.deals.read",
        mode=Mode.LIVE,
        description="Read the deal's name, stage, amount and owner. Skip if you were given them.",
        on_deny="Only the sender's own deal can be read.",
        idempotency="It only reads.",
        why_needed="A deal can change while the agent works on it.",
        bad_arguments='{"deal_id": "999"}, another customer\'s deal, is refused: other_deal.',
        masking=MASKED,
        off_switch=SWITCH,
    )

    def refresh(self, reader: Reader, case: Case) -> Case:
        return current_deal(reader, case)

    def read(self, case: Case) -> DealView:
        deal = case.deal
        return DealView(
            id=deal.id,
            name=deal.name[:200],
            stage=deal.stage_id,
            amount=deal.amount,
            close_date=deal.close_date[:10],
            owner=case.owner_name,
        )
