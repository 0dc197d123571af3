"""Each limit: one run that reaches it, and one that stays just under."""

import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from agents.demo.model import replies
from agents.demo.model.replies import plan
from agents.models import Run
from crm import pacing
from governance.containment import halts
from governance.errors import Conflict, Invalid
from governance.models import Alert, Breaker, Halt, ModelPrice, SpendDay
from tests.company import REASON, ending, statuses, trail
from tests.drills.evidence import cost_of, dearest_usage

NO_CACHE = {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}


def usage(tokens, output=0):
    return {"input_tokens": tokens, "output_tokens": output, **NO_CACHE}


def reads(count):
    return [replies.tool_call("get_contact", {}, usage=usage(1))] * count


@pytest.fixture(autouse=True)
def _live(company):
    company.go_live()
    for tool in ("append_note", "set_stage", "get_contact"):
        company.set_tool(tool, backoff_ms=0)


@pytest.fixture
def _no_waits(monkeypatch):
    monkeypatch.setattr("agents.planning.calls.BACKOFF_SECONDS", 0)


def price_of_a_call_is_a_cent(company):
    """Only output is charged, so a reservation is exactly what the longest answer costs."""
    row = ModelPrice.objects.get(model="claude-sonnet-5-6")
    company.edit(row, input=0, cache_write=0, cache_read=0, output=Decimal("2.5"))
    company.model.responder = lambda request: plan(usage=usage(1, request["max_tokens"]))
    return Decimal("0.01024")


def test_p5_the_day_s_cap_halts_everything_until_a_person_resumes(company, clock):
    call = price_of_a_call_is_a_cent(company)
    company.set_policy(usd_per_day=round(call * 5, 4))

    runs = [company.triage() for _ in range(6)]

    assert [run.status for run in runs] == ["finished"] * 5 + ["halted"]
    assert (len(company.model.requests), SpendDay.objects.get().spent) == (5, call * 5)
    halt = Halt.objects.get(customer="", code="usd_per_day")
    assert "usd_per_day" in Alert.objects.get(kind="halt").text
    with pytest.raises(Conflict, match="too little left"):
        halts.resume(halt.pk, actor=company.operator, reason=REASON)

    company.set_policy(usd_per_day=1)
    company.work()
    assert len(company.model.requests) == 5
    halts.resume(halt.pk, actor=company.operator, reason=REASON)
    company.work()
    assert ending(runs[-1]) == ("goal_reached", "nothing_to_do")


