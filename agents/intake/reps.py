"""A deal's owner may have joined HubSpot since the last sync."""

from contextlib import suppress

from django.utils import timezone

from agents.runs.context import RunContext
from crm import pipelines
from crm.errors import CrmError
from governance.actors import SYSTEM
from governance.models import Marker
from governance.policy import snapshots
from governance.terms import BY_AN_AGENT

SOUGHT = "sync:owner:"  # before an owner's id; marks when a sync last failed to bring her


def learn(context: RunContext, owner_id: str) -> None:
    """Sync if the owner is unknown.

    HubSpot does not list an owner who has left, so each of her old deals would cause a sync. An
    owner whom one did not bring is therefore not looked for again until the next is due.
    """
    run, sought = context.run, SOUGHT + owner_id
    if not owner_id or owner_id in context.policy.reps:
        return
    if run.planned or run.origin not in BY_AN_AGENT:
        return
    lately = Marker.objects.filter(name=sought, at__gt=timezone.now() - pipelines.SYNC_EVERY)
    if owner_id not in snapshots.current().reps and not lately.exists():
        with suppress(CrmError):  # The work then goes to ops, and the scheduler's sync alerts.
            pipelines.sync(actor=SYSTEM)
        if owner_id not in snapshots.current().reps:
            Marker.write(sought)
    if owner_id in (policy := snapshots.current()).reps:
        context.pin(policy.version)
