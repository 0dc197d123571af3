"""The less usual cards: a team's, a stage that asks, a company's field, a mail that has left."""

import pytest

from agents.demo.model import replies
from agents.demo.slack.sandbox import Fault
from agents.operations import slack_check
from governance.models import Alert, Team
from tests import forms
from tests.agents.field_tools.conftest import Tools
from tests.company import NEXT_STAGE, statuses, trail
from tests.slack_messages import buttons_on, labels_on, words_of


def test_each_of_a_team_gets_its_card_until_one_of_them_takes_it(deciding, company):
    lotte = deciding.join(company.person("approver", first_name="Lotte"))
    url = f"/admin/governance/team/{Team.objects.get(name='Finance').pk}/change/"
    forms.save(deciding.desk.client, url, members=[deciding.daan.pk, lotte.pk])
    run = company.triage("Invoice 2026-0412 shows the surcharge twice.")
    deciding.tick()
    assert [len(deciding.of(each)) for each in (deciding.daan, lotte, deciding.sanne)] == [1, 1, 0]
    assert "Anna" in words_of(deciding.of(deciding.daan)[0])

    company.browser(lotte).post(f"{run.card.get_absolute_url()}take/")
    deciding.tick()

    [his], [hers] = deciding.of(deciding.daan), deciding.of(lotte)
    assert words_of(his).endswith("Now with Lotte")
    assert ("Anna" in words_of(his), "Anna" in words_of(hers)) == (False, True)


def test_p7_a_stage_that_asks_for_a_value_is_approved_on_the_card(deciding, company):
    company.portal.require_property(NEXT_STAGE, "hs_priority")
    deciding.press("Approve", deciding.ask())
    deciding.tick()

    [message] = deciding.of(deciding.sanne)
    assert "needs more details from you" in words_of(message)
    assert labels_on(message) == ["Reject", "Open the card"]
    forged = buttons_on(message)[0] | {"action_id": "approve"}
    answer = deciding.sandbox.click(deciding.members[deciding.sanne], message, forged)
    deciding.tick()
    assert "This stage requires 'Priority'" in words_of(answer)
    assert (statuses(deciding.desk.run), company.hubspot.writes) == (["awaiting"], [])


def test_p7_a_change_to_a_company_names_the_company(deciding, company):
    Tools(company).live("set_city", "company.city", mode="approve")

    message = deciding.ask(replies.step("set_city", value="Delft"))

    assert "Set City · Tulpenhof\n– → Delft" in words_of(message)


def test_a_mail_shows_as_sent_while_its_run_waits_for_her_inboxs_copy(chat, company, workspace):
    rita, browser = workspace.join()
    chat.ask(company.draft())
    chat.desk.send(browser)
    chat.tick()

    chat.tick(31)

    assert len(workspace.sandbox.sent_folders[rita.email]) == 1
    assert "Under way\nDraft a mail: Sent (rita)" in words_of(chat.of(chat.sanne)[0])


@pytest.mark.parametrize("error", ["accesslimited", "org_login_required", "token_expired"])
def test_a_refusal_that_is_not_about_her_loses_no_card(chat, error):
    chat.sandbox.faults["users.lookupByEmail"].append(Fault(200, error))
    chat.desk.ask()
    chat.tick()
    assert error in slack_check.app().found

    chat.tick(31)

    assert len(chat.of(chat.sanne)) == 1
    assert trail(verb="unlink_slack") == []


def test_a_later_thanks_does_not_stand_for_the_change_that_waits(deciding, company):
    deciding.ask(summary="She accepts the quote.")
    company.triage_plan(summary="She says thanks.")
    deciding.tick(times=2)

    [message] = deciding.of(deciding.sanne)
    assert "She accepts the quote." in words_of(message)
    assert "thanks" not in words_of(message)


def test_p10_a_card_from_the_daily_list_is_nowhere_called_done(chat, company):
    company.go_live()
    run, browser = company.triage_plan(company.note()), company.browser()
    card = browser.post(f"/admin/inbox/daily/{run.pk}/open/").url
    browser.post(f"{card}decide/", {"action": "hand_on", "rep": chat.sanne.rep.pk})
    chat.tick(times=2)

    told = [
        words_of(chat.of(chat.sanne)[-1]),
        Alert.objects.filter(kind="handoff").latest("pk").text,
        *(forms.text_of(browser.get(url)) for url in (card, "/admin/inbox/?show=all")),
    ]
    assert ["Read the mail and decide" in each for each in told] == [True] * 4
    assert not any("plan is done" in each for each in told)
