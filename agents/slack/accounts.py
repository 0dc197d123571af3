"""Who each person is in Slack: the full member of our workspace who has confirmed her address."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from agents.delivery import slack_outbox
from agents.delivery.slack_workspace import Workspace
from agents.models import SlackAccount, SlackMessage
from agents.slack import rendering
from agents.slack.client import SlackError, calling
from governance.access.changes import record_change
from governance.access.owners import people_with
from governance.actors import SYSTEM, Can

CHECK_FOUND, CHECK_MISSING = timedelta(hours=1), timedelta(minutes=5)
CLOCK_SKEW = timedelta(minutes=5)  # between this machine and Slack
NOT_A_COLLEAGUE = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger")


def forget_leavers() -> None:
    """Whoever was switched off, or may no longer review, keeps no card in Slack."""
    slack_outbox.withdraw(slack_outbox.standing().exclude(user__in=people_with(Can.REVIEW)))
    SlackAccount.objects.exclude(user__in=people_with(Can.HALT)).delete()


def next_to_check(ours: Workspace) -> User | None:
    now = timezone.now()
    recent = Q(checked_at__gt=now - CHECK_MISSING) | (
        Q(checked_at__gt=now - CHECK_FOUND) & ~Q(member="")
    )
    fresh = SlackAccount.objects.filter(recent, team=ours.id, address=F("user__email"))
    return people_with(Can.HALT).exclude(pk__in=fresh.values("user")).first()


def of(user: User, ours: Workspace) -> SlackAccount:
    known = SlackAccount.objects.filter(user=user, team=ours.id, address=user.email).first()
    return known or look_up(user, ours)


def look_up(user: User, ours: Workspace) -> SlackAccount:
    before = SlackAccount.objects.filter(user=user).first()
    account = SlackAccount(user=user, address=user.email, team=ours.id)
    try:
        if member := _member_with(user.email, ours):
            account.member, account.name = member["id"], member.get("real_name") or member["name"]
            if before and before.member == account.member:
                account.channel = before.channel
                collect_strays(account.channel, ours, since=before.checked_at)
            else:
                with calling() as slack:
                    opened = slack.conversations_open(users=account.member)
                account.channel = opened["channel"]["id"]
                collect_strays(account.channel, ours)
    except SlackError as error:
        if error.is_down:
            raise
        account.member = account.name = account.channel = ""  # as for "users_not_found"
    with transaction.atomic():
        account.save()
        if account.member != (before.member if before else ""):
            hers = slack_outbox.standing().filter(user=user)
            slack_outbox.replace(hers.exclude(channel__in=["", account.channel]))
            verb = "link_slack" if account.member else "unlink_slack"
            detail = {"name": user.username, "member": account.member}
            record_change("user", user.pk, actor=SYSTEM, verb=verb, **detail)
    return account


def _member_with(address: str, ours: Workspace) -> dict[str, Any] | None:
    if not address:
        return None
    with calling() as slack:
        member: dict[str, Any] = slack.users_lookupByEmail(email=address)["user"]
    # In an Enterprise Grid, a member's own team can be another of the company's workspaces.
    teams = {member.get("team_id"), *member.get("enterprise_user", {}).get("teams", ())}
    is_outsider = ours.id not in teams or any(map(member.get, NOT_A_COLLEAGUE))
    return None if is_outsider or member.get("is_email_confirmed") is False else member


def collect_strays(channel: str, ours: Workspace, *, since: datetime | None = None) -> None:
    """Find messages of ours that the database does not know, or no erasure could reach them.

    One whose answer was lost gets its row back. Any other, as after a restore, is deleted.
    """
    oldest = f"{(since - CLOCK_SKEW).timestamp():.6f}" if since else "0"
    with calling() as slack:
        pages = slack.conversations_history(channel=channel, oldest=oldest, limit=200)
        found = {
            message["ts"]: card_id
            for page in pages
            for message in page["messages"]
            if message.get("user") == ours.bot and (card_id := rendering.card_in(message))
        }
    here = SlackMessage.objects.filter(channel=channel)
    for ts in sorted(found.keys() - set(here.values_list("ts", flat=True))):
        if unanswered := here.filter(card=found[ts], ts="").first():
            here.filter(pk=unanswered.pk).update(ts=ts)
        else:
            delete(channel, ts)


def delete(channel: str, ts: str) -> None:
    try:
        with calling() as slack:
            slack.chat_delete(channel=channel, ts=ts)
    except SlackError as error:
        if error.code != "message_not_found":
            raise
