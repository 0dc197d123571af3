"""What the legal holds cover. `register` places and lifts them."""

from django.db.models import Q, QuerySet

from agents.gdpr import people
from agents.gdpr.people import Person
from agents.models import Run
from crm.reader import Reader
from governance.models import LegalHold


def placed_on(person: Person) -> QuerySet[LegalHold]:
    theirs = list(person.addresses)
    return LegalHold.objects.filter(Q(email__in=theirs) | Q(other_addresses__overlap=theirs))


def is_held(person: Person) -> bool:
    return is_everyone_held() or placed_on(person).exists()


def is_anyone_held() -> bool:
    return LegalHold.objects.exists()


def is_everyone_held() -> bool:
    return LegalHold.objects.filter(email="").exists()


def held_people() -> Person:
    """Everyone under a hold of their own, with their other addresses, as if they were one."""
    rows = LegalHold.objects.exclude(email="")
    addresses = {address for hold in rows for address in (hold.email, *hold.other_addresses)}
    return people.recall(Person(addresses)) if addresses else Person()


def find_other_addresses(hold: LegalHold) -> list[str]:
    """With those of contacts that have been changed or merged since. Raises `CrmError`."""
    reader, person = Reader(), Person({hold.email, *hold.other_addresses})
    if contact := reader.contact(hold.email):
        person.learn(contact)
    further = people.recall(Person(set(person.addresses))).contact_ids - person.contact_ids
    for each in filter(None, map(reader.contact_by_id, sorted(further))):
        person.learn(each)
    return sorted(people.recall(person).addresses - {hold.email})


def refresh() -> None:
    """Ask HubSpot whom each hold covers today. Raises `CrmError`."""
    for hold in LegalHold.objects.exclude(email=""):
        LegalHold.objects.filter(pk=hold.pk).update(other_addresses=find_other_addresses(hold))


def held_runs(held: Person) -> set[int]:
    runs = held.runs().values_list("pk", flat=True)
    undos = Run.objects.filter(steps__undoes__run__in=runs).values_list("pk", flat=True)
    return {*runs, *undos}
