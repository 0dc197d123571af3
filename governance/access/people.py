"""The people who sign in: roles, passwords and authenticator apps. Every change is audited.

Nobody can give a right they lack, or touch the account of someone who has one.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from django_otp.plugins.otp_totp.models import TOTPDevice

from governance.access import bookmarks, invitations, mailboxes, owners, tokens
from governance.access.changes import record_change
from governance.actors import GROUPS, Actor, Can, Role, for_user
from governance.audit.record import record
from governance.errors import Conflict, Forbidden, Invalid
from governance.host import locks
from governance.models import Event, Invitation, Rep
from governance.policy import editing
from governance.text import required_reason
from governance.typed.names import visible

DETAILS = ("username", "first_name", "last_name", "email", "is_active")


@transaction.atomic
def add(details: Mapping[str, Any], *, actor: Actor, reason: str) -> tuple[User, str]:
    """The new user and their one-time link. `details` holds `roles` and any of DETAILS."""
    reason = _begin(actor, reason)
    user = User(is_staff=True)
    _apply(user, {"roles": []} | dict(details), actor)
    _audit("add", user, actor, reason=reason, after=_facts(user))
    link_rep(user, actor=actor, reason=reason)
    return user, invitations.issue(user, actor=actor)


@transaction.atomic
def edit(user_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str) -> User:
    reason = _begin(actor, reason)
    user = _managed(user_id, actor)
    old = _facts(user)
    _apply(user, changes, actor)
    if not owners.operators().exists():
        raise Conflict(_("This is the last operator. Make someone else an operator first."))
    if after := {name: value for name, value in _facts(user).items() if value != old[name]}:
        before = {name: old[name] for name in after}
        _audit("edit", user, actor, reason=reason, before=before, after=after)
    if "email" in after:
        link_rep(user, old_address=old["email"].lower(), actor=actor, reason=reason)
    end_lapsed_access(user, actor=actor, reason=reason)
    return user


def end_lapsed_access(user: User, *, actor: Actor, reason: str) -> None:
    """End whatever this person holds and no longer has the rights for. None of it comes back."""
    owner = for_user(User.objects.get(pk=user.pk))  # afresh: a user object remembers its rights
    for token in tokens.unexpired().filter(owner=user):
        if not owners.covers(owner, token.role):
            tokens.revoke(token.pk, actor=actor, reason=reason)
    # Whoever made a link has seen it, and could use it to take the account over.
    for invitation in Invitation.objects.filter(Q(made_by=user) | Q(user=user)):
        if invitation.made_by and not may_manage(invitation.user, for_user(invitation.made_by)):
            invitation.delete()
    if not owner.can(Can.SEND):
        mailboxes.disconnect(user, actor=actor)
    if owner.can(Can.HALT):
        return
    for bookmark in user.bookmark_set.filter(revoked_at=None):
        bookmarks.revoke(bookmark.pk, actor=actor, reason=reason)
    Invitation.objects.filter(user=user).delete()
    for session in Session.objects.all():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


@transaction.atomic
def invite(user_id: int, *, actor: Actor, reason: str) -> str:
    """A new one-time link. It ends the person's ways in and sessions, and lifts a lockout."""
    reason = _begin(actor, reason)
    user = _managed(user_id, actor)
    _audit("reset_password", user, actor, reason=reason)
    return invitations.issue(user, actor=actor)


@transaction.atomic
def reset_authenticator(user_id: int, *, actor: Actor, reason: str) -> User:
    reason = _begin(actor, reason)
    user = _managed(user_id, actor)
    TOTPDevice.objects.filter(user=user).delete()
    _audit("reset_authenticator", user, actor, reason=reason)
    return user


def audit_own_password(actor: Actor) -> None:
    assert actor.user
    _audit("change_password", actor.user, actor)


def audit_sign_in(actor: Actor, means: str) -> None:
    record(Event.SIGNED_IN, actor=actor, code=means, target=actor.id)


