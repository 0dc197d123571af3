"""A backtest: the record as it stood, the result beside the reps, and trying a change on it."""

import pytest
from django.core.management import CommandError, call_command

from agents.demo.hubspot import history
from agents.evaluation import trust
from agents.intake import polling
from agents.models import Card, Grade, Rehearsal, Result, Run, Ticket
from governance.models import Alert, Fact, Rule
from governance.policy import snapshots
from tests import backtests
from tests.backtests import GO_AHEAD, SATURDAYS, ago, old_customer, wrote
from tests.company import NEXT_STAGE, REASON, trail


def listed(company, rehearsal, tab):
    page = company.browser().get(f"{rehearsal.get_absolute_url()}?show={tab}")
    return sorted(row["run"].contact_name for row in page.context["rows"])


def try_on(company, backtest, **form):
    policy = snapshots.current()
    usual = {"tickets": backtest.pk, "model": policy.model, "prompt": policy.prompt}
    assert company.browser().post("/admin/try/", usual | form | {"action": "start"}).url
    return backtests.finish(company)


def test_the_future_does_not_reach_the_model(company):
    portal, bob = company.portal, old_customer(company, "bob", amount=4100)
    lead = old_customer(company, "lea", stage=None)
    links = (bob.deal_id, bob.contact_id, lead.contact_id)
    portal.add_note("Wants fixed rates", *links, at=ago(30))
    task = portal.add("tasks", *links, at=ago(22), hs_task_subject="Phone", hs_timestamp=ago(15))
    meeting = {"hs_timestamp": ago(18), "hs_meeting_start_time": ago(18)}
    visit = portal.add("meetings", *links, at=ago(25), hs_meeting_title="Site visit", **meeting)
    item = portal.add("line_items", bob.deal_id, at=ago(25), name="Groupage", price=142)
    for customer in (bob, lead):
        wrote(company, customer, SATURDAYS, 20, answer="FUTURE answer")
    later = {"at": ago(19)}
    portal.edit(bob.deal_id, **later, dealname="FUTURE name", amount=7777, dealstage="closedwon")
    portal.edit(bob.contact_id, **later, jobtitle="FUTURE title", company="FUTURE firm")
    portal.edit(task, **later, hs_task_subject="FUTURE subject", hs_task_status="COMPLETED")
    portal.edit(visit, **later, hs_meeting_title="FUTURE visit")
    portal.edit(item, **later, price=7777)
    portal.add_note("FUTURE note", *links, **later)
    portal.add("notes", *links, hs_note_body="FUTURE, dated back", hs_timestamp=ago(40))
    portal.add("meetings", *links, **later, hs_meeting_title="FUTURE meeting", **meeting)
    portal.add("line_items", bob.deal_id, **later, name="FUTURE item")
    for customer in (bob, lead):
        portal.add_deal(customer, name="FUTURE deal", created_at=ago(19))

    backtest = backtests.run(company)

    tickets = [request["messages"][0]["content"] for request in company.model.requests]
    (bobs,) = (ticket for ticket in tickets if '"4100' in ticket)
    assert len(tickets) == 2
    assert not [word for word in ("FUTURE", "7777") if word in str(company.model.requests)]
    then = [
        "Wants fixed rates",
        "Phone",
        "Site visit",
        "Groupage",
        '"stage":"appointmentscheduled"',
    ]
    assert [each for each in then if each in bobs] == then
    assert f'"today":"{snapshots.current().day_of(ago(20))}"' in bobs
    assert bobs.count(SATURDAYS) == 1
    assert (
        "FUTURE answer" in company.browser().get(f"{backtest.get_absolute_url()}?show=drafts").text
    )


