"""Whether a mail has been here before.

An id does not settle that. Some senders' systems give every mail the same Message-ID, and two
scripts may both count from 1. The first ticket takes the id's key, and a different mail with that
id takes a key of its own. Keys outlive erasure, so that erased mail cannot come back.
"""

import re
from datetime import timedelta

from django.db.models import Q

from agents.models import Run, Ticket
from governance.actors import Actor
from governance.host import keys
from governance.models import AuditEntry, Event

# Two inboxes that log one mail in HubSpot may give it slightly different times.
_SAME_MOMENT = timedelta(minutes=5)
_LINK = re.compile(r"(?:https?://|www\.|mailto:)\S*")


def key_of(channel: str, external_id: str) -> str:
    return keys.blind("ticket", f"{channel} {external_id}")


def find(ticket: Ticket, actor: Actor, *, has_callers_id: bool) -> Ticket | None:
    """The ticket that this unsaved one repeats. If none, this one gets keys that are free."""
    ticket.external_key = key_of(ticket.channel, ticket.external_id)
    if ticket.message_id and ticket.channel != Ticket.Channel.ADMIN:  # a rehearsal may be repeated
        return _by_message_id(ticket)
    if has_callers_id:
        return _by_callers_id(ticket, actor)
    return next(iter(Ticket.objects.filter(external_key=ticket.external_key)), None)


def was_handed_in_by(actor: Actor, ticket_id: int | None) -> bool:
    runs = list(Run.objects.filter(ticket=ticket_id or 0).values_list("pk", flat=True))
    accepted = AuditEntry.objects.filter(run_id__in=runs, event=Event.TICKET_ACCEPTED)
    return actor.id in accepted.order_by().values_list("actor", flat=True)


def _by_message_id(ticket: Ticket) -> Ticket | None:
    # A Message-ID is the sender's to choose, so it says nothing about another sender's mail.
    mail_id = f"{ticket.sender} {ticket.message_id.strip('<>')}"
    free = [keys.blind("mail", mail_id), keys.blind("mail", f"{mail_id} {_gist(ticket)}")]
    for earlier in Ticket.objects.filter(
        Q(external_key=ticket.external_key) | Q(mail_key__in=free)
    ):
        if earlier.external_key == ticket.external_key or _is_copy(earlier, ticket):
            return earlier
        free.remove(str(earlier.mail_key))
    ticket.mail_key = free[0] if free else None
    return None


def _is_copy(earlier: Ticket, ticket: Ticket) -> bool:
    """Whether two mails with one sender and Message-ID are the same mail."""
    apart = (
        abs(earlier.sent_at - ticket.sent_at) if _is_dated(earlier) and _is_dated(ticket) else None
    )
    if (earlier.channel == Ticket.Channel.HUBSPOT) != (ticket.channel == Ticket.Channel.HUBSPOT):
        # HubSpot gives its own time and its own rendering of the text, and no attachments.
        return not earlier.sender or _gist(earlier) == _gist(ticket)
    if apart is not None and apart > _SAME_MOMENT:
        return False
    if not earlier.sender:  # erased
        return True
    # Tickets with an id of this form were read by an older parser, which gave another text.
    if earlier.external_id == f"{earlier.sender} {earlier.message_id}" and not apart:
        return earlier.subject == ticket.subject
    return _words(earlier) == _words(ticket) and earlier.attachments == ticket.attachments


def _by_callers_id(ticket: Ticket, actor: Actor) -> Ticket | None:
    """A caller's id names one mail. From another token it is a repeat only if it says the same."""
    shared_key = ticket.external_key
    own_key = keys.blind("callers ticket", f"{actor.id} {ticket.external_id}")
    ticket.mail_key = keys.blind("mail", f"{ticket.external_id} {ticket.sender} {_words(ticket)}")
    same = Q(external_key__in=[shared_key, own_key]) | Q(mail_key=ticket.mail_key)
    for earlier in Ticket.objects.filter(same):
        if earlier.external_key != shared_key or earlier.mail_key == ticket.mail_key:
            return earlier
        # Release 0.1.0 gave these tickets no `mail_key`, so compare their words, unless erased.
        is_alike = not earlier.sender or (earlier.sender, _gist(earlier)) == (
            ticket.sender,
            _gist(ticket),
        )
        if (is_alike and not earlier.mail_key) or was_handed_in_by(actor, earlier.pk):
            return earlier
        ticket.external_key = own_key
    return None


def _is_dated(ticket: Ticket) -> bool:
    """Mail without a usable date, and the stand-in for erased mail, is dated at its arrival."""
    return ticket.received_at - ticket.sent_at > timedelta(seconds=1)


def _words(ticket: Ticket) -> str:
    return " ".join(f"{ticket.subject} {ticket.text}".split())


def _gist(ticket: Ticket) -> str:
    """What stays of a mail however its HTML was turned into text."""
    return re.sub(r"[\W_]", "", _LINK.sub("", f"{ticket.subject} {ticket.text}"))
