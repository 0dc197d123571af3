from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command

from agents.gdpr import erasure, export, register, retention
from agents.models import Approval, Handoff, Run, Ticket
from governance.audit import seal, verify
from governance.errors import Conflict
from governance.models import Alert, VaultItem
from governance.privacy import vault
from tests.agents.gdpr.person import HER_WORDS, PHONE, SECOND
from tests.company import trail


def after(clock, days):
    clock.shift(timedelta(days=days))
    retention.expire()


def kinds(run):
    return set(VaultItem.objects.filter(run_id=run.pk).values_list("kind", flat=True))


def test_responses_alerts_and_set_aside_mail_go_after_30_days(company, clock, everything):
    triaged = company.triage()
    company.triage("My secret recipe", sender="stranger@example.com")
    company.triage("Our lawyer will send a claim.")
    company.browser()
    after(clock, 29)
    assert "secret recipe" in everything()
    assert Alert.objects.exists()

    after(clock, 2)

    stored = everything()
    assert "secret recipe" not in stored
    assert "stranger@example.com" not in stored
    assert kinds(triaged) == {"mail", "case", "prompt"}
    assert (Alert.objects.count(), Session.objects.count()) == (0, 0)


def test_no_copy_of_mail_or_drafts_outlives_400_days(company, story, clock, everything):
    words = [HER_WORDS, "dear maaike", f"on {PHONE}", "mrs zwartkruis phoned", "spoke to maaike"]
    words = [each.lower() for each in words]
    after(clock, 399)
    stored = everything()
    assert [each for each in words if each not in stored] == []

    after(clock, 2)

    stored = everything()
    assert [each for each in words if each in stored] == []
    seal.seal()
    assert verify.verify().faults == []


@pytest.mark.parametrize("ending", ["erasure", "seven years"])
def test_a_stage_change_can_be_accounted_for_until_erasure_or_for_seven_years(
    company, clock, everything, ending
):
    company.go_live()
    run = company.triage_plan(company.note("Likes herring"), company.move())

    after(clock, 401)

    assert "herring" not in everything()
    [call] = trail(event="tool_call", target=f"deal:{company.anna.deal_id}")
    assert call.data["after"] == run.steps.last().change["after"] == {"dealstage": "qualifiedtobuy"}
    assert Run.objects.get().cost_usd == run.cost_usd > 0

    if ending == "erasure":
        erasure.erase_person(actor=company.operator, email=company.anna.email, reason="Asked")
    else:
        after(clock, 6 * 365)
    stored = everything()
    assert company.anna.deal_id not in stored
    assert company.anna.email not in stored


@pytest.mark.parametrize("everyone", [False, True])
def test_a_legal_hold_stops_expiry(company, clock, everyone):
    held, other = company.triage(), company.triage(customer=company.customers(1)[0])
    email = "" if everyone else company.anna.email
    hold = register.place_hold(actor=company.operator, email=email, reason="A claim")

    after(clock, 500)

    assert kinds(held) == {"mail", "case", "prompt", "response"}
    assert Ticket.objects.get(runs=held).text
    assert bool(Ticket.objects.get(runs=other).text) == everyone

    register.lift_hold(hold.pk, actor=company.operator, reason="Settled")
    retention.expire()
    assert (VaultItem.objects.count(), Ticket.objects.exclude(text="").count()) == (0, 0)


def test_a_hold_on_an_address_they_never_wrote_from_stops_expiry(company, clock):
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    run = company.triage()
    register.place_hold(actor=company.operator, email=SECOND, reason="A claim")

    after(clock, 500)

    assert kinds(run) == {"mail", "case", "prompt", "response"}


def test_p9_a_hold_covers_what_only_hubspot_knew_to_be_theirs(company, clock):
    moved, twin, other = company.customers(3)
    runs = [company.triage(customer=each) for each in (moved, twin, other)]
    company.portal.edit(moved.contact_id, email=SECOND)
    for address in (SECOND, company.anna.email):
        register.place_hold(actor=company.operator, email=address, reason="A claim")
    company.portal.archive(moved.contact_id)
    company.portal.merge(company.anna.contact_id, twin.contact_id)

    after(clock, 500)

    assert [bool(kinds(run)) for run in runs] == [True, True, False]
    with pytest.raises(Conflict, match="legal hold"):
        erasure.erase_person(actor=company.operator, email=moved.email, reason="Asked")
    assert moved.email in company.browser().get("/admin/privacy/").text


