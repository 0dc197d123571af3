"""What the tests of whose mail it is have in common."""

import json

from agents.demo.model import replies
from agents.demo.model.validation import blocks
from agents.models import Run
from governance.models import Alert, Exclusion
from governance.policy import editing
from tests.company import REASON, ending, statuses


def exclude(company, kind, value):
    editing.add(Exclusion(kind=kind, value=value), actor=company.operator, reason=REASON)


def assert_set_aside(run, code):
    assert (*ending(run), run.model_calls) == ("set_aside", code, 0)
    assert (run.handoff, Alert.objects.filter(run_id=run.pk).count()) == (None, 0)


def assert_with_a_person(run, code):
    assert (run.stop_code, run.model_calls, statuses(run)) == (code, 0, [])
    assert run.handoff.resolved_at is None


def worked(company, run):
    company.work()
    return Run.objects.get(pk=run.pk)


def rep_of(run):
    return run.rep and run.rep.name


def told_to_model(company, **mail):
    """Triage a mail, and return the ticket as the model got it."""
    return seen_by_model(company, lambda: company.triage(**mail))


def seen_by_model(company, work):
    tickets = []

    def answer(request):
        tickets.append(json.loads(blocks(request["messages"][0]["content"])[0]["text"]))
        return replies.plan()

    company.model.responder = answer
    work()
    company.model.responder = None
    return tickets[0]


def approve(company, step):
    return company.api().post(
        f"/api/v1/approvals/{step.approval.pk}/approve/", {}, content_type="application/json"
    )


def ticket_seen(company):
    """The ticket in the newest request to the model."""
    return json.loads(blocks(company.model.requests[-1]["messages"][0]["content"])[0]["text"])
