"""Which tickets go to a person without the model seeing them."""

import re
import unicodedata
from datetime import datetime, timedelta
from functools import lru_cache

from agents.mail import footers, notices
from agents.mail.parsing import Mail
from agents.models import Run, Ticket
from agents.runs.stops import Stop
from governance.mail_terms import ADDRESS
from governance.models import Marker
from governance.policy.snapshots import PolicySnapshot
from governance.terms import Kind, Origin
from governance.text import entries

MAX_TEXT = 8000
MAX_AGE = timedelta(hours=24)
FORGED, HAS_LEFT, TOO_OLD = "forged", "has_left", "too_old"
_UNREAD: dict[str, str] = {Kind.BULK: "bulk_mail", Kind.ACCEPTANCE: "calendar_acceptance"}
# "claims@" in an address is no claim.
_ADDRESS_OR_LINK = re.compile(rf"{ADDRESS.pattern}|(?:https?://|www\.)\S*")


def hold_on_arrival(mail: Mail) -> str:
    if mail.forged:
        return FORGED
    if mail.kind == Kind.BOUNCE:
        return "hard_bounce" if mail.hard_bounce else ""
    if mail.kind in _UNREAD:
        return ""
    if mail.encrypted:
        return "encrypted"
    if mail.kind == Kind.AUTO_REPLY and notices.has_left(footers.own_words(mail.text)):
        return HAS_LEFT
    return "too_long" if mail.cut_short or len(mail.text) > MAX_TEXT else ""


def set_aside_if_for_nobody(mail: Ticket) -> None:
    if code := _UNREAD.get(mail.kind):
        raise Stop(Run.StopReason.SET_ASIDE, code)


def screen(run: Run, mails: list[Ticket], policy: PolicySnapshot, now: datetime) -> tuple[str, str]:
    """The code and detail of why a person must take this run, or two empty strings."""
    first = mails[0]
    if run.cleared or run.origin == Origin.AGENT:  # a person has read it, or there is no mail
        return TOO_OLD if now - run.created_at > MAX_AGE else "", ""
    if held := next((mail.held for mail in mails if mail.held), ""):
        successor = held == HAS_LEFT and notices.successor(footers.own_words(first.text))
        return held, f"“{successor}”" if successor else ""
    if _may_be_handled(run, first):
        return "before_restore", ""
    if first.kind == Kind.BOUNCE:
        return "", ""
    if sum(len(mail.text) for mail in mails) > MAX_TEXT:
        return "too_long", ""
    if topic := human_topic(mails, policy):
        return "human_topic", f"“{topic}”"
    if first.kind != Kind.REPLY:  # no model reads it anyway
        return "", ""
    since = first.sent_at if first.channel == Ticket.Channel.HUBSPOT else first.received_at
    if not run.is_simulated and now - (run.created_at if run.rerun_of_id else since) > MAX_AGE:
        return TOO_OLD, ""
    return "", ""


def _may_be_handled(run: Run, mail: Ticket) -> bool:
    """After a restore, polling finds again the mail that the lost install had dealt with."""
    if mail.channel != Ticket.Channel.HUBSPOT or run.rerun_of_id or run.is_simulated:
        return False
    return bool(mail.sent_at.timestamp() < Marker.read("restored_at", 0))


def human_topic(mails: list[Ticket], policy: PolicySnapshot) -> str:
    """The first always-human word or phrase in these mails or their attachments, if any."""
    return _topic_among(" ".join(map(_said_in, mails)), policy)


def has_human_topic(text: str, policy: PolicySnapshot, *, subject: str = "") -> bool:
    """For a mail that is no ticket."""
    return bool(_topic_among(f"{subject} | {footers.without_footers(text)}", policy))


def _topic_among(said: str, policy: PolicySnapshot) -> str:
    topics, exceptions = _topics(policy.human_topics)
    words = _plain(_ADDRESS_OR_LINK.sub(" ", said))
    found = topics.search(exceptions.sub("|", words))
    return found[0] if found else ""


def _said_in(mail: Ticket) -> str:
    words = footers.without_footers(mail.text)
    if mail.kind == Kind.AUTO_REPLY:  # its subject is our own, and it lists whom to ask for what
        return notices.without_directions(words)
    names = (file["name"].replace("_", " ") for file in mail.attached)
    texts = (footers.without_footers(file.get("text", "")) for file in mail.files)
    return " | ".join([mail.subject, words, *names, *texts])


def _plain(text: str) -> str:
    """Without the differences a reader would not see: case, width, accents, line breaks."""
    text = unicodedata.normalize("NFKD", text.casefold()).casefold().replace("\u2019", "'")
    text = re.sub("[\u00ad\u0300-\u036f\u200b-\u200d\u2060\ufeff]", "", text)
    return " ".join(text.replace("-", " ").split())


@lru_cache(maxsize=4)
def _topics(word_list: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The topics, and the phrases marked with "!" in which their words do not count."""
    lines = [_plain(line) for line in entries(word_list) if re.search(r"\w", line)]
    return (
        _any_of([line for line in lines if not line.startswith("!")]),
        _any_of([line.lstrip("! ") for line in lines if line.startswith("!")]),
    )


def _any_of(phrases: list[str]) -> re.Pattern[str]:
    choices = "|".join(re.sub(r"(\\\*)+", r"\\w*", re.escape(phrase)) for phrase in phrases)
    return re.compile(rf"(?<!\w)(?:{choices or '(?!)'})(?!\w)")
