"""Whose data it is: all of one person, and nothing of the next."""

import json

import pytest
from django.db import transaction

from agents.gdpr import erasure, export, people
from agents.intake import tickets
from agents.models import Run, Ticket
from agents.operations.backup import reapplying
from governance.actors import SHELL
from governance.containment import halts
from governance.models import Marker
from tests.agents.gdpr.person import PHONE, SECOND, eml

DESK = "purchasing@tulpenhof.example"


def erase(**who):
    return erasure.erase_person(actor=SHELL, reason="Asked", **who)


def text_of(run):
    return Ticket.objects.get(runs=run).text


@pytest.fixture
def handed_over(company):
    """Anna wrote from the desk's address, which is now her successor's."""
    anna, successor = company.anna, company.customers(1)[0]
    company.portal.edit(anna.contact_id, hs_additional_emails=DESK)
    hers = [company.triage("I am on sick leave."), company.triage("Tulips.", sender=DESK)]
    company.portal.edit(anna.contact_id, hs_additional_emails="")
    company.portal.edit(successor.contact_id, hs_additional_emails=DESK)
    return hers, company.triage("Roses.", sender=DESK), successor


def test_p9_an_address_that_changed_hands_does_not_export_its_former_owner(company, handed_over):
    _hers, his, successor = handed_over

    data = export.export_person(actor=SHELL, email=successor.email)

    assert [run["id"] for run in data["runs"]] == [his.pk]
    text = json.dumps(data)
    assert [each for each in ("sick leave", "Tulips", company.anna.email) if each in text] == []


def test_p9_an_address_that_changed_hands_does_not_erase_its_new_owner(company, handed_over):
    hers, his, _successor = handed_over

    erase(email=company.anna.email)

    assert list(map(text_of, [*hers, his])) == ["", "", "Roses."]
    assert Run.objects.get(pk=his.pk).address == DESK


def test_nor_is_its_former_owner_erased_after_a_restore(handed_over):
    hers, his, _successor = handed_over
    erase(email=DESK)
    Run.objects.filter(pk=his.pk).update(address=DESK, contact_id=his.contact_id)
    Run.objects.filter(pk=hers[1].pk).update(address=DESK)
    Marker.objects.filter(name__startswith="erasure:").delete()

    assert reapplying.reapply(actor=SHELL) == 1

    assert Run.objects.get(pk=his.pk).address == ""
    assert list(map(text_of, hers)) == ["I am on sick leave.", "Tulips."]


@pytest.mark.parametrize("place", ["to", "halt"])
def test_p9_someone_who_was_only_mentioned_is_erased_again_after_a_restore(
    company, everything, place
):
    if place == "to":
        Ticket.objects.filter(runs=company.triage()).update(to=[DESK])
    else:
        halts.halt(actor=SHELL, reason=f"A complaint by {DESK}")
    person = people.identify(DESK, "")
    with transaction.atomic():  # the database goes back, and the list of erasures stays
        erasure.carry_out(person, actor=SHELL, reason="Asked")
        transaction.set_rollback(True)
    assert DESK in everything()

    assert reapplying.reapply(actor=SHELL) == 1

    assert DESK not in everything()


def test_a_former_address_leads_to_the_contact_that_hubspot_still_has(company):
    company.triage()
    company.portal.edit(company.anna.contact_id, email=SECOND)

    result = erasure.preview(actor=SHELL, email=company.anna.email)

    assert SECOND in result["addresses"]
    assert f"still has contact {company.anna.contact_id}" in result["remains"][0]


def test_p9_a_deleted_contact_is_found_by_an_address_they_never_wrote_from(company):
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    run = company.triage()
    company.portal.archive(company.anna.contact_id)

    erase(email=SECOND)

    assert text_of(run) == ""


def test_p9_a_display_name_that_is_not_theirs_erases_nothing_of_others(company):
    for name in ("Customer Service", '"Jansen, Anna"'):
        raw = eml(f"{name} <{company.anna.email}>", f"Hello from {name}")
        tickets.submit_raw(raw, channel="api", actor=SHELL)
    other = company.triage("Your customer service told Jansen, Anna.", company.customers(1)[0])

    erase(email=company.anna.email)

    assert text_of(other) == "Your customer service told [erased]."


def test_p9_a_phone_number_or_a_deals_name_is_enough_to_be_found(company, everything):
    company.portal.edit(company.anna.contact_id, phone=PHONE)
    by_phone = company.triage("Ring your other buyer on 06-1234 5678.", company.customers(1)[0])
    referred = company.portal.add_customer(
        "kees@elders.example", last_name="Smit", deal_name="Referred by Anna Jansen"
    )
    company.triage(customer=referred)

    erase(email=company.anna.email)

    assert text_of(by_phone) == "Ring your other buyer on [erased]."
    assert "anna jansen" not in everything()


def test_erasure_says_so_when_part_of_the_vault_could_not_be_searched(company, settings):
    settings.VAULT_KEYS = ["v" * 50]
    company.triage()
    assert "could not be searched" not in str(erasure.preview(actor=SHELL, email=SECOND))

    settings.VAULT_KEYS = []

    assert "could not be searched" in str(erase(email=SECOND)["remains"])


def test_either_spelling_of_an_international_domain_is_the_same_person(company):
    run = company.triage(sender="eva@xn--mller-kva.example")

    erasure.erase_person(actor=company.operator, email="Eva@müller.example", reason="Asked")

    assert Run.objects.get(pk=run.pk).emptied_at is not None
