import logging
import subprocess
from functools import partial

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from agents.demo.model import replies
from agents.gdpr import erasure, export, register
from agents.intake import tickets
from agents.mail import parsing
from agents.models import Approval, Handoff, Run, Step, Ticket
from agents.operations.backup import reapplying
from governance.actors import SHELL, SYSTEM, Role, for_user
from governance.audit import seal, verify
from governance.containment import halts
from governance.errors import Conflict, Forbidden, Invalid
from governance.host import programs
from governance.host.logs import JsonFormatter
from governance.models import AuditEntry, Example, Exclusion, PrivacyRequest, SpendDay, VaultItem
from governance.policy import editing, snapshots
from governance.privacy import vault
from tests.agents.gdpr.person import ADDRESS, HER_WORDS, NAME, PHONE, SECOND, eml
from tests.company import ending, statuses, trail
from tests.stored import traces


def erase(company, email="", **more):
    email = email or ("" if more else company.anna.email)
    return erasure.erase_person(actor=company.operator, reason="She asked", email=email, **more)


def history(run):
    """All of a run, except prompts: those also held an example from her mail."""
    items = VaultItem.objects.filter(run_id=run.pk).exclude(kind="prompt").order_by("pk")
    return [
        *Run.objects.filter(pk=run.pk).values(),
        *Ticket.objects.filter(pk=run.ticket_id).values(),
        *run.steps.values(),
        *[(entry.target, entry.detail) for entry in trail(run)],
        *map(vault.decrypt, items),
    ]


def test_p9_nothing_of_an_erased_person_is_left_anywhere(caplog, company, story, everything):
    caplog.set_level(logging.INFO)
    export.export_person(actor=company.operator, email=ADDRESS)
    register.open_request(kind="erase", actor=SYSTEM, contact_id=story.her.contact_id)
    seal.seal()
    ids = [story.her.contact_id, story.own_deal]
    about_her = "asked again"  # from a note, and what redacting her name would leave of it
    terms = [ADDRESS, SECOND, PHONE, "12345678", HER_WORDS, about_her, *ids]
    assert len(traces(everything(), terms)) == len(terms)
    whole = [history(run) for run in (story.by_untouched, story.by_namesake)]

    erasure.erase_person(actor=company.operator, email=SECOND, reason=f"{NAME} ({ADDRESS}) asked")

    assert traces(everything(), terms) == []
    assert [history(run) for run in (story.by_untouched, story.by_namesake)] == whole
    # Her namesake goes too, so that the name itself must be gone.
    erase(company, story.namesake.email)
    company.work()
    records = [*caplog.get_records("setup"), *caplog.records]
    logs = "\n".join(map(JsonFormatter().format, records)).lower()
    assert traces(everything() + logs, [*terms, NAME, "Maaike", "Zwartkruis"]) == []
    seal.seal()
    assert verify.verify().faults == []
    assert not register.open_requests().exists()


def test_a_colleague_on_the_same_deal_keeps_their_history_and_their_halt(company, story):
    result = erase(company, ADDRESS)
    company.work()

    run = Run.objects.get(pk=story.by_colleague.pk)
    assert run.ticket.text == "I agree with [erased] about the forklifts. Call her on [erased]."
    assert (run.ticket.cc, run.contact_name, run.deal_id) == ([], "Bram Visser", story.her.deal_id)
    assert run.steps.first().change["after"]["body"] == "Bram and [erased] want forklifts."
    assert sorted(map(str, halts.open_halts())) == ["An erased person", "Lelie"]
    assert halts.is_halted(story.her.customer)
    assert ending(story.waiting) == ("halted", "erased")
    assert Example.objects.count() == len(snapshots.current().examples) == 0
    assert any(story.her.contact_id in line for line in result["remains"])
    assert any("Add a note" in line for line in result["remains"])


