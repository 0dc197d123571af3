"""Once a halt is acknowledged, nothing more is authorised."""

import time
from collections import Counter

import pytest
from django.db import connection

from agents.demo.model import replies
from agents.execution import recovery
from agents.models import Run
from agents.operations import hubspot_sync
from agents.review import approvals
from agents.runs.context import RunContext
from governance import killswitch
from governance.actors import Role, for_user
from governance.containment import halts
from governance.errors import Forbidden, Invalid
from governance.host.store import redis
from governance.models import AuditEntry, Halt, SpendDay
from tests.company import REASON, ending, statuses, trail, until


def halt(company, customer=""):
    return halts.halt(actor=company.operator, reason="Wrong pipeline", customer=customer)


def resume(company):
    halts.resume(halts.open_halts().get().pk, actor=company.operator, reason=REASON)


def test_p4_a_halt_in_the_middle_of_200_tickets(company, processes):
    company.go_live()
    company.set_tool("append_note", hourly_cap=1000)
    customers = company.customers(100)
    for customer in customers * 2:
        company.receive("For the record.", customer)
    processes.start("worker", "--threads", 8)
    company.sweep_until(lambda: len(company.hubspot.writes) >= 40)

    assert processes.run("halt", "--reason", "A drill").returncode == 0
    acknowledged = AuditEntry.objects.get(event="halted").at
    company.sweep_until(lambda: not Run.objects.filter(status__in=["queued", "running"]).exists())

    later = AuditEntry.objects.filter(at__gt=acknowledged)
    begun = Counter(later.filter(event__in=["model_call", "tool_call"]).values_list("run_id"))
    withdrawn = later.filter(event__in=["model_result", "tool_result"], code="halted")
    assert not begun - Counter(withdrawn.values_list("run_id"))
    assert 0 < Run.objects.filter(status="halted").count() <= 160

    assert processes.run("resume", "--reason", "Checked").returncode == 0
    company.sweep_until(lambda: not Run.objects.filter(finished_at=None).exists())
    assert set(Run.objects.values_list("stop_reason", flat=True)) == {"goal_reached"}
    assert len(company.model.requests) == 200
    assert {len(company.portal.notes_of(customer.deal_id)) for customer in customers} == {2}


def test_p4_a_halt_during_the_model_call_stops_the_plan_it_returns(company):
    company.go_live()

    def halt_meanwhile(request):
        halt(company)
        connection.close()
        return replies.plan(company.note())

    company.model.script(halt_meanwhile)
    run = company.triage()

    assert (run.status, statuses(run), company.hubspot.writes) == ("halted", ["planned"], [])
    resume(company)
    company.work()
    assert (ending(run), len(company.model.requests)) == (("goal_reached", "done"), 1)


def test_p4_the_row_alone_stops_the_next_write(company):
    company.go_live()

    def halt_and_forget():
        halt(company)
        redis().delete(killswitch.GLOBAL_KEY)
        connection.close()

    company.hubspot.fail("POST", "/notes", after=halt_and_forget)

    assert statuses(company.triage_plan(company.note(), company.move())) == ["done", "planned"]
    assert len(company.hubspot.writes) == 1


@pytest.mark.parametrize("event", ["model_call", "tool_call"])
def test_p4_the_key_is_checked_again_between_the_intent_and_the_call(company, event, monkeypatch):
    company.go_live()

    audit = RunContext.audit

    def halt_at_the_last_moment(context, noted, *arguments, **fields):
        if noted == event:
            redis().set(killswitch.GLOBAL_KEY, "1")
        audit(context, noted, *arguments, **fields)

    monkeypatch.setattr(RunContext, "audit", halt_at_the_last_moment)
    run = company.triage_plan(company.note())

    assert (run.status, company.hubspot.writes) == ("halted", [])
    assert len(company.model.requests) == (event == "tool_call")
    assert SpendDay.objects.get().reserved == 0


def test_p4_the_key_alone_stops_a_step_that_makes_no_call(company):
    def plan_and_halt(request):
        redis().set(killswitch.GLOBAL_KEY, "1")
        return replies.plan(company.note())

    company.model.responder = plan_and_halt
    run = company.receive()
    company.work_on(run)
    run.refresh_from_db()

    assert (run.status, statuses(run)) == ("halted", ["planned"])


