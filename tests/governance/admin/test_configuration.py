import json
from datetime import date

import pytest
from django.contrib.admin.models import LogEntry

from governance.actors import Role
from governance.alerts import outbox
from governance.models import (
    Exclusion,
    Intent,
    OutsideAgent,
    Pipeline,
    Policy,
    Prompt,
    Rep,
    Stage,
    ToolContract,
)
from governance.policy import editing, snapshots
from tests.company import NEXT_STAGE, ending, trail
from tests.forms import opened, save, text_of
from tests.pages import queries_for

POLICY = "/admin/governance/policy/1/change/"


def url_of(row, view="change"):
    return f"/admin/governance/{row._meta.model_name}/{row.pk}/{view}/"


@pytest.fixture
def browser(company):
    return company.browser()


def test_an_edit_is_audited_and_in_force_at_once(company, browser):
    assert browser.get("/admin/governance/policy/").url == POLICY
    save(browser, POLICY, human_topics="quote\r\nlawyer")

    entry = trail(event="config_changed")[-1]
    assert (entry.actor, entry.figures["fields"]) == (company.operator.id, ["human_topics"])
    assert json.loads(entry.detail)["reason"] == "Agreed on Monday"
    assert snapshots.current().human_topics == "quote\nlawyer"
    assert ending(company.triage()) == ("escalated", "human_topic")


def test_saving_an_untouched_form_changes_nothing(company, browser):
    agent = OutsideAgent(name="Scout", tools=["set_stage", "append_note"])
    editing.add(agent, actor=company.operator, reason="New")
    before = len(trail())
    for model in (Policy, Prompt, Intent, ToolContract, Pipeline, Stage, Rep, OutsideAgent):
        assert save(browser, url_of(model.objects.first())).status_code == 302, model
    assert len(trail()) == before


def test_an_edit_needs_a_reason(browser):
    assert save(browser, POLICY, usd_per_day="30", reason=" ").status_code == 200
    assert snapshots.current().usd_per_day == 25


def test_a_form_opened_earlier_does_not_undo_a_later_edit(company, browser):
    stale = opened(browser, POLICY)
    company.set_policy(usd_per_day=5, inbox_logs_mail=True, human_topics="tender")

    save(browser, POLICY, stale, digest_hour="7")

    policy = snapshots.current()
    assert (policy.usd_per_day, policy.inbox_logs_mail, policy.human_topics) == (5, True, "tender")
    assert policy.digest_hour == 7


def test_a_stale_form_does_not_give_an_outside_agent_its_tool_back(company, browser):
    save(
        browser,
        "/admin/governance/outsideagent/add/",
        name="Scout",
        tools=["append_note", "set_stage"],
        pipelines=["default"],
    )
    agent = OutsideAgent.objects.get()
    assert (agent.tools, agent.pipelines) == (["append_note", "set_stage"], ["default"])
    stale = opened(browser, url_of(agent))
    company.edit(agent, tools=[])
    save(browser, url_of(agent), stale, enabled=None)
    rule = snapshots.current().agents[agent.pk]
    assert (rule.tools, rule.enabled) == ((), False)


def test_the_services_refusal_is_an_error_on_the_form(browser):
    # Only the service checks the pair, since the form shows the pipeline and id read-only.
    stage = Stage.objects.get(stage_id=NEXT_STAGE)
    Stage.objects.filter(pk=stage.pk).update(stage_id="")
    response = save(browser, url_of(stage), use_when="They name a budget")
    assert "cannot be blank" in text_of(response)
    assert b"They name a budget" in response.content
    assert Stage.objects.get(pk=stage.pk).use_when == stage.use_when


def test_p2_the_forms_only_tighten(company, browser):
    tool = ToolContract.objects.get(name="set_stage")
    save(browser, POLICY, dry_run="")
    save(browser, url_of(tool), mode="live")
    browser.post("/admin/tools/set_stage/restrict/", {"mode": "live"})
    assert (snapshots.current().dry_run, snapshots.current().tools["set_stage"].mode) == (
        True,
        "dry_run",
    )

    company.go_live()
    browser.post("/admin/tools/set_stage/restrict/", {"mode": "approve"})
    browser.post("/admin/going-live/dry-run/")

    assert (snapshots.current().dry_run, snapshots.current().tools["set_stage"].mode) == (
        True,
        "approve",
    )
    assert trail()[-1].actor == company.operator.id


