"""Audit entries for lists and exports, masked with the names that only their runs know."""

from collections.abc import Sequence
from typing import Any

from agents.models import Run
from governance.audit import search
from governance.models import AuditEntry

# Parts of a name such as "de" and "van" are ordinary words too.
PARTICLES = frozenset({"de", "den", "der", "van", "het", "ten", "ter", "the", "von", "in", "op"})


def masked(entries: Sequence[AuditEntry]) -> list[dict[str, Any]]:
    runs = Run.objects.filter(pk__in={entry.run_id for entry in entries if entry.run_id})
    names = {}
    for pk, customer, *people in runs.values_list(
        "pk", "customer_name", "contact_name", "ticket__sender_name"
    ):
        whole = [person for person in people if person]
        parts = [part for person in whole for part in person.split()]
        names[pk] = [customer, *whole, *(part for part in parts if part.lower() not in PARTICLES)]
    return search.present(entries, names)
