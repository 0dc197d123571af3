"""The set-up check makes one tiny real call, within the budget and never in a halt."""

from decimal import Decimal

import pytest
from django.utils import timezone

from agents.demo.model import replies
from governance.actors import Role
from governance.containment import halts
from governance.models import Breaker, SpendDay
from governance.policy import snapshots
from tests.company import trail


def finding(company, user=None):
    page = company.browser(user).get("/admin/setup/").context
    return dict(page["failed"] + page["advice"] + page["ok"])["Model"]


def test_p5_the_call_is_tiny_audited_and_counted_at_its_real_cost(company, settings):
    assert finding(company).state == "ok"

    (request,), day = company.model.requests, SpendDay.objects.get()
    call, result = trail(verb="doctor")
    assert request["output_config"] == {"effort": snapshots.current().effort}
    assert (call.actor, day.reserved) == (company.operator.id, 0)
    assert call.figures["processor"] == settings.MODEL_HOST.processor
    assert 0 < day.spent == Decimal(result.figures["cost_usd"]) < Decimal("0.002")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (replies.error(429, error_code="enforced_spend_limit_reached"), "A spending limit"),
        (replies.error(400, message="You have reached your usage limits."), "your usage limits"),
        (replies.error(529), "overloaded"),
        (replies.prose("I would rather talk."), "does not call tools"),
    ],
)
def test_what_only_a_real_call_shows_fails(company, reply, words):
    company.model.script(reply)

    found = finding(company)

    assert (found.state, words in found.found) == ("failed", True)
    assert not Breaker.objects.exists()


@pytest.mark.parametrize(
    ("info", "state", "words"),
    [
        ({"lifecycle": "retired"}, "failed", "has retired"),
        ({"capabilities": {"effort": {"supported": False}}}, "failed", "thinking effort"),
        ({"lifecycle": "deprecated", "retires_at": "2027-06-01T00:00:00Z"}, "advice", "2027-06-01"),
    ],
)
def test_the_model_s_description_is_read(company, info, state, words):
    company.model.model_info = info

    found = finding(company)

    assert (found.state, words in found.found) == (state, True)


def test_p4_no_real_call_is_made_in_a_halt(company):
    halts.halt(actor=company.operator)

    assert (finding(company).state, company.model.requests, trail(verb="doctor")) == (
        "advice",
        [],
        [],
    )


def test_p5_neither_a_viewer_nor_the_last_of_the_budget_pays_for_a_call(company):
    assert "no real call" in finding(company, company.person(Role.VIEWER)).found
    SpendDay.objects.create(day=snapshots.current().day_of(timezone.now()), spent=20)

    assert "kept for real mail" in finding(company).mend
    assert (company.model.requests, halts.is_halted()) == ([], False)