def has_authenticator(user: Any) -> bool:
    return bool(TOTPDevice.objects.filter(user=user.pk, confirmed=True).exists())


@transaction.atomic
def check_code(code: str, *, actor: Actor, enrolling: TOTPDevice | None = None) -> Any:
    """The actor's authenticator if `code` is its present one. Each miss doubles the wait."""
    assert actor.user
    devices = TOTPDevice.objects.select_for_update().filter(user=actor.user.pk)
    device = devices.filter(Q(pk=enrolling.pk) if enrolling else Q(confirmed=True)).first()
    if device is None or not device.verify_token("".join(code.split())):
        return None
    if device.confirmed:
        audit_sign_in(actor, "authenticator")
    else:
        device.confirmed = True
        device.save(update_fields=["confirmed"])
        devices.exclude(pk=device.pk).delete()
        _audit("add_authenticator", actor.user, actor)
    return device


def roles_of(user: User) -> list[Role]:
    names = {group.name for group in user.groups.all()}
    return [role for role in GROUPS if role in names]


def may_manage(user: User, actor: Actor) -> bool:
    roles = [Role.ADMIN] if user.is_superuser else roles_of(user)
    return actor.can(Can.OPERATE) and holds(roles, actor)


def holds(roles: Iterable[str], actor: Actor) -> bool:
    return all(owners.covers(actor, role) for role in roles)


def _begin(actor: Actor, reason: str) -> str:
    actor.require(Can.OPERATE)
    locks.hold(owners.LOCK)  # or two operators could each remove the other
    return required_reason(reason)


def _managed(user_id: int, actor: Actor) -> User:
    user = User.objects.select_for_update(no_key=True).get(pk=user_id)
    if not may_manage(user, actor):
        raise Forbidden(_("This person has rights that you lack, so you cannot change them."))
    return user


def _apply(user: User, changes: Mapping[str, Any], actor: Actor) -> None:
    for name in changes.keys() & DETAILS:
        setattr(user, name, changes[name])
    user.username = ".".join(visible(user.username).split())
    user.email = visible(user.email).lower()
    others = User.objects.exclude(pk=user.pk)
    if "username" in changes and others.filter(username__iexact=user.username).exists():
        raise Invalid(_("Someone already has this user name."), field="username")
    if changes.get("email") and others.filter(email=user.email).exists():
        raise Invalid(_("Someone already has this address."), field="email")
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Invalid.first_in(error) from error
    user.save()
    if "roles" in changes:
        roles = set(changes["roles"])
        if not roles or not roles <= set(GROUPS):
            raise Invalid(_("Choose at least one role."), field="roles")
        if not holds(roles, actor):
            raise Forbidden(_("You cannot give rights that you lack."), field="roles")
        user.groups.set(Group.objects.filter(name__in=roles))


def link_rep(user: User, *, old_address: str = "", actor: Actor, reason: str) -> None:
    """Link the user to the rep with their address, and end the link that their old one made."""
    reps = Rep.objects.filter(Q(user=None) | Q(user=user)).exclude(email="")
    rep = reps.filter(email__iexact=user.email).order_by("-active").first()
    linked = Rep.objects.filter(user=user).first()
    if linked and linked != rep and (rep or (old_address and linked.email.lower() == old_address)):
        editing.edit(linked, {"user": None}, actor=actor, reason=reason)
    if rep:
        editing.edit(rep, {"user": user}, actor=actor, reason=reason)


def _facts(user: User) -> dict[str, Any]:
    return {name: getattr(user, name) for name in DETAILS} | {"roles": roles_of(user)}


def _audit(verb: str, user: User, actor: Actor, **detail: Any) -> None:
    detail |= {"name": user.username, "figures": {"roles": [role.value for role in roles_of(user)]}}
    record_change("user", user.pk, actor=actor, verb=verb, **detail)
