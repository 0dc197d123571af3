"""From an address or a contact id to everything that identifies one person."""

import re
from dataclasses import dataclass, field
from email.utils import parseaddr

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.models import Run, Ticket
from crm import client, objects
from crm.errors import CrmError
from crm.reader import MAX_ADDRESS, Reader
from crm.records import Contact
from crm.tools.base import Case
from governance.errors import Invalid
from governance.models import VaultItem
from governance.privacy import vault
from governance.terms import Kind

ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")
CONTACT = re.compile(r"(?:contact[-:]|.*/(?:contact|0-1)/)?([0-9]{1,30})(?:[/?#].*)?")


@dataclass
class Person:
    addresses: set[str] = field(default_factory=set)
    contact_ids: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    phones: set[str] = field(default_factory=set)
    deal_ids: set[str] = field(default_factory=set)
    company_ids: set[str] = field(default_factory=set)
    in_hubspot: str = ""  # their contact's id, if HubSpot still has one
    hubspot_error: str = ""  # why HubSpot could not be asked

    def learn(self, contact: Contact) -> None:
        self.addresses |= {*contact.emails}
        self.contact_ids |= {contact.id, *contact.merged_ids}
        self.names |= {f"{contact.first_name} {contact.last_name}".strip()} - {""}
        self.phones |= {contact.phone} - {""}
        self.deal_ids |= {*contact.deal_ids}
        self.company_ids |= {contact.company_id} - {""}

    def runs(self) -> QuerySet[Run]:
        return Run.objects.filter(
            Q(address__in=self.addresses) | Q(contact_id__in=self.contact_ids)
        )

    def mails(self) -> QuerySet[Ticket]:
        """What they sent. A bounce is about its recipient, and is found through its run."""
        return Ticket.objects.filter(sender__in=self.addresses).exclude(kind=Kind.BOUNCE)


def clean_address(typed: str) -> str:
    """An address as people paste it: in any case, with a name or with `mailto:`."""
    address = typed.strip().lower()
    if not address:
        return ""
    if "<" in address and len(address) <= 2 * MAX_ADDRESS:
        address = parseaddr(address[address.rindex("<") :])[1]
    address = address.removeprefix("mailto:")
    if len(address) > MAX_ADDRESS or not (address.isprintable() and ADDRESS.fullmatch(address)):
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
    person = Person({email} - {""}, {contact_id} - {""})
    try:
        reader = Reader()
        contacts = list(filter(None, [reader.contact(email), reader.contact_by_id(contact_id)]))
    except CrmError as error:
        person.hubspot_error, contacts = error.code, []
    if len({contact.id for contact in contacts}) > 1:
        raise Invalid(_("That address and that id are two different contacts. Give one of them."))
    for contact in contacts:
        person.learn(contact)
        person.in_hubspot = contact.id
    return recall(person)


def recall(person: Person) -> Person:
    """Add what their runs knew, since HubSpot may have changed or deleted the contact."""
    for address, contact_id in person.runs().values_list("address", "contact_id").distinct():
        person.addresses |= {address} - {""}
        person.contact_ids |= {contact_id} - {""}
    known = person.runs().values_list("contact_name", "deal_id", "customer").distinct()
    for name, deal_id, customer in known:
        person.names |= {name} - {"", *person.addresses}
        person.deal_ids |= {deal_id} - {""}
        if customer.startswith("company-"):
            person.company_ids.add(customer.removeprefix("company-"))
    cases = VaultItem.objects.filter(
        run_id__in=person.runs().values("pk"), kind=VaultItem.Kind.CASE, key_id__in=vault.keyring()
    )
    for item in cases.iterator(100):
        person.learn(Case.model_validate_json(vault.decrypt(item)).contact)
    person.names |= set(person.mails().values_list("sender_name", flat=True)) - {""}
    return person


def theirs_alone(person: Person) -> tuple[set[str], set[str]]:
    """Their deals and their companies that have no other contact. In doubt, none."""
    if person.hubspot_error:
        return set(), set()
    others = Run.objects.exclude(contact_id__in=["", *person.contact_ids])
    customers = [f"company-{company_id}" for company_id in person.company_ids]
    shared_deals = others.filter(deal_id__in=person.deal_ids).values_list("deal_id", flat=True)
    shared = others.filter(customer__in=customers).values_list("customer", flat=True)
    companies = person.company_ids - {key.removeprefix("company-") for key in shared.distinct()}
    try:
        deals = _unshared("deals", person.deal_ids - set(shared_deals.distinct()), person)
        return deals, _unshared("companies", companies, person)
    except CrmError as error:
        person.hubspot_error = error.code
        return set(), set()


def _unshared(plural: str, ids: set[str], person: Person) -> set[str]:
    contacts = objects.links(plural, ids, "contacts", timeout=client.TIMEOUT)
    return {key for key in ids if person.contact_ids.issuperset(contacts.get(key, ()))}
