"""What an erasure leaves for the officer to judge, or for a legal hold to let go of."""

import io
import re
import zipfile
from functools import partial

import pytest
from django.contrib.auth.models import User

from agents.evaluation import examples, trials
from agents.gdpr import erasure, mentions, register
from agents.models import Rehearsal, Ticket
from agents.operations import field_tools
from governance.audit import seal, verify
from governance.containment import halts
from governance.errors import Conflict
from governance.models import Halt, Policy, Prompt, Rule
from governance.policy import editing, snapshots
from tests.agents.gdpr.erasing import erase, is_open, listed, prompt_of
from tests.company import trail
from tests.pages import text_of


def test_p9_the_request_stays_open_until_the_officer_has_judged_each_bare_name(company, everything):
    company.triage()
    company.edit(Prompt.objects.get(), text="Be brief.\nNever offer Anna Jansen a discount.")
    one, other = company.customers(2)
    about_her = company.triage("Mrs Jansen of Vlierstraat 12 sent me. A quote, please.", one)
    halt = halts.halt(actor=company.operator, customer=other.customer, reason="Jansen is suing")
    browser = company.browser()

    result, url = erase(company)

    assert (result["complete"], is_open()) == (False, True)
    assert company.anna.email not in everything()
    assert set(listed(browser, url)) == {"prompt:1", f"halt:{halt.pk}", f"run:{about_her.pk}"}
    assert "Mrs Jansen of Vlierstraat 12 sent me." in text_of(browser.get(url))
    with pytest.raises(Conflict, match="has begun"):
        register.close_request(result["request"], actor=company.operator, reason="Enough")

    run = {"place": f"run:{about_her.pk}"}
    refusal = browser.post(f"{url}redact/", run | {"also": "Vlierstr. 12"}, follow=True)
    assert "Nothing was redacted" in refusal.text
    browser.post(f"{url}redact/", run | {"also": "vlierstraat 12"})
    assert "no longer names them" in browser.post(f"{url}redact/", run, follow=True).text
    browser.post(f"{url}redact/", {"place": "prompt:1"})
    assert is_open()
    browser.post(f"{url}redact/", {"place": f"halt:{halt.pk}"})

    assert not is_open()
    assert Ticket.objects.get(runs=about_her).text.startswith("Mrs [erased] of [erased] sent me.")
    assert snapshots.current().prompt == "Be brief.\nNever offer [erased] a discount."
    assert [word for word in ("jansen", "vlierstraat") if word in everything()] == []
    assert len(trail(verb="redact")) == 3
    seal.seal()
    assert verify.verify().faults == []


def test_p9_a_name_can_be_redacted_from_a_rules_conditions(company, everything):
    by = {"actor": company.operator, "reason": "Asked"}
    company.triage()
    field_tools.make_readable(of="deal", name="hs_next_step", **by)
    steps = ["Anna Jansen", "Call Anna Jansen", "Wait"]
    when = [{"field": "deal.hs_next_step", "op": "in", "value": steps}]
    rule = editing.add(Rule(name="Careful", when=when, then="ask", enabled=False), **by)
    trials.start(
        trials.prepare("shipped", rule_ids=[rule.pk], actor=by["actor"]), actor=by["actor"]
    )
    trials.cancel(Rehearsal.objects.latest("pk").pk, actor=company.operator)
    company.edit(rule, enabled=True)
    browser = company.browser()

    _result, url = erase(company)
    for place in listed(browser, url):
        browser.post(f"{url}redact/", {"place": place})

    assert not is_open()
    assert snapshots.current().rules[str(rule.pk)].when[0].values == ("Call [erased]", "Wait")
    assert "anna jansen" not in everything()


def test_a_settings_history_keeps_a_reason_that_was_redacted(company):
    reason = f"Complaint by {company.anna.email}"
    editing.edit(Policy.objects.get(), {"digest_hour": 9}, actor=company.operator, reason=reason)

    erase(company)

    page = company.browser().get("/admin/governance/policy/1/history/")
    assert "Complaint by [erased]" in text_of(page)


def test_a_namesake_keeps_their_halt(company):
    company.triage()
    namesake = company.portal.add_customer("anna.jansen@elders.example", last_name="Jansen")
    reason, by = "Anna Jansen disputes an invoice", {"actor": company.operator, "reason": "Asked"}
    by["reason"] = reason
    halts.halt(customer=f"contact-{namesake.contact_id}", customer_name="Anna Jansen", **by)
    firm = halts.halt(customer=namesake.customer, **by)
    browser = company.browser()

    _result, url = erase(company)

    assert listed(browser, url) == [f"halt:{firm.pk}"]
    browser.post(f"{url}keep/", {"place": f"halt:{firm.pk}"})
    assert not is_open()
    assert [row.reason for row in Halt.objects.all()] == [reason, reason]
    assert [entry.data["reason"] for entry in trail(event="halted")] == [reason, reason]


