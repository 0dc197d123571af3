"""The set-up check of signing in and sending, and the test mail that each person sends herself."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from functools import partial
from typing import TypedDict

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone, translation
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from agents.delivery import messages, sending, smtp
from agents.delivery.transport import SendError, Transport
from agents.operations.findings import Finding, advice, failed, ok, try_again
from governance.access import mailboxes, oidc
from governance.access.owners import people_with
from governance.actors import Actor, Can, name_of
from governance.audit.record import content_hash, record
from governance.containment import halts
from governance.errors import Conflict
from governance.mail_terms import encoded
from governance.models import Event, Marker
from governance.policy import snapshots
from governance.reasons import explain

TIMEOUT = 5
AT_ONCE = 3  # the connections that Microsoft 365 allows one SMTP login
RESULTS = "test_mails"


class Result(TypedDict):
    route: str  # a result holds only for the route that was tested
    accepted: bool
    words: str
    at: str


def provider() -> Finding:
    try:
        oidc.discover()
    except oidc.ProviderError as error:
        return failed(str(error), f"{_('Check INKADER_OIDC_ISSUER.')} {try_again()}")
    names = {"provider": oidc.provider().name, "url": oidc.redirect_uri()}
    return ok(_("%(provider)s answers. It must allow the redirect address %(url)s.") % names)


def server() -> Finding:
    mend = _("Set INKADER_EMAIL_URL to your mail server and its login, and restart Inkader.")
    if not settings.EMAIL_URL and mailboxes.are_offered():
        return advice(_("No mail server is set, so Inkader cannot mail alerts to people."), mend)
    if not settings.EMAIL_URL:
        return advice(_("No mail server is set. Drafts can be downloaded but not sent."), mend)
    try:
        with smtp.Smtp().open(TIMEOUT):
            return ok(_("The mail server accepts a connection."))
    except SendError as error:
        return failed(_words_of(error), mend)


def senders() -> dict[str, Finding]:
    """A finding for each person who may send. It makes no call, and reports the last test."""
    results = Marker.read(RESULTS, {})
    return {
        _("Sending as %s") % user.email: _sender(user, results.get(str(user.pk)))
        for user in _senders()
    }


def send_test_mails(*, actor: Actor) -> dict[str, Result]:
    """Have each person mail herself, by the route that her drafts take. Keyed by address."""
    actor.require(Can.OPERATE)
    if halts.is_halted():
        raise Conflict(_("The agent is halted, so no mail goes out."), code="halted")
    users = [user for user in _senders() if not sending.obstacle_for(user)]
    if not users:
        raise Conflict(_("Nobody can send yet, so there is nothing to test."), code="no_senders")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(partial(_test, actor, snapshots.current().language), users))
    Marker.write(RESULTS, {user.pk: each for user, each in zip(users, results, strict=True)})
    return {user.email: each for user, each in zip(users, results, strict=True)}


def _senders() -> list[User]:
    if not sending.is_set_up():
        return []
    return list(people_with(Can.SEND).exclude(email="").order_by("email"))


def _sender(user: User, result: Result | None) -> Finding:
    try:
        transport = sending.transport_for(user.pk, user.email)
    except Conflict as refusal:
        if refusal.code not in sending.MENDED_BY_CONNECTING:
            return failed(str(refusal), _("Until then they can only download drafts."))
        mend = _("Ask %s to connect it, under “Your account”.") % name_of(user)
        if refusal.code == sending.NOT_CONNECTED:
            return advice(_("Their mailbox is not connected."), mend)
        return failed(_("The consent to send from their mailbox has ended."), mend)
    if result is None or result["route"] != _route(user, transport):
        found = _("Sending through %s has not been tested.") % transport.name
        return advice(found, _("Send a test as each rep from the set-up page."))
    ago = timesince(datetime.fromisoformat(result["at"]))
    values = {"route": transport.name, "ago": ago, "words": result["words"]}
    if result["accepted"]:
        return ok(_("%(route)s accepted a test %(ago)s ago: %(words)s") % values)
    return failed(
        _("A test through %(route)s failed %(ago)s ago. %(words)s") % values,
        _("Show this to whoever runs your mail, then test again."),
    )


def _test(actor: Actor, language: str, user: User) -> Result:
    route, accepted = "", False
    try:
        with translation.override(language):
            try:
                transport = sending.transport_for(user.pk, user.email)
                route = _route(user, transport)
                with transport.open(TIMEOUT) as send:
                    record(Event.TEST_MAIL, actor=actor, target=f"user:{user.pk}")
                    words, accepted = send(_test_mail(user, actor)).reply, True
            except SendError as error:
                words = _words_of(error)
            except Conflict as refusal:
                words = str(refusal)
    finally:
        connection.close()  # this thread's own
    return Result(route=route, accepted=accepted, words=words, at=timezone.now().isoformat())


def _test_mail(user: User, actor: Actor) -> EmailMessage:
    message, address = EmailMessage(policy=messages.POLICY), encoded(user.email)
    message["From"] = message["To"] = address
    message["Subject"] = _("A test from Inkader")
    message["Date"] = format_datetime(timezone.now())
    message["Message-ID"] = make_msgid(domain=address.rpartition("@")[2])
    text = _(
        "%(name)s is testing whether Inkader can send as you. If the sender of this mail is not "
        "%(address)s, tell them: customers' answers would go astray."
    )
    message.set_content(text % {"name": actor.name, "address": user.email})
    return message


def _route(user: User, transport: Transport) -> str:
    login = [settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_HOST_USER]
    return content_hash([user.email, transport.name, isinstance(transport, smtp.Smtp) and login])


def _words_of(error: SendError) -> str:
    return f"{explain(error.code)} {error.detail}".strip()
