"""Signing in through a provider: an independent one, and stand-ins for Microsoft and Google."""

from datetime import datetime, time, timedelta
from io import StringIO
from operator import attrgetter
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from agents.operations.backup import safeguarding
from governance.access import bookmarks, people
from governance.audit import safeguards
from governance.containment import halts
from governance.models import AuditEntry, Identity, Mailbox
from governance.policy import snapshots
from tests.company import REASON, trail
from tests.forms import accept, save, text_of
from tests.workspace import (
    VENDORS,
    answer_of,
    come_back,
    is_in,
    leave_for_provider,
    provider_from,
    sign_in,
)

RITA, OLGA = "rita@kadewerk.example", "olga@kadewerk.example"
PASSWORD = "quiet yellow ferry ramp"
both = pytest.mark.parametrize("workspace", VENDORS, indirect=True)


@pytest.fixture
def independent(workspace, settings, monkeypatch):
    """Sets the claims of an account at oidc-provider-mock."""
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from oidc_provider_mock import _app, run_server_in_thread

    # Its last release for Python 3.11 is written for Authlib's server as it was before 1.10.
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(FlaskOAuth2Request, name, moved, raising=False)
    for name, read in {
        "get_client_claims": lambda self, client: {"iss": self.get_jwt_config(None)["iss"]},
        "resolve_client_private_key": lambda self, client: self.get_jwt_config(None)["key"],
    }.items():
        monkeypatch.setattr(_app.OpenIDCode, name, read)

    with run_server_in_thread(require_nonce=True) as server:
        url = f"http://localhost:{server.server_port}"
        client = {"OIDC_CLIENT_ID": "inkader", "OIDC_CLIENT_SECRET": "any"}
        settings.OIDC = provider_from(client | {"OIDC_ISSUER": url})
        yield lambda subject, **claims: requests.put(f"{url}/users/{subject}", json=claims)


def asked_in(redirect):
    return {name: value for name, (value,) in parse_qs(urlsplit(redirect.url).query).items()}


def test_the_subject_that_used_the_link_gets_in_and_her_address_does_not(workspace, independent):
    link = workspace.invite()
    independent("first", email=RITA)
    independent("second", email=RITA)
    independent("stranger", email="rita@elsewhere.example")
    assert "has no access" in text_of(sign_in("first"))
    assert "not one of the company's" in text_of(come_back(leave_for_provider(link), "stranger"))
    assert come_back(leave_for_provider(link), "", action="deny").status_code == 403

    assert is_in(come_back(leave_for_provider(link), "first").client)

    assert Client().get(link).status_code == 410
    assert not is_in(sign_in("second").client)
    independent("first", email="married@kadewerk.example")
    page = sign_in("first", "/auth/login/?next=/admin/runs/")
    assert (page.request["PATH_INFO"], page.context["user"].username) == ("/admin/runs/", "rita")
    assert [entry.code for entry in trail(event="signed_in")] == ["provider"] * 2
    assert (len(trail(verb="bind")), Mailbox.objects.count(), User.objects.count()) == (1, 0, 2)


@both
def test_only_a_sender_is_asked_to_send_and_for_nothing_wider(workspace):
    sending = {
        "microsoft": " offline_access Mail.Send",
        "google": " https://www.googleapis.com/auth/gmail.send",
    }[workspace.vendor]
    rep = asked_in(leave_for_provider(workspace.invite()))
    viewer = asked_in(leave_for_provider(workspace.invite("vera", "viewer")))
    daily = asked_in(Client().get("/auth/login/"))

    assert rep["scope"] == "openid email profile" + sending
    assert viewer["scope"] == daily["scope"] == "openid email profile"
    assert rep["code_challenge_method"] == "S256"
    assert all(rep[name] != daily[name] for name in ("state", "nonce", "code_challenge"))


