"""A card as a Slack message. The customer's mail and the draft are never in it.

While deciding from Slack is off, it says no more than an alert does.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from django.contrib.auth.models import User
from django.utils.formats import date_format
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agents.delivery import slack_workspace
from agents.models import Approval, Card, Step
from agents.models.steps import SENT_BY_HAND
from agents.review import cards, comparing, notices
from agents.review.contents import Contents
from agents.review.owners import Roster
from agents.slack import blocks
from agents.slack.blocks import Block
from agents.tools import sends_mail, title_of
from governance.actors import for_user
from governance.containment import halts
from governance.policy import snapshots
from governance.privacy.masking import mask, name_parts
from governance.reasons import explain

Status = Step.Status
MAX_CHANGES = 20  # at two blocks each; Slack takes 50 blocks a message
MAX_OUTCOMES = 10


def render(now: Contents, user: User, news: str = "") -> dict[str, Any]:
    """The `text` and `blocks` of her message about this card."""
    card, roster = now.card, Roster()
    waits = bool(now.waiting or now.handoff)
    is_hers = waits and roster.owner_of(card).includes(for_user(user))
    if is_hers:
        state = dict(Card.News.choices).get(news) or _("Waiting for a person")
        state = " ".join([_("Urgent."), str(state)]) if card.urgent else state
    elif waits:
        state = _("Now with %(name)s") % {"name": roster.whose(card)}
    else:
        state = _("Settled") if card.closed_at else _("Under way")
    subject, status = _subject(now), blocks.lines(state, *_held_back(now))
    parts = [blocks.header(subject, f"card-{card.pk}"), blocks.section(status, *_outcomes(now))]
    if is_hers:
        parts += _in_full(now) if slack_workspace.allows_deciding() else []
        parts += _left_for_the_admin(now)
    parts.append(blocks.actions(blocks.link(_("Open the card"), card.get_absolute_url())))
    return {"text": blocks.escaped(f"{subject}. {status}", 300), "blocks": parts}


def card_in(message: dict[str, Any]) -> int | None:
    """Which card a message of ours in Slack's history is about."""
    first = (message.get("blocks") or [{}])[0]
    found = re.fullmatch(r"card-([0-9]{1,18})", first.get("block_id", ""))
    return int(found[1]) if found else None


def _subject(now: Contents) -> str:
    kept = [run for run in now.own_runs if not run.emptied_at]
    if not kept:
        return str(now.card)
    main = notices.main_run(now.card)
    run = main if main in kept else kept[-1]
    names = [run.contact_name]
    return mask(notices.subject_of(run), [*name_parts(names), *names])


def _held_back(now: Contents) -> Iterator[str]:
    for step in (approval.step for approval in now.waiting):
        if step.code not in ("", _verdict_of(step)):
            is_mail = sends_mail(step)
            what = _("Your mail was not sent.") if is_mail else _("Your change was not made.")
            yield f"{what} {explain(step.code)}"


def _verdict_of(step: Step) -> str:
    return str(step.judgement["verdict"]["code"]) if step.judgement else ""


def _outcomes(now: Contents) -> list[str]:
    """What became of all that has waited on the card, wherever it was decided."""
    steps = (step for run in now.own_runs if not run.emptied_at for step in run.steps.all())
    asked = (step for step in steps if hasattr(step, "approval") and step.status != Status.AWAITING)
    told = [(f"{title_of(step)}: {_outcome(step)}", step.approval.decided_by) for step in asked]
    told += [(_("Resolved"), handoff.resolved_by) for handoff in now.resolved]
    return [f"{what} ({who})" if who else what for what, who in told[-MAX_OUTCOMES:]]


