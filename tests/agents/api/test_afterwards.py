"""Undo, the audit trail, grades, replay and privacy."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from crm.reader import Reader
from governance.actors import Role
from tests.company import INTERESTED, NEXT_STAGE


def test_an_undo_is_previewed_and_then_carried_out(api, company):
    def stage():
        return Reader().deal(company.anna.deal_id).stage_id

    company.go_live()
    route = f"runs/{company.triage_plan(company.move()).pk}/undo/"

    preview = api.post(route, preview=True).json()
    assert api.post(route, preveiw=True, reason="Look").json()["field"] == "preveiw"
    assert api.post(route).json()["field"] == "reason"
    company.work()
    assert ([step["tool"] for step in preview["revert"]], stage()) == (["set_stage"], NEXT_STAGE)

    started = api.post(route, reason="Too soon").json()
    company.work()

    done = api.get(f"undo/{started['id']}/").json()
    assert (done["status"], done["reverted"], stage()) == ("finished", 1, "appointmentscheduled")
    assert done["cannot_recall"][0]["code"] == "workflows_fired"


def test_a_preview_of_more_changes_takes_no_more_queries(api, company):
    def previewed(*steps):
        run = company.triage_plan(*steps)
        with CaptureQueriesContext(connection) as queries:
            revert = api.post(f"runs/{run.pk}/undo/", preview=True).json()["revert"]
        assert [bool(step["arguments"]) for step in revert] == [True] * len(steps)
        return len(queries)

    company.go_live()
    api.get("status/")  # a token's first use is noted
    assert previewed(company.note()) == previewed(company.note("Call."), company.task())


def test_an_undo_by_customer_names_the_runs_that_may_yet_write(api, company):
    company.go_live()
    run = company.triage_plan(company.note(), company.draft())
    preview = api.post("undo/", customer=run.customer, preview=True).json()
    assert (len(preview["revert"]), preview["unfinished"]) == (1, [run.pk])
    assert api.post("undo/", reason="Everything").status_code == 400


def test_p8_a_write_is_found_by_its_deal_with_personal_text_masked(api_as, company):
    company.go_live()
    run = company.triage_plan(company.move(), company.note(f"Mail {company.anna.email}"))
    other = company.customers(1)[0]
    company.triage(customer=other)

    found = api_as(Role.VIEWER).get("audit/", target=f"deal:{run.deal_id}", event="tool_call")

    note, move = found.json()["results"]
    assert (note["verb"], note["run"], move["actor"]) == ("append_note", run.pk, "agent")
    assert move["detail"]["after"] == {"dealstage": NEXT_STAGE}
    assert company.anna.email not in found.text


def test_grades_add_up_to_evidence(api, company):
    run = company.triage_plan(company.move())
    for right in (False, True):
        response = api.post("grades/", run=run.pk, step=run.steps.get().pk, right=right)
        assert response.status_code == 201
    evidence = api.get("tools/set_stage/evidence/").json()
    assert (evidence["graded"], evidence["right"], evidence["is_enough"]) == (1, 1, False)


def test_a_replay_says_what_another_mode_would_change(api, company):
    run = company.triage_plan(company.note())
    [difference] = api.post("replay/", modes={"append_note": "off"}).json()["differences"]
    assert (difference["candidate"]["code"], difference["run_ids"]) == ("tool_off", [run.pk])
    assert api.post("replay/").json() == {"steps": 1, "differences": []}
    assert api.post("replay/", modes={"nothing": "off"}).json()["field"] == "modes"


def test_an_example_is_added_and_retired(api):
    added = api.post("examples/", mail="Thanks!", lesson="Do nothing.").json()
    assert api.get("examples/").json()["results"] == [added]
    api.post(f"examples/{added['id']}/retire/")
    assert api.get("examples/").json()["results"] == []


def test_p9_a_person_is_exported_and_erased(api_as, company):
    api, email = api_as(Role.PRIVACY_OFFICER), company.anna.email
    ticket = f"tickets/{company.triage().ticket_id}/"
    assert INTERESTED in api.post("privacy/export/", email=email).text

    assert api.post("privacy/erase/", email=email).json()["field"] == "reason"
    assert api.post("privacy/erase/", email=email, preview=True).status_code == 200
    assert api.get(ticket).json()["sender"] == email
    assert api.post("privacy/erase/", email=email, reason="She asked").json()["removed"]

    assert (api.get(ticket).json()["sender"], api.get(ticket).json()["text"]) == ("", "")
    for route in ("runs/", "audit/", "approvals/", "handoffs/"):
        assert "Jansen" not in api.get(route).text