def test_p9_a_hold_wins_and_the_erasure_finishes_when_it_lifts(company, everything):
    ops, (held, free) = company.operator, company.customers(2)
    hers = company.triage()
    examples.add(mail="Ship the quillberries.", lesson="Ask when.", run_id=hers.pk, actor=ops)
    shown = company.triage("A quote, please.", held)
    naming = company.triage(f"Ask {company.anna.email}.", held, subject="Something else")
    not_held = company.triage("A quote, please.", free)
    hold = register.place_hold(actor=ops, email=held.email, reason="A claim")
    exact = prompt_of(shown)

    result, url = erase(company)

    assert f"legal hold: {shown.pk}, {naming.pk}." in result["remains"][-1]
    assert (prompt_of(shown), is_open()) == (exact, True)
    assert "quillberries" in exact
    assert "quillberries" not in prompt_of(not_held)
    assert "goes on when the hold is lifted" in company.browser().get(url).text

    register.lift_hold(hold.pk, actor=ops, reason="Settled")

    assert not is_open()
    assert [each for each in ("quillberries", company.anna.email) if each in everything()] == []


@pytest.mark.parametrize("is_held_first", [True, False])
def test_p9_a_bare_name_under_a_hold_is_judged_once_the_hold_lifts(company, is_held_first):
    ops, (held, free) = company.operator, company.customers(2)
    company.triage()
    kept, other = (company.triage("Mrs Jansen sent me.", each) for each in (held, free))
    place_hold = partial(register.place_hold, actor=ops, email=held.email, reason="A claim")
    if is_held_first:
        place_hold()
    preview = erasure.preview(actor=ops, email=company.anna.email)
    assert preview["remains"][-1].endswith(f"legal hold: {kept.pk}.") == is_held_first
    _result, url = erase(company)
    hold, browser = place_hold(), company.browser()

    assert listed(browser, url) == [f"run:{other.pk}"]
    assert "goes on when the hold is lifted" in browser.get(url).text
    browser.post(f"{url}redact/", {"place": f"run:{other.pk}"})
    assert is_open()

    register.lift_hold(hold.pk, actor=ops, reason="Settled")

    assert (is_open(), listed(browser, url)) == (True, [f"run:{kept.pk}"])
    browser.post(f"{url}redact/", {"place": f"run:{kept.pk}"})
    assert (is_open(), "Jansen" in prompt_of(kept)) == (False, False)


@pytest.mark.parametrize("is_on_everyone", [True, False])
def test_p9_a_hold_on_the_erased_or_on_everyone_stops_the_review(company, is_on_everyone):
    company.triage()
    run = company.triage("Mrs Jansen sent me.", company.customers(1)[0])
    _result, url = erase(company)
    browser = company.browser()
    email = "" if is_on_everyone else company.anna.email
    hold = register.place_hold(actor=company.operator, email=email, reason="An inquiry")

    stale = browser.post(f"{url}redact/", {"place": f"run:{run.pk}"}, follow=True, HTTP_REFERER=url)

    for page in (stale, browser.get(url)):
        assert text_of(page).count("stops the rest of this erasure") == 1
        assert not re.search("Redact|Close the request|nothing below", text_of(page))
    assert "Jansen" in prompt_of(run)
    register.lift_hold(hold.pk, actor=company.operator, reason="Ended")
    assert listed(browser, url) == [f"run:{run.pk}"]
    assert "A legal hold" not in browser.get(url).text


def test_p9_an_erasure_that_waited_for_one_hold_waits_for_a_later_one_on_her(company):
    by, held = {"actor": company.operator, "reason": "A claim"}, company.customers(1)[0]
    run = company.triage(f"Ask {company.anna.email}.", held)
    first = register.place_hold(email=held.email, **by)
    erase(company)
    hers = register.place_hold(email=company.anna.email, **by)

    register.lift_hold(first.pk, **by)
    assert (is_open(), company.anna.email in prompt_of(run)) == (True, True)

    register.lift_hold(hers.pk, **by)
    assert (is_open(), company.anna.email in prompt_of(run)) == (False, False)


