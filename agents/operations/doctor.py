"""The set-up check: what works, and how to mend what does not. It changes no setting."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone, translation
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.intake import polling
from agents.operations import health, hubspot_sync, mail_check, model_check, slack_check
from agents.operations.backup import review
from agents.operations.findings import POLICY_PAGE, Finding, advice, failed, ok, try_again
from agents.review import notices
from agents.tools import label_of
from crm import account, background, files, portals
from crm.errors import CrmError
from crm.writer import OPT_OUT_SCOPE
from governance.actors import Actor, Can
from governance.alerts import links, outbox
from governance.audit import safeguards
from governance.containment import breakers
from governance.errors import Conflict
from governance.host.datadir import DataFolder
from governance.models import Alert, Bookmark, Breaker, Marker
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot
from governance.reasons import explain

logger = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 12  # for all outside services together
LATE_POLL = timedelta(minutes=5)
TEST_ALERT = "test"
WITHOUT_SCOPE = {
    OPT_OUT_SCOPE: gettext_lazy("A person records opt-outs in HubSpot."),
    files.SCOPE: gettext_lazy("The agent sees that a mail has attachments, but cannot open them."),
    background.LINE_ITEMS_SCOPE: gettext_lazy("The agent does not see a deal's line items."),
}

Checks = dict[str, Callable[[], Finding]]


def examine(*, actor: Actor) -> dict[str, Finding]:
    """A finding for each check by its name. One that needs a server that is down is left out."""
    alive, policy = health.parts(), _policy()
    findings = _servers(alive, installed=policy is not None)
    if DataFolder(settings.DATA_DIR).is_full:
        full = _("The disk that holds %s is full.") % settings.DATA_DIR
        mend = _("Free some space. Inkader then carries on by itself.")
        findings = {_("Disk"): failed(full, mend)} | findings
    outside: Checks = {}
    if alive["redis"] and policy:  # one paces the calls, and the other knows our portal
        outside[_("HubSpot token and scopes")] = _token
        if settings.HUBSPOT_ACCESS_TOKEN:
            outside[_("Mail bodies")] = _bodies
    if policy:
        outside[_("Model")] = partial(model_check.model, policy, actor)
    outside[_("Mail server")] = mail_check.server
    if settings.OIDC:
        outside[_("Signing in")] = mail_check.provider
    findings |= _in_parallel(outside)
    if policy:
        findings |= {
            _("Model price"): model_check.price(policy),
            _("Pipelines"): _pipelines(policy),
            _("Owners"): _owners(policy),
            _("Incoming mail"): _incoming(),
            _("Pauses after errors"): _breakers(),
            _("Alerts"): _alerts(policy),
            _("Phone bookmark"): _bookmark(),
        }
        findings |= mail_check.senders() | slack_check.findings()
        if not notices.can_reach_anyone():
            findings[_("Notices of cards")] = (advice if policy.dry_run else failed)(
                _("Nobody is told of a card, because Inkader has no mail server and no Slack."),
                _("Set INKADER_EMAIL_URL or connect Slack, and restart Inkader."),
            )
        if safeguards.unreviewed_since():
            mend = _("Go through the list of what to review.")
            findings[_("Restore")] = failed(str(review.PAUSED), mend, "restore_review")
    return findings


def send_test_alert(*, actor: Actor) -> None:
    actor.require(Can.OPERATE)
    if not _has_channel(snapshots.current()):
        raise Conflict(_("Alerts have nowhere to go yet. Set Slack or an address first."))
    message = gettext_lazy("This is a test. Inkader's alerts arrive here.")
    outbox.send(TEST_ALERT, message, link=links.to("setup"), fold=timedelta(seconds=10))


def _policy() -> PolicySnapshot | None:
    try:
        return snapshots.current()
    except DatabaseError:
        return None


def _servers(alive: dict[str, bool], *, installed: bool) -> dict[str, Finding]:
    start = _("Start Inkader with `inkader serve`. If it is running, restart it and read its log.")
    address = _("Start Inkader with `inkader serve`. If you run this server yourself, check %s.")
    if not alive["database"]:
        database = failed(_("PostgreSQL does not answer."), address % "INKADER_DATABASE_URL")
    elif not installed:
        database = failed(_("PostgreSQL answers, but has no Inkader tables yet."), start)
    else:
        database = ok(_("PostgreSQL answers."))
    no_redis = _("Redis does not answer. That counts as a halt, and HubSpot cannot be checked.")
    return {
        _("Database"): database,
        _("Redis"): ok(_("Redis answers."))
        if alive["redis"]
        else failed(no_redis, address % "INKADER_REDIS_URL"),
        _("Workers"): ok(_("A worker is running."))
        if alive["workers"]
        else failed(_("No worker is running, so tickets wait."), start),
        _("Scheduler"): ok(_("The scheduler is running."))
        if alive["scheduler"]
        else failed(_("The scheduler is not running: no mail comes in, no alert goes out."), start),
    }


def _in_parallel(checks: Checks) -> dict[str, Finding]:
    pool, language = ThreadPoolExecutor(len(checks)), translation.get_language()
    futures = {name: pool.submit(_ask, check, language) for name, check in checks.items()}
    pool.shutdown(wait=False)
    wait(futures.values(), MAX_WAIT_SECONDS)
    slow = failed(_("No answer came in time."), try_again())
    return {name: each.result() if each.done() else slow for name, each in futures.items()}


def _ask(check: Callable[[], Finding], language: str | None) -> Finding:
    with translation.override(language):
        try:
            return check()
        except CrmError as error:
            new_token = _(
                "Make a service key in HubSpot's settings, set it as "
                "INKADER_HUBSPOT_ACCESS_TOKEN and restart Inkader."
            )
            if portals.doubt():
                mend = _("Put the former token back, or accept this one by resuming.")
                return failed(str(explain(error.code)), mend, "halts")
            return failed(str(explain(error.code)), try_again() if error.transient else new_token)
        except Exception:
            logger.exception("A set-up check crashed")
            return failed(_("The check itself failed."), _("Inkader's log has the cause."))
        finally:
            connection.close()  # this thread's own


def _token() -> Finding:
    if missing := account.missing_scopes():
        found = _("The token lacks: %s.") % ", ".join(missing)
        mend = _("Add these scopes to the key in HubSpot's settings.")
        if set(missing) <= set(account.OPTIONAL_SCOPES):
            return advice(" ".join([found, *(str(WITHOUT_SCOPE[each]) for each in missing)]), mend)
        return failed(found, mend)
    return ok(_("HubSpot accepts the token, and reports no missing scope."))


def _bodies() -> Finding:
    if account.mail_is_readable():
        return ok(_("HubSpot shows logged mail without hiding its text."))
    return failed(
        _("HubSpot hides the text of mail, so every mail goes to a person."),
        _("Add the scope %s to the key in HubSpot's settings.") % account.MAIL_SCOPE,
    )


def _pipelines(policy: PolicySnapshot) -> Finding:
    stages = [each for line in policy.stages.values() for each in line.values() if not each.removed]
    if not stages:
        return failed(_("No stages are known."), _synced_by_itself())
    if not any(stage.use_when for stage in stages):
        return advice(
            _("Stages known: %s. None says when to use it.") % len(stages),
            _("Write a 'use when' for the stages that the agent may move deals to."),
            "admin:governance_stage_changelist",
        )
    return ok(_("Stages known: %s.") % len(stages))


def _owners(policy: PolicySnapshot) -> Finding:
    if count := sum(rep.active for rep in policy.reps.values()):
        return ok(_("Reps known: %s.") % count)
    return failed(_("No reps are known, so nothing reaches a deal's owner."), _synced_by_itself())


def _synced_by_itself() -> str:
    return _("They come from HubSpot within a minute, once the token and the scheduler work.")


def _incoming() -> Finding:
    polled = polling.moment(hubspot_sync.SUCCEEDED)
    mend = _("Mend the token and the scheduler first.")
    if polled is None:
        return advice(_("HubSpot has not been asked for mail yet."), mend)
    if timezone.now() - polled > LATE_POLL:
        return failed(_("HubSpot's mail was last read %s ago.") % timesince(polled), mend)
    if polling.is_silent():
        return advice(
            _("No mail has come for a working day."),
            _("Check in HubSpot that the reps' inboxes are connected and log replies."),
        )
    found = _("HubSpot is asked for new mail every %s seconds.") % hubspot_sync.EVERY.seconds
    if last := polling.moment(polling.LAST_MAIL):
        found += " " + _("The last mail came %s ago.") % timesince(last)
    webhook = Marker.objects.filter(name=hubspot_sync.WEBHOOK).first()
    if webhook:
        found += " " + _("The last webhook came %s ago.") % timesince(webhook.at)
    return ok(found)


def _breakers() -> Finding:
    paused = Breaker.objects.exclude(paused_until=None).order_by("name")
    if names := [
        _("the model") if row.name == breakers.MODEL else label_of(row.name) for row in paused
    ]:
        return failed(
            _("Paused after several errors in a row: %s.") % ", ".join(map(str, names)),
            _("Mend what else fails here. The first call that works after the pause lifts it."),
        )
    return ok(_("Nothing is paused."))


def _has_channel(policy: PolicySnapshot) -> bool:
    return bool(settings.SLACK_WEBHOOK_URL or (policy.alert_email and settings.EMAIL_URL))


def _alerts(policy: PolicySnapshot) -> Finding:
    if not _has_channel(policy):
        return advice(
            _("Alerts show in the admin only. Nobody is told of a halt or an expired token."),
            _("Give an address for alerts in the policy, or set INKADER_SLACK_WEBHOOK_URL."),
            POLICY_PAGE,
        )
    test = Alert.objects.filter(fold_key=f"{TEST_ALERT}:").order_by("-created_at").first()
    last = Alert.objects.filter(attempts__gt=0).first()
    retried = Alert.objects.exclude(due_at=None).filter(attempts__gt=0).first()
    if stuck := (last if last and last.errors else retried):
        reasons = "; ".join(dict.fromkeys(stuck.errors.values()))
        return failed(
            f"{_('An alert could not be delivered.')} {reasons}".strip(),
            _("Check INKADER_SLACK_WEBHOOK_URL, the mail server and the address for alerts."),
            "alerts",
        )
    if test is None or test.errors:
        return advice(_("No test alert has arrived."), _("Send one from the set-up page."))
    if test.pending:
        return advice(_("The test alert is on its way."), _("Check again in a few seconds."))
    return ok(_("A test alert was delivered %s ago.") % timesince(test.created_at))


def _bookmark() -> Finding:
    if Bookmark.objects.filter(revoked_at=None).exists():
        return ok(_("A phone can halt the agent without signing in."))
    return advice(
        _("No phone can halt the agent without signing in."),
        _("Make a bookmark and open it on your phone."),
        "halts",
    )
