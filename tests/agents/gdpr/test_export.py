import io
import json
import re
import zipfile

import pytest
from django.core.management import CommandError, call_command

from agents.gdpr import export, report
from governance.actors import Role, for_user
from governance.errors import Forbidden, Invalid
from governance.models import PrivacyRequest, Rep
from tests import backtests
from tests.agents.gdpr.person import ADDRESS, HER_WORDS, NAME, PHONE, SECOND
from tests.company import trail


def test_p9_an_export_holds_all_of_a_person_and_nothing_of_anyone_else(company, story):
    backtested = backtests.run(company).runs.get(address=ADDRESS)

    data = export.export_person(actor=company.operator, email=SECOND)

    assert data["person"]["addresses"] == [ADDRESS, SECOND]
    assert PrivacyRequest.objects.get().email == SECOND
    assert {run["id"] for run in data["runs"]} == {run.pk for run in story.runs}
    empty = [name for name, rows in data.items() if not rows]
    assert empty == ["mentions_left_out", "requests", "quoted_by_others"]
    assert "I agree with Maaike about the forklifts." in data["mentions"]
    assert {item["kind"] for item in data["vault"]} == {"mail", "case", "prompt", "response"}
    assert f"{HER_WORDS}.\n\n{NAME}, {PHONE}" in data["mails"][0]["text"]
    assert len(data["mails"]) == len([*story.runs, backtested])
    text = json.dumps(data)
    assert "Dear Maaike" in text
    others = [story.colleague.email, story.colleague.contact_id, "Bram", "cheese"]
    staff = ["olga@", *(rep.name for rep in Rep.objects.all())]
    assert [each for each in (*others, *staff, "elders.example") if each in text] == []
    assert trail(event="data_exported")[0].figures["runs"] == len(story.runs)


def test_an_export_does_not_say_whose_follow_up_it_was(company):
    company.go_live()
    run = company.triage_plan(company.task("Ring about pallets"))

    text = json.dumps(export.export_person(actor=company.operator, email=company.anna.email))

    assert "Ring about pallets" in text
    assert run.rep.owner_id not in text


def test_another_customers_export_leaves_out_the_example_from_her_mail(company, story):
    text = json.dumps(export.export_person(actor=company.operator, email=company.anna.email))

    assert "cheese" in text
    assert [each for each in (HER_WORDS, SECOND, "Zwartkruis") if each in text] == []


def test_the_command_writes_a_report_in_which_mail_stays_text(company, tmp_path):
    company.triage("Please send a quote. 1 < 2 & <script>alert(1)")
    file = tmp_path / "anna.zip"

    call_command("export_person", file, contact_id=company.anna.contact_id)

    with zipfile.ZipFile(file) as files:
        report, data = files.read("report.html").decode(), json.loads(files.read("data.json"))
    assert data["person"]["names"] == ["Anna Jansen"]
    assert "Please send a quote. 1 &lt; 2" in report
    assert "<script>" not in report
    assert all(word in report for word in ("Anthropic", "400 days", "Your rights"))
    with pytest.raises(CommandError, match="exists"):
        call_command("export_person", file, email=company.anna.email)


def test_the_report_spares_its_reader_timestamps_codes_and_html(company):
    company.go_live()
    company.triage_plan(company.note(), company.move())

    data = export.export_person(actor=company.operator, email=company.anna.email)

    page = zipfile.ZipFile(io.BytesIO(report.as_zip(data))).read("report.html").decode()
    assert re.findall(r"\dT\d\d:|&lt;p&gt;|dealstage|submit_plan", page) == []
    assert "[phone]" not in json.dumps(data["runs"])


def test_the_report_says_when_hubspot_could_not_be_asked(company, settings):
    company.triage()
    settings.HUBSPOT_ACCESS_TOKEN = ""

    data = export.export_person(actor=company.operator, email=company.anna.email)

    assert (len(data["mails"]), data["hubspot_asked"]) == (1, False)
    page = zipfile.ZipFile(io.BytesIO(report.as_zip(data))).read("report.html")
    assert b"could not be asked" in page


def test_an_export_takes_the_right_and_one_person(company):
    other = company.customers(1)[0]
    with pytest.raises(Forbidden):
        export.export_person(actor=for_user(company.person(Role.OPERATOR)), email=other.email)
    with pytest.raises(Invalid, match="two different contacts"):
        export.export_person(
            actor=company.operator, email=other.email, contact_id=company.anna.contact_id
        )
    with pytest.raises(Invalid, match="one mail address"):
        export.export_person(actor=company.operator, email="a@one.example, b@two.example")

    link = f"https://app.hubspot.com/contacts/1/record/0-1/{other.contact_id}/"
    data = export.export_person(actor=company.operator, contact_id=link)
    assert data["person"]["addresses"] == [other.email]