def test_p2_the_result_sets_the_agent_beside_the_reps_and_touches_nothing(company):
    company.go_live()
    ann, ben, cas, dot, eve, fay = (
        old_customer(company, name) for name in ("ann", "ben", "cas", "dot", "eve", "fay")
    )
    wrote(company, ann, GO_AHEAD, 20, answer="Good.", moved_to=NEXT_STAGE)
    wrote(company, ben, GO_AHEAD, 20)
    company.portal.edit(ben.deal_id, at=ago(12), dealstage=NEXT_STAGE)  # a day too late
    company.portal.add_mail(
        ben, "On another matter", subject="Hi", outgoing=True, created_at=ago(9)
    )
    wrote(company, cas, SATURDAYS, 20, answer="Yes, until noon.", moved_to="contractsent")
    wrote(company, dot, GO_AHEAD, 2, answer="Good.")
    wrote(company, eve, "Thanks!", 12)
    wrote(company, eve, GO_AHEAD, 10, answer="Pity.", moved_to="closedlost")
    wrote(company, fay, "Our lawyer will write to you.", 10)
    wrote(company, fay, GO_AHEAD, 45)
    wrote(company, "sanne@kadewerk.example", "Lunch?", 5)
    form = {"backtest-days": 30, "backtest-limit": 500, "action": "estimate"}
    assert "8 dry runs, for about $0." in company.browser().post("/admin/try/", form).text
    assert not Rehearsal.objects.exists()

    backtest = backtests.run(company)

    assert listed(company, backtest, "agree") == ["Ann"]
    assert listed(company, backtest, "differ") == ["Ben", "Cas", "Eve"]
    assert listed(company, backtest, "unanswered") == ["Ben", "Fay"]
    assert listed(company, backtest, "cards") == ["Cas", "Fay"]
    assert Result.objects.get(run__contact_name="Dot").agreement == "too_early"
    page = company.browser().get(f"{backtest.get_absolute_url()}?show=drafts")
    assert "I am checking the details" in page.text
    assert "Yes, until noon." in page.text
    summary = page.context["summary"]
    assert (summary.days, float(summary.cards_a_day), backtest.skipped) == (30, 0.1, 1)
    price = snapshots.current().prices[backtest.model]
    cached = sum(bill["cache_read_input_tokens"] for bill in company.model.billed)
    discount = cached * (price.input - price.cache_read) / 10**6
    assert summary.usd_a_month == round(page.context["cost"] + discount, 2) > page.context["cost"]
    assert (company.hubspot.writes, Card.objects.count(), Alert.objects.count()) == ([], 0, 0)
    assert trail(event="rehearsal_started")[0].actor == company.operator.id


def test_she_grades_the_differences_first_and_the_days_of_dry_run_still_stand(company):
    wrote(company, old_customer(company, "ann"), GO_AHEAD, 20, moved_to=NEXT_STAGE)
    wrote(company, old_customer(company, "ben"), GO_AHEAD, 21)
    wrote(company, old_customer(company, "cas"), SATURDAYS, 22, moved_to="contractsent")
    backtests.run(company)
    live, browser = company.triage_plan(company.note()), company.browser()
    assert trust.evidence_for("set_stage", snapshots.current()).graded == 0

    for name, words in (("Ben", "did not move the deal"), ("Cas", "Contract Sent")):
        page = browser.get("/admin/grading/")
        run, step = page.context["run"], page.context["step"]
        assert (run.contact_name, words in page.text) == (name, True)
        browser.post(
            f"/admin/grading/{run.pk}/{f'{step.pk}/' if step else ''}", {"verdict": "right"}
        )

    assert (Grade.objects.count(), browser.get("/admin/grading/").context["run"]) == (2, live)
    evidence = trust.evidence_for("set_stage", snapshots.current())
    assert (evidence.graded, evidence.days, evidence.is_enough) == (1, 0, False)


def test_a_proposed_fact_has_no_names_or_amounts_and_she_sees_the_drafts_it_changes(company):
    ann, ben, cas = (old_customer(company, name) for name in ("annika", "ben", "cas"))
    answer = "Hello Annika,\n\nWe collect on Saturdays, for Annikaco at € 85.\n\nRegards,\nSanne"
    wrote(company, ann, SATURDAYS, 20, answer=f"{answer}\n\nOn Monday Annika wrote:\n> Do you")
    wrote(company, ben, SATURDAYS, 10)
    wrote(company, cas, "Do you exchange pallets?", 9)
    backtest, browser = backtests.run(company), company.browser()
    topics = browser.get(backtest.get_absolute_url()).context["topics"]
    assert [topic.times for topic in topics] == [2, 1]
    address = f"{backtest.get_absolute_url()}questions/{topics[0].question.pk}/"

    proposed = browser.get(address).context["form"].initial
    assert proposed["text"] == "We collect on Saturdays, for […] at € […]."
    fact = {"title": proposed["title"], "reason": REASON}
    assert "Fill in or remove" in browser.post(address, fact | {"text": proposed["text"]}).text
    saved = browser.post(address, fact | {"text": "We collect on Saturdays."}, follow=True)
    assert "3 dry runs" in saved.text
    calls = len(company.hubspot.requests)
    trial = try_on(company, backtest)

    assert listed(company, trial, "better") == ["Annika", "Ben"]
    assert listed(company, trial, "same") == ["Cas"]
    assert "question. We collect on Saturdays." in browser.get(trial.get_absolute_url()).text
    assert len(browser.get(backtest.get_absolute_url()).context["topics"]) == 1
    assert len(company.hubspot.requests) == calls


