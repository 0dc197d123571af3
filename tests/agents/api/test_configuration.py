from datetime import timedelta

import pytest
from django.test import Client

from governance.actors import Role
from governance.models import ApiToken, Property
from governance.policy import snapshots
from tests.company import NEXT_STAGE, statuses, trail


def test_going_live_through_the_api(api, company):
    stage = api.get("stages/", stage_id=NEXT_STAGE).json()["results"][0]
    assert (api.get("policy/").json()["dry_run"], stage["access"]) == (True, "approval")

    changed = api.patch("policy/", dry_run=False, usd_per_day=12.5, reason="A good week").json()
    api.patch("tools/set_stage/", mode="live", reason="Graded well")
    api.patch(f"stages/{stage['id']}/", access="free", reason="No workflow")

    assert (changed["dry_run"], changed["usd_per_day"]) == (False, "12.5000")
    assert statuses(company.triage_plan(company.move())) == ["done"]
    entries = trail(event="config_changed", actor=f"token:{ApiToken.objects.get().pk}")
    assert {entry.data["reason"] for entry in entries} == {
        "A good week",
        "Graded well",
        "No workflow",
    }


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("policy/", {"dry_run": False}, "reason"),
        ("policy/", {"dryrun": False, "reason": "x"}, "dryrun"),
        ("policy/", {"dry_run": False, "usd_per_day": "-1", "reason": "x"}, "usd_per_day"),
        ("policy/", {"dry_run": False, "model": "unpriced", "reason": "x"}, "model"),
        ("tools/draft_email/", {"mode": "live", "reason": "x"}, "mode"),
        ("tools/set_amount/", {"mode": "live", "reason": "x"}, "mode"),
        ("tools/draft_email/", {"tier": "reversible", "reason": "x"}, "tier"),
        ("intents/legal/", {"always_human": False, "reason": "x"}, "always_human"),
    ],
)
def test_p3_a_bad_change_names_its_field_and_changes_nothing(api, route, body, field):
    before = snapshots.current().version
    response = api.patch(route, **body)
    assert (response.status_code, response.json()["field"]) == (400, field)
    assert snapshots.current().version == before


def test_an_exclusion_holds_until_it_is_removed(api, company):
    row = api.post("exclusions/", kind="domain", value="@Tulpenhof.example", reason="Ours").json()
    assert company.triage().stop_code == "excluded"
    assert api.client.delete(f"/api/v1/exclusions/{row['id']}/").json()["field"] == "reason"
    assert api.client.delete(f"/api/v1/exclusions/{row['id']}/?reason=Oops").status_code == 204
    assert company.triage().stop_reason == "goal_reached"


def test_a_stage_added_by_hand_is_in_force_at_once(api):
    pipeline = api.get("pipelines/").json()["results"][0]
    new = {"pipeline": pipeline["id"], "stage_id": "trial", "label": "Trial", "reason": "New"}
    stage = api.post("stages/", **new).json()
    assert snapshots.current().stage(pipeline["pipeline_id"], "trial").access == "approval"
    assert api.post("stages/", **new).status_code == 400
    renamed = api.patch(f"stages/{stage['id']}/", stage_id="closedwon", reason="x")
    assert renamed.status_code == 400
    assert api.post("pipelines/sync/").status_code == 204


def test_p4_a_halt_holds_tickets_until_an_operator_resumes(api_as, company):
    viewer, operator = api_as(Role.VIEWER), api_as(Role.OPERATOR)
    halt = viewer.post("halts/", reason="Odd notes").json()
    run = company.triage()
    assert viewer.get("runs/", status="halted").json()["results"][0]["id"] == run.pk
    assert viewer.get("status/").json()["halted"]
    assert api_as(Role.INTAKE).post("halts/").json()["reason"] == ""

    assert operator.post(f"halts/{halt['id']}/resume/").json()["field"] == "reason"
    assert operator.post(f"halts/{halt['id']}/resume/", reason="Fine").json()["status"] == "resumed"
    company.work()

    assert viewer.get("halts/", status="open").json()["results"] == []
    assert viewer.get(f"runs/{run.pk}/").json()["stop_reason"] == "goal_reached"


def test_a_customer_who_is_halted_by_id_shows_by_name(api, company):
    run = company.triage()
    customers = [run.customer, f"contact-{run.contact_id}", "company-999"]

    names = [api.post("halts/", customer=each).json()["customer_name"] for each in customers]

    assert names == ["Tulpenhof", run.contact_name, ""]
    assert "Halted: Tulpenhof" in company.browser().get("/admin/halts/").text


def test_a_sync_also_reads_the_properties_in_use(api, company):
    api.post("properties/", object="deal", name="hs_priority", reason="Planning")
    Property.objects.update(label="As it once was")
    assert api.post("pipelines/sync/").status_code == 204
    assert Property.objects.get().label == "Priority"


def test_a_token_is_shown_once_and_can_be_revoked_or_expire(api, clock):
    def status_with(token):
        client = Client(headers={"Authorization": f"Bearer {token['secret']}"})
        return client.get("/api/v1/runs/").status_code

    new = {"name": "Dashboard", "role": "viewer", "days": 1, "reason": "Reports"}
    revoked, expiring = (api.post("tokens/", **new).json() for _ in range(2))
    assert revoked["secret"] not in api.get("tokens/").text + str(list(ApiToken.objects.values()))

    api.post(f"tokens/{revoked['id']}/revoke/", reason="Left")

    assert (status_with(revoked), status_with(expiring)) == (401, 200)
    clock.shift(timedelta(days=1))
    assert status_with(expiring) == 401


def test_an_outside_agent_gets_only_tools_that_exist(api):
    new = {"name": "Scout", "pipelines": ["default"], "reason": "Pilot"}
    assert api.post("outside-agents/", tools=["delete_deal"], **new).json()["field"] == "tools"
    assert api.post("outside-agents/", tools=["get_deal"], **new).status_code == 201


def test_a_script_can_send_back_what_it_read(api):
    tool = api.get("tools/set_stage/").json() | {"mode": "off", "reason": "Too eager"}

    assert api.patch("tools/set_stage/", **tool | {"tier": "read"}).json()["field"] == "tier"
    assert api.patch("tools/set_stage/", **tool).json()["mode"] == "off"
