"""The set-up check of signing in and sending, and its test mail as each rep."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from agents.operations import doctor
from governance.alerts import delivery
from governance.containment import halts
from governance.models import Rep
from tests.company import REASON, trail
from tests.forms import text_of
from tests.workspace import VENDORS

RITA, OLGA = "rita@kadewerk.example", "olga@kadewerk.example"


def press(company):
    return text_of(company.browser().post("/admin/setup/test-mails/", follow=True))


def finding(company, name):
    found = doctor.examine(actor=company.operator)[name]
    return found.state, found.found


@pytest.mark.parametrize("workspace", VENDORS, indirect=True)
def test_each_rep_mails_herself_and_an_ended_consent_shows(workspace, company):
    workspace.join()
    workspace.join("bram")
    workspace.join("vera", "viewer")
    workspace.provider.revoked.add("bram@kadewerk.example")
    assert finding(company, f"Sending as {RITA}")[0] == "advice"

    page = press(company)

    assert "accepted: 1 of 2" in page
    assert [(each.sender, each.recipients) for each in workspace.sandbox.catcher.messages] == [
        (RITA, [RITA])
    ]
    assert finding(company, f"Sending as {RITA}")[0] == finding(company, "Signing in")[0] == "ok"
    assert finding(company, "Sending as bram@kadewerk.example")[0] == "failed"
    assert finding(company, f"Sending as {OLGA}") == ("advice", "Their mailbox is not connected.")
    assert "vera" not in page
    assert {entry.actor for entry in trail(event="test_mail")} == {company.operator.id}


def test_the_mail_servers_refusal_is_shown_in_its_own_words(company, smtp, settings):
    smtp.refuse_next_message("554 5.2.252 SendAsDenied; <b>inkader</b> may not send as olga")
    assert "554 5.2.252 SendAsDenied; <b>inkader</b> may not" in press(company)
    assert finding(company, f"Sending as {OLGA}")[0] == "failed"

    with pytest.raises(CommandError) as others:  # no worker runs here
        call_command("doctor", "--send-test-mails", stdout=(said := StringIO()))
    assert "Sending as" not in str(others.value)
    assert "SMTP accepted a test" in said.getvalue()
    assert "250 OK" in said.getvalue()

    settings.EMAIL_HOST_USER = "another-login"
    assert finding(company, f"Sending as {OLGA}")[0] == "advice"


def test_p4_no_test_mail_leaves_during_a_halt(company, smtp):
    halts.halt(actor=company.operator, reason=REASON)
    assert "no mail goes out" in press(company)
    assert smtp.messages == []


def test_p10_everyone_sees_that_no_notice_can_leave(workspace, company, request):
    def warned(browser, *pages):
        return ["Nobody is told of a card" in browser.get(page).text for page in pages]

    rita, hers = workspace.join()
    owner = company.portal.get(company.anna.deal_id)["hubspot_owner_id"]
    Rep.objects.filter(owner_id=owner).update(user=rita)
    assert finding(company, "Notices of cards")[0] == "advice"
    assert warned(company.browser(), "/admin/going-live/release/") == [True]
    company.go_live()
    company.triage_plan(company.draft())

    delivery.deliver_due()
    assert workspace.sandbox.catcher.messages == []
    assert finding(company, "Notices of cards")[0] == "failed"
    assert warned(company.browser(), "/admin/") + warned(hers, "/admin/inbox/") == [True, True]

    smtp = request.getfixturevalue("smtp")
    company.triage_plan(company.draft())
    delivery.deliver_due()

    assert [each.recipients for each in smtp.messages] == [[RITA]]
    assert "Notices of cards" not in doctor.examine(actor=company.operator)
    assert warned(company.browser(), "/admin/") + warned(hers, "/admin/inbox/") == [False, False]
