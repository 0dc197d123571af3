"""Intents that go to a team, are urgent, or need details."""

from datetime import timedelta
from pathlib import Path

import pytest

from agents.demo.model import replies
from agents.models import Card, Handoff
from crm import pipelines
from governance.actors import Role
from governance.models import Alert, Event, Intent, Rep, Team
from tests import forms
from tests.company import ending, statuses, trail
from tests.desk import Desk
from tests.pages import queries_for, text_of

SAMPLES = Path(__file__).parents[3] / "samples"
TRUCK = "Where is my truck? The dock closes at 14:00."
INVOICE = "Invoice 2026-0412 shows the surcharge twice."
QUOTE = "Please send a quote for road freight from Rotterdam to Leeds."


@pytest.fixture
def desk(company, clock):
    company.go_live()
    return Desk(company, clock)


@pytest.fixture
def finance(company):
    """Its two members, who have no seat in HubSpot."""
    members, team = [company.person(Role.APPROVER) for _ in "ab"], Team.objects.get(name="Finance")
    url = f"/admin/governance/team/{team.pk}/change/"
    assert forms.save(company.browser(), url, members=[u.pk for u in members]).status_code == 302
    return members


@pytest.fixture
def owner(company):
    rep = Rep.objects.get(owner_id=company.portal.get(company.anna.deal_id)["hubspot_owner_id"])
    company.edit(rep, user=company.person(Role.APPROVER))
    return Rep.objects.get(pk=rep.pk)


@pytest.fixture
def quotes(company, desk):
    url = f"/admin/governance/intent/{Intent.objects.get(name='interested').pk}/change/"
    forms.save(company.browser(), url, needs="Origin; destination,  volume,")


def has(company, user, run):
    return f"{run.card.get_absolute_url()}?" in company.browser(user).get("/admin/inbox/").text


def told(run):
    return list(Alert.objects.filter(run_id=run.pk).order_by("pk"))


def test_an_invoice_query_goes_to_finance_until_one_of_them_takes_it(
    company, desk, finance, owner, settings
):
    settings.EMAIL_URL = "smtp://127.0.0.1:9"
    run = company.triage(INVOICE)

    assert [has(company, user, run) for user in (*finance, owner.user)] == [True, True, False]
    [alert] = told(run)
    assert alert.text.startswith("For Finance")
    assert alert.pending == [user.email for user in finance]
    assert trail(run, event=Event.ROUTED)[0].figures["team"] == run.card.team_id

    company.browser(finance[1]).post(f"{run.card.get_absolute_url()}take/")
    assert [has(company, user, run) for user in finance] == [False, True]


def test_a_team_with_nobody_there_leaves_its_cards_to_the_owner(company, desk, finance, owner):
    run = company.triage(INVOICE)
    for user in finance:
        user.is_active = False
        user.save()

    assert has(company, owner.user, run)


def test_a_card_that_the_team_hands_on_or_leaves_does_not_come_back(company, desk, finance, owner):
    run, left = company.triage(INVOICE), company.triage(INVOICE, company.customers(1)[0])
    desk.open(run)
    desk.press("hand_on", rep=owner.pk)
    again = company.triage(f"{INVOICE} Any news?")

    assert again.card == run.card
    assert (has(company, owner.user, run), has(company, finance[0], run)) == (True, False)
    desk.wait(timedelta(hours=73))
    assert has(company, company.operator.user, left)


def test_a_teams_mail_without_a_draft_is_on_its_daily_list(company, desk, finance, owner):
    company.triage_plan(intent="invoice_query", summary="Asks for a statement.")

    for user, is_listed in ((finance[0], True), (owner.user, False)):
        page = text_of(company.browser(user).get("/admin/inbox/daily/"))
        assert ("Asks for a statement." in page) == is_listed


def test_an_urgent_card_comes_first_and_reminds_sooner(company, desk, owner):
    company.edit(owner, daily_only=True)
    usual, urgent = (
        company.triage("Could you collect?", company.customers(1)[0]),
        company.triage(TRUCK),
    )

    inbox = company.browser().get("/admin/inbox/?show=all").text
    places = [inbox.index(f"{run.card.get_absolute_url()}?") for run in (urgent, usual)]
    assert places == sorted(places)
    assert ["Urgent." in alert.text for alert in told(urgent)] == [True]
    before = len(told(usual))
    desk.wait(timedelta(minutes=61))
    assert "Still waiting" in told(urgent)[1].text
    assert len(told(usual)) == before


def test_a_later_mail_makes_its_card_urgent(company, desk):
    card = company.triage("Could you collect?").card
    assert not card.urgent

    company.triage(TRUCK)

    assert Card.objects.get().urgent
    assert "Urgent" in text_of(company.browser().get(card.get_absolute_url()))


