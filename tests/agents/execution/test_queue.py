"""What a person waits for goes ahead of a backlog of new mail."""

from datetime import timedelta

import pytest

from agents.execution import loop, recovery
from agents.history import undo
from agents.intake import synthetic
from agents.models import Run
from agents.review import reruns
from agents.runs import jobs
from governance.host.store import redis
from tests.company import NEXT_STAGE, REASON, ending, statuses
from tests.desk import Desk


@pytest.fixture
def desk(company, smtp, clock):
    company.go_live()
    desk = Desk(company, clock)
    desk.ask(company.note(), company.draft(), intent="question")
    jobs.queue().empty()
    for customer in company.customers(5):
        company.receive(customer=customer)
    return desk


def next_job():
    """As the scheduler and a worker would, while HubSpot's pace leaves time for only one."""
    recovery.sweep()
    run_id = jobs.run_of(jobs.take(1))
    loop.work_on(run_id)
    return Run.objects.get(pk=run_id)


def test_a_job_that_is_taken_leaves_nothing_in_redis(company):
    run = company.receive()
    assert redis().keys("rq:job:*")

    assert jobs.run_of(jobs.take(1)) == run.pk
    assert (redis().keys("rq:job:*"), jobs.queue().count) == ([], 0)


def test_a_mail_that_she_sent_leaves_first(desk, clock, smtp):
    desk.press("send")
    next_job()
    clock.shift(timedelta(seconds=31))  # she can no longer cancel it

    assert next_job() == desk.run
    assert [mail for mail in smtp.messages if "X-Drafted-By" in mail.message]


def test_an_undo_a_redraft_and_a_try_out_go_first_and_in_their_order(desk, company):
    selection = undo.Selection(step=desk.run.steps.get(tool="append_note").pk)
    undoing = undo.start(selection, actor=company.operator, reason=REASON)
    desk.press("redraft", hint="Shorter")
    redraft = Run.objects.latest("pk")
    deal = {"pipeline_id": "default", "stage_id": NEXT_STAGE, "deal_name": "Pallets"}
    try_out = synthetic.try_out(text="Please send a quote.", actor=company.operator, **deal)
    recovery.sweep()
    waiting = jobs.queue().count
    recovery.sweep()

    assert jobs.queue().count == waiting
    assert [next_job(), next_job(), next_job()] == [undoing, redraft, try_out]
    assert statuses(undoing) == ["done"]


def test_a_held_mail_that_she_clears_goes_first(desk, company):
    held = company.receive("Our lawyer will be in touch.", customer=company.customers(1)[0])
    company.work_on(held)

    again = reruns.rerun(held.pk, actor=company.operator, go_on=True)

    assert next_job() == again


def test_a_redraft_does_not_pass_the_same_customers_earlier_mail(desk, company):
    earlier = company.receive(subject="Another matter")
    desk.press("redraft", hint="Shorter")

    redraft = next_job()
    assert (redraft.hint, redraft.wait_code, redraft.model_calls) == ("Shorter", "turn", 0)

    later = company.receive(customer=company.customers(1)[0])
    assert [next_job() for _ in range(7)][-2:] == [earlier, redraft]
    assert ending(later) == ("", "")
