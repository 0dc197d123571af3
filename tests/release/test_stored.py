"""Using what release 0.1.0 stored: after an upgrade, after a restore, or after either."""

import hashlib
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client

from agents.gdpr import retention
from agents.models import Step
from governance.audit import seal
from governance.models import Alert, Rep, VaultItem
from governance.policy import snapshots
from governance.privacy import vault
from tests.company import INTERESTED, NEXT_STAGE, REASON, statuses
from tests.desk import form_on
from tests.pages import text_of
from tests.release.stored import CUSTOMERS, FACTS, RUNS
from tests.verdicts import reproduce

pytestmark = pytest.mark.slow

FIRST_STAGE = "appointmentscheduled"
WAITING = ("change", "draft", "halted")
ERASED = ("erased", "erased_after_backup")
CHANGE, DRAFT = (f"approvals/{FACTS['approvals'][name]}/" for name in ("change", "draft"))
HANDOFF = f"handoffs/{FACTS['handoffs']['handoff']}/"


@pytest.fixture(autouse=True)
def the_trail_verifies_before_and_after(request):
    (name,) = {"either", "upgraded", "restored"} & set(request.fixturenames)
    company = request.getfixturevalue(name)
    company.verify_trail()
    yield
    seal.seal()
    company.verify_trail()


