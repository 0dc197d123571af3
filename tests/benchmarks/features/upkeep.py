"""Privacy requests, backups, what looks back on a month, and a move to another portal."""

import io
import re
import zipfile
from contextlib import suppress
from datetime import timedelta

from agents.gdpr import mentions
from agents.models import Run, Ticket
from agents.review import approvals, contents, daily
from crm import portals
from crm.errors import CrmError
from governance.audit import seal
from governance.containment import halts
from governance.models import PrivacyRequest
from tests.benchmarks import filler
from tests.benchmarks.features import settings
from tests.benchmarks.features.bench import ADMIN, API, COMMAND, REASON
from tests.benchmarks.features.inputs import GO_AHEAD, KINDS

OTHER_PORTAL = 150000002


def sample_day(at):
    """A few mails, all settled, of which `month` makes its copies. They also warm the process."""
    for kind, customer in zip(KINDS * 4, at.company.customers(12), strict=True):
        at.company.triage(at.draw.mail(kind), customer)
    for approval in contents.open_approvals():
        approvals.reject(approval.pk, actor=at.company.operator, reason="I have phoned them.")
    at.company.work()
    daily.dismiss(daily.listed().values_list("pk", flat=True), actor=at.company.operator)
    at.get("/admin/")
    filler.keep_aside()


def privacy(at):
    """Each interface has a person of its own, with a name that the others' mail does not hold."""
    count, people = at.size(3, "mails"), {}
    for through in (ADMIN, API, COMMAND):
        first, last = f"Fem{through.lower()}", f"Oost{through.lower()}"
        person = at.company.portal.add_customer(f"{first}@{last}.example", last_name=last)
        people[through] = person.email
        for _ in range(count):
            text = f"{at.draw.mail(GO_AHEAD)},\n{first} {last}"
            at.company.triage(text, person, subject=at.draw.words(3))
    seal.seal()
    mentions.catch_up()

    def request(kind):
        at.post("/admin/privacy/", {"kind": kind, "email": people[ADMIN]})
        return f"/admin/privacy/{PrivacyRequest.objects.latest('pk').pk}"

    with at.timed("Export a person", ADMIN):
        zipped = zipfile.ZipFile(io.BytesIO(at.post(f"{request('export')}/download/").content))
    assert all(zipped.read(name).count(b"go ahead") >= count for name in zipped.namelist())
    with at.timed("Export a person", API):
        exported = at.post("/api/v1/privacy/export/", {"email": people[API]}).json()
    assert len(exported["mails"]) == count
    with at.timed("Export a person", COMMAND):
        said = at.command("export_person", at.folder / "person.zip", "--email", people[COMMAND])
    assert f"Mails: {count}," in said

    theirs = Ticket.objects.filter(sender__in=people.values())
    assert theirs.count() == 3 * count
    with at.timed("Preview and erase a person", ADMIN):
        at.get(page := f"{request('erase')}/erase/")
        at.post(page, {"confirm": "on"} | REASON)
    with at.timed("Erase a person", API):
        at.post("/api/v1/privacy/erase/", {"email": people[API]} | REASON)
    with at.timed("Erase a person", COMMAND):
        at.command("erase_person", "--email", people[COMMAND], "--reason=Asked", "--confirm")
    assert not theirs.exists()


def backups(at):
    at.sized = {"size": Run.objects.count(), "unit": "runs"}
    for how, secret in (("", {}), (", encrypted", {"BACKUP_PASSPHRASE": at.draw.words(6)})):
        file, folder = (at.folder / f"{name}{len(secret)}" for name in ("backup", "restored"))
        with at.timed(f"Back up{how}", COMMAND):
            said = at.command("backup", file, **secret)
        assert ("It is encrypted" in said) == bool(secret)
        with at.timed(f"Restore{how}", COMMAND):
            said = at.command("restore", file, DATA_DIR=folder, **secret)
        assert "The audit trail verifies" in said


def month(at):
    """It replaces all runs, and leaves an audit trail that no longer verifies."""
    count = at.size(2400, "runs")
    filler.fill(count, over=timedelta(days=28))
    tried = settings.rule("Small deals", 100)
    at.read(
        at.page("The report", "/admin/report/", f"{count:,}"),
        at.page("The report", "/api/v1/report/", f'"value":{count}'),
    )
    with at.timed("Preview a rule, beside 10 / 100", ADMIN):
        page = at.post(settings.ADD_RULE, settings.typed_rule(100))
    with at.timed("Preview a rule, beside 10 / 100", API):
        preview = at.post("/api/v1/rules/preview/", tried).json()
    assert (preview["steps"] >= count, bool(preview["differences"])) == (True, True)
    assert f"of{preview['steps']}decisions" in re.sub(r"[\s,]", "", page.text)


def portal_move(at):
    at.size(2400, "runs")
    for n, (through, address) in enumerate(((ADMIN, "/admin"), (API, "/api/v1"))):
        Run.objects.update(former_portal="")  # so that the second move has as much to do
        at.company.hubspot.token = f"another-token-{n}"
        at.company.portal.configure(portal_id=OTHER_PORTAL + n)
        at.set(HUBSPOT_ACCESS_TOKEN=at.company.hubspot.token)
        with suppress(CrmError):
            portals.require_ours()
        with at.timed("Move to another portal", through):
            at.post(f"{address}/halts/{halts.open_halts().get().pk}/resume/", REASON)
        assert not Run.objects.filter(former_portal="").exists()