def test_p7_someone_elses_draft_lapses_only_if_its_words_change(company):
    company.go_live()
    named, unnamed = company.customers(2)
    runs = []
    for customer, body in ((named, "We will ask Anna Jansen."), (unnamed, "We will ask her.")):
        company.model.script(replies.plan(company.draft(body, customer)))
        runs.append(company.triage("Anna Jansen knows more.", customer))

    assert erase(company)["removed"]["mentions"] == 2
    company.work()

    assert list(map(statuses, runs)) == [["lapsed"], ["awaiting"]]
    assert ending(runs[0]) == ("escalated", "other_erased")


@pytest.mark.parametrize("kind", ["text/plain; charset=nope", "multipart/mixed; boundary=lost"])
def test_a_malformed_mail_of_someone_else_does_not_block_erasure(company, kind):
    anna, other = company.anna.email, company.customers(1)[0].email
    headers = f"From: Bräm <{other}>\nTo: {anna}\nDate: Tue 2\x0b:34\nX-Odd: \udcff\n"
    raw = f"{headers}Content-Type: {kind}\n\nAsk {anna} in the café."
    tickets.submit_raw(raw.encode(errors="surrogateescape"), channel="api", actor=SHELL)

    erase(company)

    raw = vault.decrypt(VaultItem.objects.get())
    assert anna.encode() not in raw
    assert (parsing.parse(raw).sender, parsing.parse(raw).body) == (
        other,
        "Ask [erased] in the café.",
    )


def test_pages_still_work_after_an_erasure(company, story):
    erase(company, ADDRESS)

    browser = company.browser()
    rows = [*Run.objects.all(), *Approval.objects.all(), *Handoff.objects.all()]
    lists = ["", "runs/", "approvals/", "handoffs/", "audit/", "grading/", "halts/", "privacy/"]
    for url in [*(row.get_absolute_url() for row in rows), *(f"/admin/{each}" for each in lists)]:
        assert browser.get(url, follow=True).status_code == 200, url


def test_erased_mail_cannot_be_handed_in_again(company):
    raw = eml(company.anna.email, "Hello", **{"Message-ID": "<1@tulpenhof.example>"})
    tickets.submit_raw(raw, channel="api", actor=SHELL)
    erase(company)

    again = tickets.submit_raw(raw, channel="file", actor=SHELL)

    assert (again.is_new, again.ticket.sender, VaultItem.objects.count()) == (False, "", 0)
    assert company.triage().stop_reason == "goal_reached"  # new mail is new


@pytest.mark.parametrize("whom", ["company-{company_id}", "contact-{contact_id}"])
def test_p4_an_erased_person_stays_halted_until_someone_resumes(company, everything, whom):
    anna = company.anna
    company.triage()
    halt = halts.halt(actor=company.operator, customer=whom.format(**vars(anna)), reason="Angry")

    assert erase(company)["removed"]["halts"] == 1

    assert traces(everything(), [anna.company_id, anna.contact_id, "Angry"]) == []
    run = company.triage()
    assert (run.status, len(company.model.requests)) == ("halted", 1)
    assert "An erased person" in company.browser().get("/admin/halts/").text
    halts.resume(halt.pk, actor=company.operator, reason="Settled")
    company.work()
    assert ending(run)[0] == "goal_reached"


@pytest.mark.parametrize(("kind", "field"), [("address", "email"), ("deal", "deal_id")])
def test_an_erased_person_stays_excluded(company, everything, kind, field):
    value = getattr(company.anna, field)
    editing.add(Exclusion(kind=kind, value=value), actor=company.operator, reason="She objects")

    erase(company)

    assert traces(everything(), [value]) == []
    assert ending(company.triage()) == ("set_aside", "excluded")
    assert company.model.requests == []


def test_a_company_stays_halted_for_a_contact_who_never_wrote(company):
    company.triage()
    company.portal.add_customer("jan@tulpenhof.example", company_id=company.anna.company_id)
    halts.halt(actor=company.operator, customer=company.anna.customer)

    erase(company)

    assert halts.is_halted(company.anna.customer)