@pytest.mark.parametrize(
    ("workspace", "claims"),
    [
        ("microsoft", {"tid": "another tenant"}),
        ("microsoft", {"idp": "https://sts.example/a-guests-tenant/"}),
        ("microsoft", {"oid": None}),
        ("microsoft", {"aud": "another-app"}),
        ("microsoft", {"iss": "https://login.example"}),
        ("microsoft", {"nonce": "an earlier one"}),
        ("google", {"exp": 1}),
        ("google", {"hd": None}),
        ("google", {"hd": "elsewhere.example"}),
        ("google", {"email_verified": False}),
    ],
    indirect=["workspace"],
)
def test_a_token_that_is_not_the_companys_leaves_the_link_working(workspace, claims):
    link = workspace.invite()
    workspace.provider.claims = claims
    page = come_back(leave_for_provider(link), RITA)
    assert (page.status_code, is_in(page.client), Identity.objects.count()) == (403, False, 0)

    workspace.provider.claims = {}
    assert is_in(come_back(leave_for_provider(link), RITA).client)


def test_an_answer_works_once_and_in_the_browser_that_asked(workspace):
    workspace.join()
    leaving = Client().get("/auth/login/?next=//elsewhere.example/")
    answer, other = answer_of(leaving, RITA), Client()
    assert "another browser" in text_of(other.get(answer))
    assert other.get("/auth/callback/").status_code == 403
    assert not is_in(other)

    assert leaving.client.get(answer).url == "/admin/"
    assert leaving.client.get(answer).status_code == 403


def test_a_refusal_without_a_state_is_called_one_and_its_words_are_not_shown(workspace):
    browser = Client().get("/auth/login/").client
    page = browser.get("/auth/callback/?error=access_denied&error_description=Phone+this+number")
    assert (page.status_code, is_in(browser)) == (403, False)
    assert "it was cancelled or refused" in text_of(page)
    assert "Phone this number" not in text_of(page)


def test_a_link_that_ends_on_the_way_or_an_account_that_is_taken_binds_nothing(workspace, clock):
    workspace.join()
    link = workspace.invite("bram")
    assert "Someone else already" in text_of(come_back(leave_for_provider(link), RITA))
    clock.shift(timedelta(days=3, minutes=-1))
    leaving = leave_for_provider(link)
    clock.shift(timedelta(minutes=2))
    assert "has expired" in text_of(come_back(leaving, "bram@kadewerk.example"))
    assert Identity.objects.get().user.username == "rita"


def test_the_provider_does_not_get_past_an_authenticator(workspace):
    TOTPDevice.objects.create(user=workspace.join()[0])
    assert sign_in(RITA).request["PATH_INFO"] == "/admin/authenticator/code/"


def test_a_sign_in_by_work_account_ends_in_the_night_and_a_bookmark_does_not(
    workspace, company, clock
):
    company.set_policy(time_zone="Asia/Tokyo")
    day = timezone.now().date() + timedelta(days=2)
    clock.move_to(datetime.combine(day, time(9), snapshots.current().zone))
    rita, browser = workspace.join()
    with_password = company.browser()
    bookmark = bookmarks.issue(name="Phone", actor=company.operator, reason=REASON, owner=rita)

    clock.shift(timedelta(hours=18, minutes=50))
    assert is_in(browser)
    clock.shift(timedelta(minutes=20))
    assert (is_in(browser), is_in(with_password)) == (False, True)

    browser.post(bookmarks.path_of(bookmark))
    assert halts.is_halted()
    assert is_in(sign_in(RITA).client)


@both
def test_someone_with_a_password_connects_only_her_own_account(workspace, company):
    browser = company.browser()
    assert "not the one of your address" in text_of(workspace.connect(browser, RITA))
    workspace.provider.unticks_sending = True
    assert "did not let Inkader send" in text_of(workspace.connect(browser, OLGA))
    assert is_in(sign_in(OLGA).client)

    workspace.provider.unticks_sending = False
    assert "Your mailbox is connected" in text_of(workspace.connect(browser, OLGA))
    stored = str([*Mailbox.objects.values_list("sealed"), *AuditEntry.objects.values()])
    assert not any(token in stored for token in workspace.provider.grants)

    page = browser.post("/admin/account/disconnect/", follow=True)
    assert "Your mailbox is not connected" in text_of(page)


