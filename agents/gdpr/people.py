"""From an address or a contact id to everything that identifies one person."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from email.utils import parseaddr
from typing import cast

from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact
from django.utils.translation import gettext as _

from agents.gdpr import mentions
from agents.models import Run, Ticket
from crm import client, objects
from crm.errors import Code, CrmError
from crm.reader import MAX_ADDRESS, Reader
from crm.records import Contact
from crm.tools.base import Case
from governance.errors import Conflict, Invalid
from governance.mail_terms import is_address, spellings
from governance.models import PrivacyRequest, VaultItem
from governance.privacy import vault
from governance.privacy.masking import name_parts
from governance.terms import Kind

CONTACT = re.compile(r"(?:contact[-:]|.*/(?:contact|0-1)/)?([0-9]{1,30})(?:[/?#].*)?")
NO_IDS = {"id": "", "merged_ids": (), "deal_ids": (), "company_id": ""}


@dataclass
class Person:
    addresses: set[str] = field(default_factory=set)
    contact_ids: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    phones: set[str] = field(default_factory=set)
    deal_ids: set[str] = field(default_factory=set)
    company_ids: set[str] = field(default_factory=set)
    # Those of their deals and companies that HubSpot confirms have no other contact.
    sole_deal_ids: set[str] = field(default_factory=set)
    sole_company_ids: set[str] = field(default_factory=set)
    # Other people who have used one of their addresses, as happens with purchasing@.
    other_contact_ids: set[str] = field(default_factory=set)
    namesakes: set[str] = field(default_factory=set)  # the addresses of others with their name
    phrases: set[int] = field(default_factory=set)  # of their own mail; see `passages`
    asked_as: str = ""  # the address by which they were looked up
    in_hubspot: str = ""  # their contact's id, if HubSpot still has one
    hubspot_error: str = ""  # why HubSpot could not be asked
    retry_after: float | None = None  # how long it then said to wait

    def learn(self, contact: Contact) -> None:
        self.addresses |= _spelled(contact.emails)
        self.contact_ids |= {contact.id, *contact.merged_ids} - {""}
        self.names |= {f"{contact.first_name} {contact.last_name}".strip()} - {""}
        self.phones |= {contact.phone} - {""}
        self.deal_ids |= {*contact.deal_ids}
        self.company_ids |= {contact.company_id} - {""}

    def note(self, error: CrmError) -> None:
        self.hubspot_error, self.retry_after = error.code, error.retry_after

    def refusal(self, message: str) -> Conflict:
        """For `hubspot_error`, whose words take the place of `%(why)s`."""
        error = CrmError(cast(Code, self.hubspot_error), retry_after=self.retry_after)
        return error.refusal(message)

    @property
    def full_names(self) -> list[str]:
        """Longest first, so that a pattern of them takes a name whole."""
        names = {" ".join(name.split()) for name in self.names}
        return sorted((name for name in names if " " in name), key=len, reverse=True)

    @property
    def customers(self) -> list[str]:
        """The customers that are this person and nobody else."""
        contacts = [f"contact-{key}" for key in self.contact_ids]
        return [*contacts, *(f"company-{key}" for key in self.sole_company_ids)]

    def runs(self) -> QuerySet[Run]:
        theirs = Q(address__in=self.addresses) | Q(contact_id__in=self.contact_ids)
        return Run.objects.filter(theirs).exclude(contact_id__in=self.other_contact_ids)

    def runs_nearby(self) -> QuerySet[Run]:
        """The runs on their deals and companies, their colleagues' too."""
        customers = [f"company-{key}" for key in self.company_ids]
        return Run.objects.filter(Q(deal_id__in=self.deal_ids) | Q(customer__in=customers))

    def mails(self) -> QuerySet[Ticket]:
        """What they sent. A bounce is about its recipient, and is found through its run."""
        sent = Ticket.objects.filter(sender__in=self.addresses).exclude(kind=Kind.BOUNCE)
        others = self.other_contact_ids
        return sent.exclude(runs__contact_id__in=others).exclude(
            joined__runs__contact_id__in=others
        )

    def requests(self) -> QuerySet[PrivacyRequest]:
        return PrivacyRequest.objects.filter(
            Q(email__in=self.addresses) | Q(contact_id__in=self.contact_ids)
        )


def clean_address(typed: str) -> str:
    """An address as people paste it: in any case, with a name or with `mailto:`."""
    address = typed.strip().lower()
    if not address:
        return ""
    if "<" in address and len(address) <= 2 * MAX_ADDRESS:
        address = parseaddr(address[address.rindex("<") :])[1]
    address = address.removeprefix("mailto:")
    if not is_address(address):
        raise Invalid(_("Give one mail address, such as anna@example.com."), field="email")
    return address


def clean(email: str, contact_id: str) -> tuple[str, str]:
    email, contact_id = clean_address(email), contact_id.strip()
    if not (email or contact_id):
        raise Invalid(_("Give the person's address or their HubSpot contact id."), field="email")
    if not contact_id:
        return email, ""
    if not (found := CONTACT.fullmatch(contact_id[:500])):
        raise Invalid(_("Give the contact's id, or paste its HubSpot link."), field="contact_id")
    return email, found[1]


