"""The ops-lead's own rules, from the API to what HubSpot receives."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from agents.demo.model import replies
from agents.models import Step
from governance.models import Event, Intent, Property, Rule
from governance.policy import editing
from tests.company import NEXT_STAGE, REASON, ending, statuses, trail
from tests.verdicts import reproduce

LARGE = {"field": "deal.amount", "op": "gt", "value": 100_000}


@pytest.fixture(autouse=True)
def live(company):
    company.go_live()


def post(company, path="", **body):
    return company.api().post(f"/api/v1/rules/{path}", body, "application/json")


def add(company, *when, then="ask", name="Large deals", **more):
    response = post(company, name=name, when=list(when), then=then, reason=REASON, **more)
    assert response.status_code == 201, response.json()
    return response.json()


def worth(company, amount):
    [customer] = company.customers(1)
    company.portal.edit(customer.deal_id, amount=amount)
    return customer


def noted(company, customer, **plan):
    return company.triage_plan(company.note(customer=customer), customer=customer, **plan)


def approve(company, run):
    approval = run.steps.get().approval
    response = company.api().post(
        f"/api/v1/approvals/{approval.pk}/approve/", {}, "application/json"
    )
    assert response.status_code < 300, response.json()
    company.work()


def test_a_person_checks_every_large_deal_and_the_rule_is_named(company):
    rule = add(company, LARGE)
    small, large = worth(company, "100000"), worth(company, "100000.01")

    passed, held = noted(company, small), noted(company, large)

    assert rule["sentence"] == (
        "When the deal's amount is more than 100,000 (or is empty), "
        "a person confirms every change and mail."
    )
    assert (statuses(passed), statuses(held)) == (["done"], ["awaiting"])
    assert company.portal.notes_of(large.deal_id) == []
    step, browser = held.steps.get(), company.browser()
    assert reproduce(step.judgement).rule == "Large deals"
    assert trail(held, event=Event.DECISION, code="rule_ask")[0].data["rule"] == "Large deals"
    for page in (
        step.approval.get_absolute_url(),
        f"/admin/why/{large.deal_id}/",
        f"/admin/audit/?target=deal:{large.deal_id}",
        held.get_absolute_url(),
    ):
        assert "Rule: Large deals." in browser.get(page, follow=True).text, page

    approve(company, held)
    assert len(company.portal.notes_of(large.deal_id)) == 1


def test_a_rule_refuses_one_tool_and_binds_an_outside_agent(company):
    where = {"field": "deal.pipeline", "op": "eq", "value": "default"}
    add(company, where, then="deny", name="No moves", tools=["set_stage"])

    moved, note = company.propose(company.move()), company.propose(company.note())
    company.work()

    assert ending(moved) == ("set_aside", "rule_deny")
    assert "Rule: No moves." in moved.why
    assert trail(moved, code="rule_deny")[0].data["rule"] == "No moves"
    assert statuses(note) == ["done"]
    assert company.portal.get(company.anna.deal_id)["dealstage"] != NEXT_STAGE


def test_an_outside_agent_escapes_no_rule_by_the_intent_that_it_names(company):
    add(company, {"field": "intent", "op": "eq", "value": "complaint"}, name="Complaints")

    run = company.propose(company.note())
    company.work()

    step = run.steps.get()
    assert (step.status, step.code) == ("awaiting", "rule_ask")
    assert step.verdict.detail == "Rule: Complaints. An outside agent's plan matches any intent."
    assert company.portal.notes_of(company.anna.deal_id) == []


def test_an_outside_agent_gets_no_more_changes_by_the_intent_that_it_names(company):
    company.set_limits(max_write_tools=1)
    company.set_limits("interested", max_write_tools=3)

    run = company.propose(company.note(), company.task())
    company.work()

    assert statuses(run) == ["done", "awaiting"]


def test_a_refused_plan_can_still_ask_a_person(company):
    add(company, {"field": "intent", "op": "in", "value": ["Objection"]}, then="deny")
    ask = replies.step("ask_human", "Please call her.")

    assert ending(company.triage_plan(ask, intent="objection")) == ("escalated", "ask_human")
    assert set(statuses(noted(company, company.anna, intent="objection"))) == {"denied"}
    assert statuses(noted(company, company.anna, intent="question")) == ["done"]


@pytest.mark.parametrize(("if_empty", "status"), [(True, "awaiting"), (False, "done")])
def test_she_chooses_whether_an_empty_value_matches(company, if_empty, status):
    add(company, LARGE | {"if_empty": if_empty})

    assert statuses(noted(company, worth(company, ""))) == [status]


def test_a_property_decides_and_matches_once_it_cannot_be_read(company):
    row = Property(object="deal", name="description", label="About", type="text", readable=True)
    editing.add(row, actor=company.operator, reason=REASON)
    tender, plain = company.customers(2)
    company.portal.edit(tender.deal_id, description="A public  TENDER")
    for customer in (tender, plain):
        noted(company, customer)
    when = {"field": "deal.description", "op": "contains", "value": "public tender"}

    [differs] = post(company, "preview/", when=[when], then="ask").json()["differences"]
    add(company, when, name="Tenders")
    outcomes = [statuses(noted(company, customer)) for customer in (tender, plain)]
    company.edit(row, readable=False)
    unread = noted(company, plain).steps.get()

    assert (differs["count"], outcomes) == (1, [["awaiting"], ["done"]])
    assert unread.status == "awaiting"
    assert "could not be read" in unread.detail


def test_a_rule_for_the_night_is_still_named_once_it_is_morning(company, clock):
    add(company, {"field": "hour", "op": "between", "value": ["18:00", 8]}, name="At night")
    night = datetime(timezone.now().year + 1, 1, 10, 7, 30, tzinfo=ZoneInfo("Europe/Amsterdam"))
    clock.move_to(night)
    held = noted(company, company.anna)
    assert statuses(held) == ["awaiting"]

    clock.move_to(night.replace(hour=8))
    approve(company, held)

    assert statuses(held) == statuses(noted(company, company.anna)) == ["done"]
    assert "Rule: At night." in company.browser().get(f"/admin/why/{company.anna.deal_id}/").text


def test_a_new_rule_stops_a_change_that_already_waits(company):
    add(company, LARGE)
    large = worth(company, "200000")
    held = noted(company, large)
    add(company, LARGE, then="deny", name="Frozen")

    company.api().post(
        f"/api/v1/approvals/{held.steps.get().approval.pk}/approve/", {}, "application/json"
    )
    company.work()

    step = Step.objects.get(run=held)
    assert (step.status, step.code, step.detail) == ("lapsed", "rule_deny", "Rule: Frozen.")
    assert trail(held, event=Event.DECISION, code="rule_deny")[0].data["rule"] == "Frozen"
    assert company.portal.notes_of(large.deal_id) == []


def test_a_rule_that_is_switched_off_or_deleted_binds_no_new_run(company):
    number, large, api = add(company, LARGE)["id"], worth(company, "200000"), company.api()
    path = f"/api/v1/rules/{number}/"

    api.patch(path, api.get(path).json() | {"enabled": False, "reason": REASON}, "application/json")
    assert statuses(noted(company, large)) == ["done"]
    assert api.delete(f"{path}?reason=Over").status_code == 204
    changes = trail(event=Event.CONFIG_CHANGED, code="rule")
    assert [entry.verb for entry in changes] == ["add", "edit", "remove"]
    assert changes[1].figures["fields"] == ["enabled"]


def test_an_intent_that_a_rule_names_keeps_its_name(company):
    add(company, {"field": "intent", "op": "eq", "value": "question"})
    api, path = company.api(), "/api/v1/intents/question/"

    renamed = api.patch(path, {"name": "query", "reason": REASON}, "application/json")

    assert renamed.status_code == api.delete(f"{path}?reason=Tidy").status_code == 409
    assert "Large deals" in renamed.text
    assert Intent.objects.filter(name="question").exists()


def test_an_amount_is_read_as_people_type_it(company):
    for typed in ("100.000", "100,000", "€ 100 000", "100000,00", "EUR 100.000,-", 1e5):
        when = [LARGE | {"value": typed}]
        said = post(company, "preview/", when=when, then="ask").json()["sentence"]
        assert "more than 100,000 " in said, typed


def test_a_rule_that_makes_no_sense_is_refused_by_its_cause(company):
    for changes, cause in (
        ({"when": []}, "one to 10 conditions"),
        ({"when": [LARGE] * 11}, "one to 10 conditions"),
        ({"when": ["amount > 5"]}, "takes only"),
        ({"when": [LARGE | {"field": "deal.secret"}]}, "deal.amount"),
        ({"when": [LARGE | {"op": "contains"}]}, "op: Choose from"),
        ({"when": [LARGE, LARGE | {"value": "lots"}]}, "Condition 2: Enter a number"),
        ({"when": [LARGE | {"value": True}]}, "Enter a number"),
        ({"when": [LARGE | {"value": [1, 2]}]}, "one value"),
        ({"when": [LARGE | {"if_empty": "no"}]}, "if_empty"),
        ({"when": [{"field": "deal.stage", "op": "eq", "value": "nowhere"}]}, NEXT_STAGE),
        ({"when": [{"field": "hour", "op": "between", "value": [8, 8]}]}, "two different"),
        ({"when": [{"field": "hour", "op": "gt", "value": 25}]}, "whole hours"),
        ({"tools": ["ask_human"]}, "append_note"),
        ({"then": "allow"}, "allow"),
    ):
        body = {"name": "Odd", "when": [LARGE], "then": "ask", "reason": REASON} | changes
        response = post(company, **body)
        assert (response.status_code, cause in response.text) == (400, True), response.text
    assert not Rule.objects.exists()