def test_nothing_expires_while_hubspot_cannot_say_whom_a_hold_covers(company, clock):
    held, other = company.triage(), company.triage(customer=company.customers(1)[0])
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    company.hubspot.fail("*", "/contacts", status=403, times=None)
    register.place_hold(actor=company.operator, email=SECOND, reason="A claim")

    after(clock, 500)
    after(clock, 0.5)
    assert (bool(kinds(held)), bool(kinds(other))) == (True, True)
    (alert,) = Alert.objects.filter(kind="hubspot")
    assert alert.text.startswith("No data expires until HubSpot says whom the legal holds cover.")

    company.hubspot.clear_faults()
    retention.expire()
    assert (bool(kinds(held)), bool(kinds(other))) == (True, False)


def test_p9_nobody_is_erased_while_hubspot_cannot_say_whom_a_hold_covers(company, settings):
    (bob,) = company.customers(1)
    held, other = company.triage(), company.triage(customer=bob)
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    settings.HUBSPOT_ACCESS_TOKEN = ""
    hold = register.place_hold(actor=company.operator, email=SECOND, reason="A claim")

    who = {"actor": company.operator, "email": company.anna.email}
    assert "legal hold" in erasure.preview(**who)["refusal"]
    with pytest.raises(Conflict, match="legal hold"):
        erasure.erase_person(reason="Asked", **who)

    settings.HUBSPOT_ACCESS_TOKEN = company.hubspot.token
    erasure.erase_person(actor=company.operator, email=bob.email, reason="Asked")
    assert (bool(kinds(held)), bool(kinds(other))) == (True, False)
    hold.refresh_from_db()
    assert hold.other_addresses == [company.anna.email]


def test_who_asked_for_a_copy_or_was_on_hold_is_forgotten(company, clock, everything):
    who = {"actor": company.operator, "email": SECOND}
    for if_unknown in ("leave_open", "answer"):
        export.export_person(reason="Mrs Zwartkruis phoned", if_unknown=if_unknown, **who)
    lifted = register.place_hold(reason="Claim by Zwartkruis", **who)
    register.lift_hold(lifted.pk, actor=company.operator, reason="Zwartkruis settled")
    register.place_hold(actor=company.operator, email=company.anna.email, reason="Still open")

    after(clock, 401)

    stored = everything()
    assert [each for each in (SECOND, "zwartkruis") if each in stored] == []
    assert trail(event="hold_changed")[-1].data["reason"] == "Still open"


def test_pages_still_work_after_expiry(company, story, clock):
    after(clock, 401)

    browser = company.browser()
    rows = [*Run.objects.all(), *Approval.objects.all(), *Handoff.objects.all()]
    pages = ["", "runs/", "audit/", "grading/", "going-live/", f"why/{story.her.deal_id}/"]
    for url in [*(row.get_absolute_url() for row in rows), *(f"/admin/{each}" for each in pages)]:
        assert browser.get(url, follow=True).status_code == 200, url


def test_after_rotation_the_old_key_can_go(company, settings):
    settings.VAULT_KEYS = ["old" * 20]
    company.triage()
    items = VaultItem.objects.order_by("pk")
    contents = list(map(vault.decrypt, items.all()))
    settings.VAULT_KEYS = ["new" * 20]
    with pytest.raises(CommandError, match="missing from INKADER_VAULT_KEYS"):
        call_command("rotate_vault")

    settings.VAULT_KEYS = ["new" * 20, "old" * 20]
    call_command("rotate_vault")

    settings.VAULT_KEYS = ["new" * 20]
    assert list(map(vault.decrypt, items.all())) == contents
    assert trail(event="vault_rotated")[0].figures == {"items": len(contents)}