def identify(email: str, contact_id: str) -> Person:
    """Ask HubSpot, which knows their other addresses, and add what is stored."""
    email, contact_id = clean(email, contact_id)
    person = Person({email} - {""}, {contact_id} - {""}, asked_as=email)
    mentions.catch_up()
    try:
        _ask_hubspot(person, email, contact_id)
    except CrmError as error:
        person.note(error)
    recall(person)
    if not person.hubspot_error:
        try:
            person.sole_deal_ids, person.sole_company_ids = _theirs_alone(person)
        except CrmError as error:
            person.note(error)
    return person


def refusal_if_unconfirmed(person: Person) -> Conflict | None:
    """An install without a token has left HubSpot, and must still be able to answer requests."""
    if person.hubspot_error in ("", "not_configured"):
        return None
    message = _(
        "%(why)s Nothing can be exported or erased until HubSpot says which other addresses they "
        "have. Try again then."
    )
    return person.refusal(message)


def _ask_hubspot(person: Person, email: str, contact_id: str) -> None:
    reader = Reader()
    contacts = list(filter(None, [reader.contact(email), reader.contact_by_id(contact_id)]))
    if len({contact.id for contact in contacts}) > 1:
        raise Invalid(_("That address and that id are two different contacts. Give one of them."))
    for contact in contacts:
        person.learn(contact)
        person.in_hubspot = contact.id
    # Their runs may name other contacts. One that HubSpot has deleted counts as theirs.
    further = recall(deepcopy(person)).contact_ids - person.contact_ids
    living = {key: each for key in sorted(further) if (each := reader.contact_by_id(key))}
    if not person.contact_ids and len({each.id for each in living.values()}) > 1:
        raise Invalid(_("Several contacts have used that address. Give the contact's id instead."))
    for key, contact in living.items():
        if not person.contact_ids or contact.id in person.contact_ids:
            person.learn(contact)
            person.in_hubspot = contact.id
        elif person.contact_ids.isdisjoint(contact.merged_ids):
            person.other_contact_ids |= {key, contact.id, *contact.merged_ids}


def recall(person: Person) -> Person:
    """Add what their runs knew, since HubSpot may have changed or deleted the contact."""
    given = _spelled(person.addresses)
    person.addresses |= given
    if given and not person.contact_ids:  # it may be an address that they never wrote from
        mentions.catch_up()
        for contact in contacts_of(mentions.runs_holding(given)):
            if given.intersection(contact.emails):
                person.learn(contact)
    for address, contact_id in person.runs().values_list("address", "contact_id").distinct():
        person.addresses |= {address} - {""}
        person.contact_ids |= {contact_id} - {""}
    known = person.runs().values_list("contact_name", "deal_id", "customer").distinct()
    for name, deal_id, customer in known:
        person.names |= {name} - {"", *person.addresses}
        person.deal_ids |= {deal_id} - {""}
        if customer.startswith("company-"):
            person.company_ids.add(customer.removeprefix("company-"))
    for contact in contacts_of(person.runs().values_list("pk", flat=True)):
        person.learn(contact)
    of_others = Run.objects.filter(contact_id__in=person.other_contact_ids)
    person.addresses -= set(of_others.values_list("address", flat=True)) - given
    person.names |= _display_names(person)
    return person


def _spelled(addresses: Iterable[str]) -> set[str]:
    return {each for address in addresses for each in spellings(address)}


def contacts_of(run_ids: Iterable[int]) -> Iterator[Contact]:
    """As HubSpot gave them at the time. A former portal's ids mean other records now."""
    items = VaultItem.objects.filter(run_id__in=run_ids, kind=VaultItem.Kind.CASE)
    items = items.filter(key_id__in=vault.keyring())
    for item in items.annotate(is_former=of_former_portal()).iterator(100):
        contact = Case.model_validate_json(vault.decrypt(item)).contact
        yield contact.model_copy(update=NO_IDS) if item.is_former else contact


def of_former_portal() -> Q:
    """For rows with a `run_id`. Not `Exists`, for which PostgreSQL may read every run."""
    portal = Subquery(Run.objects.filter(pk=OuterRef("run_id")).values("former_portal"))
    return ~Q(Exact(Coalesce(portal, Value("")), ""))


def _display_names(person: Person) -> set[str]:
    """How they signed their mail, unless that is plainly no name of theirs: "Customer Service"."""
    shown = set(person.mails().values_list("sender_name", flat=True)) - {""}
    known = {part.lower() for part in name_parts(person.names)}
    return {name for name in shown if not known or known & set(name_parts([name.lower()]))}


def _theirs_alone(person: Person) -> tuple[set[str], set[str]]:
    """Their deals and their companies that have no other contact, here or in HubSpot."""
    others = person.runs_nearby().exclude(contact_id__in=["", *person.contact_ids])
    deals, companies = set(person.deal_ids), set(person.company_ids)
    for deal_id, customer in others.values_list("deal_id", "customer").distinct():
        deals.discard(deal_id)
        companies.discard(customer.removeprefix("company-"))
    return _unshared("deals", deals, person), _unshared("companies", companies, person)


def _unshared(plural: str, ids: set[str], person: Person) -> set[str]:
    contacts = objects.links(plural, ids, "contacts", timeout=client.TIMEOUT)
    return {key for key in ids if person.contact_ids.issuperset(contacts.get(key, ()))}
