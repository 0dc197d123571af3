"""What an erasure removes, in counts, and what it leaves elsewhere, in sentences."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.delivery import slack_outbox
from agents.gdpr import mentions
from agents.gdpr.footprint import Footprint
from agents.gdpr.review import Remainder
from agents.models import Card, Handoff, Step
from agents.tools import label_of, sends_mail
from crm.tools.base import Change
from governance.alerts import links
from governance.models import Example, Policy, Rep, VaultItem
from governance.policy import snapshots
from governance.privacy import vault
from governance.reasons import explain


def draw_up(found: Footprint) -> dict[str, Any]:
    """Before anything is removed."""
    runs = found.run_ids
    removed = {
        "mails": found.tickets(),
        "runs": found.runs(),
        "steps": found.steps(),
        **found.dependents(),
        "handoffs": Handoff.objects.filter(runs__in=runs).distinct(),
        "examples": Example.objects.filter(run_id__in=runs),
        "halts": found.halts(),
        "exclusions": found.exclusions(),
        "vault_items": VaultItem.objects.filter(run_id__in=runs),
        "audit_entries": found.entries(),
    }
    return {
        "removed": {name: rows.count() for name, rows in removed.items()},
        "remains": [*_in_hubspot(found), *_elsewhere(found)],
        "hubspot_asked": not found.person.hubspot_error,
    }


def unfinished(remainder: Remainder) -> list[str]:
    left = []
    if runs := remainder.held_runs:
        message = _(
            "The request stays open. The erasure goes on once these runs are no "
            "longer under someone else's legal hold: %(runs)s."
        )
        left.append(message % {"runs": ", ".join(map(str, runs))})
    if halted := remainder.held_halts:
        message = _(
            "The request stays open. The reason of a halt may name them, and "
            "someone else's legal hold keeps it. The halt is on: %(customers)s."
        )
        left.append(message % {"customers": ", ".join(halted)})
    if remainder.to_review:
        left.append(_("Some passages may name them. Go through those on the request's page."))
    return left


def _in_hubspot(found: Footprint) -> list[str]:
    person, left = found.person, []
    if person.hubspot_error:
        message = _("HubSpot could not be asked for their other addresses. %(why)s")
        left.append(message % {"why": explain(person.hubspot_error)})
    if person.in_hubspot:
        message = _(
            "HubSpot still has contact %(id)s. Delete it permanently there. Until then the agent "
            "treats new mail from them like anyone's, unless they are halted or excluded."
        )
        left.append(message % {"id": person.in_hubspot})
    written = found.steps().filter(Q(written_at__isnull=False) | Q(status__in=Step.IN_DOUBT))
    for step in written.filter(undoes=None).exclude(change={}):
        kind, record_id = Change(**step.change).target.split(":")
        if sends_mail(step):
            message = _("Sent mail: a reply of %(day)s may be in its sender's mailbox.")
        elif not step.wrote:
            message = _("HubSpot, %(about)s: “%(tool)s” may have happened on %(day)s.")
        elif step.record_id != record_id:
            message = _("HubSpot, %(about)s: record %(id)s, made by “%(tool)s” on %(day)s.")
        elif {"property", "along"} & set(step.change["words"]):
            message = _("HubSpot, %(about)s: a property's value, set by “%(tool)s” on %(day)s.")
        else:
            continue  # the stage or the amount
        moment = step.written_at or step.started_at or step.run.created_at
        values = {"about": f"{kind} {record_id}", "id": step.record_id, "tool": label_of(step.tool)}
        left.append(message % (values | {"day": snapshots.current().day_of(moment)}))
    return left


def _elsewhere(found: Footprint) -> list[str]:
    person, left = found.person, []
    if settings.SLACK_WEBHOOK_URL or settings.EMAIL_URL:
        # Alerts expire sooner than runs, so the cards say which ones went out.
        message = _("Slack and alert mail: a masked message of %(day)s that links to %(link)s.")
        sent = Card.objects.filter(runs__in=found.run_ids).distinct()
        linked = [(row.created_at, row.get_absolute_url()) for row in sent]
        linked += [(row.halted_at, links.to("resume", row.pk)) for row in found.halts()]
        left += [
            message % {"day": snapshots.current().day_of(at), "link": link} for at, link in linked
        ]
    if count := slack_outbox.on_runs(found.run_ids).exclude(channel="").count():
        message = _(
            "Direct messages in Slack: %(count)s. Inkader deletes them as soon as Slack answers, "
            "and the set-up check lists any that stay. Slack may keep deleted or forwarded copies."
        )
        left.append(message % {"count": count})
    if found.runs().filter(model_calls__gt=0).exists():
        left.append(_("The model's vendor keeps prompts for as long as your contract allows."))
    if vault.unreadable().filter(run_id__in=mentions.runs_holding(person.addresses)).exists():
        message = _(
            "Part of the vault could not be searched, as its key is missing from "
            "INKADER_VAULT_KEYS. Add the key, and erase them again."
        )
        left.append(message)
    if any(model.objects.filter(email__in=person.addresses).exists() for model in (User, Rep)):
        left.append(_("They are also a colleague. Their account and their name as a rep stay."))
    listed = Policy.history.values_list("alert_email", "draft_allow_list").distinct()
    if any(address in " ".join(lists).lower() for lists in listed for address in person.addresses):
        left.append(_("The policy lists their address, or once did. Its history stays."))
    left.append(_("Earlier backups still hold their data. Restoring one erases them again."))
    return left