@pytest.mark.parametrize("end", ["leaves", "demoted", "new link"])
def test_her_tokens_go_with_her_right_to_send(workspace, company, end):
    rita, browser = workspace.join()
    assert Mailbox.objects.count() == 1
    if end == "new link":
        people.invite(rita.pk, actor=company.operator, reason=REASON)
    else:
        change = {"is_active": None} if end == "leaves" else {"roles": "viewer"}
        save(company.browser(), f"/admin/people/{rita.pk}/", **change)

    assert Mailbox.objects.count() == 0
    assert is_in(browser) == is_in(sign_in(RITA).client) == (end == "demoted")


def test_passwords_go_off_once_all_can_do_without_and_a_command_gets_her_back(workspace, company):
    bram, olga = accept(workspace.invite("bram"), PASSWORD), company.browser()

    def switch_off():
        return text_of(olga.post("/admin/people/passwords/off/", {"reason": "SSO"}, follow=True))

    def log_in(name):
        browser = Client()
        browser.post("/admin/login/", {"username": name, "password": PASSWORD})
        return is_in(browser)

    workspace.connect(olga, OLGA)
    assert "cannot sign in with Microsoft yet: bram" in switch_off()
    assert log_in("bram")
    workspace.connect(bram, "bram@kadewerk.example")

    assert "Passwords are off" in switch_off()

    assert not log_in("bram")
    assert is_in(sign_in("bram@kadewerk.example").client)
    assert 'name="password"' not in Client().get("/admin/login/").text
    assert not is_in(accept(workspace.invite()))
    user = User.objects.get(username="bram")
    user.set_password(PASSWORD)  # as `inkader changepassword` does
    user.save()
    assert not log_in("bram")

    call_command("invite", stdout=(said := StringIO()))
    assert is_in(accept(said.getvalue().split()[-1], PASSWORD))
    assert log_in("ops")
    verbs = ["passwords_off", "passwords_on"]
    assert [entry.verb for entry in trail(verb__in=verbs)] == verbs


def test_a_restore_brings_back_no_account_or_mailbox_that_was_ended(workspace, company):
    (rita, _), (_, bram) = workspace.join(), workspace.join("bram")
    in_backup = [*Identity.objects.all(), *Mailbox.objects.all()]
    link = people.invite(rita.pk, actor=company.operator, reason=REASON)
    come_back(leave_for_provider(link), "rita.new@kadewerk.example")
    bram.post("/admin/account/disconnect/")
    safeguards.save()
    journal = safeguards.read()
    for row in in_backup:
        row.save()
    assert is_in(sign_in(RITA).client)

    safeguarding.withdraw_access(journal, actor=company.operator)

    assert not is_in(sign_in(RITA).client)
    assert is_in(sign_in("rita.new@kadewerk.example").client)
    assert is_in(sign_in("bram@kadewerk.example").client)
    assert Mailbox.objects.count() == 0


def test_a_provider_that_is_down_or_not_set_is_said_so(workspace, settings):
    assert "Sign in with Microsoft" in text_of(Client().get("/admin/login/"))
    leaving = Client().get("/auth/login/")
    answer = answer_of(leaving, RITA)
    workspace.sandbox.stop()
    try:
        page = leaving.client.get(answer)
    finally:
        workspace.sandbox.start()
    assert (page.status_code, "could not be reached" in text_of(page)) == (503, True)

    settings.OIDC = None
    assert Client().get("/auth/login/").status_code == 404
    assert "Sign in with" not in text_of(Client().get("/admin/login/"))