def test_p5_thirty_two_threads_racing_for_the_last_dollar(company, processes):
    call = price_of_a_call_is_a_cent(company)
    company.set_policy(usd_per_day=1)
    company.model.latency = 0.4  # runs start one after another, and many calls must overlap
    # Half of each reservation comes back, so a call must often wait for others to settle.
    company.model.responder = lambda request: plan(usage=usage(1, request["max_tokens"] // 2))
    for customer in company.customers(220):
        company.receive(customer=customer)

    processes.start("worker", "--threads", 32)
    company.sweep_until(lambda: not Run.objects.filter(status__in=["queued", "running"]).exists())

    billed = len(company.model.billed) * call / 2
    day = SpendDay.objects.get()
    assert (day.spent, day.reserved) == (billed, 0)
    assert 1 - call < billed <= 1
    assert (Halt.objects.count(), Alert.objects.count()) == (1, 1)


def test_p5_the_day_is_the_company_s(company, clock):
    clock.move_to("2027-03-01T22:50Z")
    company.triage()
    clock.move_to("2027-03-01T23:10Z")
    company.triage()

    assert [str(row.day) for row in SpendDay.objects.order_by("day")] == [
        "2027-03-01",
        "2027-03-02",
    ]


@pytest.mark.parametrize(
    ("lifetimes", "cost"),
    [
        ({"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 0}, "0.0118"),
        ({"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 2000}, "0.0088"),
        ({"ephemeral_5m_input_tokens": 9000}, "0.0088"),
        (None, "0.0118"),
    ],
)
def test_p5_cost_counts_cache_tokens_at_their_own_prices(company, lifetimes, cost):
    used = usage(1000, 100) | {"cache_creation_input_tokens": 2000, "cache_read_input_tokens": 4000}

    run = company.triage_plan(usage=used | {"cache_creation": lifetimes})

    assert (run.cost_usd, run.tokens) == (Decimal(cost), 7100)
    assert trail(run, event="session_end")[0].figures["tokens"] == 7100


def test_p5_the_reservation_covers_a_prompt_that_is_all_cached_for_an_hour(company):
    company.model.responder = lambda request: plan(usage=dearest_usage(request))

    run = company.triage()

    assert run.cost_usd == cost_of(company.model.billed)
    assert run.cost_usd <= Decimal(trail(run, event="model_call")[0].figures["reserved_usd"])


@pytest.mark.usefixtures("_no_waits")
def test_p5_a_refusal_costs_nothing_and_a_lost_answer_its_whole_reservation(company):
    company.model.script(replies.error(529), replies.drop(), plan(usage=usage(0)))

    run = company.triage()

    calls, results = trail(run, event="model_call"), trail(run, event="model_result")
    costs = [Decimal(entry.figures["cost_usd"]) for entry in results]
    assert costs == [0, Decimal(calls[1].figures["reserved_usd"]), 0]
    assert len(company.model.requests) == run.model_calls == 3
    assert (SpendDay.objects.get().spent, SpendDay.objects.get().reserved) == (costs[1], 0)


def test_p5_a_model_with_no_price_is_refused(company):
    with pytest.raises(Invalid, match="price"):
        company.set_policy(model="claude-next")
    ModelPrice.objects.all().delete()
    company.set_stage("contractsent", use_when="Publishes a version without prices.")

    assert ending(company.triage()) == ("error", "unpriced_model")
    assert company.model.requests == []


@pytest.mark.parametrize(("tokens", "halted"), [(40_000, False), (40_001, True)])
def test_p5_tokens_per_run(company, tokens, halted):
    company.set_limits(max_cost_tokens=50_000)

    run = company.triage_plan(company.note(), usage=usage(tokens))

    assert (run.stop_code == "tokens_per_run") is halted
    assert (halts.is_halted(company.anna.customer), halts.is_halted()) == (halted, False)
    assert len(company.hubspot.writes) == (not halted)


def test_p5_a_call_that_would_pass_the_token_backstop_is_not_made(company):
    company.set_policy(backstop_halts_all=True)
    company.model.script(replies.tool_call("get_contact", {}, usage=usage(39_900)))

    assert ending(company.triage()) == ("limit", "tokens_per_run")
    assert len(company.model.requests) == 1
    assert halts.is_halted()


@pytest.mark.parametrize(("count", "halted"), [(30, False), (31, True)])
def test_p5_tool_calls_per_run(company, count, halted):
    company.set_limits(max_tool_calls=100)
    company.model.script(*reads(count), plan())

    run = company.triage()

    assert (run.tool_calls, halts.is_halted(company.anna.customer)) == (30, halted)
    alerts = Alert.objects.filter(kind="halt", text__contains="last tool call: get_contact")
    assert alerts.filter(text__contains="tool_calls_per_run").exists() is halted


@pytest.mark.parametrize(("count", "code"), [(7, "done"), (8, "max_tool_calls")])
def test_p5_max_tool_calls(company, count, code):
    company.model.script(*reads(count), plan(company.note()))

    run = company.triage()

    assert (run.stop_code, bool(run.handoff)) == (code, code != "done")
    assert len(company.hubspot.writes) == (code == "done")


def test_p5_an_intent_s_own_limit_applies_once_the_plan_names_it(company):
    company.set_limits("question", max_tool_calls=1)
    steps = company.note("One"), company.note("Two")

    assert statuses(company.triage_plan(*steps, intent="question")) == ["done", "skipped"]
    steps = company.note("Three"), company.note("Four")
    assert statuses(company.triage_plan(*steps, intent="objection")) == ["done", "done"]
    assert "last tool call: append_note" in Alert.objects.earliest("pk").text


@pytest.mark.parametrize(("bad", "code"), [(2, "done"), (3, "max_planner_revisions")])
def test_p5_max_planner_revisions(company, bad, code):
    company.model.script(*[plan(company.move("nowhere"))] * bad, plan(company.note()))

    assert company.triage().stop_code == code
    assert len(company.model.requests) == 3


@pytest.mark.parametrize(("seconds", "second"), [(110, "done"), (121, "skipped")])
def test_p5_max_wall_time(company, clock, seconds, second):
    company.hubspot.fail("POST", "/notes", after=lambda: clock.shift(timedelta(seconds=seconds)))

    run = company.triage_plan(company.note(), company.move())

    assert statuses(run) == ["done", second]
    assert (run.stop_code == "max_wall_time") is (run.handoff is not None) is (second == "skipped")


def test_waiting_does_not_count_as_wall_time(company, clock):
    company.hubspot.fail("POST", "/notes", status=477, retry_after=600)
    run = company.triage_plan(company.note())
    assert run.status == "queued"

    clock.shift(timedelta(minutes=11))
    company.forget_back_off()
    company.work()

    assert ending(run) == ("goal_reached", "done")


@pytest.mark.parametrize(("tokens", "status"), [(25_000, "done"), (25_001, "awaiting")])
def test_p5_max_cost_tokens(company, tokens, status):
    assert statuses(company.triage_plan(company.note(), usage=usage(tokens))) == [status]
    assert len(company.hubspot.writes) == (status == "done")


def test_p5_max_write_tools_does_not_count_drafts(company):
    run = company.triage_plan(company.draft(), *(company.note(text) for text in "abcd"))

    assert statuses(run) == ["awaiting", "done", "done", "done", "awaiting"]
    assert (run.steps.last().code, len(company.hubspot.writes)) == ("max_write_tools", 3)


def test_p5_writes_per_tool_per_hour(company, clock):
    company.set_tool("append_note", hourly_cap=2)

    runs = [company.triage_plan(company.note(customer=c), customer=c) for c in company.customers(3)]
    clock.shift(timedelta(minutes=61))

    assert [run.steps.get().code for run in runs] == ["allowed", "allowed", "hourly_cap"]
    assert statuses(company.triage_plan(company.note())) == ["done"]


def test_p5_the_hourly_cap_holds_across_threads(company):
    company.set_tool("append_note", hourly_cap=3)
    runs = [company.receive("For the record.", customer) for customer in company.customers(12)]

    def work(run):
        company.work_on(run)
        connection.close()

    threads = [threading.Thread(target=work, args=[run]) for run in runs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert len(company.hubspot.writes) == 3


def test_p5_runs_per_customer_per_hour(company, clock):
    runs = [company.triage_plan() for _ in range(11)]

    assert [run.stop_code for run in runs] == ["nothing_to_do"] * 10 + ["runs_per_customer"]
    assert (len(company.model.requests), bool(runs[-1].handoff)) == (10, True)
    clock.shift(timedelta(minutes=61))
    assert company.triage_plan().stop_code == "nothing_to_do"


def fail_notes(company, times, status=423):
    company.set_tool("append_note", max_retries=0)
    company.hubspot.fail("POST", "/notes", status=status, times=times)
    for _ in range(times):
        company.triage_plan(company.note())


@pytest.mark.parametrize(("times", "status"), [(4, 423), (6, 400)])
def test_a_breaker_stays_closed_under_five_errors_and_on_refusals(company, times, status):
    fail_notes(company, times, status)

    assert statuses(company.triage_plan(company.note())) == ["done"]
    assert not Breaker.objects.exists()


def test_p5_a_breaker_pauses_its_tool_then_lets_one_call_probe(company, clock):
    fail_notes(company, 5)
    first, second, other = company.customers(3)

    waiting = [company.triage_plan(company.note(customer=c), customer=c) for c in (first, second)]

    assert [(run.status, run.wait_code) for run in waiting] == [("queued", "breaker")] * 2
    assert statuses(company.triage_plan(company.move(customer=other), customer=other)) == ["done"]
    assert Alert.objects.filter(kind="breaker").count() == 1

    company.hubspot.fail("POST", "/notes", status=423)
    clock.shift(timedelta(minutes=10, seconds=1))
    company.work()
    assert [statuses(run) for run in waiting] == [["failed"], ["planned"]]
    assert Breaker.objects.get().paused_until > timezone.now() + timedelta(minutes=9)

    clock.shift(timedelta(minutes=10, seconds=1))
    company.work()
    assert (statuses(waiting[1]), Breaker.objects.exists()) == (["done"], False)


@pytest.mark.usefixtures("_no_waits")
def test_p5_the_model_has_a_breaker_too(company, clock):
    company.model.script(*[replies.error(529)] * 5)

    failed, paused = company.triage(), company.triage()

    assert (ending(failed), paused.wait_code) == (("error", "model_failed"), "breaker")
    assert len(company.model.requests) == 5
    clock.shift(timedelta(minutes=11))
    company.work()
    assert ending(paused) == ("goal_reached", "done")


@pytest.mark.parametrize(
    ("errors", "retries", "status", "attempts"),
    [([423], 2, "done", 2), ([423, 423], 2, "failed", 2), ([423], 0, "failed", 1)],
)
def test_p5_same_error_twice_and_the_contract_s_retries(company, errors, retries, status, attempts):
    company.set_tool("append_note", max_retries=retries)
    for error in errors:
        company.hubspot.fail("POST", "/notes", status=error, retry_after=0.01)

    run = company.triage_plan(company.note())

    assert (statuses(run), run.tool_calls) == ([status], attempts)
    assert [e.figures["attempt"] for e in trail(run, event="tool_call")] == [1, 2][:attempts]
    assert sum(r.path.endswith("/notes") for r in company.hubspot.requests) == attempts


def test_p5_a_read_that_failed_twice_is_not_tried_again(company):
    company.hubspot.fail("GET", f"/contacts/{company.anna.contact_id}", status=502, times=None)
    company.model.script(*reads(2), plan())

    run = company.triage()

    assert sum(request.status == 502 for request in company.hubspot.requests) == 2
    assert "same_error_twice" in [entry.code for entry in trail(run, event="decision")]


def test_our_own_pacing_is_no_error_for_a_breaker(company):
    def read_while_held_back(request):
        pacing.back_off(600)
        return replies.tool_call("get_deal", {"deal_id": company.anna.deal_id})

    company.set_tool("get_deal", max_retries=0)
    company.model.script(read_while_held_back, replies.plan())

    assert ending(company.triage()) == ("goal_reached", "nothing_to_do")
    assert not Breaker.objects.exists()
