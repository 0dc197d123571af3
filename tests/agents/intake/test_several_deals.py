"""Which of several deals a mail is about."""

import pytest

from agents.intake import subjects
from agents.models import Handoff, Run
from crm.records import Deal
from governance.models import Exclusion
from tests.agents.intake.scoping import worked
from tests.company import INTERESTED, ending


def test_mere_thanks_costs_nobody_a_click(company, storage):
    run = company.triage("Thanks!")

    assert (ending(run), run.deal_id) == (("goal_reached", "nothing_to_do"), "")
    assert not Handoff.objects.exists()


def test_the_deal_that_the_rep_logged_her_mail_on_beats_the_subject(inbox, company, storage):
    anna, portal = company.anna, company.portal
    portal.add_mail(anna, "Our rates.", outgoing=True, thread_id="t1", deal_ids=[anna.deal_id])
    portal.add_mail(anna, INTERESTED, subject="Re: Cold storage Venlo", thread_id="t1")

    [run] = inbox.triage()

    assert run.deal_id == anna.deal_id


def test_a_raw_mail_finds_the_reps_mail_by_its_reply_headers(company, storage):
    ours = "<Quote.7@kadewerk.example>"
    company.portal.add_mail(company.anna, outgoing=True, message_id=ours, deal_ids=[storage])
    raw = f"From: {company.anna.email}\nSubject: Hi\nIn-Reply-To: {ours}\n\n{INTERESTED}"

    company.api().post("/api/v1/tickets/", raw, content_type="message/rfc822")

    assert worked(company, Run.objects.get()).deal_id == storage


def test_a_link_to_a_closed_deal_does_not_beat_the_open_one(inbox, company):
    won = company.portal.add_deal(company.anna, stage="closedwon")
    company.portal.add_mail(company.anna, INTERESTED, deal_ids=[won])

    assert [run.deal_id for run in inbox.triage()] == [company.anna.deal_id]
    assert company.triage(deal_id=won, subject="Last year").deal_id == won  # a caller's word


@pytest.mark.parametrize("is_excluded", [False, True])
def test_a_won_customer_s_mail_is_about_the_contact_whatever_hubspot_links(
    inbox, company, is_excluded
):
    company.portal.edit(company.anna.deal_id, dealstage="closedwon")
    won = company.portal.add_deal(company.anna, stage="closedwon")
    if is_excluded:
        Exclusion.objects.create(kind=Exclusion.Kind.DEAL, value=won)
    company.portal.add_mail(company.anna, INTERESTED, deal_ids=[won])

    (run,) = inbox.triage()

    assert run.deal_id == ""
    assert run.contact_id == company.anna.contact_id
    assert (run.stop_code == "excluded") == is_excluded
    assert bool(run.model_calls) != is_excluded


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("Re: Retouren", "2"),
        ("AW: transport spain", "1"),
        ("Question on Q-4471", "3"),
        ("Transport", None),
        ("Drieluik Retail", None),
        ("Plans for 2027", None),
        ("Retouren and transport Spain", None),
        ("", None),
    ],
)
def test_a_subject_counts_only_if_it_plainly_names_one_deal(subject, expected):
    names = ["Transport to Spain", "Drieluik Retail: Retouren", "Tender 2027 Benelux (Q-4471)"]
    choices = [Deal(id=str(number), name=name) for number, name in enumerate(names, 1)]

    found = subjects.deal_in(subject, choices, "Drieluik Retail")

    assert (found and found.id) == expected