@pytest.mark.parametrize("by", ["company", "contact"])
def test_p4_a_customer_s_halt_leaves_the_others_running(company, by):
    anna, (other,) = company.anna, company.customers(1)
    halt(company, anna.customer if by == "company" else f" Contact-{anna.contact_id}")

    held, free = company.triage(), company.triage(customer=other)

    assert (held.status, free.status, len(company.model.requests)) == ("halted", "finished", 1)
    resume(company)
    company.work()
    assert ending(held) == ("goal_reached", "done")


@pytest.mark.parametrize("one_customer", [False, True])
def test_p4_a_plain_key_halts_and_becomes_a_row(company, one_customer):
    customer = company.anna.customer if one_customer else ""
    redis().set(f"agent:halted:customer:{customer}" if customer else "agent:halted:global", "1")

    run = company.triage()

    assert (run.status, company.model.requests) == ("halted", [])
    assert (Halt.objects.get().customer, trail(event="halted")[0].actor) == (customer, "redis")


def test_every_role_halts_but_only_an_operator_resumes_and_with_a_reason(company):
    viewer = for_user(company.person(Role.VIEWER))
    row = halts.halt(actor=viewer)

    assert halt(company) == row
    with pytest.raises(Forbidden):
        halts.resume(row.pk, actor=viewer, reason=REASON)
    with pytest.raises(Invalid, match="reason"):
        halts.resume(row.pk, actor=company.operator, reason=" ")
    resume(company)
    recovery.sweep()
    assert not halts.is_halted()
    assert [entry.actor for entry in trail(event__in=["halted", "resumed"])] == [
        viewer.id,
        company.operator.id,
    ]


@pytest.mark.parametrize("mishap", ["flushed", "old snapshot"])
def test_p4_a_redis_that_forgets_loses_no_halt_spend_or_ticket(company, servers, mishap):
    company.triage()
    spent = SpendDay.objects.get().spent
    files = servers.folder.path / "redis"
    old = {path: path.read_bytes() for path in files.rglob("*.aof")}
    halt(company)
    run = company.receive()

    if mishap == "flushed":
        redis().flushall()
    else:
        servers.redis.kill()
        for path, content in old.items():
            path.write_bytes(content)
        servers.redis.start()
    assert not killswitch.is_set()
    company.work_on(run)

    assert (len(company.model.requests), SpendDay.objects.get().spent) == (1, spent)
    company.work()
    assert killswitch.is_set()
    resume(company)
    company.work()
    assert ending(run) == ("goal_reached", "done")


def test_p4_with_redis_down_tickets_are_accepted_and_nothing_runs(company, servers):
    servers.redis.stop()
    try:
        run = company.receive()
        company.work_on(run)
    finally:
        servers.redis.start()

    assert company.model.requests == []
    company.work()
    assert ending(run) == ("goal_reached", "done")


def test_p4_a_halt_made_while_either_store_is_down_holds(company, servers, processes, clock):
    servers.redis.stop()
    try:
        assert processes.run("halt", "--customer", company.anna.customer).returncode == 0
    finally:
        servers.redis.start()
    servers.postgres.stop()
    try:
        assert processes.run("halt").returncode == 0
    finally:
        servers.postgres.start()
        connection.close()

    clock.move_to(time.time() + halts.SECONDS_TO_RECORD + 1)
    until(lambda: recovery.sweep() or Halt.objects.count() == 2)
    assert [entry.actor for entry in trail(event="halted")] == ["shell", "shell"]


def test_p4_a_halt_on_the_company_that_a_contact_has_since_joined_applies(company):
    company.go_live()
    company.set_tool("append_note", mode="approve")
    bram = company.portal.add_customer("bram@tulpenhof.example", company=None)
    run = company.triage_plan(company.note(customer=bram), customer=bram)
    company.portal.link(bram.contact_id, company.anna.company_id)
    halts.halt(actor=company.operator, customer=f"company-{company.anna.company_id}")

    approvals.approve(run.steps.get().approval.pk, actor=company.operator)
    company.work()

    assert (statuses(run), company.hubspot.writes) == (["approved"], [])


@pytest.mark.parametrize("kind", ["company", "contact"])
def test_p4_a_halt_follows_its_customer_through_a_merge(company, kind):
    company.go_live()
    twin, other = company.customers(2)
    ours, theirs = (getattr(each, f"{kind}_id") for each in (company.anna, twin))
    halts.halt(actor=company.operator, customer=f"{kind}-{ours}")

    company.portal.merge(ours, theirs)
    hubspot_sync.poll_if_due()

    assert company.triage(deal_id=company.anna.deal_id).status == "halted"
    assert company.triage(customer=other).status == "finished"
