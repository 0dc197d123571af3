"""A person's signature, booking link and tone."""

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from governance.access.changes import record_change
from governance.actors import Actor, Can
from governance.errors import Invalid
from governance.host import sql
from governance.models import Voice
from governance.policy.snapshots import RepPolicy
from governance.text import storable


def of_user(user: User | None) -> Voice:
    """An empty one if she has set none."""
    return (user and Voice.objects.filter(user=user).first()) or Voice(user=user)


def for_prompt(rep: RepPolicy | None) -> dict[str, str]:
    """Her tone and booking link, if she has a voice."""
    rows = sql.query(sql.VOICE_OF_REP, [rep.id, rep.email]) if rep else []
    return {"tone": rows[0][0], "booking_link": rows[0][1]} if rows else {}


def booking_links() -> list[str]:
    voices = Voice.objects.filter(user__is_active=True).exclude(booking_link="")
    return list(voices.values_list("booking_link", flat=True))


@transaction.atomic
def save(*, signature: str, booking_link: str, tone: str, actor: Actor) -> None:
    """Her own. Nobody edits another's."""
    actor.require(Can.SEND)
    voice = of_user(actor.user)
    after = {
        "signature": "\n".join(line.rstrip() for line in storable(signature).strip().splitlines()),
        "booking_link": booking_link.strip(),
        "tone": " ".join(storable(tone).split()),
    }
    before = {name: getattr(voice, name) for name in after}
    vars(voice).update(after)
    try:
        voice.clean_fields()
    except ValidationError as error:
        raise Invalid.first_in(error) from None
    if before != after:
        voice.save()
        record_change("voice", voice.pk, actor=actor, verb="edit", before=before, after=after)
