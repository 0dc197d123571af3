"""From a draft to the letter that one person sends: her edits, her name and its recipients."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.delivery import files, messages
from agents.delivery.messages import Letter
from agents.delivery.transport import SendError
from agents.intake import bounds, concerns
from agents.models import Approval, Run, Step
from agents.review import binding, freshness, signing, uploads
from governance.access import voices
from governance.actors import Actor, Can
from governance.audit.record import content_hash
from governance.errors import Conflict, Forbidden, Invalid
from governance.models import AuditEntry, Event
from governance.policy import snapshots
from governance.reasons import explain
from governance.text import storable, tidy

MAX_SUBJECT, MAX_BODY = 200, 20_000
DOWNLOAD_WINDOW = timedelta(minutes=10)  # after that its facts are no longer known to hold


class Text(NamedTuple):
    """What a person can change in a draft."""

    subject: str
    body: str
    cc: Sequence[str] = ()
    files: Sequence[int] = ()  # from `uploads.store`
    additions: str = ""  # the digest of those that she saw. With none, they are as they stand.


class Additions(NamedTuple):
    """What code puts below her text."""

    signature: str
    quotation: str

    @property
    def digest(self) -> str:
        return content_hash(list(self))[:20]


def text_for(approval: Approval, actor: Actor) -> Text:
    """The draft as this person is shown it: with any saved edits, and signed by her."""
    saved = approval.mail or _chosen_before(approval) | approval.basis["after"]
    body = signing.signed_by(actor, saved["body"], saved.get("sender_name", ""))
    file_ids = [file["id"] for file in saved.get("files", ())]
    return Text(saved["subject"], body, saved.get("cc", []), file_ids)


def _chosen_before(approval: Approval) -> dict[str, Any]:
    """A redraft keeps the copies and files that a person chose for the draft that it replaces."""
    step_id = approval.step.run.redraft_of_id
    if before := step_id and Approval.objects.filter(step=step_id).first():
        saved = before.mail or _chosen_before(before)
        return {name: saved[name] for name in ("cc", "files") if name in saved}
    return {}


def additions_to(approval: Approval, actor: Actor) -> Additions:
    return Additions(voices.of_user(actor.user).signature, signing.quotation_for(approval))


def attached_to(approval: Approval, file_ids: Sequence[int]) -> list[files.Attached]:
    """Only a file that was added to a draft for this same mail can go with it."""
    runs = Run.objects.filter(ticket=approval.step.run.ticket_id).values_list("pk", flat=True)
    return files.described(file_ids, list(runs)) if file_ids else []


def letter_of(approval: Approval, text: Text, actor: Actor) -> Letter:
    additions = additions_to(approval, actor)
    return Letter(
        sender=actor.user.email if actor.user else "",
        sender_name=" ".join(actor.name.split()),
        to=approval.basis["recipient"],
        cc=list(dict.fromkeys(text.cc)),
        subject=" ".join(storable(text.subject).split()),
        body=tidy(text.body),
        signature=additions.signature,
        quotation=additions.quotation,
        files=attached_to(approval, text.files),
    )


def is_edited(approval: Approval, letter: Letter, actor: Actor) -> bool:
    """Whether its words differ from the agent's, the name under them apart."""
    drafted = approval.basis["after"]
    theirs = [drafted["subject"], signing.signed_by(actor, drafted["body"])]
    return " ".join(theirs).split() != f"{letter['subject']} {letter['body']}".split()


def keep_edits(approval: Approval, text: Text, actor: Actor) -> None:
    letter = letter_of(approval, text, actor)
    if letter != letter_of(approval, text_for(approval, actor), actor):
        approval.mail = letter
        approval.save(update_fields=["mail"])


def offered_cc(approval: Approval) -> list[str]:
    """The others on the customer's mail: the only further people that a draft may go to."""
    if (ticket := approval.step.run.ticket) is None:
        return []
    mail = ticket.with_followers()[-1]
    policy = snapshots.current()
    others = [*(each for each in mail.to if not bounds.is_colleague(each, policy)), *mail.cc]
    known = (approval.basis["recipient"], mail.sender)
    return [each for each in dict.fromkeys(others) if each not in known and _is_address(each)]


def _is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return messages.ENCODED_WORD not in text


def checked_letter(approval: Approval, text: Text, actor: Actor) -> Letter:
    actor.require(Can.SEND)
    letter = letter_of(approval, text, actor)
    if not _is_address(letter["sender"]):
        raise Invalid(_("Your account has no mail address to send from."))
    if not _is_address(letter["to"]):
        raise Invalid(_("The contact's address in HubSpot is not a valid mail address."))
    if messages.ENCODED_WORD in f"{letter['subject']} {letter['sender_name']}":
        raise Invalid(_("Leave “=?” out of the subject and your name."), field="subject")
    if not 0 < len(letter["subject"]) <= MAX_SUBJECT:
        raise Invalid(_("Give a subject of at most 200 characters."), field="subject")
    if not 0 < len(letter["body"]) <= MAX_BODY:
        raise Invalid(_("Give a text of at most 20,000 characters."), field="body")
    if not set(letter["cc"]) <= set(offered_cc(approval)):
        raise Invalid(_("Only those who got the customer's mail can be added."), field="cc")
    if len(letter["files"]) < len(set(text.files)):
        raise Conflict(explain(files.GONE), code=files.GONE)
    uploads.require_within_limits([file["size"] for file in letter["files"]])
    if text.additions not in ("", Additions(letter["signature"], letter["quotation"]).digest):
        message = _("Your signature or the quoted mail has changed. Look at it again, then send.")
        raise Conflict(message, code="card_changed")
    _require_not_halted(approval)
    return letter


def _require_not_halted(approval: Approval) -> None:
    with freshness.asking_hubspot():
        is_halted = concerns.hold(approval.step.run)
    if is_halted:
        raise Conflict(_("The agent is halted, so no mail goes out."), code="halted")


def last_download(approval: Approval) -> AuditEntry | None:
    step = approval.step
    entries = AuditEntry.objects.filter(run_id=step.run_id, step_id=step.pk, event=Event.DOWNLOADED)
    return entries.order_by("pk").last()


def is_downloadable(approval: Approval, actor: Actor) -> bool:
    entry = last_download(approval)
    return bool(
        entry
        and approval.step.status == Step.Status.AWAITING
        and entry.actor == actor.id
        and timezone.now() < entry.at + DOWNLOAD_WINDOW
        and entry.data.get("approval_digest") == binding.digest_of(approval)
    )


def file_of(approval_id: int, *, actor: Actor) -> bytes:
    """A downloaded draft as an .eml file. It can be fetched again, in case it never arrived."""
    actor.require(Can.SEND)
    approval = Approval.objects.select_related("step__run__ticket").get(pk=approval_id)
    if not is_downloadable(approval, actor):
        raise Forbidden(_("This draft was not released to you, or that was too long ago."))
    _require_not_halted(approval)
    try:
        message = messages.message_for(approval.step, approval.mail)
    except SendError as error:
        raise Conflict(explain(error.code), code=error.code) from error
    message["X-Unsent"] = "1"  # Outlook then opens it as a draft
    del message["Message-ID"]  # with ours, it would not count as her answer once HubSpot logs it
    return message.as_bytes()
