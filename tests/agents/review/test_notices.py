"""Whatever is left is with someone who can sign in, and she was told."""

from datetime import timedelta

import lxml.html
import pytest
from django.utils import timezone

from agents.demo.model import replies
from agents.models import Card
from agents.operations import hubspot_sync
from agents.review import daily, notices
from governance.alerts import delivery
from governance.models import Alert, Rep
from tests.company import ending, statuses
from tests.pages import text_of

DAY = timedelta(days=1)
OPS = "olga@kadewerk.example"


@pytest.fixture
def told(company, smtp):
    """Does the scheduler's chores, and returns each new notice as (address, text)."""

    def chores():
        notices.watch_owners()
        company.work()
        daily.send_if_due()
        delivery.deliver_due()
        mails = [(each.recipients[0], each.message.get_content()) for each in smtp.messages]
        smtp.messages.clear()
        return mails

    return chores


def who(mails):
    return [address for address, _text in mails]


def inbox_of(company, user, page=""):
    return text_of(company.browser(user).get(f"/admin/inbox/{page}"))


def test_p10_the_owner_is_told_by_mail_and_in_slack_and_reminded_once(desk, sanne, slack, told):
    desk.ask(intent="meeting_request")

    [(address, text)] = told()
    assert address == sanne.email
    for message in (text, str(slack.messages)):
        assert "Tulpenhof: meeting request" in message
        assert desk.url in message
        assert "Anna" not in message
    assert told() == []
    desk.clock.shift(DAY)
    assert ["Still waiting" in text for _address, text in told()] == [True]
    desk.clock.shift(DAY)
    assert told() == []


def test_p10_after_72_hours_it_goes_to_the_deputy_and_then_to_ops(desk, company, daan, told):
    company.set_tool("set_stage", mode="approve")
    desk.ask(company.move(), company.draft())
    told()

    desk.clock.shift(3 * DAY)
    assert who(told()) == [daan.email]
    assert statuses(desk.run) == ["lapsed", "awaiting"]
    assert "Tulpenhof" in inbox_of(company, daan)
    desk.clock.shift(3 * DAY)
    assert who(told()) == [OPS]
    assert "Tulpenhof" in inbox_of(company, company.operator.user)


@pytest.mark.parametrize("how", ["away", "switched off"])
def test_p10_the_work_of_a_rep_who_is_not_there_moves_on(desk, company, sanne, daan, told, how):
    desk.ask()
    told()

    def leave(user):
        if how == "away":
            Rep.objects.filter(user=user).update(away_until=timezone.now() + 7 * DAY)
        else:
            user.is_active = False
            user.save()

    leave(sanne)
    assert who(told()) == [daan.email]
    leave(daan)
    assert who(told()) == [OPS]
    desk.ask(customer=company.customers(1)[0])
    assert who(told()) == [OPS]


def test_a_burst_is_folded(desk, company, sanne, told):
    for customer in company.customers(6):
        desk.ask(customer=customer)
    assert len(told()) == notices.BURST

    desk.clock.shift(notices.BURST_WINDOW)
    [(_address, text)] = told()
    assert "3 cards wait." in text


def test_a_backlog_is_one_message_and_old_mail_of_strangers_is_set_aside(
    desk, company, sanne, told
):
    stranger = company.receive(sender="offers@elsewhere.example")
    runs = [company.receive(customer=customer) for customer in company.customers(12)]
    desk.clock.shift(2 * DAY)

    for run in (stranger, *runs):  # the scheduler looks while the workers catch up
        company.work_on(run)
        notices.send_due()

    [(address, text)] = told()
    assert (address, "12 cards wait." in text) == (sanne.email, True)
    assert ending(stranger) == ("set_aside", "unknown_sender")


def test_a_notice_names_what_waits_and_not_the_thanks_after_it(desk, company, sanne, told):
    desk.ask(intent="question")
    told()
    company.triage_plan(intent="other")

    [(_address, text)] = told()
    assert "Tulpenhof: question. The customer wrote again." in text


def test_a_list_says_why_a_mail_was_held(desk, company, sanne, told):
    for customer in company.customers(2):
        company.receive("Our lawyer will call.", customer)

    [(_address, text)] = told()
    assert text.count("a topic that always goes to a person") == 2