def _outcome(step: Step) -> str:
    if step.code == SENT_BY_HAND:
        return _("Sent by hand")
    if step.status in (Status.LAPSED, Status.FAILED):
        return f"{step.get_status_display()}. {explain(step.code)}"
    of_mail: dict[str, str] = {
        Status.APPROVED: _("About to be sent"),
        Status.DONE: _("Sent"),
        Status.HANDED_OFF: _("May have been sent"),
    }
    return (sends_mail(step) and of_mail.get(step.status)) or step.get_status_display()


def _left_for_the_admin(now: Contents) -> list[Block]:
    unshown = now.changes[MAX_CHANGES if slack_workspace.allows_deciding() else 0 :]
    titles = ", ".join(dict.fromkeys(title_of(each.step) for each in unshown))
    said = blocks.lines(
        titles and _("To decide: %(steps)s.") % {"steps": titles},
        now.draft and _("A draft waits on the card, beside its sources."),
        *dict.fromkeys(run.why_left for run in now.handed_off),
    )
    return [blocks.section(said)] if said else []


def _in_full(now: Contents) -> list[Block]:
    run, differences = notices.main_run(now.card), comparing.differences_on(now.waiting)
    note = cards.note_on(now.card)
    about = blocks.lines(
        " · ".join(filter(None, [run.contact_name, run.deal_name])),
        run.summary,
        note and _("Handed on, with this note:"),
        note,
    )
    warnings = blocks.lines(
        now.changes
        and halts.is_halted(*run.customers)
        and _("The agent is halted. No mail goes out, and an approved step waits."),
        differences and _("Changed in HubSpot since this was proposed:"),
        *(f"{row.what}: {_short(row.then)} → {_short(row.now)}" for row in differences),
    )
    parts = [blocks.section(text) for text in (about, warnings) if text]
    approvable = []
    for approval in now.changes[:MAX_CHANGES]:
        words = _change(approval.step)
        obstacle = _obstacle(now, approval, is_whole=blocks.fits(words) and blocks.fits(warnings))
        buttons = [_button(_("Reject"), blocks.REJECT, now, [approval])]
        if not obstacle:
            approvable.append(approval)
            buttons.insert(0, _button(_("Approve"), blocks.APPROVE, now, [approval]))
        parts += [blocks.section(obstacle, words), blocks.actions(*buttons)]
    if len(approvable) == len(now.changes) > 1:
        label = _("Approve all changes")
        parts.append(blocks.actions(_button(label, blocks.APPROVE, now, approvable)))
    return parts


def _obstacle(now: Contents, approval: Approval, *, is_whole: bool) -> str:
    """She can approve here only what the message shows whole."""
    if snapshots.current().dry_run:
        return _("Dry-run is on, so this cannot be sent or approved.")
    if now.has_mail_since(approval):
        return _(
            "The customer has written again since this was proposed. Read the newest mail first."
        )
    if approval.step.change.get("asks"):
        return _("This needs more details from you, so approve it on the card.")
    return "" if is_whole else _("This is too long for Slack, so approve it on the card.")


def _change(step: Step) -> str:
    words = step.change.get("words", {})
    day = words.get("day") and date_format(date.fromisoformat(words["day"]), "j M Y")
    named = (words.get(key) for key in ("subject", "name", "stage", "address"))
    record = words.get("deal") or words.get("contact") or words.get("company")
    return blocks.lines(
        " · ".join(filter(None, [title_of(step), record])),
        "new" in words and f"{words['old'] or '–'} → {words['new'] or '–'}",
        words.get("along"),
        " · ".join(filter(None, [*named, day and _("due %(day)s") % {"day": day}])),
        step.change.get("after", {}).get("body"),
        f"{step.reason} {explain(_verdict_of(step))}".strip(),
    )


def _short(value: str) -> str:
    return Truncator(value or "–").chars(200)


def _button(label: str, action: str, now: Contents, approvals: list[Approval]) -> Block:
    value = " ".join([now.version, *(str(each.pk) for each in approvals)])
    return blocks.button(label, action, value, "primary" if action == blocks.APPROVE else "")