def test_p9_a_run_in_the_middle_of_a_model_call_stores_and_writes_nothing_more(company, everything):
    company.go_live()

    def erase_meanwhile(request):
        erase(company)
        connection.close()
        return replies.plan(company.note("Anna Jansen agrees."))

    company.model.responder = erase_meanwhile
    run = company.triage()

    assert ending(run) == ("halted", "erased")
    assert company.portal.notes_of(company.anna.deal_id) == []
    assert traces(everything(), [company.anna.email, "Jansen", company.anna.deal_id]) == []
    day = SpendDay.objects.get()
    assert (day.reserved, day.spent) == (0, run.cost_usd) != (0, 0)


def test_a_write_under_way_is_listed_and_the_next_step_never_starts(company):
    company.go_live()
    results = []

    def erase_meanwhile():
        results.append(erase(company))
        connection.close()

    company.hubspot.fail("POST", "/notes", before=erase_meanwhile)
    run = company.triage_plan(company.note(), company.move())

    assert statuses(run) == ["handed_off", "skipped"]
    assert any("may have happened" in line for line in results[0]["remains"])
    assert company.portal.get(company.anna.deal_id)["dealstage"] == "appointmentscheduled"
    assert not Step.objects.exclude(change={}).exists()


def test_approvals_lapse_and_handoffs_close(company):
    company.go_live()
    company.triage("Our lawyer will send a claim.")
    run = company.triage_plan(company.draft())

    erase(company)

    assert (statuses(run), ending(run)) == (["lapsed"], ("halted", "erased"))
    assert Handoff.objects.get().resolved_at is not None


def test_a_hold_on_any_of_their_addresses_stops_erasure_until_it_is_lifted(company):
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    run = company.triage()
    hold = register.place_hold(actor=company.operator, email=SECOND.upper(), reason="A claim")

    with pytest.raises(Conflict, match="legal hold"):
        erase(company)
    assert Run.objects.get(pk=run.pk).address == company.anna.email

    register.lift_hold(hold.pk, actor=company.operator, reason="Settled")
    assert erase(company)["removed"]["runs"] == 1
    assert [entry.verb for entry in trail(event="hold_changed")] == ["place", "lift"]


def test_mail_under_someone_elses_hold_is_left_whole_and_listed(company):
    other = company.customers(1)[0]
    run = company.triage(f"Ask {company.anna.email}.", other)
    register.place_hold(actor=company.operator, email=other.email, reason="A claim")

    result = erase(company)

    assert company.anna.email in Ticket.objects.get(runs=run).text
    assert any(f"legal hold: {run.pk}." in line for line in result["remains"])


def test_a_copy_that_was_asked_for_comes_before_erasure(company):
    company.triage()
    register.open_request(kind="export", actor=company.operator, email=company.anna.email)
    with pytest.raises(Conflict, match="asked for a copy"):
        erase(company)

    export.export_person(actor=company.operator, email=company.anna.email)
    erase(company)
    assert set(PrivacyRequest.objects.values_list("email", "contact_id")) == {("", "")}


def test_a_contact_that_hubspot_has_deleted_is_erased_by_its_id(company, everything):
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    company.triage()
    company.portal.archive(company.anna.contact_id)
    company.triage(sender=SECOND)

    assert erase(company, contact_id=company.anna.contact_id)["removed"]["runs"] == 2
    assert traces(everything(), [company.anna.email, SECOND, "Jansen"]) == []


