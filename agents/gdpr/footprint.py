"""Where a person is: the rows that are theirs."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from agents.gdpr import accents, inventory, mentions, passages
from agents.gdpr.people import Person, of_former_portal
from agents.gdpr.places import Place
from agents.mail.phrases import phrases
from agents.models import Run, Step, Ticket
from governance.models import AuditEntry, Exclusion, Halt, VaultItem
from governance.models.audit import about, not_erased


@dataclass(frozen=True)
class Footprint:
    person: Person
    run_ids: list[int]
    step_ids: list[int]  # with the steps of any undo that took theirs back
    ticket_ids: list[int]

    def runs(self) -> QuerySet[Run]:
        return Run.objects.filter(pk__in=self.run_ids)

    def steps(self) -> QuerySet[Step]:
        return Step.objects.filter(pk__in=self.step_ids)

    def tickets(self) -> QuerySet[Ticket]:
        return Ticket.objects.filter(pk__in=self.ticket_ids)

    def dependents(self) -> dict[str, QuerySet[Any]]:
        """Their approvals, grades, and whatever else the inventory ties to a run or a mail."""
        return {
            name: inventory.rows_of(model, self.run_ids, self.ticket_ids)
            for name, model in inventory.dependent_models().items()
        }

    def copied_on(self) -> QuerySet[Ticket]:
        addresses = list(self.person.addresses)
        runs = Run.objects.filter(pk__in=mentions.runs_holding(addresses))
        tickets = list(runs.exclude(ticket=None).values_list("ticket", flat=True))
        copies = Ticket.objects.filter(
            Q(pk__in=tickets) | Q(joined__in=tickets),
            Q(cc__overlap=addresses) | Q(to__overlap=addresses) | Q(reply_to__overlap=addresses),
        )
        return copies.exclude(pk__in=self.ticket_ids)

    def halts(self) -> QuerySet[Halt]:
        return Halt.objects.filter(customer__in=self.person.customers)

    def exclusions(self) -> QuerySet[Exclusion]:
        return Exclusion.objects.filter(value__in=self.person.addresses | self.person.sole_deal_ids)

    def entries(self) -> QuerySet[AuditEntry]:
        targets = [
            *(f"deal:{key}" for key in self.person.sole_deal_ids),
            *(key.replace("-", ":") for key in self.person.customers),
            *(f"customer:{key}" for key in self.person.customers),
            *(f"exclusion:{row.pk}" for row in self.exclusions()),
        ]
        undos = set(self.steps().values_list("run", flat=True)) - set(self.run_ids)
        return AuditEntry.objects.filter(
            Q(run_id__in=self.run_ids)
            | Q(run_id__in=undos, step_id__in=self.step_ids)
            | (about(targets) & ~of_former_portal()),  # there, the same ids meant other people
            not_erased(),
        )


def trace(person: Person) -> Footprint:
    """What is theirs, by indexed look-ups."""
    # These know only their deal: an outside agent's run until it has been scoped, and what the
    # erasure of someone else has left of a deal that was shared.
    named = Q(named_deal_id__in=person.sole_deal_ids) & ~Q(named_deal_id="")  # as its index has it
    nameless = Run.objects.filter(named | Q(deal_id__in=person.sole_deal_ids), address="")
    runs = with_rehearsals({*_ids(person.runs()), *_ids(nameless)})
    tickets = {*_ids(person.mails()), *_ids(Ticket.objects.filter(runs__in=runs))}
    steps = set(_ids(Step.objects.filter(run__in=runs)))
    steps |= set(_ids(Step.objects.filter(undoes__in=steps)))
    return Footprint(person, sorted(runs), sorted(steps), sorted(tickets))


def with_rehearsals(run_ids: set[int]) -> set[int]:
    """A rehearsal of a run has its own copy of the mail and the case."""
    copies = Run.objects.filter(rehearsal__isnull=False, rehearses__in=list(map(str, run_ids)))
    return run_ids | set(_ids(copies))


def own_words(found: Footprint) -> list[str]:
    """What they wrote themselves, without what they quoted."""
    sent = found.person.mails()
    runs = found.runs().filter(ticket__in=sent).values("pk")
    items = VaultItem.objects.filter(run_id__in=runs, kind=VaultItem.Kind.MAIL)
    mails = (mail for row in (*sent, *items) for mail in Place("", [row]).mails)
    return [words for mail in mails for words in passages.own_words(mail)]


def learn_their_words(found: Footprint) -> None:
    """Add what tells their quoted passages from other people's."""
    person = found.person
    person.phrases = phrases(own_words(found))
    named = Run.objects.filter(
        pk__in=mentions.runs_holding(mentions.in_any_case(person.full_names))
    )
    names = set(map(accents.key, person.names))
    senders = named.values_list("address", "contact_name")
    namesakes = {address for address, name in senders if accents.key(name) in names}
    person.namesakes = namesakes - person.addresses


def _ids(rows: QuerySet[Run] | QuerySet[Step] | QuerySet[Ticket]) -> list[int]:
    return list(rows.order_by().values_list("pk", flat=True))
