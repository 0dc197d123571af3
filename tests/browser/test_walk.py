"""An ops-lead's day, in a real browser."""

from email import message_from_bytes

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from agents.models import Handoff
from agents.review.decisions import CANCEL_WINDOW
from governance.containment import halts
from governance.policy import snapshots
from tests.browser.conftest import PASSWORD
from tests.company import statuses

PHONE = {"width": 390, "height": 800}


def button(page, name):
    return page.get_by_role("button", name=name).first


def until_checked(page):
    """An edit is checked a moment later; without a sign-in, Chromium logs that as an error."""
    return page.expect_response("**/check/")


def press_after_the_sign_in_ended(page, name, then_as):
    then_as.set_password(PASSWORD)
    then_as.save(update_fields=["password"])
    Session.objects.all().delete()
    button(page, name).click()
    page.fill("[name=username]", then_as.get_username())
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_url("**/?typed=1")


def test_she_signs_in_and_reads_a_run(company, browser_page, sign_in):
    page = browser_page
    company.go_live()
    company.receive()
    sign_in(page, company.operator.user)
    page.get_by_role("link", name=company.anna.email).click()
    expect(page.get_by_text("There is no plan yet")).to_be_visible()
    company.work()
    expect(page.get_by_text("Still there").first).to_be_visible(timeout=20_000)
    page.get_by_role("link", name="Exact prompt").click()
    expect(page.locator("pre").first).to_contain_text("The budget is approved")


