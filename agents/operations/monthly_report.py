"""Last month's report, mailed at the start of the next."""

from datetime import datetime, time
from urllib.parse import urlencode

from django.db import transaction
from django.utils import timezone, translation
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from agents.operations import audit_check
from agents.reporting import periods
from agents.reporting.report import Report
from governance.access.owners import people_with
from governance.actors import Can
from governance.alerts import links, outbox
from governance.host import locks
from governance.models import Marker
from governance.policy import snapshots

SENT = "report"
COUNTED = ("unanswered", "refused", "held", "limited", "rejected_change", "undos")


@transaction.atomic
def send_if_due() -> None:
    """On the first, at the digest's hour, or as soon after it as the scheduler runs."""
    policy, month = snapshots.current(), periods.last_month()
    due = datetime.combine(month.until + periods.DAY, time(policy.digest_hour), policy.zone)
    locks.hold(SENT)
    if timezone.now() < due or Marker.read(SENT, "") >= str(month.since):
        return
    if policy.day_of(Marker.objects.get(name=Marker.INSTALLED).at) > month.until:
        return
    Marker.write(SENT, str(month.since))
    operators = people_with(Can.OPERATE).values_list("email", flat=True)
    with translation.override(policy.language):
        outbox.send(
            SENT,
            _("The report for %(month)s."),
            {"month": month},
            about=month.since,
            link=f"{links.to('report')}?{urlencode(month.query)}",
            to=[policy.alert_email, *operators],
            # It names nobody, and masking could take a row of figures for a phone number.
            verbatim="".join(f"\n{label}: {value}" for label, value in _lines(Report(month))),
        )


def _lines(report: Report) -> list[tuple[object, object]]:
    handled, dry, unedited, cost = (report[name] for name in ("handled", "dry", "unedited", "cost"))
    earlier = [
        (_("The three months before"), report.wait_before),
        (_("Before Inkader"), report.wait_before_inkader),
    ]
    of_sent = {"part": unedited.value, "whole": report["sent"].value}
    return [
        (handled.label, handled.value),
        *([(f"- {dry.label}", dry.value)] if dry.value else []),
        (_("Time to first answer"), report.wait or _("No answers yet")),
        *((f"- {label}", value) for label, value in earlier if value),
        (unedited.label, _("%(part)s of %(whole)s") % of_sent),
        *((figure.label, figure.value) for figure in (report[name] for name in COUNTED)),
        (_("Halts"), report.halts),
        (cost.label, f"USD {number_format(round(cost.value, 2), 2)}"),
        (_("Audit trail"), _state_of_trail()),
    ]


def _state_of_trail() -> str:
    if (result := audit_check.last_result()) is None:
        return _("not verified yet")
    day = {"day": snapshots.current().day_of(result.at)}
    return (_("did not verify on %(day)s") if result.faults else _("verified on %(day)s")) % day