def test_she_can_choose_one_list_a_day(desk, company, sanne, told):
    desk.clock.move_to(timezone.now().replace(hour=12) + DAY)
    told()
    company.browser(sanne).post("/admin/inbox/notices/", {"daily": ""})
    company.triage_plan(company.draft())
    company.triage_plan(customer=company.customers(1)[0])
    assert told() == []

    desk.clock.shift(DAY)
    [(address, text)] = told()
    assert address == sanne.email
    assert "1 card waits." in text
    assert "Inkader knows of no answer to 1 mail." in text


def test_p10_a_mail_that_got_nothing_is_listed_until_she_has_seen_it(desk, company, sanne):
    question = company.triage_plan(summary="Says thanks, and asks about Friday.")
    thanks = company.triage_plan(company.note(customer=(c := company.customers(1)[0])), customer=c)
    company.triage("I am away.", subject="Automatic reply: Hello")
    hers = company.browser(sanne)
    assert hers.get("/admin/inbox/daily/").context["page"].rows == [question, thanks]

    card = text_of(hers.post(f"/admin/inbox/daily/{question.pk}/open/", follow=True))
    hers.post("/admin/inbox/daily/dismiss/", {"run": [thanks.pk]})

    assert "Read the mail and decide" in card
    assert "asks about Friday" in inbox_of(company, sanne)
    assert "No mail waits" in inbox_of(company, sanne, "daily/")


def test_her_own_answer_takes_a_mail_off_the_list(desk, company, sanne):
    Rep.objects.update(email=company.portal.account["owners"][0]["email"])
    company.triage_plan()
    desk.clock.shift(5)
    company.portal.add_mail(company.anna, "Friday is fine.", subject="Re: Quote", outgoing=True)

    hubspot_sync.poll()

    assert "No mail waits" in inbox_of(company, sanne, "daily/")


def test_a_rep_knows_within_100_seconds_of_hubspot(desk, company, sanne):
    company.model.script(replies.plan(company.draft()))
    hubspot_sync.poll_if_due()
    desk.clock.shift(1)
    company.portal.add_mail(company.anna, "Can you do Thursdays?")

    for _ in range(20):
        desk.clock.shift(5)
        hubspot_sync.poll_if_due()
        company.work()

    assert Alert.objects.get(kind="card").link == Card.objects.get().get_absolute_url()


def test_a_rep_lands_in_the_inbox_with_four_links(desk, company, sanne):
    desk.ask()
    hers = company.browser(sanne)

    for address in ("", "approvals/", "handoffs/"):
        page = hers.get(f"/admin/{address}", follow=True)
        assert page.request["PATH_INFO"] == "/admin/inbox/"
    assert len(lxml.html.fromstring(page.text).xpath("//*[@id='nav-sidebar-apps']//a")) == 4
    assert hers.get(f"/admin/approvals/{desk.approval.pk}/").url == desk.url


@pytest.mark.parametrize("how", ["sent", "cancelled", "opted out"])
def test_p10_send_takes_earlier_mail_off_the_daily_list_only_if_it_leaves(desk, company, smtp, how):
    earlier = company.triage_plan()
    desk.ask()
    assert list(daily.listed()) == [earlier]

    desk.send()
    assert not daily.listed()
    if how == "cancelled":
        desk.cancel()
    if how == "opted out":
        company.portal.edit(company.anna.contact_id, hs_email_optout=True)
    desk.wait()

    assert (len(smtp.messages), list(daily.listed())) == (
        (1, []) if how == "sent" else (0, [earlier])
    )
    daily.dismiss([earlier.pk], actor=company.operator)
    company.triage_plan(company.note())
    assert earlier not in daily.listed()


def test_p10_earlier_mail_is_listed_again_while_nobody_knows_if_the_reply_left(desk, company, smtp):
    earlier = company.triage_plan()
    desk.ask()
    smtp.drop_after_next_message()

    desk.send()
    desk.wait()
    assert (ending(desk.run), list(daily.listed())) == (("error", "may_have_happened"), [earlier])

    desk.page()
    desk.press("resolve")
    assert not daily.listed()
    assert Card.objects.get().closed_at
