"""Erasing a person: preview, erase, and say what is left for someone to do elsewhere."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from redis import RedisError

from agents.models import Approval, Grade, Handoff, Run, Step
from agents.privacy import emptying, erasures, footprint, others, people, register, stopping
from agents.privacy.footprint import Footprint, requests_of
from agents.privacy.people import Person
from agents.privacy.scrubbing import full_names
from agents.privacy.stopping import ERASED
from agents.tools import DRAFT, label_of
from governance import halts, killswitch, locks, policy
from governance.actors import Actor, Can
from governance.audit.erasure import erase_entries
from governance.audit.events import Event
from governance.audit.record import record
from governance.errors import Conflict
from governance.models import (
    Alert,
    AuditEntry,
    Example,
    PolicyVersion,
    PrivacyRequest,
    Rep,
    VaultItem,
)
from governance.privacy.masking import mask
from governance.reasons import explain
from governance.store import redis
from governance.text import required_reason

Status = Step.Status
MAY_HAVE_WRITTEN = (Status.STARTED, Status.UNKNOWN, Status.HANDED_OFF)


def preview(*, actor: Actor, email: str = "", contact_id: str = "") -> dict[str, Any]:
    """What `erase_person` would do, and `refusal` if it would not."""
    actor.require(Can.PRIVACY)
    person = people.identify(email, contact_id)
    found = footprint.trace(person, *people.theirs_alone(person))
    naming, held = _runs_naming(found)
    refusal = _refusal(person)
    return _account(found, naming, held) | {
        "addresses": sorted(person.addresses),
        "names": sorted(person.names),
        "contact_ids": sorted(person.contact_ids),
        "refusal": str(refusal or ""),
    }


def erase_person(
    *, actor: Actor, reason: str, email: str = "", contact_id: str = ""
) -> dict[str, Any]:
    """Erase one person. Returns counts under `removed`, and sentences under `remains`."""
    actor.require(Can.PRIVACY)
    reason = required_reason(reason)
    person = people.identify(email, contact_id)
    if refusal := _refusal(person):
        raise refusal
    return carry_out(person, *people.theirs_alone(person), actor=actor, reason=reason)


def carry_out(
    person: Person,
    deals: set[str],
    companies: set[str],
    *,
    actor: Actor,
    reason: str,
    repeats: erasures.Erasure | None = None,
) -> dict[str, Any]:
    # Workers are stopped, and the slow search is done, before any lock is taken.
    found = _stopped(footprint.trace(person, deals, companies), actor)
    naming, held = _runs_naming(found)
    with transaction.atomic():
        locks.hold(register.LOCK)
        if not repeats and (refusal := _refusal(person)):
            raise refusal
        found = _stopped(footprint.trace(person, deals, companies), actor)  # mail keeps arriving
        account = _account(found, naming, held)
        requests = register.complete(PrivacyRequest.Kind.ERASE, person)
        entries = _remove(found, naming, actor)
        erase_entries(AuditEntry.objects.filter(pk__in=entries), actor=actor, code=ERASED)
        names = [*person.names, *(part for name in person.names for part in name.split())]
        record(
            Event.ERASURE,
            actor=actor,
            verb="erase_person",
            code="reapplied" if repeats else ERASED,
            figures={"requests": requests, **account["removed"]},
            reason=mask(others.scrubber_for(found).text(reason), names),
        )
        _forget_halt_keys(found)
        erasures.note(repeats or erasures.append(found))
    return account


def _refusal(person: Person) -> Conflict | None:
    if register.hold_on(person):
        return Conflict(_("A legal hold keeps this person's data. Lift it first."), code="on_hold")
    if requests_of(person).filter(kind=PrivacyRequest.Kind.EXPORT, completed_at=None).exists():
        message = _("They also asked for a copy. Download it, or close that request, first.")
        return Conflict(message, code="export_first")
    return None


def _stopped(found: Footprint, actor: Actor) -> Footprint:
    for run_id in found.runs().filter(finished_at=None).values_list("pk", flat=True):
        stopping.stop(run_id, actor=actor)
    undos = found.steps().filter(run__finished_at=None)
    for run_id in set(undos.values_list("run", flat=True)):
        stopping.interrupt(run_id, found.step_ids, ERASED)
    return found


def _runs_naming(found: Footprint) -> tuple[set[int], set[int]]:
    """Other people's runs that name the person: those to scrub, and those under a legal hold."""
    runs = Run.objects.filter(pk__in=footprint.neighbours(found))
    naming = {run.pk for run in runs if others.scrub_run(run, found, save=False) is not None}
    held = naming & register.held_runs(register.held_people())
    return naming - held, held


