"""What waits on a card, when the customer or someone else writes."""

from datetime import timedelta

import pytest

from agents.demo.model import replies
from agents.intake import tickets
from agents.models import Card, Run
from agents.operations import hubspot_sync
from governance.models import Alert
from tests.agents.intake.scoping import told_to_model
from tests.company import ending, statuses, trail
from tests.desk import BODY
from tests.pages import text_of

LOST = "closedlost"


def write(company, text, *steps, **mail):
    company.model.responder = lambda request: replies.plan(*steps)
    return company.triage(text, **mail)


def to_customer(smtp):
    return [each for each in smtp.messages if "X-Drafted-By" in each.message]


def test_p10_thanks_in_advance_leaves_the_draft_and_one_press_settles_both(desk, company, smtp):
    desk.ask()
    thanks = write(company, "PS: thanks in advance")

    assert (thanks.card, statuses(desk.run)) == (desk.run.card, ["awaiting"])
    assert "has changed, so nothing was done" in desk.send()
    assert "PS: thanks in advance" in desk.page()
    desk.send()
    desk.wait()

    assert len(to_customer(smtp)) == 1
    assert Card.objects.get().closed_at
    assert "No mail waits" in text_of(desk.client.get("/admin/inbox/daily/"))


def test_p10_a_new_draft_replaces_the_old_and_only_a_change_to_the_same_field_does(desk, company):
    company.set_tool("schedule_follow_up", mode="approve")
    company.set_tool("set_stage", mode="approve")
    desk.ask(company.task(), company.move(LOST), company.draft())

    later = write(company, "On second thoughts, yes.", company.move(), company.draft("Glad."))

    assert statuses(desk.run) == ["awaiting", "lapsed", "lapsed"]
    assert statuses(later) == ["awaiting", "awaiting"]
    refused = desk.send(body="Typed into the old draft")
    assert "What you typed Typed into the old draft" in refused.replace("typedTyped", "typed Typed")
    assert desk.form["body"] == ["Glad."]
    assert "written again since this was proposed" in refused
    desk.send()
    desk.wait()
    assert [ending(run) for run in (desk.run, later)] == [
        ("superseded", "replaced"),
        ("goal_reached", "done"),
    ]


@pytest.mark.parametrize("route", ["handed in", "logged in HubSpot"])
def test_p7_mail_after_send_holds_it_back_and_she_is_told(desk, company, smtp, route):
    desk.ask()
    desk.send()
    company.model.responder = lambda request: replies.plan()
    if route == "handed in":
        company.receive("Wait, one more thing.")
    else:
        company.portal.add_mail(company.anna, "Wait, one more thing.", subject="Re: Quote")
    desk.wait()

    assert (to_customer(smtp), statuses(desk.run)) == ([], ["awaiting"])
    assert "Your mail was not sent" in Alert.objects.get(kind="held_back").text
    page = desk.page()
    assert "Wait, one more thing." in page
    assert desk.form["body"] == [BODY]
    desk.press("send")
    desk.wait(timedelta(minutes=2))
    assert [each.text for each in to_customer(smtp)] == [BODY]


def test_her_edits_outlive_the_draft_that_a_newer_one_replaced(desk, company):
    desk.ask()
    desk.send()
    write(company, "And for 40 pallets?", company.draft("Also for 40."))

    assert BODY in desk.page()
    assert desk.form["body"] == ["Also for 40."]


def another_thread(company):
    write(company, "Thanks", subject="Invoice 12")


def a_colleague(company):
    anna = company.anna
    bram = company.portal.add_customer("bram@tulpenhof.example", company_id=anna.company_id)
    company.portal.link(bram.contact_id, anna.deal_id)
    write(company, "Thanks", customer=bram)


def another_deal(company):
    write(company, "Thanks", deal_id=company.portal.add_deal(company.anna))


