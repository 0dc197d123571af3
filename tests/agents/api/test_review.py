from agents.models import Run
from governance.actors import Role
from tests.company import statuses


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
    [approval] = api.get("approvals/").json()["results"]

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
    again = api.post(f"runs/{run.pk}/rerun/").json()
    assert Run.objects.get(pk=again["id"]).rerun_of == run
