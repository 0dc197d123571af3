"""One event makes one run, and one step at most one write, whatever breaks."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Sum

from agents.demo.model import replies
from agents.execution import recovery
from agents.intake import tickets
from agents.mail import parsing
from agents.models import Run, Ticket
from agents.review import handoffs
from governance.models import Alert, SpendDay
from tests.company import ending, statuses, trail, until


@pytest.fixture(autouse=True)
def _live(company):
    company.go_live()


def notes(company):
    return len(company.portal.notes_of(company.anna.deal_id))


def wait_out_read_backs(company, clock):
    for _ in range(3):
        company.work()
        clock.shift(timedelta(seconds=20))


def test_p6_one_payload_delivered_5000_times_makes_one_run(company):
    payload = parsing.compose(sender=company.anna.email, subject="Re: Quote", body="Thanks!")
    together = threading.Barrier(20)

    def deliver(_):
        together.wait()
        try:
            return [
                tickets.submit(payload, external_id="once", channel="api", actor=company.operator)
                for _ in range(250)
            ]
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as pool:
        accepted = [each for batch in pool.map(deliver, range(20)) for each in batch]
    company.work()

    assert (len(accepted), sum(each.is_new for each in accepted)) == (5000, 1)
    assert (Ticket.objects.count(), Run.objects.count(), len(company.model.requests)) == (1, 1, 1)


def test_p6_many_jobs_for_one_run_do_the_work_once(company):
    run = company.receive()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: (company.work_on(run), connection.close()), range(8)))

    assert (len(company.model.requests), len(company.hubspot.writes)) == (1, 3)


@pytest.mark.parametrize("fault", [{"drop": True}, {"status": 502}, {"stall": 1}])
@pytest.mark.parametrize(("method", "path"), [("POST", "/notes"), ("PATCH", "/deals")])
def test_p6_a_write_that_landed_without_an_answer_is_read_back(company, method, path, fault):
    company.set_tool("append_note", timeout_ms=400)
    company.set_tool("set_stage", timeout_ms=400)
    company.hubspot.fail(method, path, store=True, **fault)

    run = company.triage_plan(company.note(), company.move())

    assert (statuses(run), len(company.hubspot.writes)) == (["done", "done"], 2)
    assert run.steps.filter(code="confirmed").get().wrote
    assert ending(run) == ("goal_reached", "done")


def test_p6_a_write_that_cannot_be_found_is_not_repeated(company, clock, smtp):
    company.hubspot.fail("POST", "/notes", status=503)

    run = company.triage_plan(company.note(), company.move())
    wait_out_read_backs(company, clock)

    assert (statuses(run), company.hubspot.writes) == (["handed_off", "skipped"], [])
    assert ending(run) == ("error", "may_have_happened")
    assert "may have happened" in handoffs.package_of(run, list(run.steps.all())).left[0]
    assert Alert.objects.get(kind="server_error").pending == [company.operator.user.email]


# Where the worker is when it is hit: the request under way, and whether HubSpot stores it.
POINTS = {
    "reading the deal": ("GET", "/deals/", False, "done", 1),
    "sent, not stored": ("POST", "/notes", False, "handed_off", 0),
    "stored, not answered": ("POST", "/notes", True, "done", 1),
}


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("point", POINTS)
def test_p6_a_worker_killed_or_frozen_during_a_write(company, processes, clock, point, blow):
    method, path, stored, status, count = POINTS[point]
    company.model.responder = lambda request: replies.plan(company.note())
    worker, hit = processes.start("worker", "--threads", 1), threading.Event()

    def strike():
        worker.send_signal(blow)
        hit.set()

    how = {"store": True} if stored else {"drop": method == "POST"}
    company.hubspot.fail(method, path, after=strike, **how)
    run = company.receive()
    assert hit.wait(60)

    clock.shift(timedelta(minutes=2))
    wait_out_read_backs(company, clock)
    if blow == signal.SIGSTOP:
        worker.send_signal(signal.SIGCONT)
        worker.terminate()
        assert worker.wait(30) == 0

    run.refresh_from_db()
    assert (run.status, statuses(run), notes(company)) == ("finished", [status], count)
    assert len(company.model.requests) == len(trail(run, event="session_end")) == 1
    assert bool(run.handoff) is (status == "handed_off")


def test_p6_a_worker_frozen_between_its_intent_and_its_call_writes_at_most_once(
    company, clock, monkeypatch
):
    from crm.tools.append_note import AppendNote

    apply = AppendNote.apply

    def freeze_then_apply(*arguments):
        monkeypatch.undo()
        clock.shift(timedelta(minutes=2))
        wait_out_read_backs(company, clock)  # others take the run over, and finish it
        return apply(*arguments)

    monkeypatch.setattr(AppendNote, "apply", freeze_then_apply)

    run = company.triage_plan(company.note(), company.move())

    assert (statuses(run), ending(run)) == (
        ["handed_off", "skipped"],
        ("error", "may_have_happened"),
    )
    assert [write.type for write in company.hubspot.writes] == ["notes"]


def test_p6_a_worker_that_lost_its_lease_while_planning_cannot_write(company, clock):
    def overtaken(request):
        clock.shift(timedelta(minutes=2))
        recovery.sweep()
        connection.close()
        return replies.plan(company.note("From the slow worker."))

    company.model.script(overtaken, replies.plan(company.note("From the second.")))

    run = company.triage()

    (write,) = company.hubspot.writes
    assert "From the second." in write.properties["hs_note_body"]
    days = SpendDay.objects.aggregate(Sum("reserved"), Sum("spent"))  # two, just after midnight
    assert days == {"reserved__sum": 0, "spent__sum": run.cost_usd}
    assert trail(run, event="recovered")[0].figures["lost_model_calls"] == 1


def test_p10_three_crashes_hand_the_ticket_off(company, monkeypatch):
    monkeypatch.setattr("agents.planning.planner.make_plan", lambda *arguments: 1 / 0)

    run = company.triage()

    assert (ending(run), len(trail(run, event="recovered"))) == (("error", "crashed"), 3)
    assert run.handoff


def test_p10_a_ticket_waits_out_a_hubspot_outage(company, clock):
    company.hubspot.fail("GET", "/contacts", status=503, times=2)

    run = company.triage()
    assert (run.status, company.model.requests) == ("queued", [])
    wait_out_read_backs(company, clock)

    assert ending(run) == ("goal_reached", "done")


def test_one_customer_s_runs_go_one_at_a_time_oldest_first(company, processes):
    colleague = company.portal.add_customer(
        "bram@tulpenhof.example", company_id=company.anna.company_id
    )
    company.model.latency = 0.05
    runs = [company.receive("Noted.", sender) for sender in [company.anna, colleague] * 4]

    processes.start("worker", "--threads", 8)
    company.sweep_until(lambda: not Run.objects.filter(finished_at=None).exists())

    order = [entry.run_id for entry in trail(event__in=["model_call", "session_end"])]
    assert order == [run.pk for run in runs for _ in range(2)]


def test_a_run_that_waits_for_a_person_gives_up_its_turn(company):
    colleague = company.portal.add_customer(
        "bram@tulpenhof.example", company_id=company.anna.company_id
    )

    waiting = company.triage_plan(company.draft())

    assert company.triage(customer=colleague).status == "finished"
    assert statuses(waiting) == ["awaiting"]


def test_a_worker_told_to_stop_finishes_its_call_and_leaves_the_rest(company, processes):
    worker = processes.start("worker", "--threads", 2)
    company.hubspot.fail("POST", "/notes", before=worker.terminate, stall=0.5)
    run = company.receive()

    assert worker.wait(60) == 0
    assert statuses(run) == ["done", "planned", "planned"]
    company.work()
    assert (ending(run), run.crashes) == (("goal_reached", "done"), 0)
    assert len(company.hubspot.writes) == 3


def test_p10_workers_survive_a_restart_of_postgresql_and_of_redis(company, processes, servers):
    processes.start("worker", "--threads", 2, LEASE_SECONDS=3)
    processes.start("scheduler")

    for restart in (lambda: None, servers.postgres.restart, servers.redis.restart):
        restart()
        connection.close()
        run = company.receive("Noted.")
        until(lambda run=run: ending(run) == ("goal_reached", "done"))

    assert notes(company) == 3


def test_p8_a_run_that_crashes_before_its_first_save_still_has_its_start(company, monkeypatch):
    def crash(*arguments):
        monkeypatch.undo()
        raise RuntimeError

    monkeypatch.setattr("agents.intake.scope.find_contact", crash)

    run = company.triage()

    assert (run.crashes, len(trail(run, event="session_start"))) == (1, 1)