def test_a_fact_or_rule_is_tried_before_it_is_in_force_and_can_be_adopted(company):
    wrote(company, old_customer(company, "ann", amount=90_000), GO_AHEAD, 20, moved_to=NEXT_STAGE)
    wrote(company, old_customer(company, "ben"), SATURDAYS, 20)
    wrote(company, old_customer(company, "cas", amount=90_000), "We have moved to Breda.", 20)
    backtest, rules = backtests.run(company), {}
    for then, tool in (("deny", "set_stage"), ("ask", "append_note")):
        when = [{"field": "deal.amount", "op": "gt", "value": 50_000}]
        rule = {"name": then, "when": when, "then": then, "tools": [tool], "enabled": False}
        made = company.api().post("/api/v1/rules/", rule | {"reason": REASON}, "application/json")
        rules[then] = made.json()["id"]

    assert listed(company, try_on(company, backtest, rule=rules["deny"]), "worse") == ["Ann"]
    fact = {"fact_title": "Saturdays", "fact_text": "We collect on Saturdays."}
    trial = try_on(company, backtest, rule=rules["ask"], **fact)

    assert listed(company, trial, "changed") == ["Ann", "Cas"]
    assert listed(company, trial, "better") == ["Ben"]
    assert (Fact.objects.count(), snapshots.current().rules) == (0, {})
    for _ in range(2):
        company.browser().post(f"{trial.get_absolute_url()}adopt/", {"reason": REASON})
    assert (Fact.objects.get().title, Rule.objects.get(enabled=True).name) == ("Saturdays", "ask")


def test_the_api_estimates_runs_and_lists_a_backtest(company):
    wrote(company, old_customer(company, "ann"), SATURDAYS, 10, answer="Yes, until 12.")
    wrote(company, old_customer(company, "ben"), GO_AHEAD, 20)
    api = company.api()

    def post(**body):
        return api.post("/api/v1/backtests/", body, "application/json")

    for bad in ({"days": 0}, {"days": 1}, {"limit": 5001}, {"budget": 21}, {"backtest": 7}):
        assert post(**bad).status_code == 400
    assert post(preview=True).json()["mails"] == 2
    address = f"/api/v1/backtests/{post(limit=1).json()['id']}/"
    assert post().status_code == 409
    backtest = backtests.finish(company)

    shown = api.get(address).json()
    assert (shown["status"], shown["done"], shown["summary"]["days"]) == ("finished", 1, 10)
    (result,) = api.get(f"{address}results/?show=drafts").json()["results"]
    assert (result["answer"], result["draft"][:9]) == ("Yes, until 12.", "Hello Ann")
    assert api.get(f"{address}proposals/").json()[0]["text"] == "Yes, until […]."
    fact = {"title": "Saturdays", "text": "We collect on Saturdays."}
    trial = post(backtest=backtest.pk, facts=[fact]).json()["id"]
    backtests.finish(company)
    assert api.get(f"/api/v1/backtests/{trial}/").json()["summary"]["counts"]["better"] == 1


def test_the_command_asks_first_and_prints_the_result(company, monkeypatch, capsys):
    wrote(company, old_customer(company, "ann"), SATURDAYS, 10)
    monkeypatch.setattr("builtins.input", lambda question: "n")
    with pytest.raises(CommandError, match="Not started"):
        call_command("backtest", "--budget", "$ 2,50")
    said = capsys.readouterr().out
    assert "1 mails, for about $0.0" in said
    assert "It stops at $2.50" in said
    with pytest.raises(CommandError, match="can be read in two ways"):
        call_command("backtest", "--budget", "1,000")
    assert not Rehearsal.objects.exists()

    monkeypatch.setattr("time.sleep", lambda seconds: seconds == 1 and backtests.finish(company))
    call_command("backtest", "--days", "30", "--yes")

    said = capsys.readouterr().out
    for words in ("0 of 1 mails", "1 of 1 mails", "no rep answered: 1", f"1 x {SATURDAYS}"):
        assert words in said


def test_the_demos_history_is_no_live_mail(company):
    history.seed(company.portal)

    assert list(polling.take_in_new_mail()) == []
    assert (Ticket.objects.count(), Run.objects.count()) == (0, 0)
