"""What the legal holds cover. `register` places and lifts them."""

from agents.gdpr import people
from agents.gdpr.people import Person
from agents.models import Run
from governance.models import LegalHold


def is_held(person: Person) -> bool:
    return LegalHold.objects.filter(email__in=["", *person.addresses]).exists()


def is_everyone_held() -> bool:
    return LegalHold.objects.filter(email="").exists()


def held_people() -> Person:
    """Everyone under a hold of their own, with their other addresses, as if they were one."""
    addresses = set(LegalHold.objects.exclude(email="").values_list("email", flat=True))
    return people.recall(Person(addresses)) if addresses else Person()


def held_runs(held: Person) -> set[int]:
    runs = held.runs().values_list("pk", flat=True)
    undos = Run.objects.filter(steps__undoes__run__in=runs).values_list("pk", flat=True)
    return {*runs, *undos}
