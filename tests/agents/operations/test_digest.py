"""The morning digest."""

from datetime import UTC, datetime, timedelta

from agents.operations import digest
from governance.alerts import delivery
from governance.audit import seal, verify
from governance.models import Alert, Marker
from governance.privacy.masking import mask

HOUR = timedelta(hours=1)


def test_the_digest_tells_of_yesterday_once_a_day_at_the_companys_hour(company, slack, clock):
    clock.move_to(datetime(2100, 1, 4, 23, 30, tzinfo=UTC))  # the fifth, in Amsterdam
    company.triage()
    company.triage(sender="stranger@elsewhere.example")
    company.triage("Our lawyer will write.")
    seal.seal()
    head = seal.head()
    clock.move_to(datetime(2100, 1, 6, 6, 30, tzinfo=UTC))
    company.triage()
    sent = []

    for _ in range(3):
        digest.send_if_due()
        sent.append(Alert.objects.filter(kind="digest").count())
        clock.shift(2 * HOUR)
    for _ in Alert.objects.all():  # Slack takes one message a pass
        delivery.deliver_due()

    assert sent == [0, 1, 1]
    texts = (message["blocks"][0]["text"]["text"] for message in slack.messages)
    [text] = (each for each in texts if "digest" in each)
    assert "digest for 2100-01-05. The agent is in dry-run." in text
    assert "Done: 1. Set aside: 1. Went to a person: 1." in text
    assert "Cards that wait now: 1." in text
    assert "of USD 25.00" in text
    assert verify.parse_head(text.splitlines()[-1]) == head


def test_a_mail_whose_steps_still_wait_went_to_a_person_and_is_one_card(company, clock):
    company.go_live()
    company.set_policy(digest_hour=0)
    company.set_tool("set_stage", mode="approve")
    company.triage_plan(company.move(), company.draft())
    clock.shift(24 * HOUR)

    digest.send_if_due()

    text = Alert.objects.get(kind="digest").text
    assert "Done: 0. Set aside: 0. Went to a person: 1.\nCards that wait now: 1." in text


def test_no_digest_on_the_day_of_install(company, clock):
    company.set_policy(digest_hour=0)
    clock.move_to(Marker.objects.get(name=Marker.INSTALLED).at)  # the tests may span midnight
    digest.send_if_due()
    assert not Alert.objects.exists()

    clock.shift(25 * HOUR)
    digest.send_if_due()

    assert Alert.objects.get().kind == "digest"


def test_a_head_that_looks_like_personal_data_arrives_whole(company, clock, monkeypatch):
    head = seal.Head(123456, "0612345678".ljust(64, "a"))
    assert mask(str(head)) != str(head)
    monkeypatch.setattr(seal, "head", lambda: head)
    company.set_policy(digest_hour=0)
    clock.shift(25 * HOUR)

    digest.send_if_due()

    assert Alert.objects.get().text.endswith(str(head))
