"""What HubSpot has around a contact: their deals, their company, and who looks after them."""

from collections.abc import Iterator, Sequence

# Before Python 3.12, that of functools has one lock for all runs, held while HubSpot answers.
from django.utils.functional import cached_property

from agents.intake import bounds
from agents.runs.stops import Stop
from crm.reader import Reader
from crm.records import NO_DEAL, Company, Contact, Deal
from governance.policy.snapshots import PolicySnapshot

MAX_COMPANY_DEALS = 1000  # the newest; ten calls to HubSpot


class Account:
    """Each part is read when it is first needed, and once."""

    def __init__(self, reader: Reader, contact: Contact) -> None:
        self.reader, self.contact = reader, contact
        self._with_links: dict[str, Deal | None] = {}

    def deal(self, deal_id: str) -> Deal | None:
        """Any deal, with its links. After a merge this is the survivor."""
        if deal_id not in self._with_links:
            self._with_links[deal_id] = self.reader.deal(deal_id)
        return self._with_links[deal_id]

    @cached_property
    def deals(self) -> list[Deal]:
        ids = self.contact.deal_ids
        if len(ids) == 1:  # one call then gives the deal and its links
            return list(filter(None, [self.deal(ids[0])]))
        return self.reader.deals(ids)

    @cached_property
    def allowed_deals(self) -> list[Deal]:
        return bounds.not_excluded(self.deals)

    @cached_property
    def company(self) -> Company | None:
        return self.reader.company(self.contact.company_id)

    def open_deals(self, policy: PolicySnapshot) -> list[Deal]:
        return [deal for deal in self.deals if not is_closed(deal, policy)]

    def is_own(self, deal: Deal) -> bool:
        return deal.id in self.contact.deal_ids

    def may_be_picked(self, deal: Deal) -> bool:
        return self.is_own(deal) or bool(self.company and deal.id in self.company.deal_ids)

    def candidates(self, policy: PolicySnapshot) -> list[dict[str, str]]:
        """Their own open deals and then their company's, as far as the agent may work on them."""
        ids = self.company.deal_ids[-MAX_COMPANY_DEALS:] if self.company else ()
        deals = self.deals + self.reader.deals(set(ids) - set(self.contact.deal_ids))
        return [
            {"id": deal.id, "name": deal.name, "stage": stage_of(deal, policy)}
            for deal in bounds.workable(deals, policy)
            if not is_closed(deal, policy)
        ]

    def owner_id(self, policy: PolicySnapshot, deal: Deal = NO_DEAL) -> str:
        """The HubSpot owner who gets the work; empty for ops."""
        for owner_id in self._owners(policy, deal):
            rep = policy.reps.get(owner_id)
            if owner_id and (rep is None or rep.active):  # a new one may not be synced yet
                return owner_id
        return ""

    def _owners(self, policy: PolicySnapshot, deal: Deal) -> Iterator[str]:
        yield deal.owner_id if deal.id else _sole_owner(self.open_deals(policy))
        yield self.contact.owner_id
        yield self.company.owner_id if self.company else ""
        if not deal.id:
            yield _sole_owner(self.deals)  # whoever won or lost them still knows them best

    def refuse_if_out_of_bounds(self, policy: PolicySnapshot) -> None:
        """For work on the contact alone. Their open deals decide, or else their earlier ones."""
        open_deals = self.open_deals(policy)
        deals = [deal for deal in open_deals or self.deals if deal in self.allowed_deals]
        if self.deals and not deals:
            raise Stop(bounds.SET_ASIDE, "excluded")
        if not open_deals:
            lines = [deal.pipeline_id for deal in deals]
            bounds.refuse_outside_pilot(self.owner_id(policy), lines, policy)
        elif not bounds.workable(deals, policy):
            raise Stop(bounds.SET_ASIDE, "outside_pilot")

    def excluded_activity_ids(self) -> tuple[str, ...]:
        """The notes, tasks and mail of their excluded deals, which their own timeline shows too."""
        excluded = (self.deal(each.id) for each in self.deals if each not in self.allowed_deals)
        return tuple(key for deal in excluded if deal for key in deal.activity_ids)


def is_closed(deal: Deal, policy: PolicySnapshot) -> bool:
    stage = policy.stage(deal.pipeline_id, deal.stage_id)
    return bool(stage and stage.closed)


def stage_of(deal: Deal, policy: PolicySnapshot) -> str:
    stage = policy.stage(deal.pipeline_id, deal.stage_id)
    return stage.label if stage else deal.stage_id


def _sole_owner(deals: Sequence[Deal]) -> str:
    owners = {deal.owner_id for deal in deals}
    return owners.pop() if len(owners) == 1 else ""
