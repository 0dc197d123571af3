import io
import zipfile
from datetime import date, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.gdpr import register, retention
from agents.models import Run
from governance.actors import SYSTEM, Role
from governance.models import Alert, LegalHold, PrivacyRequest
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
