"""From an address to what a run may touch: the sender's contact, and at most one deal."""

from collections.abc import Sequence

from agents.intake import bounds, concerns, deals, outsiders, reps, routes
from agents.intake.accounts import Account, is_closed, stage_of
from agents.intake.bounds import SET_ASIDE
from agents.intake.deals import MISSING
from agents.models import Run, Ticket
from agents.runs.context import RunContext
from agents.runs.stops import Stop
from crm import past
from crm.reader import Reader
from crm.records import NO_COMPANY, Company, Contact, Deal
from crm.tools.base import Case, NewDealStage, OtherDeal, with_activity
from governance.models import Exclusion
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Kind, Origin


def find_contact(context: RunContext, reader: Reader) -> Contact:
    run = context.run
    if run.planned:
        known = _planned_contact(run, reader)
        context.set(customer=known.customer, also_concerns=run.customers)  # they may have moved
        return known
    contact = _agents_contact(context, reader) if run.origin == Origin.AGENT else None
    if contact is None and not bounds.is_colleague(run.address, context.policy):
        contact = reader.contact(run.address)
    if contact is None:
        raise outsiders.stop_for(context, reader)
    context.set(
        address=run.address or contact.email,
        customer=contact.customer,
        customer_name=contact.company_name or contact.name,
        contact_id=contact.id,
        contact_name=contact.name,
    )
    return contact


def _agents_contact(context: RunContext, reader: Reader) -> Contact:
    deal = reader.deal(context.run.named_deal_id)
    agent = context.policy.agents.get(context.run.agent_id or 0)
    # One answer for both, so that an agent learns nothing of deals that are not its own.
    if not (deal and agent and deal.pipeline_id in agent.pipelines):
        raise Stop(SET_ASIDE, "agent_lacks_pipeline")
    if contact := contact_of(deal, reader):
        return contact
    raise Stop(SET_ASIDE, "no_contact")


def contact_of(deal: Deal, reader: Reader) -> Contact | None:
    """Whom an outside agent's work on a deal is about: its oldest contact."""
    return reader.contact_by_id(deal.contact_ids[0]) if deal.contact_ids else None


def find_case(context: RunContext, reader: Reader, contact: Contact, thread: Sequence[Run]) -> Case:
    """`thread` has the earlier runs on the mail's thread."""
    run, account = context.run, Account(reader, contact)
    try:
        if run.planned:
            deal = deals.planned(run, account)
        else:
            deal = deals.choose(context, account, thread)
    except Stop:
        bounds.refuse_excluded([run.address, *contact.emails])
        if not run.planned:
            reps.learn(context, owner_id := account.owner_id(context.policy))
            context.set(rep_id=context.policy.rep_id(owner_id))
        raise
    reps.learn(context, account.owner_id(context.policy, deal))
    case = case_for(account, deal, context.policy, address=run.address)
    context.set(
        deal_id=deal.id,
        deal_name=deal.name,
        deal_amount=deal.amount[:40],
        stage_label=stage_of(deal, context.policy),
        rep_id=context.policy.rep_id(case.owner_id),
    )
    concerns.update(context, contact, deal, reader)
    if not (run.planned or case.has_deal):
        _offer_deals(context, account, run.ticket)
    return with_activity(reader, case)


def current_case(run: Run) -> Case:
    """A planned run's case as HubSpot has it now. Raises `Stop` if the plan no longer applies."""
    policy = snapshots.current()
    reader = Reader(properties=policy.properties_read)
    account = Account(reader, _planned_contact(run, reader))
    case = case_for(account, deals.planned(run, account), policy, address=run.address)
    planned_under = snapshots.load(run.policy_version or policy.version)
    return routes.routed(with_activity(reader, case), run.intent, planned_under)


def case_for(account: Account, deal: Deal, policy: PolicySnapshot, *, address: str = "") -> Case:
    """The case, still without activity. Stops if the agent must keep away from it."""
    contact = account.contact
    kinds = bounds.refuse_excluded([address, *contact.emails], [deal.id, *deal.merged_ids])
    if deal.id:
        bounds.refuse_outside_pilot(deal.owner_id, [deal.pipeline_id], policy)
    else:
        account.refuse_if_out_of_bounds(policy)
    owner_id = account.owner_id(policy, deal)
    rep = policy.reps.get(owner_id)
    is_open = bool(deal.id) and not is_closed(deal, policy)
    is_own = account.is_own(deal)
    return Case(
        contact=contact,
        wrote_from=address if address in contact.emails else "",
        deal=deal,
        company=_company(account),
        other_deals=() if is_open else _other_deals(account, deal, policy),
        new_deal_stages=() if is_open else new_deal_stages(policy),
        hidden_activity_ids=() if is_own else account.excluded_activity_ids(),
        stage_labels=policy.stage_labels(deal.pipeline_id),
        required_by_stage=policy.required_by_stage,
        owner_id=owner_id,
        owner_name=rep.name if rep else "",
        today=policy.day_of(past.now()),
        time_zone=policy.time_zone,
        never_move=Exclusion.Kind.NEVER_MOVE in kinds,
    )


def _company(account: Account) -> Company:
    """It costs a call, so it is read only if one of its properties is wanted."""
    company = account.company if account.reader.further("company") else None
    return company.model_copy(update={"deal_ids": ()}) if company else NO_COMPANY


def new_deal_stages(policy: PolicySnapshot) -> tuple[NewDealStage, ...]:
    return tuple(
        NewDealStage(id=key, label=policy.stages[pipeline_id][key].label, pipeline_id=pipeline_id)
        for key, pipeline_id in policy.new_deal_stages.items()
    )


def _other_deals(account: Account, deal: Deal, policy: PolicySnapshot) -> tuple[OtherDeal, ...]:
    return tuple(
        OtherDeal(
            id=each.id, name=each.name, stage=stage_of(each, policy), closed=is_closed(each, policy)
        )
        for each in account.allowed_deals
        if each.id != deal.id
    )


def _offer_deals(context: RunContext, account: Account, mail: Ticket | None) -> None:
    """List the deals that a person may pick. Stop for her pick if one is off limits."""
    if mail is None or mail.kind != Kind.REPLY:
        return
    context.set(candidates=account.candidates(context.policy))
    open_deals = account.open_deals(context.policy)
    if bounds.workable(open_deals, context.policy) != open_deals:
        raise Stop(MISSING, "several_deals")


def _planned_contact(run: Run, reader: Reader) -> Contact:
    contact = reader.contact_by_id(run.contact_id)
    if contact is None:
        raise Stop(MISSING, "deal_gone")
    return contact