def test_the_preview_names_what_the_erasure_will_wait_for_and_no_namesake(company):
    by, other = {"actor": company.operator, "reason": "A claim"}, company.customers(1)[0]
    company.triage()
    namesake = company.portal.add_customer("anna.jansen@elders.example", last_name="Jansen")
    company.triage("A quote, please. Regards, Anna Jansen", namesake)
    company.triage("A quote, please.", other)
    halts.halt(customer=other.customer, customer_name="Oak", **by | {"reason": "Jansen is suing"})
    for each in (namesake, other):
        register.place_hold(email=each.email, **by)

    preview = erasure.preview(actor=company.operator, email=company.anna.email)
    result, url = erase(company)

    for remains in (preview["remains"], result["remains"]):
        (line,) = (line for line in remains if "stays open" in line)
        assert line.endswith("The halt is on: Oak.")
    assert "the reason of a halt on Oak." in company.browser().get(url).text


def test_the_preview_names_held_runs_that_quote_her_or_that_hubspot_has_since_linked(company):
    words = "We have decided to postpone the purchase until the new warehouse has been completed."
    by, other = {"actor": company.operator, "reason": "A claim"}, company.customers(1)[0]
    company.triage(words)
    kees = company.portal.add_customer("kees@tulpenhof.example", company_id=company.anna.company_id)
    quoting = company.triage(f"See below.\n\n> {words}", kees)
    naming = company.triage(f"Ask {company.anna.email}.", other)
    for email in (kees.email, "work@oak.example"):
        register.place_hold(email=email, **by)
    company.portal.edit(other.contact_id, hs_additional_emails="work@oak.example")

    preview = erasure.preview(actor=company.operator, email=company.anna.email)

    assert preview["remains"][-1].endswith(f"legal hold: {quoting.pk}, {naming.pk}.")
    assert preview["remains"][-1] in erase(company)[0]["remains"]


def test_the_preview_skips_a_held_run_that_the_erasure_skips(company):
    company.triage()
    User.objects.create(username="other-anna", first_name="Anna", last_name="de Wit")
    kees = company.portal.add_customer("kees@tulpenhof.example", company_id=company.anna.company_id)
    company.triage("Your mrs anna sent me.", kees)
    register.place_hold(email=kees.email, actor=company.operator, reason="A claim")

    preview = erasure.preview(actor=company.operator, email=company.anna.email)

    assert not any("stays open" in line for line in preview["remains"])
    assert erase(company)[0]["complete"]


def test_mail_that_she_sends_after_her_erasure_is_no_part_of_it(company):
    held = company.customers(1)[0]
    company.triage(f"Ask {company.anna.email}.", held)
    hold = register.place_hold(actor=company.operator, email=held.email, reason="A claim")
    erase(company)
    later = company.triage("Anna Jansen again.")

    register.lift_hold(hold.pk, actor=company.operator, reason="Settled")

    assert (Ticket.objects.get(runs=later).text, is_open()) == ("Anna Jansen again.", False)


def test_a_bare_name_goes_into_an_export_only_if_the_officer_ticks_it(company):
    company.triage()
    mail = "Hi Tom. Mrs. A. Jansen pays late, as do we. Send me wombleberries."
    run = company.triage(mail, company.customers(1)[0])
    browser = company.browser()
    url = browser.post("/admin/privacy/", {"kind": "export", "email": company.anna.email}).url
    assert "Mrs. A. Jansen pays late" in browser.get(url).text

    def report(**form):
        archive = browser.post(f"{url}download/", form).content
        return zipfile.ZipFile(io.BytesIO(archive)).read("report.html").decode()

    without, ticked = report(), report(include=f"run:{run.pk}")

    assert ("pays late" in without, "1 text has a name like yours" in without) == (False, True)
    assert ">Mrs. A. Jansen pays late, as do we.<" in ticked
    assert [word for word in ("Hi Tom", "wombleberries") if word in ticked] == []


def test_the_index_follows_the_audit_trail_and_reads_no_run_twice(
    company, django_assert_max_num_queries
):
    run = company.triage("Our lawyer will send a claim.", company.customers(1)[0])
    seal.seal()
    mentions.catch_up()
    assert mentions.runs_holding(["Anna Jansen"]) == set()

    company.api().post(
        f"/api/v1/handoffs/{run.handoff_id}/resolve/",
        {"reason": "Anna Jansen called"},
        "application/json",
    )
    seal.seal()
    mentions.catch_up()

    assert mentions.runs_holding(["Anna Jansen"]) == {run.pk}
    with django_assert_max_num_queries(8):
        mentions.catch_up()