@pytest.mark.parametrize("kind", ["erase", "export"])
def test_p9_a_request_stays_open_while_hubspot_does_not_answer(company, kind):
    run = company.triage()
    company.portal.edit(company.anna.contact_id, hs_additional_emails=SECOND)
    request = register.open_request(kind=kind, email=SECOND, actor=company.operator)
    api, asked = company.api(Role.PRIVACY_OFFICER), {"email": SECOND, "reason": "Asked"}
    ask = partial(api.post, f"/api/v1/privacy/{kind}/", asked, "application/json")
    company.hubspot.fail("*", "/contacts", status=503, times=None)

    refused = ask()

    assert (refused.status_code, refused.json()["worth_retrying"]) == (409, True)
    assert "Nothing can be exported or erased until HubSpot" in refused.json()["message"]
    assert register.open_requests().get(email=SECOND) == request
    assert trail(event="erasure") == trail(event="data_exported") == []

    company.hubspot.clear_faults()
    assert ask().status_code == 200
    assert not register.open_requests().exists()
    assert VaultItem.objects.filter(run_id=run.pk).exists() == (kind == "export")


def test_an_install_that_has_left_hubspot_erases_and_says_so(company, settings):
    company.triage()
    settings.HUBSPOT_ACCESS_TOKEN = ""

    result = erase(company)

    assert (result["removed"]["runs"], result["hubspot_asked"]) == (1, False)
    assert "could not be asked" in result["remains"][0]


def test_only_a_privacy_officer_erases_and_only_with_a_reason(company):
    company.triage()
    who = {"email": f"Anna <{company.anna.email.upper()}> "}
    operator, officer = (for_user(company.person(r)) for r in (Role.OPERATOR, Role.PRIVACY_OFFICER))
    with pytest.raises(Forbidden):
        erasure.erase_person(actor=operator, reason="Asked", **who)
    with pytest.raises(Invalid, match="reason"):
        erasure.erase_person(actor=officer, reason=" ", **who)
    with pytest.raises(Invalid, match="address or their HubSpot contact id"):
        erasure.erase_person(actor=officer, reason="Asked")

    erasure.erase_person(actor=officer, reason="Anna asked", **who)

    entry = AuditEntry.objects.get(verb="erase_person")
    assert (entry.actor, entry.figures["runs"]) == (officer.id, 1)
    assert entry.data == {"reason": "[name] asked"}


def test_the_command_erases_only_when_confirmed(company, capsys):
    run = company.triage()
    with pytest.raises(CommandError, match="Nothing was erased"):
        call_command("erase_person", email=company.anna.email)
    assert "runs: 1" in capsys.readouterr().out
    assert Run.objects.get(pk=run.pk).emptied_at is None

    call_command("erase_person", email=company.anna.email, reason="Asked", confirm=True)
    assert Run.objects.get(pk=run.pk).address == ""


def test_restoring_an_earlier_backup_does_not_bring_a_person_back(company, servers, everything):
    database = servers.env["INKADER_DATABASE_URL"]
    company.triage()
    other = company.triage(customer=company.customers(1)[0])
    dump = [programs.program("pg_dump"), "--data-only", "--schema=public", database]
    backup = subprocess.run(dump, capture_output=True, check=True).stdout
    later_mail = eml(company.anna.email, "After the backup")
    tickets.submit_raw(later_mail, channel="api", actor=SHELL)
    erase(company)
    assert reapplying.reapply(actor=SHELL) == 0
    empty = "".join(f"DELETE FROM {table};" for table in connection.introspection.table_names())
    script = f"SET session_replication_role = replica; {empty}\n".encode() + backup
    psql = [programs.program("psql"), "-v", "ON_ERROR_STOP=1", database]
    subprocess.run(psql, input=script, capture_output=True, check=True)
    assert traces(everything(), [company.anna.email])

    assert [reapplying.reapply(actor=SHELL) for _ in range(2)] == [1, 0]

    assert not tickets.submit_raw(later_mail, channel="api", actor=SHELL).is_new
    assert traces(everything(), [company.anna.email, "Jansen", company.anna.contact_id]) == []
    assert Run.objects.get(pk=other.pk).address == other.address
