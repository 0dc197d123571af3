"""The list of erasures, kept outside the database so that restoring a backup cannot undo one.

One JSON object a line. People, records and mail appear in it only as keyed hashes.
"""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import transaction
from django.db.models import F, Func, TextField
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import AwareDatetime, BaseModel, ValidationError

from agents.models import Run, Ticket
from agents.privacy import mentions, people
from agents.privacy.footprint import Footprint
from agents.privacy.people import Person
from agents.privacy.stopping import ERASED
from governance import keys
from governance.actors import Actor, Can
from governance.errors import Conflict
from governance.models import Exclusion, Halt, LegalHold, Marker, PrivacyRequest


class Erasure(BaseModel):
    version: Literal[1] = 1
    id: str
    at: AwareDatetime
    addresses: set[str]
    contacts: set[str]
    deals: set[str]
    companies: set[str]
    tickets: list[tuple[str, str, str | None]]  # channel, external key, mail key


def path() -> Path:
    return Path(settings.DATA_DIR) / "records" / "erasures.jsonl"


def append(found: Footprint) -> Erasure:
    erasure = Erasure(
        id=secrets.token_hex(8),
        at=timezone.now(),
        addresses=set(_hashed(found.person.addresses)),
        contacts=set(_hashed(found.person.contact_ids)),
        deals=set(_hashed(found.deals)),
        companies=set(_hashed(found.companies)),
        tickets=list(found.tickets().values_list("channel", "external_key", "mail_key")),
    )
    path().parent.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(path(), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
        file.write(erasure.model_dump_json() + "\n")
        file.flush()
        os.fsync(file)
    return erasure


def note(erasure: Erasure) -> None:
    """A database without this mark is from before the erasure."""
    Marker.write(f"erasure:{erasure.id}", value=True)


def read() -> list[Erasure]:
    lines = path().read_bytes().splitlines() if path().exists() else []
    try:
        return [Erasure.model_validate_json(line) for line in lines if line.strip()]
    except ValidationError as error:
        message = _("%(file)s is damaged or from a newer Inkader. Restore it, or upgrade.")
        raise Conflict(message % {"file": path()}, code="bad_erasure_list") from error


def reapply(*, actor: Actor) -> int:
    """After a restore, repeat the erasures that the backup predates. Returns how many."""
    from agents.privacy.erasure import carry_out  # which writes this list

    if not actor.can(Can.OPERATE):
        actor.require(Can.PRIVACY)
    missed = [erasure for erasure in read() if not Marker.read(f"erasure:{erasure.id}")]
    stored = _hashed(_identifiers()) if missed else {}

    def known(hashes: set[str]) -> set[str]:
        return {stored[each] for each in hashes if each in stored}

    for erasure in missed:
        person = people.recall(Person(known(erasure.addresses), known(erasure.contacts)))
        _block_mail(erasure)
        # Their hold was lifted after the backup, or they could not have been erased.
        LegalHold.objects.filter(email__in=person.addresses).delete()
        deals, companies = known(erasure.deals), known(erasure.companies)
        reason = _("Erased again after a restore.")
        carry_out(person, deals, companies, actor=actor, reason=reason, repeats=erasure)
    return len(missed)


def _hashed(values: Iterable[str]) -> dict[str, str]:
    return {keys.blind("erasure", value): value for value in values}


def _identifiers() -> set[str]:
    """Every address and CRM id that is stored, to compare with the hashes."""
    columns = (
        Run.objects.values_list("address", "contact_id", "deal_id", "named_deal_id", "customer"),
        Ticket.objects.values_list("sender"),
        Ticket.objects.values_list(Func(F("cc"), function="unnest", output_field=TextField())),
        Exclusion.objects.values_list("value"),
        Halt.objects.values_list("customer"),
        LegalHold.objects.values_list("email"),
        PrivacyRequest.objects.values_list("email", "contact_id"),
    )
    values = {value for rows in columns for row in rows.order_by().distinct() for value in row}
    ids = {
        value.partition("-")[2] for value in values if value.startswith(("company-", "contact-"))
    }
    return (values | ids | mentions.all_addresses()) - {""}


@transaction.atomic
def _block_mail(erasure: Erasure) -> None:
    """Mail that came after the backup would be fetched again. An empty ticket keeps it out."""
    for channel, external_key, mail_key in erasure.tickets:
        ticket, is_new = Ticket.objects.get_or_create(
            external_key=external_key,
            defaults={"channel": channel, "mail_key": mail_key}
            | dict.fromkeys(("sent_at", "received_at"), erasure.at),
        )
        if is_new:
            Run.objects.create(
                ticket=ticket,
                status=Run.Status.FINISHED,
                stop_reason=Run.StopReason.HALTED,
                stop_code=ERASED,
                due_at=None,
                **dict.fromkeys(("created_at", "finished_at", "emptied_at"), erasure.at),
            )
