"""After a restore, repeating the erasures that the backup predates."""

from django.db import transaction
from django.db.models import F, Func, TextField
from django.utils.translation import gettext as _

from agents.gdpr import holds, journal, mentions, people
from agents.gdpr.erasure import carry_out
from agents.gdpr.journal import Erasure
from agents.gdpr.people import Person
from agents.gdpr.stopping import ERASED
from agents.models import Run, Ticket
from governance.actors import Actor, Can
from governance.models import Exclusion, Halt, LegalHold, PrivacyRequest


def reapply(*, actor: Actor) -> int:
    """Repeat the erasures that the restored database lacks, and return how many."""
    actor.require(Can.PRIVACY)
    missed = journal.missed()
    stored = {journal.blind(value): value for value in _identifiers()} if missed else {}

    def known(hashes: set[str]) -> set[str]:
        return {stored[each] for each in hashes if each in stored}

    for erasure in missed:
        person = Person(
            addresses=known(erasure.addresses),
            contact_ids=known(erasure.contacts),
            other_contact_ids=known(erasure.other_contacts),
            sole_deal_ids=known(erasure.deals),
            sole_company_ids=known(erasure.companies),
        )
        people.recall(person)
        _block_mail(erasure)
        # Their hold was lifted after the backup, or they could not have been erased.
        holds.placed_on(person).filter(placed_at__lte=erasure.at).delete()
        carry_out(person, actor=actor, reason=_("Erased again after a restore."), repeats=erasure)
    return len(missed)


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
