"""Waiting for a service costs nothing, and a lasting refusal is named and not waited for."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone

from agents.demo.model import replies
from agents.models import Run
from agents.planning import providers
from agents.review import reruns
from governance.containment import breakers
from governance.models import Alert, AuditEntry, Breaker, Halt, SpendDay, VaultItem
from governance.policy import snapshots
from tests.benchmarks import context
from tests.company import ending, trail


@pytest.fixture(autouse=True)
def _live(company, monkeypatch):
    company.go_live()
    monkeypatch.setattr("agents.planning.calls.BACKOFF_SECONDS", 0)


def trip(name):
    for _ in range(5):
        breakers.record_failure(name, snapshots.current())


def tomorrow_at(hour):
    policy = snapshots.current()
    day = policy.day_of(timezone.now()) + timedelta(days=1)
    return datetime.combine(day, time(hour, 1), policy.zone).astimezone(UTC)


def costs(company):
    stored = VaultItem.objects.count(), AuditEntry.objects.count()
    return len(company.hubspot.requests), len(company.model.requests), *stored


def wait(company, clock, times=3, **step):
    for _ in range(times):
        clock.shift(timedelta(**step))
        company.work()


@pytest.mark.parametrize("name", [breakers.MODEL, "append_note", "get_contact"])
def test_p5_waiting_for_a_breaker_reads_asks_and_stores_nothing(company, clock, name):
    clock.move_to(tomorrow_at(9))  # a case that is read after midnight differs in its date
    trip(name)
    read = replies.tool_call("get_contact", {})
    company.model.responder = lambda request: (
        replies.plan(company.note()) if request["messages"][1:] else read
    )
    run = company.triage()
    before = costs(company)

    wait(company, clock, minutes=3)
    assert (run.wait_code, costs(company)) == ("breaker", before)

    wait(company, clock, 1, minutes=2)
    assert ending(run) == ("goal_reached", "done")
    assert VaultItem.objects.filter(kind="case").count() == 1


def test_p5_waiting_for_the_budget_reads_nothing(company, clock):
    day = snapshots.current().day_of(timezone.now())
    SpendDay.objects.create(day=day, spent=24, reserved=Decimal("0.99"))
    run = company.receive()
    company.work_on(run)
    before = costs(company)

    for _ in range(3):
        clock.shift(timedelta(seconds=1))
        company.work_on(run)
    assert (Run.objects.get().wait_code, costs(company)) == ("budget", before)

    SpendDay.objects.update(reserved=F("reserved") - Decimal("0.99"))
    wait(company, clock, 1, seconds=1)
    assert ending(run) == ("goal_reached", "done")


def test_p10_in_a_long_outage_one_ticket_probes_and_after_a_day_people_get_them_all(company, clock):
    trip(breakers.MODEL)
    company.model.responder = lambda request: replies.error(529)
    runs = [company.triage(customer=customer) for customer in company.customers(3)]
    reads_a_ticket = costs(company)[0] / len(runs)
    company.hubspot.requests.clear()

    wait(company, clock, 1, minutes=11)
    assert len(company.model.requests) == 1
    assert len(company.hubspot.requests) == reads_a_ticket
    assert "Tickets wait for it" in Alert.objects.get(kind="breaker").text

    wait(company, clock, 1, hours=24)
    assert {ending(run) for run in runs} == {("escalated", "too_old")}
    assert all(run.handoff_id for run in runs)


def test_p10_failed_probes_use_up_none_of_a_ticket_s_tries_or_time(company, clock):
    def time_out(request):
        clock.shift(timedelta(seconds=50))
        return replies.error(504)

    trip(breakers.MODEL)
    company.model.responder = time_out
    run = company.triage()

    wait(company, clock, 4, minutes=15)
    assert len(company.model.requests) == 4

    company.model.responder = lambda request: replies.plan(company.note())
    wait(company, clock, 1, minutes=15)
    assert ending(run) == ("goal_reached", "done")


def test_p5_a_day_of_lost_answers_is_charged_in_full_and_ends_without_a_halt(company, clock):
    context.put_in_force(company)  # 8,000 tokens of facts, which make each call dear
    policy = snapshots.current()
    clock.move_to(tomorrow_at(0))
    trip(breakers.MODEL)
    company.model.responder = lambda request: replies.error(504)
    run, evening = company.triage(), timezone.now() + timedelta(hours=22)

    while timezone.now() < evening and not Halt.objects.exists():
        clock.move_to(Breaker.objects.get().paused_until + timedelta(seconds=1))
        company.work_on(run)

    bounds = [Decimal(entry.figures["reserved_usd"]) for entry in trail(event="model_call")]
    assert not Halt.objects.exists()
    assert SpendDay.objects.get().spent == sum(bounds) < policy.usd_per_day / 2
    company.model.script(replies.plan(company.note()))
    wait(company, clock, 1, hours=1)
    assert ending(run)[0] == "goal_reached"


def test_calls_that_time_out_together_do_not_lengthen_the_first_pause(clock):
    policy = snapshots.current()
    clock.move_to(tomorrow_at(9))
    for _ in range(8):
        breakers.record_failure(breakers.MODEL, policy, Decimal(1))

    clock.shift(timedelta(minutes=11))
    assert breakers.paused_until(breakers.MODEL) is None


def test_p5_a_probe_that_may_take_long_gets_no_company(clock, settings):
    settings.MODEL_HOST = replace(settings.MODEL_HOST, timeout=600)
    trip(breakers.MODEL)
    clock.shift(timedelta(minutes=11))
    assert breakers.paused_until(breakers.MODEL) is None

    clock.shift(timedelta(minutes=9))
    assert breakers.paused_until(breakers.MODEL)


def test_p5_with_the_cap_nearly_spent_a_lost_probe_is_the_days_last(company, clock):
    policy = snapshots.current()
    clock.move_to(tomorrow_at(20))
    SpendDay.objects.create(day=policy.day_of(timezone.now()), spent=Decimal("24.85"))
    trip(breakers.MODEL)
    company.model.script(replies.error(504))
    run = company.triage()

    wait(company, clock, 3, hours=1)
    assert (len(company.model.requests), Halt.objects.exists()) == (1, False)

    wait(company, clock, 1, minutes=61)
    assert ending(run) == ("goal_reached", "done")


def test_p10_mail_that_the_model_always_fails_on_does_not_hold_up_the_rest(company, clock):
    trip(breakers.MODEL)
    company.model.responder = lambda request: (
        replies.error(500) if "poison" in str(request["messages"]) else replies.plan()
    )
    *senders, other = company.customers(3)
    poisonous = [company.triage("A poison pill.", customer=each) for each in senders]
    sound = company.triage(customer=other)

    wait(company, clock, 3, minutes=11)
    assert (len(company.model.requests), ending(sound)[0]) == (3, "goal_reached")

    wait(company, clock, 1, seconds=30)
    assert ending(poisonous[0]) == ("error", "model_failed")


def test_p10_mail_that_a_person_cleared_waits_no_longer_than_a_day(company, clock):
    trip(breakers.MODEL)
    company.model.responder = lambda request: replies.error(529)
    held = company.triage("Our lawyer will be in touch.")
    run = reruns.rerun(held.pk, actor=company.operator, go_on=True)
    company.work()

    wait(company, clock, 1, hours=23)
    assert len(company.model.requests) == 1
    wait(company, clock, 1, hours=2)
    assert (ending(run), bool(run.handoff)) == (("escalated", "too_old"), True)


@pytest.mark.parametrize(
    ("status", "said", "words"),
    [
        (429, {"error_code": "enforced_spend_limit_reached"}, "A spending limit"),
        (400, {"error_code": "inference_geo_required"}, "inference_geo_required"),
        (400, {"message": "This model does not support effort."}, "does not support effort"),
        (404, {}, "has retired it"),
        (401, {}, "does not accept the key"),
    ],
)
def test_p10_a_lasting_refusal_is_named_and_its_tickets_do_go_to_people(
    company, clock, status, said, words
):
    trip(breakers.MODEL)
    clock.shift(timedelta(minutes=11))
    company.model.responder = lambda request: replies.error(status, **said)

    runs = [company.triage(customer=customer) for customer in company.customers(2)]

    assert all(run.handoff_id and words in run.why for run in runs)
    assert (len(company.model.requests), Breaker.objects.exists()) == (2, False)
    assert words in Alert.objects.get(kind="model").text


def test_headers_meant_for_other_programs_are_not_sent(company, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer theirs\nX-Team: theirs")
    providers._provider.cache_clear()
    seen, respond = [], company.model.respond
    monkeypatch.setattr(
        company.model, "respond", lambda request: seen.append(request.headers) or respond(request)
    )

    company.triage()

    (headers,) = seen
    assert "theirs" not in str(headers)
