"""`/inkader halt` and `/inkader status`. Resuming stays in the admin."""

import re
from html import unescape

from django.utils.formats import number_format
from django.utils.translation import gettext as _

from agents.operations import halt_overview, health
from agents.review import contents
from agents.review.owners import Roster
from agents.slack import blocks
from agents.slack.blocks import Block
from governance.actors import Actor, Can
from governance.alerts import links
from governance.containment import budgets, halts
from governance.models import Breaker
from governance.policy import snapshots
from governance.reasons import explain
from governance.text import MAX_REASON, storable
from governance.typed.names import visible

HALT_WORDS, RESUME_WORDS = ("halt", "stop"), ("resume", "hervat", "hervatten")
EVERYTHING = "everything"
EVERYTHING_WORDS = ("", EVERYTHING, "all", "alles")
MAX_SEARCH = 60
_DECORATION = " `*_\"'“”‘’.!"  # what comes along when a command is pasted, or typed on a phone
_COMMAND = re.compile(r"(\w*)\s*([^:]*):?(.*)", re.DOTALL)


def run(text: str, *, actor: Actor) -> Block:
    """`text` is what follows `/inkader`: "halt Tulpenhof: they have complained"."""
    found = _COMMAND.match(visible(unescape(storable(text))).lstrip(_DECORATION))
    assert found
    word, whom = found[1].lower().strip("_"), " ".join(found[2].split()).strip(_DECORATION)
    if word in HALT_WORDS:
        return _halt_named(whom[:MAX_SEARCH], found[3].strip()[:MAX_REASON], actor)
    if word == "status":
        return _status(actor)
    if word in RESUME_WORDS:
        to_halts = blocks.link(_("All halts, and resuming"), links.to("halts"))
        return blocks.reply(_("Nothing was done. An operator resumes in the admin."), to_halts)
    usage = _(
        "Nothing was done. You can type:\n"
        "/inkader halt, to halt everything\n"
        "/inkader halt CUSTOMER, to halt one company or person\n"
        "/inkader status\n"
        "To give a reason for a halt, put it after a colon."
    )
    return blocks.reply(usage)


def _halt_named(whom: str, reason: str, actor: Actor) -> Block:
    if whom.lower() in EVERYTHING_WORDS:
        return _halt("", "", reason, actor)
    if halts.CUSTOMER.fullmatch(whom.lower()):
        return _halt(whom, "", reason, actor)
    matches = halt_overview.find_customers(whom)
    exact = [key for key, name in matches.names.items() if name.casefold() == whom.casefold()]
    # Part of a name may be a word of her reason, and HubSpot may know a namesake.
    if len(exact) == 1 and matches.hubspot_answered and not matches.is_full:
        return _halt(exact[0], matches.names[exact[0]], reason, actor)
    said = blocks.lines(
        _("Nothing is halted yet."),
        _("Whom do you mean?") if matches.names else _("No customer has that name."),
        matches.is_full and _("Not listed? Type more of the name."),
        not matches.hubspot_answered
        and _("HubSpot did not answer, so only customers with recent mail are found."),
    )
    choices = [
        _halt_button(_("Halt %(name)s") % {"name": name}, key, name, reason)
        for key, name in matches.names.items()
    ]
    return blocks.reply(said, *choices, _halt_button(_("Halt everything"), EVERYTHING, "", reason))


def _halt_button(label: str, customer: str, name: str, reason: str) -> Block:
    value = "\n".join([customer, " ".join(name.split())[:200], reason]).strip()
    return blocks.button(label, blocks.HALT, value, "danger")


def halt_chosen(value: str, *, actor: Actor) -> Block:
    customer, name, reason = (*value.split("\n", 2), "", "")[:3]
    return _halt("" if customer == EVERYTHING else customer, name, reason, actor)


def _halt(customer: str, name: str, reason: str, actor: Actor) -> Block:
    halt = halts.halt(actor=actor, customer=customer, customer_name=name, reason=reason)
    calls = len(halt_overview.calls_under_way([halt.customer])) if halt.pk else 0
    return blocks.reply(
        blocks.lines(
            _("Halted: %(whom)s.") % {"whom": halt},
            calls and _("Calls that began before the halt, and still finish: %s.") % calls,
            _("Nothing is lost: mail waits until an operator resumes."),
        ),
        blocks.link(_("All halts, and resuming"), links.to("halts")),
    )


def _status(actor: Actor) -> Block:
    actor.require(Can.VIEW)
    policy, waiting = snapshots.current(), contents.waiting_cards()
    rows = {row.customer: row for row in halts.open_halts()}
    if everything := rows.pop("", None):
        state = _("The agent is halted") + f". {explain(everything.code)} ({everything.halted_by})"
    elif halts.is_halted() or not all(health.parts().values()):
        state = _("The agent is standing still") + "."
    else:
        state = _("The agent is running") + "."
    spend = {"spent": budgets.today(policy).spent, "cap": policy.usd_per_day}
    counts = {"all": waiting.count(), "yours": Roster().cards_of(actor, waiting).count()}
    said = blocks.lines(
        state,
        policy.dry_run and _("Dry-run is on: it changes nothing, and no customer gets mail."),
        Breaker.objects.exclude(paused_until=None).exists()
        and _("Part of it is paused after errors."),
        rows and _("Customers who are halted: %s.") % len(rows),
        _("Cards that wait: %(all)s, of which yours: %(yours)s.") % counts,
        _("Spent today: $%(spent)s of $%(cap)s.")
        % {name: number_format(round(usd, 2), 2) for name, usd in spend.items()},
    )
    return blocks.reply(said, blocks.link(_("Inbox"), links.to("inbox")))