def test_she_edits_cancels_and_sends_a_draft_by_keyboard(
    company, smtp, clock, browser_page, sign_in
):
    page = browser_page
    company.go_live()
    company.triage_plan(company.draft())
    sign_in(page, company.operator.user)
    page.get_by_role("link", name="Cards for you").click()
    page.get_by_role("link", name="Tulpenhof").click()
    page.wait_for_load_state()
    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("We can do it for €950.")
    expect(page.get_by_text("Price: €950")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    page.wait_for_load_state()
    assert page.evaluate("sessionStorage.length") == 0
    button(page, "Cancel sending").click()
    expect(page.get_by_label("Text")).to_have_value("We can do it for €950.")
    button(page, "Send").dblclick()
    expect(button(page, "Cancel sending")).to_be_visible()
    expect(page.get_by_text("already been decided")).to_have_count(0)

    clock.shift(CANCEL_WINDOW)
    company.work()
    (mail,) = smtp.messages
    assert mail.recipients == [company.anna.email]
    assert mail.text == "We can do it for €950."


@pytest.mark.parametrize("is_replaced", [False, True])
def test_her_edits_outlast_the_end_of_her_sign_in(
    company, browser_page, sign_in, smtp, is_replaced
):
    page, user = browser_page, company.operator.user
    company.go_live()
    company.set_tool("append_note", mode="approve")
    run = company.triage_plan(company.note(), company.draft())
    sign_in(page, user)
    page.goto(run.card.get_absolute_url())
    with until_checked(page):
        page.get_by_label("Text").fill("Half of my <b>answer")
    with until_checked(page):
        page.locator("[name=approve]").uncheck()
    if is_replaced:
        company.triage_plan(company.draft())

    press_after_the_sign_in_ended(page, "Send", then_as=user)

    expect(page.get_by_text("Your press did not go through")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    if is_replaced:
        expect(page.get_by_text("Half of my <b>answer")).to_be_visible()
        expect(page.get_by_label("Text")).not_to_have_value("Half of my <b>answer")
    else:
        expect(page.get_by_label("Text")).to_have_value("Half of my <b>answer")
        expect(page.locator("[name=approve]")).not_to_be_checked()
        assert statuses(run) == ["awaiting", "awaiting"]


def test_her_edits_come_back_for_nobody_else(company, browser_page, sign_in, smtp):
    page = browser_page
    company.go_live()
    run = company.triage_plan(company.draft())
    sign_in(page, company.operator.user)
    page.goto(run.card.get_absolute_url())
    with until_checked(page):
        page.get_by_label("Text").fill("Half of my answer")

    press_after_the_sign_in_ended(page, "Send", then_as=company.person("approver"))

    expect(page.get_by_label("Text")).not_to_have_value("Half of my answer")
    expect(page.get_by_text("Half of my answer")).to_have_count(0)
    assert page.evaluate("sessionStorage.length") == 0


def test_she_downloads_a_draft(company, browser_page, sign_in):
    company.go_live()
    run = company.triage_plan(company.draft())
    sign_in(browser_page, company.operator.user)
    browser_page.goto(run.steps.get().approval.get_absolute_url())
    with browser_page.expect_download() as download:
        button(browser_page, "Download").click()
    assert message_from_bytes(download.value.path().read_bytes())["To"] == company.anna.email
    expect(browser_page.get_by_text("Downloaded, not sent")).to_be_visible()
    assert statuses(run) == ["awaiting"]
    button(browser_page, "I have sent it myself").click()
    expect(browser_page.get_by_text("Noted as sent by you")).to_be_visible()
    assert statuses(run) == ["lapsed"]


def test_p3_on_her_phone_no_stray_key_sends_the_mail(company, smtp, browser_page, sign_in):
    page = browser_page
    page.set_viewport_size(PHONE)
    company.go_live()
    run = company.triage_plan(company.move("closedwon"), company.draft())
    sign_in(page, company.operator.user)
    page.goto(run.card.get_absolute_url())
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.get_by_label("Subject").press("Enter")
    page.get_by_label("Reason (optional)").fill("Too soon")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Enter")
    button(page, "Reject all").click()

    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert statuses(run) == ["rejected", "rejected"]


def test_she_resolves_a_handoff(company, browser_page, sign_in):
    page = browser_page
    company.triage("Our lawyer will contact you.")
    sign_in(page, company.operator.user)
    page.get_by_role("link", name="Cards for you").click()
    page.get_by_role("link", name="Tulpenhof").click()
    page.get_by_label("What did you do?").fill("Phoned her")
    press_after_the_sign_in_ended(page, "I finished it in one step", company.operator.user)
    expect(page.get_by_text("Your press did not go through")).to_be_visible()
    button(page, "I finished it in one step").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert Handoff.objects.values_list("resolution", "one_step").get() == ("Phoned her", True)


def test_she_adds_a_stage(company, browser_page, sign_in):
    page = browser_page
    sign_in(page, company.operator.user)
    page.get_by_role("link", name="Stages").click()
    page.locator("a[href$='/stage/add/']:visible").first.click()
    page.fill("[name=label]", "Trial shipment")
    page.select_option("[name=pipeline]", label="Sales Pipeline")
    page.fill("[name=stage_id]", "trial")
    page.fill("[name=use_when]", "They book a first load.")
    page.fill("[name=reason]", "New in HubSpot")
    page.click("[name=_save]")
    expect(page.get_by_text("They book a first load.")).to_be_visible()
    assert snapshots.current().stage("default", "trial").access == "approval"


def test_p4_she_halts_from_her_phone_and_resumes(company, browser_page, sign_in):
    page = browser_page
    page.set_viewport_size(PHONE)
    sign_in(page, company.operator.user)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    with page.expect_navigation():
        button(page, "Halt everything").click()
    assert halts.is_halted()
    run = company.triage()
    assert (run.status, run.model_calls) == ("halted", 0)

    page.goto("/admin/")
    page.get_by_role("link", name="See the halts").click()
    page.locator("#content").get_by_role("link", name="Resume").click()
    expect(page.get_by_text("1 waiting ticket is taken up")).to_be_visible()
    page.fill("[name=reason]", "False alarm")
    button(page, "Resume").click()
    expect(button(page, "Halt everything")).to_be_visible()
    company.work()
    run.refresh_from_db()
    assert run.stop_reason == "goal_reached"