def _remove(found: Footprint, naming: set[int], actor: Actor) -> set[int]:
    """Remove all but the audit entries, and return those."""
    entries: set[int] = set()
    for run in Run.objects.filter(pk__in=naming).order_by("pk"):
        entries.update(others.scrub_run(run, found, save=True) or ())
    emptying.empty_around(found.run_ids, actor=actor, code=ERASED)
    requests = requests_of(found.person)
    about_requests = AuditEntry.objects.filter(target__in=list(map(policy.target_of, requests)))
    entries.update(found.entries().values_list("pk", flat=True))
    entries.update(about_requests.values_list("pk", flat=True))
    for rows in (found.steps(), found.tickets(), found.runs(), requests):
        emptying.blank(rows)
    found.exclusions().delete()
    locks.hold("halts")  # or the sweeper could put a key back
    Alert.objects.filter(fold_key__in=[f"halt:{row.pk}" for row in found.halts()]).delete()
    found.halts().delete()
    return entries | set(others.scrub_typed_text(found, actor=actor, code=ERASED))


def _forget_halt_keys(found: Footprint) -> None:
    if not (customers := found.customers):
        return
    try:
        redis().delete(*map(killswitch.key_for, customers))
        redis().hdel(halts.UNRECORDED, *customers)
    except RedisError as error:
        message = _("Redis does not answer, so nothing was erased. Try again.")
        raise Conflict(message, code="no_redis") from error


def _account(found: Footprint, naming: set[int], held: set[int]) -> dict[str, Any]:
    runs = found.run_ids
    removed = {
        "mails": found.tickets(),
        "runs": found.runs(),
        "steps": found.steps(),
        "approvals": Approval.objects.filter(step__run__in=runs),
        "handoffs": Handoff.objects.filter(runs__in=runs).distinct(),
        "grades": Grade.objects.filter(run__in=runs),
        "examples": Example.objects.filter(run_id__in=runs),
        "halts": found.halts(),
        "exclusions": found.exclusions(),
        "alerts": Alert.objects.filter(run_id__in=runs),
        "vault_items": VaultItem.objects.filter(run_id__in=runs),
        "audit_entries": found.entries(),
    }
    return {
        "removed": {name: rows.count() for name, rows in removed.items()}
        | {"mentions": len(naming)},
        "remains": [*_in_hubspot(found), *_elsewhere(found, held)],
        "hubspot_asked": not found.person.hubspot_error,
    }


def _in_hubspot(found: Footprint) -> list[str]:
    person, left = found.person, []
    if person.hubspot_error:
        message = _(
            "HubSpot could not be asked for their other addresses. %(why)s Erase them again "
            "once it answers."
        )
        left.append(message % {"why": explain(person.hubspot_error)})
    if person.in_hubspot:
        message = _(
            "HubSpot still has contact %(id)s. Delete it permanently there. Until then the agent "
            "treats new mail from them like anyone's, even if they were halted or excluded."
        )
        left.append(message % {"id": person.in_hubspot})
    written = found.steps().filter(Q(written_at__isnull=False) | Q(status__in=MAY_HAVE_WRITTEN))
    for step in written.filter(undoes=None).exclude(change={}):
        if step.tool == DRAFT:
            message = _("Sent mail: a reply of %(day)s may be in its sender's mailbox.")
        elif not step.wrote:
            message = _("HubSpot, deal %(deal)s: “%(tool)s” may have happened on %(day)s.")
        elif step.record_id != step.change["deal_id"]:
            message = _("HubSpot, deal %(deal)s: record %(id)s, made by “%(tool)s” on %(day)s.")
        else:
            continue  # a stage or an amount
        moment = step.written_at or step.started_at or step.run.created_at
        values = {"deal": step.change["deal_id"], "id": step.record_id, "tool": label_of(step.tool)}
        left.append(message % (values | {"day": policy.current().day_of(moment)}))
    return left


def _elsewhere(found: Footprint, held: set[int]) -> list[str]:
    person, left = found.person, []
    if settings.SLACK_WEBHOOK_URL or settings.EMAIL_URL:
        # Alerts expire sooner than runs, so the handoffs say which ones went out.
        message = _("Slack and alert mail: a masked message of %(day)s that links to %(link)s.")
        sent = Handoff.objects.filter(runs__in=found.run_ids).distinct()
        links = [(row.created_at, row.get_absolute_url()) for row in sent]
        links += [(row.halted_at, f"/admin/halts/{row.pk}/resume/") for row in found.halts()]
        left += [message % {"day": policy.current().day_of(at), "link": link} for at, link in links]
    if found.runs().filter(model_calls__gt=0).exists():
        left.append(_("The model's vendor keeps prompts for as long as your contract allows."))
    if held:
        message = _("These runs name them, but are under someone else's legal hold: %(runs)s.")
        left.append(message % {"runs": ", ".join(map(str, sorted(held)))})
    if any(model.objects.filter(email__in=person.addresses).exists() for model in (User, Rep)):
        left.append(_("They are also a colleague. Their account and their name as a rep stay."))
    terms = [*person.addresses, *full_names(person)]
    if any(PolicyVersion.objects.filter(rules__icontains=term).exists() for term in terms):
        left.append(_("The settings name them, or once did. Their history cannot be erased."))
    left.append(_("Earlier backups still hold their data. Restoring one erases them again."))
    return left
