"""The demo's page of mail that was caught instead of delivered."""

from agents.demo.mailbox import MailCatcher
from tests.forms import text_of


def test_only_the_demo_shows_caught_mail_and_a_customers_comes_first(company, settings, tmp_path):
    settings.DATA_DIR, catcher = tmp_path, MailCatcher(folder=tmp_path / "sandbox" / "mail")
    catcher.keep("", [], b"X-Drafted-By: Inkader\nSubject: Re: Quote\n\n<b>Dear Anna</b>")
    catcher.keep("", [], b"Subject: An alert\n\nHalted")
    assert company.browser().get("/admin/demo/sent/").status_code == 404

    settings.IS_DEMO = True
    page = text_of(company.browser().get("/admin/demo/sent/"))

    assert page.index("<b>Dear Anna</b>") < page.index("To colleagues") < page.index("An alert")


def test_a_caught_alert_shows_the_companys_time(company, settings, tmp_path):
    settings.DATA_DIR, settings.IS_DEMO = tmp_path, True
    company.set_policy(time_zone="Europe/Amsterdam")
    alert = b"Date: Mon, 04 Jan 2027 17:48:06 -0000\nSubject: An alert\n\nHalted"
    MailCatcher(folder=tmp_path / "sandbox" / "mail").keep("", [], alert)

    assert "4 Jan 2027, 18:48" in text_of(company.browser().get("/admin/demo/sent/"))
