"""Her words, where another customer repeats them inside a mail of his own."""

import pytest

from agents.gdpr import export, review
from agents.models import Ticket
from governance.models import PrivacyRequest
from tests.agents.gdpr.erasing import erase

HERS = "I am in hospital next week. My home is Vlierstraat 12."


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "«»"])
def test_p9_erasure_takes_her_words_from_between_his_quotation_marks(company, everything, marks):
    company.triage(HERS)
    his = "Anna Jansen wrote {}{}{} Our motto is {}always on time, every time{}."
    run = company.triage(his.format(marks[0], HERS, marks[1], *marks), company.customers(1)[0])

    assert erase(company)[0]["complete"]

    assert [word for word in ("hospital", "vlierstraat") if word in everything()] == []
    assert "always on time, every time" in Ticket.objects.get(runs=run).text


def test_p9_her_quoted_words_under_a_first_name_alone_are_not_overlooked(company, everything):
    company.triage(HERS)
    run = company.triage(f"Anna wrote this.\n\n> {HERS}\n\nCan you visit?", company.customers(1)[0])

    result, _url = erase(company)
    assert not result["complete"]
    review.redact(result["request"], f"run:{run.pk}", actor=company.operator)

    assert "vlierstraat" not in everything()
    assert PrivacyRequest.objects.get().completed_at is not None


def test_an_export_has_the_whole_of_what_she_is_said_to_have_said_and_no_more(company):
    company.go_live()
    company.triage()
    said = 'Anna Jansen told me: "Avoid them. They lost my load & lied. Ask for Sanne."'
    company.triage(f"{said} Is that true? We ship wombleberries.", company.customers(1)[0])

    data = export.export_person(actor=company.operator, email=company.anna.email)

    assert said.replace("Sanne", "[name]") in data["mentions"]
    unwanted = ("true", "wombleberries", "&quot;", "<p>")
    assert [word for word in unwanted if word in " ".join(data["mentions"])] == []
    assert [each for each in data["mentions"] if each.count("“") != each.count("”")] == []