def test_history_says_who_what_and_why(company, browser):
    colleague = company.person(Role.OPERATOR, first_name="Otto")
    save(company.browser(colleague), POLICY, digest_hour="6", reason="Early <b>shift</b>")
    save(browser, POLICY, digest_hour="9", reason="Too early")

    page = text_of(browser.get(url_of(Policy.objects.get(), "history")))

    newer, older = page.split("Otto")
    assert "Too early What Before After Hour of the morning digest 6 9" in newer
    assert "Early <b>shift</b> What Before After Hour of the morning digest 8 6" in older


def test_only_an_operator_reverts_and_never_out_of_dry_run(company, browser):
    company.set_policy(dry_run=False, usd_per_day=10)
    url = url_of(Policy.objects.get(), f"history/{Policy.history.latest().pk}")
    company.set_policy(dry_run=True, usd_per_day=40)

    viewer = company.browser(company.person(Role.VIEWER))
    assert viewer.post(url, {"reason": "Mine"}).status_code == 403
    browser.post(url, {"reason": ""})
    assert snapshots.current().usd_per_day == 40

    browser.post(url, {"reason": "Too dear"})
    assert (snapshots.current().usd_per_day, snapshots.current().dry_run) == (10, True)
    assert json.loads(trail()[-1].detail)["reason"] == "Too dear"


def test_an_exclusion_is_added_and_removed_with_a_reason(company, browser):
    save(browser, "/admin/governance/exclusion/add/", kind="domain", value=" @Tulpenhof.example")
    assert ending(company.triage()) == ("set_aside", "excluded")
    save(browser, url_of(Exclusion.objects.get(), "delete"))
    assert ending(company.triage())[0] == "goal_reached"
    assert [entry.verb for entry in trail(code="exclusion")] == ["add", "remove"]
    assert not LogEntry.objects.exists()


def test_what_the_agent_needs_cannot_be_removed_and_nothing_in_bulk(browser):
    legal, question = (Intent.objects.get(name=name) for name in ("legal", "question"))
    assert "cannot be removed" in text_of(save(browser, url_of(legal, "delete")))
    bulk = {"action": "delete_selected", "_selected_action": question.pk, "post": "yes"}
    browser.post("/admin/governance/intent/", bulk)
    assert Intent.objects.filter(pk__in=[legal.pk, question.pk]).count() == 2


def test_the_delete_button_follows_the_word_order_of_the_language(browser):
    legal, question = (Intent.objects.get(name=name) for name in ("legal", "question"))
    dutch = browser.get(url_of(question), headers={"accept-language": "nl"})
    assert "Intentie verwijderen" in text_of(dutch)
    assert dutch.text.count(url_of(question, "delete")) == 1
    assert "Delete intent" in text_of(browser.get(url_of(question)))
    assert "Delete intent" not in text_of(browser.get(url_of(legal)))


def test_a_rep_who_is_away_gets_a_deputy(browser):
    rep, deputy = Rep.objects.first(), Rep.objects.create(owner_id="7", name="Daan")
    save(browser, url_of(rep), away_until="2030-05-06", deputy=deputy.pk)
    rep.refresh_from_db()
    assert (rep.away_until, rep.deputy) == (date(2030, 5, 6), deputy)


def test_syncing_keeps_her_words_and_says_when_hubspot_fails(company, browser, settings):
    company.set_stage(NEXT_STAGE, label="Has budget", use_when="They name a budget")
    browser.post("/admin/stages/sync/")
    stage = Stage.objects.get(stage_id=NEXT_STAGE)
    assert (stage.label, stage.use_when) == ("Has budget", "They name a budget")

    settings.HUBSPOT_ACCESS_TOKEN = ""
    browser.post("/admin/stages/sync/")
    assert "Nothing was synced" in text_of(browser.get("/admin/governance/stage/"))


def test_alerts_show_their_link_and_delivery(browser, slack):
    outbox.send("test", "HubSpot is <slow>", link="/admin/halts/1/resume/")
    response = browser.get("/admin/governance/alert/")
    assert "HubSpot is <slow> Open Sending" in text_of(response)
    assert b'href="/admin/halts/1/resume/"' in response.content


def test_lists_take_no_more_queries_with_more_rows(company, browser):
    lists = ["governance/stage", "governance/rep", "governance/alert", "people", "tokens", "tools"]
    lists += ["halts", "governance/policy/1/history"]

    def grow(number):
        company.set_policy(digest_hour=number)
        outbox.send("test", "Hello", link="/admin/", about=number)
        company.api()
        Rep.objects.create(owner_id=number, user=company.person(Role.VIEWER), name="Rep")
        Stage.objects.create(pipeline=Pipeline.objects.first(), stage_id=number, label="Stage")
        return [queries_for(browser, f"/admin/{each}/") for each in lists]

    assert grow(1) == grow(2)
