"""Holding the agent back. It takes one click; giving it more freedom takes evidence."""

from django.db import transaction
from django.utils.translation import gettext as _

from governance import policy
from governance.actors import Actor, Can
from governance.errors import Conflict
from governance.models import Policy, ToolContract
from governance.terms import Mode, Tier

NO_REASON = "No reason given"


def switch_dry_run_on(*, actor: Actor, reason: str = "") -> None:
    reason = reason.strip() or NO_REASON
    policy.edit(Policy.objects.get(), {"dry_run": True}, actor=actor, reason=reason)


def stricter_modes(tool: ToolContract) -> list[Mode]:
    # A read is never simulated and nobody confirms one; nor does anyone confirm being asked.
    useful = [Mode.OFF] if tool.tier in (Tier.READ, Tier.HANDOFF) else list(Mode)
    return [mode for mode in list(Mode)[: Mode.values.index(tool.mode)] if mode in useful]


@transaction.atomic
def restrict(name: str, mode: str, *, actor: Actor, reason: str = "") -> ToolContract:
    actor.require(Can.OPERATE)
    tool = ToolContract.objects.select_for_update().get(name=name)
    if mode != tool.mode and mode not in stricter_modes(tool):
        raise Conflict(_("That is not stricter than now. Give more freedom under Going live."))
    return policy.edit(tool, {"mode": mode}, actor=actor, reason=reason.strip() or NO_REASON)