def test_an_urgent_task_has_a_high_priority_and_goes_to_its_team(company, desk, owner):
    owner_id = company.portal.add_owner("Pia Planner")
    pipelines.sync(actor=company.operator)
    planner = Rep.objects.get(owner_id=owner_id)
    company.edit(Team.objects.get(name="Operations"), task_owner=planner)
    company.triage_plan(company.task("Usual"), intent="question")
    company.set_tool("schedule_follow_up", mode="approve")
    desk.ask(company.task("Find the truck"), intent="service_issue")
    desk.press("confirm")
    company.work()

    assert {
        task["hs_task_subject"]: (task["hs_task_priority"] == "HIGH", task["hubspot_owner_id"])
        for task in company.portal.tasks_of(company.anna.deal_id)
    } == {"Usual": (False, owner.owner_id), "Find the truck": (True, planner.owner_id)}


def test_a_team_that_an_intent_goes_to_stays(company):
    path = f"/api/v1/teams/{Team.objects.get(name='Finance').pk}/"

    refused = company.api().delete(f"{path}?reason=Tidy")
    company.set_limits("invoice_query", team=None)

    assert (refused.status_code, "invoice_query" in refused.text) == (409, True)
    assert company.api().delete(f"{path}?reason=Tidy").status_code == 204


@pytest.mark.parametrize(
    ("sample", "intent"),
    [("complaint",) * 2, ("service-issue", "service_issue"), ("invoice-query", "invoice_query")],
)
def test_the_samples_get_their_intents(company, sample, intent):
    raw = (SAMPLES / f"{sample}.eml").read_text().partition("\n\n")[2]

    assert company.triage(raw).intent == intent


def test_a_quote_without_a_volume_ends_with_a_draft_that_asks_for_it(company, desk, quotes):
    run, whole = (
        company.triage(QUOTE),
        company.triage(f"{QUOTE} 12 pallets.", *company.customers(1)),
    )

    assert ending(whole) == ("goal_reached", "done")
    assert (*ending(run), run.stop_detail) == ("missing_data", "missing_details", "volume")
    assert trail(run, event=Event.PLAN_CREATED)[0].data["plan"]["details"] == [
        {"name": "destination", "value": "Leeds", "asked_as": ""},
        {"name": "origin", "value": "Rotterdam", "asked_as": ""},
    ]
    assert "the following: volume." in run.steps.get(status="awaiting").change["after"]["body"]
    desk.open(run)
    assert "Still needed from the customer: volume" in desk.page()

    desk.press("reject", reason="I will call her.")
    company.work()
    assert ending(run) == ("missing_data", "missing_details")
    assert Card.objects.get().closed_at
    assert not Handoff.objects.exists()


def test_the_models_own_draft_stands_and_a_placeholder_is_no_detail(company, quotes):
    found = {"Origin": "Delft", "destination": "Unknown", "volume": None}
    found = [{"name": name, "value": value} for name, value in found.items()]

    found[1]["asked_as"] = "Where to"

    run = company.triage_plan(company.draft("Where to, and what volume?"), details=found)

    assert statuses(run) == ["awaiting"]
    assert run.steps.get().change["after"]["body"] == "Where to, and what volume?"
    assert (run.stop_reason, run.stop_detail) == ("missing_data", "destination, volume")


@pytest.mark.parametrize(
    ("body", "asked_as", "end"),
    [
        ("A quote follows.\n\nKind regards,\nSanne", "", "know?\n\nKind regards,\nSanne"),
        ("Thanks,\n\nWe can take any volume. Shall I call?", "any volume", "let us know?"),
        ("A quote follows.", "How many pallets?", "let us know?"),
    ],
)
def test_a_draft_that_does_not_ask_gets_the_question(company, quotes, body, asked_as, end):
    found = [{"name": name, "value": "Delft"} for name in ("origin", "destination")]
    found.append({"name": "volume", "value": "", "asked_as": asked_as})

    run = company.triage_plan(company.draft(body), details=found)

    drafted = run.steps.get(status="awaiting").change["after"]["body"]
    assert (drafted[:15], drafted[-len(end) :]) == (body[:15], end)
    assert "the following: volume." in drafted


def test_if_no_draft_may_ask_then_a_person_is_told(company, quotes):
    company.set_tool("draft_email", mode="off")

    run = company.triage_plan(company.note())

    assert (statuses(run), ending(run)) == (["done"], ("missing_data", "missing_details"))
    assert run.handoff.card == run.card


def test_no_draft_is_added_for_an_outside_agent_or_a_suspicious_mail(company, quotes):
    proposed = company.propose(company.note())
    asked = company.triage_plan(replies.step("ask_human", "This looks forged."))

    assert ending(proposed) == ("goal_reached", "done")
    assert (statuses(asked), ending(asked)) == (["done"], ("escalated", "ask_human"))


def test_a_team_s_form_offers_more_people_with_no_more_queries(company):
    browser = company.browser()
    url = f"/admin/governance/team/{Team.objects.get(name='Finance').pk}/change/"
    before = queries_for(browser, url)
    approver, viewer = company.person(Role.APPROVER), company.person(Role.VIEWER)

    assert queries_for(browser, url) == before
    page = text_of(browser.get(url))
    assert (approver.username in page, viewer.username in page) == (True, False)
