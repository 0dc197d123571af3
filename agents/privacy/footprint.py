"""Where a person is: the rows that are theirs, and other people's that may name them."""

import re
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from agents.models import Approval, Grade, Handoff, Run, Step, Ticket
from agents.privacy import mentions
from agents.privacy.people import Person
from agents.privacy.scrubbing import full_names
from governance.models import AuditEntry, Exclusion, Halt, PrivacyRequest
from governance.terms import Origin


@dataclass(frozen=True)
class Footprint:
    person: Person
    deals: set[str]  # with no other contact
    companies: set[str]  # likewise
    run_ids: list[int]
    step_ids: list[int]  # with the steps of any undo that took theirs back
    ticket_ids: list[int]

    @property
    def customers(self) -> list[str]:
        """The customers that are this person and nobody else."""
        contacts = [f"contact-{key}" for key in self.person.contact_ids]
        return [*contacts, *(f"company-{key}" for key in self.companies)]

    def runs(self) -> QuerySet[Run]:
        return Run.objects.filter(pk__in=self.run_ids)

    def steps(self) -> QuerySet[Step]:
        return Step.objects.filter(pk__in=self.step_ids)

    def tickets(self) -> QuerySet[Ticket]:
        return Ticket.objects.filter(pk__in=self.ticket_ids)

    def copied_on(self) -> QuerySet[Ticket]:
        copies = Ticket.objects.filter(cc__overlap=list(self.person.addresses))
        return copies.exclude(pk__in=self.ticket_ids)

    def halts(self) -> QuerySet[Halt]:
        return Halt.objects.filter(customer__in=self.customers)

    def exclusions(self) -> QuerySet[Exclusion]:
        return Exclusion.objects.filter(value__in=[*self.person.addresses, *self.deals])

    def entries(self) -> QuerySet[AuditEntry]:
        targets = [
            *(f"deal:{key}" for key in self.deals),
            *(key.replace("-", ":") for key in self.customers),
            *(f"customer:{key}" for key in self.customers),
            *(f"exclusion:{row.pk}" for row in self.exclusions()),
        ]
        undos = set(self.steps().values_list("run", flat=True)) - set(self.run_ids)
        return AuditEntry.objects.filter(
            Q(run_id__in=self.run_ids)
            | Q(run_id__in=undos, step_id__in=self.step_ids)
            | Q(target__in=targets),
            erased_by=None,
        )


def requests_of(person: Person) -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(
        Q(email__in=person.addresses) | Q(contact_id__in=person.contact_ids)
    )


def trace(person: Person, deals: set[str], companies: set[str]) -> Footprint:
    """What is theirs, by indexed look-ups."""
    # An outside agent's run knows only its deal until it has been scoped.
    unscoped = Run.objects.filter(named_deal_id__in=deals, address="").exclude(named_deal_id="")
    runs = {*_ids(person.runs()), *_ids(unscoped)}
    runs = with_rehearsals(runs)
    tickets = {*_ids(person.mails()), *_ids(Ticket.objects.filter(runs__in=runs))}
    steps = set(_ids(Step.objects.filter(run__in=runs)))
    steps |= set(_ids(Step.objects.filter(undoes__in=steps)))
    return Footprint(person, deals, companies, sorted(runs), sorted(steps), sorted(tickets))


def with_rehearsals(run_ids: set[int]) -> set[int]:
    """A rehearsal of a run has its own copy of the mail and the case."""
    copies = Run.objects.filter(rehearsal__isnull=False, rehearses__in=list(map(str, run_ids)))
    return run_ids | set(_ids(copies))


def neighbours(found: Footprint) -> set[int]:
    """Other people's runs that may name this person. This reads the text of every ticket."""
    person = found.person
    words = "|".join(
        r"\s+".join(map(re.escape, term.split()))
        for term in (*person.addresses, *full_names(person))
    )
    customers = [f"company-{key}" for key in person.company_ids]
    places = [
        Run.objects.filter(Q(deal_id__in=person.deal_ids) | Q(customer__in=customers)),
        Run.objects.filter(named_deal_id__in=found.deals).exclude(named_deal_id=""),
        Run.objects.filter(steps__in=found.step_ids),
        _runs_of(found.copied_on() | found.tickets()),
    ]
    if words:
        naming = Ticket.objects.filter(Q(text__iregex=words) | Q(subject__iregex=words))
        notes = Approval.objects.filter(Q(note__iregex=words) | Q(mail__body__iregex=words))
        places += [
            _runs_of(naming),
            Run.objects.filter(origin=Origin.AGENT, proposal__iregex=words),
            Run.objects.filter(steps__approval__in=notes),
            Run.objects.filter(grades__in=Grade.objects.filter(correction__iregex=words)),
            Run.objects.filter(handoff__in=Handoff.objects.filter(resolution__iregex=words)),
        ]
    runs = mentions.runs_holding(person.addresses).union(*map(_ids, places))
    # A mail is in the vault once, however often it was run.
    runs |= set(_ids(_runs_of(Ticket.objects.filter(runs__in=runs))))
    undos = Run.objects.filter(steps__undoes__run__in=runs)
    return (with_rehearsals(runs) | set(_ids(undos))) - set(found.run_ids)


def _runs_of(tickets: QuerySet[Ticket]) -> QuerySet[Run]:
    first = {joined or pk for pk, joined in tickets.values_list("pk", "joined")}
    return Run.objects.filter(ticket__in=first)


def _ids(rows: QuerySet[Run] | QuerySet[Step] | QuerySet[Ticket]) -> list[int]:
    return list(rows.order_by().values_list("pk", flat=True))