def as_released(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(then, dict):
        return {name: as_released(now[name], value) for name, value in then.items()}
    if isinstance(then, list):
        return [as_released(*pair) for pair in zip(now, then, strict=True)]
    return now


def page(browser, path):
    return text_of(browser.get(f"/admin/{path}", follow=True))


def send_the_draft(company, clock):
    browser = company.browser()
    card = browser.get(f"/admin/{DRAFT}", follow=True)
    typed = {"body": "The quote is attached.", "action": "send"}
    browser.post(f"{card.request['PATH_INFO']}decide/", form_on(card) | typed)
    clock.shift(timedelta(minutes=5))
    company.work()


def resume_everything(company):
    for halt in company.get("halts/", status="open")["results"]:
        if not halt["customer"]:
            company.post(f"halts/{halt['id']}/resume/", reason=REASON)


# After either


def test_finished_runs_read_as_they_did(either):
    for name in RUNS.keys() - WAITING:
        assert as_released(either.run(name), RUNS[name]) == RUNS[name]
    (grade,) = either.get("grades/")["results"]
    assert grade["correction"] == "Wait for the signed quote."
    (example,) = either.get("examples/")["results"]
    assert example["lesson"] == "Do nothing."
    drafts = either.get("approvals/", tool="draft_email")["results"]
    assert FACTS["approvals"]["draft"] in [approval["id"] for approval in drafts]


def test_the_pages_show_what_was_stored(either):
    browser = either.browser()
    runs = {name: page(browser, f"runs/{run['id']}/") for name, run in RUNS.items()}
    assert INTERESTED in runs["wrote"]
    assert "Send the quote" in runs["wrote"]
    for number in FACTS["approvals"].values():
        assert INTERESTED in page(browser, f"approvals/{number}/")
    assert "Called him." in page(browser, f"handoffs/{FACTS['handoffs']['resolved']}/")
    assert "Tulpenhof" in page(browser, "runs/")
    assert "Tulpenhof" in page(browser, f"why/{either.anna.deal_id}/")
    assert CUSTOMERS["held"].email in page(browser, "privacy/")
    for path in ("", "approvals/", "handoffs/", "halts/", "audit/", "grading/log/", "tokens/"):
        assert page(browser, path)


def test_the_handoff_holds_both_runs_and_is_resolved(either):
    handoff = either.get(HANDOFF)
    assert handoff["status"] == "open"
    both = [RUNS[name]["id"] for name in ("handoff", "handoff_again")]
    assert [each["run"] for each in handoff["runs"]] == both
    assert "talk about the rates" in page(either.browser(), HANDOFF)
    assert either.post(f"{HANDOFF}resolve/", reason="Called him.")["status"] == "resolved"


def test_a_run_is_undone_and_an_undone_one_is_not_undone_again(either):
    deal = either.anna.deal_id
    assert either.stage_of("wrote") == NEXT_STAGE
    assert len(either.portal.notes_of(deal)) == len(either.portal.tasks_of(deal)) == 1

    undo = either.post(f"runs/{RUNS['wrote']['id']}/undo/", reason=REASON, expect=201)
    either.work()

    assert either.get(f"undo/{undo['id']}/")["reverted"] == 3
    assert either.stage_of("wrote") == FIRST_STAGE
    assert either.portal.notes_of(deal) == either.portal.tasks_of(deal) == []
    again = either.post(f"runs/{RUNS['undone']['id']}/undo/", preview=True)
    assert again["revert"] == []
    assert again["already_undone"] == 1


def test_every_policy_version_loads_and_every_verdict_reproduces(either):
    for number, then in FACTS["policy_versions"].items():
        rules = snapshots.load(int(number))
        assert {"dry_run": rules.dry_run, "set_stage": rules.tools["set_stage"].mode} == then
    for step, then in FACTS["verdicts"].items():
        verdict = reproduce(Step.objects.get(pk=step).judgement)
        assert as_released(vars(verdict), then) == then

    assert either.post("replay/")["differences"] == []
    differences = either.post("replay/", modes={"schedule_follow_up": "off"})["differences"]
    assert [each["run_ids"] for each in differences] == [[RUNS["wrote"]["id"]]]


def test_vault_items_open_under_both_keys(either):
    items = VaultItem.objects.filter(pk__in=FACTS["vault"])
    opened = {str(item.pk): hashlib.sha256(vault.decrypt(item)).hexdigest() for item in items}
    assert opened == FACTS["vault"]
    for name in ("wrote", "draft"):  # from before and after the company set a vault key
        mail = items.get(run_id=RUNS[name]["id"], kind="mail")
        assert INTERESTED in page(either.browser(), f"vault/{mail.pk}/")


def test_p9_a_person_is_exported_and_erased(either, tmp_path):
    email = either.anna.email
    call_command("export_person", tmp_path / "anna.zip", email=email)
    with ZipFile(tmp_path / "anna.zip") as export:
        assert any(INTERESTED.encode() in export.read(name) for name in export.namelist())
    assert len(either.post("privacy/export/", email=email)["runs"]) == 1

    for name in ("wrote", "draft", "handoff"):
        removed = either.post("privacy/erase/", email=CUSTOMERS[name].email, reason=REASON)
        assert removed["removed"]["mails"]

    for name in ("wrote", "draft", "handoff", *ERASED):
        email = CUSTOMERS[name].email
        assert either.get(f"tickets/{either.run(name)['ticket']}/")["text"] == ""
        assert not VaultItem.objects.filter(run_id=RUNS[name]["id"]).exists()
        assert tables_that_hold(email) == []
        assert either.post("privacy/export/", email=email)["mails"] == []
    assert tables_that_hold(CUSTOMERS["held"].email)


def tables_that_hold(text):
    """Every table is searched, so that a copy made by a later migration is found too."""
    with connection.cursor() as cursor:

        def holds(table):
            cursor.execute(f'SELECT FROM "{table}" AS t WHERE t::text ILIKE %s', [f"%{text}%"])
            return cursor.rowcount

        return list(filter(holds, connection.introspection.table_names()))


def test_the_legal_hold_stops_erasure_and_expiry(either, clock):
    held = CUSTOMERS["held"].email
    either.post("privacy/erase/", email=held, reason=REASON, expect=409)

    # The release kept no journal of safeguards, so restoring its backup pauses expiry.
    either.browser().post("/admin/setup/restore/", {"reason": REASON})
    clock.shift(timedelta(days=3 * 365))
    retention.expire()

    assert INTERESTED in page(either.browser(), f"runs/{RUNS['held']['id']}/")
    assert VaultItem.objects.filter(run_id=RUNS["held"]["id"]).exists()
    assert not VaultItem.objects.filter(run_id=RUNS["wrote"]["id"]).exists()


def test_the_halt_and_the_exclusion_hold_while_other_mail_is_triaged(either):
    resume_everything(either)
    either.set_policy(dry_run=False)
    excluded = either.triage(customer=CUSTOMERS["excluded"])
    halted = either.triage(customer=CUSTOMERS["halted"], subject="Any news?")
    assert excluded.stop_code == RUNS["excluded"]["stop_code"]
    assert halted.finished_at is None
    assert either.model.requests == either.hubspot.writes == []

    assert statuses(either.triage_plan(either.note("She wrote again."))) == ["done"]
    assert len(either.portal.notes_of(either.anna.deal_id)) == 2


def test_tokens_and_bookmarks_work_unless_they_were_revoked(either):
    assert either.script("revoked").get("/api/v1/runs/").status_code == 401
    assert either.script("viewer").get("/api/v1/runs/").status_code == 200
    assert either.script("viewer").post(f"/api/v1/{CHANGE}approve/").status_code == 403
    own = either.script("agent").get("/api/v1/runs/").json()["results"]
    assert [run["id"] for run in own] == [RUNS["outside"]["id"]]

    for name, works in {"revoked": False, "by_user": True, "by_shell": True}.items():
        resume_everything(either)
        assert Client().post(FACTS["bookmarks"][name]).status_code == (302 if works else 403)
        assert either.get("status/")["halted"] == works


def test_people_keep_their_passwords_and_roles(either):
    browser = Client()
    browser.post("/admin/login/", {"username": "viewer", "password": FACTS["passwords"]["viewer"]})
    assert browser.get("/admin/runs/").status_code == 200

    def who_may(method, path):
        return {
            user.username
            for user in User.objects.filter(username__in=FACTS["passwords"])
            if getattr(either.browser(user), method)(f"/admin/{path}").status_code != 403
        }

    assert who_may("get", "privacy/") == {"privacy_officer"}
    assert who_may("get", "tokens/") == {"operator"}
    assert who_may("post", f"cards/{either.get(HANDOFF)['card']}/take/") == {"approver", "operator"}


# After an upgrade


def test_an_upgrade_keeps_the_whole_trail_and_sets_nothing_going(upgraded, smtp):
    call_command("verify_audit", "--head", "{}:{}".format(*FACTS["head"]))
    assert len(upgraded.get("audit/", limit=500)["results"]) >= FACTS["audit_entries"]
    upgraded.work()

    for name in WAITING:
        assert as_released(upgraded.run(name), RUNS[name]) == RUNS[name]
    status = upgraded.get("status/")
    assert not status["halted"]
    assert not status["dry_run"]
    assert upgraded.hubspot.writes == upgraded.model.requests == smtp.messages == []


def test_p10_what_waited_is_on_cards_and_its_owner_is_told_once(upgraded):
    cards = upgraded.get("cards/", status="open")["results"]
    waiting = [[RUNS[name]["id"]] for name in ("denied", "change", "draft")]
    waiting.append([RUNS[name]["id"] for name in ("handoff", "handoff_again")])
    assert sorted(card["runs"] for card in cards) == sorted(waiting)
    assert {card["rep"] for card in cards} == {Rep.objects.get(name="Sanne de Wit").pk}

    upgraded.work()
    upgraded.work()
    assert "4 cards wait." in Alert.objects.get(kind="card").text


def test_p7_the_waiting_change_is_approved_and_written_once(upgraded):
    assert upgraded.get(CHANGE)["status"] == "open"
    upgraded.post(f"{CHANGE}approve/")
    upgraded.work()

    assert upgraded.stage_of("change") == "presentationscheduled"
    assert len(upgraded.hubspot.writes) == 1
    assert upgraded.run("change")["stop_reason"] == "goal_reached"


def test_p7_the_waiting_change_still_expires(upgraded, clock):
    clock.shift(timedelta(hours=72))
    upgraded.work()
    upgraded.post(f"{CHANGE}approve/", expect=409)
    assert upgraded.stage_of("change") == NEXT_STAGE


def test_p3_the_waiting_draft_is_sent_by_a_person(upgraded, smtp, clock):
    assert "The quote follows." in page(upgraded.browser(), DRAFT)
    send_the_draft(upgraded, clock)

    (mail,) = (each for each in smtp.messages if CUSTOMERS["draft"].email in each.recipients)
    assert "The quote is attached." in mail.message.get_body(["plain"]).get_content()


def test_the_halted_run_goes_on_once_its_customer_is_resumed(upgraded):
    (halt,) = upgraded.get("halts/", status="open")["results"]
    upgraded.post(f"halts/{halt['id']}/resume/", reason=REASON)
    upgraded.work()
    assert upgraded.portal.notes_of(CUSTOMERS["halted"].deal_id)


# After a restore


def test_a_restore_is_contained_and_repeats_nothing(after_restore, restored, smtp, clock):
    for line in ("handed off: 3.", "applied again: 1.", "trail verifies"):
        assert line in after_restore.report
    status = restored.get("status/")
    assert status["halted"]
    assert status["dry_run"]
    for name in WAITING:
        run = restored.run(name)
        assert run["stop_code"] == "restored"
        assert restored.get(f"handoffs/{run['handoff']}/")["status"] == "open"

    resume_everything(restored)
    restored.set_policy(dry_run=False)
    restored.post(f"{CHANGE}approve/", expect=409)
    send_the_draft(restored, clock)
    assert restored.hubspot.writes == smtp.messages == []
