import io
import re
import zipfile
from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.gdpr import footprint, register, retention
from agents.models import Run
from governance.actors import SYSTEM, Role
from governance.models import Alert, AuditEntry, LegalHold, PrivacyRequest
from tests.agents.gdpr.person import SECOND
from tests.company import trail

PAGE = "/admin/privacy/"


def test_a_request_is_opened_once_and_its_deadline_is_not_forgotten(company, clock):
    opened = [register.open_request(kind="erase", actor=SYSTEM, contact_id="12") for _ in range(2)]
    assert opened[0] == opened[1]
    assert (len(trail(event="privacy_requested")), Alert.objects.count()) == (1, 1)
    assert PrivacyRequest(received_on=date(2027, 1, 31)).due_on == date(2027, 2, 28)

    for days, reminded in ((20, False), (5, True)):
        clock.shift(timedelta(days=days))
        retention.expire()
        assert Alert.objects.filter(text__contains="still open").exists() == reminded


def test_privacy_officers_hear_of_a_request_by_mail(company, smtp):
    company.set_policy(alert_email="alerts@kadewerk.example")
    officer, _approver = company.person(Role.PRIVACY_OFFICER), company.person(Role.APPROVER)
    company.person(Role.PRIVACY_OFFICER, is_active=False)

    register.open_request(kind="erase", actor=SYSTEM, contact_id="12")

    first = company.operator.user  # she has all rights
    told = Alert.objects.get(kind="privacy").pending
    assert told == ["alerts@kadewerk.example", first.email, officer.email]


def test_a_privacy_officer_registers_a_request_and_downloads_the_copy(company):
    company.triage()
    officer = company.browser(company.person(Role.PRIVACY_OFFICER))
    form = {"kind": "export", "email": company.anna.email}
    assert company.browser(company.person(Role.OPERATOR)).post(PAGE, form).status_code == 403
    assert "Give one mail address" in officer.post(PAGE, form | {"email": "anna"}).text

    url = officer.post(PAGE, form).url
    assert "Download their copy" in officer.get(url).text
    archive = officer.post(f"{url}download/", {"language": "nl"}).content

    assert b'<html lang="nl">' in zipfile.ZipFile(io.BytesIO(archive)).read("report.html")
    assert PrivacyRequest.objects.get().completed_at is not None


def test_erasing_takes_a_preview_a_confirmation_and_no_hold(company):
    company.triage()
    browser, confirmed = company.browser(), {"reason": "She asked", "confirm": "on"}
    url = browser.post(PAGE, {"kind": "erase", "email": company.anna.email}).url + "erase/"
    assert "Anna Jansen" in browser.get(url).text
    browser.post(url, {"reason": "She asked"})
    browser.post(f"{PAGE}holds/", {"reason": "An inspection"})
    assert "Lift it first" in browser.get(url).text
    browser.post(url, confirmed)
    assert Run.objects.get().address == company.anna.email

    browser.post(f"{PAGE}holds/{LegalHold.objects.get().pk}/lift/", {"reason": "It is over"})
    assert "HubSpot still has contact" in browser.post(url, confirmed).text

    assert Run.objects.get().address == ""
    assert company.anna.email not in browser.get(PAGE).text


def test_p9_a_withdrawn_request_erases_nobody(company):
    company.triage()
    browser = company.browser()
    url = browser.post(PAGE, {"kind": "erase", "email": company.anna.email}).url
    browser.post(f"{url}close/", {"reason": "Withdrawn"})

    stale = browser.post(f"{url}erase/", {"reason": "She asked", "confirm": "on"}, follow=True)

    assert "This request is already closed." in stale.text
    assert Run.objects.get().address == company.anna.email
    assert browser.get(f"{url}erase/").url == url


@pytest.mark.parametrize(("meanwhile", "erasures"), [("close", 0), ("erase", 1)])
def test_p9_a_request_that_is_settled_during_the_press_is_not_carried_out(
    company, meanwhile, erasures
):
    company.triage()
    browser, other_tab = company.browser(), company.browser()
    url = browser.post(PAGE, {"kind": "erase", "email": company.anna.email}).url
    form = {"reason": "She asked", "confirm": "on"}

    def settle():
        other_tab.post(f"{url}{meanwhile}/", form)
        connection.close()

    company.hubspot.fail("*", "/contacts", before=settle)
    page = browser.post(f"{url}erase/", form, headers={"Referer": f"{url}erase/"}, follow=True)

    assert "This request is already closed." in page.text
    assert PrivacyRequest.objects.count() == 1
    assert AuditEntry.objects.filter(verb="erase_person").count() == erasures
    assert Run.objects.filter(address=company.anna.email).exists() != bool(erasures)


def test_p9_a_request_that_is_withdrawn_just_before_the_lock_erases_nobody(company, monkeypatch):
    company.triage()
    browser, trace = company.browser(), footprint.trace
    url = browser.post(PAGE, {"kind": "erase", "email": company.anna.email}).url

    def withdraw_first(person):
        monkeypatch.setattr(footprint, "trace", trace)
        register.close_request(PrivacyRequest.objects.get().pk, actor=company.operator, reason="No")
        return trace(person)

    monkeypatch.setattr(footprint, "trace", withdraw_first)
    page = browser.post(f"{url}erase/", {"reason": "She asked", "confirm": "on"}, follow=True)

    assert "This request is already closed." in page.text
    assert Run.objects.get().address == company.anna.email
    assert not AuditEntry.objects.filter(verb="erase_person").exists()


def test_the_register_takes_a_fixed_number_of_queries(company):
    browser = company.browser()

    def queries_after(numbers):
        for number in numbers:
            for kind in ("erase", "export"):
                row = register.open_request(kind=kind, actor=SYSTEM, contact_id=str(number))
            browser.post(f"{PAGE}{row.pk}/close/", {"reason": "Withdrawn"})
            register.place_hold(actor=company.operator, email=f"{number}@example.com", reason="x")
        with CaptureQueriesContext(connection) as queries:
            assert "Closed requests" in browser.get(PAGE).text
        return len(queries)

    assert queries_after([1]) == queries_after(range(2, 8))


@pytest.mark.parametrize(
    ("kind", "path", "shown"),
    [("export", "", "Mrs Jansen recommended you"), ("erase", "erase/", "Will be erased")],
)
def test_p9_a_request_s_page_offers_nothing_until_hubspot_says_who_they_are(
    company, kind, path, shown
):
    company.triage()
    company.triage("Mrs Jansen recommended you.", company.customers(1)[0])
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    request = register.open_request(kind=kind, email=SECOND, actor=company.operator)
    officer, page = company.browser(), f"/admin/privacy/{request.pk}/{path}"
    company.hubspot.fail("*", "/contacts", status=503, times=None)

    text = officer.get(page).text

    assert "until HubSpot says which other addresses they have" in text
    assert f'href="{page}">Try again' in officer.get(page).text
    assert not re.search("Download their copy|Erase for good|has no mail or runs", text)
    company.hubspot.clear_faults()
    assert shown in officer.get(page).text


def test_a_script_is_told_to_wait_as_long_as_hubspot_asks(company):
    company.hubspot.fail("*", "/contacts", status=429, retry_after=120)

    asked = {"email": company.anna.email}
    api = company.api(Role.PRIVACY_OFFICER)
    refused = api.post("/api/v1/privacy/export/", asked, "application/json")

    assert (refused.status_code, refused["Retry-After"]) == (409, "120")
