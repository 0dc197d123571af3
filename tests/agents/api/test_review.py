from agents.models import Handoff, Run, Step
from governance.actors import Role
from tests.company import statuses
from tests.pages import text_of


def test_p7_an_approval_runs_once(api_as, company):
    company.go_live()
    company.set_tool("set_stage", mode="approve")
    run, api = company.triage_plan(company.move()), api_as(Role.APPROVER)
    [approval] = api.get("approvals/", status="open").json()["results"]
    assert (approval["run"], approval["step"]["needs_approval"]) == (run.pk, True)

    first, again = (api.post(f"approvals/{approval['id']}/approve/") for _ in range(2))
    company.work()

    assert (first.status_code, again.status_code) == (200, 409)
    assert statuses(run) == ["done"]
    assert api.get("approvals/", status="open").json()["results"] == []


def test_p3_no_token_can_send_a_mail(api, company, smtp):
    company.go_live()
    run = company.triage_plan(company.draft())
    [approval] = api.get("approvals/", tool="draft_email").json()["results"]
    assert api.get("approvals/", tool="set_stage").json()["results"] == []

    assert api.post(f"approvals/{approval['id']}/approve/").json()["code"] == "is_draft"
    assert statuses(run) == ["awaiting"]
    assert (
        api.post(f"approvals/{approval['id']}/reject/", reason="No").json()["status"] == "rejected"
    )


def test_a_handoff_is_handed_on_and_resolved(api, company):
    run = company.triage("Our lawyer will be in touch.")
    [handoff] = api.get("handoffs/", status="open").json()["results"]
    assert [(each["run"], each["code"]) for each in handoff["runs"]] == [(run.pk, "human_topic")]

    assert api.post(f"handoffs/{handoff['id']}/hand-on/", rep=None).json()["rep"] is None
    assert (
        api.post(f"handoffs/{handoff['id']}/resolve/", reason="Rang").json()["resolution"] == "Rang"
    )
    assert api.get("handoffs/", status="open").json()["results"] == []


def test_a_held_mail_is_run_again_only_if_that_gets_it_past_what_held_it(api, company):
    run = company.triage("Our lawyer will be in touch.")
    path = f"runs/{run.pk}/rerun/"
    other = company.portal.add_deal(company.anna)

    for refused in (api.post(path), api.post(path, deal_id=other)):
        assert (refused.status_code, refused.json()["code"]) == (409, "cannot_rerun")
        assert "go_on" in refused.json()["message"]
    assert (Run.objects.get(), Handoff.objects.get().resolved_at) == (run, None)

    assert Run.objects.get(pk=api.post(path, go_on=True).json()["id"]).rerun_of == run


def test_a_held_mail_is_run_again_once_its_word_is_off_the_list(api, company):
    run = company.triage("Our lawyer has approved the contract.")
    company.set_policy(human_topics="court")

    again = api.post(f"runs/{run.pk}/rerun/").json()
    company.work()

    assert api.get(f"runs/{again['id']}/").json()["model_calls"] == 1


def test_a_run_says_that_everything_is_done_only_if_it_is(api, company):
    dry = company.triage_plan(company.note())
    company.go_live()
    live, dropped = (company.triage_plan(company.note(text)) for text in ("One", "Two"))
    # Version 0.1.0 called a run done whose waiting step had lapsed.
    Step.objects.create(run=dropped, tool="set_stage", status="lapsed", code="newer_mail")

    assert [api.get(f"runs/{run.pk}/").json()["message"] for run in (dry, live, dropped)] == [
        "The steps marked dry-run were not carried out.",
        "Everything in the plan is done.",
        "Not every step was carried out.",
    ]
    assert "Not every step" in text_of(company.browser().get(dropped.get_absolute_url()))