def a_forgery(company):
    raw = (
        f"From: {company.anna.email}\nSubject: Re: Quote\n"
        "Authentication-Results: mx.kadewerk.example; dmarc=fail header.from=tulpenhof.example\n"
        "\nCancel everything."
    )
    mail = tickets.submit_raw(raw.encode(), channel="api", actor=company.operator).ticket
    assert mail.held == "forged"


def a_new_years_wish(company):
    company.portal.add_mail(company.anna, "Cheers!", subject="Happy new year", outgoing=True)
    hubspot_sync.poll()


@pytest.mark.parametrize(
    "other", [another_thread, a_colleague, another_deal, a_forgery, a_new_years_wish]
)
def test_p10_other_mail_touches_nothing(desk, company, smtp, other):
    company.set_tool("set_stage", mode="approve")
    ask = replies.step("ask_human", "Which rate?")
    desk.ask(company.move("closedwon"), company.draft(), ask, intent="question")
    desk.clock.shift(5)

    other(company)
    company.work()

    assert list(desk.run.card.runs.all()) == [desk.run]
    assert Run.objects.get(pk=desk.run.pk).handoff.resolved_at is None
    desk.send()
    desk.wait()
    assert company.portal.get(company.anna.deal_id)["dealstage"] == "closedwon"
    assert len(to_customer(smtp)) == 1
    assert Card.objects.get(pk=desk.run.card_id).closed_at


def test_p7_a_move_is_not_approved_past_a_mail_that_no_poll_has_found(desk, company):
    company.set_tool("set_stage", mode="approve")
    desk.ask(company.move("closedwon"))
    company.portal.add_mail(company.anna, "We chose another forwarder.", subject="Re: Quote")

    refused = desk.press("confirm")
    company.work()

    assert "nothing was done" in refused
    assert "We chose another forwarder." in refused
    assert (company.hubspot.writes, trail(desk.run, event="approved")) == ([], [])


def test_p10_a_threat_that_joined_is_not_resolved_unseen(desk, company):
    desk.ask(replies.step("ask_human", "Which rate?"))
    threat = company.triage("Our lawyer will contact you.")

    refused = desk.press("resolve")

    assert "Our lawyer will contact you." in refused
    assert Run.objects.get(pk=threat.pk).handoff.resolved_at is None
    assert "The customer wrote again" in Alert.objects.latest("pk").text
    desk.press("resolve")
    assert Card.objects.get().closed_at


def test_p10_each_rep_of_one_company_has_her_own_card(desk, company, sanne, daan):
    bram = company.portal.add_customer("bram@tulpenhof.example", company_id=company.anna.company_id)
    company.portal.edit(bram.deal_id, hubspot_owner_id=company.portal.add_owner("Joris Bakker"))
    hubspot_sync.poll_if_due()

    runs = [company.triage("Our lawyer will call.", each) for each in (company.anna, bram)]

    assert [run.card.rep.name for run in runs] == ["Sanne de Wit", "Joris Bakker"]


def test_earlier_mail_is_context_but_held_mail_is_not(desk, company):
    write(company, "Can you do Thursdays?", company.note("Asks for Thursdays."), company.draft())
    company.portal.add_mail(company.anna, "Our lawyer will call.", subject="Re: Quote")
    hubspot_sync.poll()
    desk.wait(timedelta(minutes=2))

    ticket = told_to_model(company, text="And Fridays?")

    assert [mail["text"] for mail in ticket["earlier"]["mails"]] == ["Can you do Thursdays?"]
    assert "Asks for Thursdays." in ticket["earlier"]["done"][0]
    assert "lawyer" not in str(ticket)


def test_p6_a_later_run_on_the_card_does_not_write_the_same_note(desk, company):
    desk.ask(company.note(), company.draft())

    later = write(company, "PS: thanks", company.note())

    assert (statuses(later), len(company.hubspot.writes)) == (["skipped"], 1)


def test_a_flood_under_many_subjects_makes_one_card(desk, company):
    company.set_policy(runs_per_customer_per_hour=1)
    for number in range(4):
        write(company, "Hello", subject=f"Subject {number}")

    assert Card.objects.get().runs.count() == 3
