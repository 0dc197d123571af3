"""Real `backup`, `restore` and `verify_audit` commands, restoring to a new data folder."""

import json
import shutil
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from agents.gdpr import erasure, journal
from agents.models import Run, Step, Ticket
from agents.operations import hubspot_sync
from agents.operations.backup import archive, database
from agents.review import approvals
from governance.actors import SHELL
from governance.audit import seal
from governance.audit.verify import Fault, verify
from governance.containment import halts
from governance.errors import Conflict, Invalid
from governance.models import VaultItem
from governance.models.events import Event
from governance.policy import snapshots
from governance.privacy import vault
from tests.agents.operations.folders import working_in
from tests.company import INTERESTED, REASON, ending, statuses, trail


def test_a_restore_is_contained_and_repeats_nothing(
    company, smtp, processes, there, folder, settings, tmp_path, clock
):
    settings.VAULT_KEYS = ["v" * 50]
    company.go_live()
    hubspot_sync.poll()
    drafted, planned, queued, leaver, late = company.customers(5)
    done = company.triage_plan(company.note())
    company.triage_plan(company.note(customer=leaver), customer=leaver)
    sending = company.triage_plan(company.draft(customer=drafted), customer=drafted)
    letter = {"subject": "Re: Quote", "body": "It follows.", "cc": []}
    approvals.send(sending.steps.get().approval.pk, actor=company.operator, **letter)
    company.hubspot.fail("POST", "/notes", retry_after=600)
    paused = company.triage_plan(company.note(customer=planned), customer=planned)
    company.forget_back_off()
    waiting = company.receive(customer=queued)
    assert (statuses(sending), statuses(paused)) == (["approved"], ["planned"])

    file = tmp_path / "inkader.backup"
    made = processes.run("backup", file, VAULT_KEYS="v" * 50)
    assert made.returncode == 0, made.stderr
    assert file.stat().st_mode & 0o777 == 0o600
    assert len(trail(event=Event.BACKED_UP)) == 1

    # In the gap a mail arrives and a person is erased. Only the list of erasures survives.
    company.portal.add_mail(late, INTERESTED)
    erasure.erase_person(email=leaver.email, actor=SHELL, reason=REASON)
    (folder.path / "records").mkdir(parents=True)
    shutil.copy(journal.path(), folder.path / "records")

    restored = there("restore", file)
    assert restored.returncode == 0, restored.stderr
    for line in ("The gap is", "handed off: 3.", "applied again: 1.", "trail verifies", "token"):
        assert line in restored.stdout
    assert folder.secret_key() == settings.SECRET_KEY
    assert "verifies" in there("verify_audit").stdout

    settings.VAULT_KEYS = json.loads((folder.path / "vault_keys.json").read_text())["keys"]
    with working_in(folder, settings):
        (halt,) = halts.open_halts()
        assert (halt.code, halt.customer, snapshots.current().dry_run) == ("restored", "", True)
        assert journal.read()
        assert not Ticket.objects.filter(sender=leaver.email).exists()
        assert (
            vault.decrypt(VaultItem.objects.get(run_id=done.pk, kind="mail")) == INTERESTED.encode()
        )
        assert ending(done) == ("goal_reached", "done")
        for run in (sending, paused, waiting):
            assert ending(run) == ("halted", "restored")
            assert run.handoff.resolved_at is None
        assert statuses(sending) == statuses(paused) == [Step.Status.HANDED_OFF]

        writes = len(company.hubspot.writes)
        halts.resume(halt.pk, actor=company.operator, reason=REASON)
        company.go_live()
        clock.shift(timedelta(minutes=15))
        hubspot_sync.poll()
        clock.shift(timedelta(minutes=15))
        company.work()
        assert ending(Run.objects.get(address=late.email)) == ("escalated", "before_restore")
        assert len(company.hubspot.writes) == writes
        assert smtp.messages == []

        assert statuses(company.triage_plan(company.note("Later."))) == ["done"]
        seal.seal()
        assert verify().faults == []


def test_an_install_is_overwritten_only_when_asked(company, backup, there, folder, settings):
    file = backup()
    assert "not this backup's key" in there("restore", file, SECRET_KEY="k" * 50).stderr
    assert "No list of later erasures" in there("restore", file).stdout
    with working_in(folder, settings):
        run, digest = company.receive(), seal.head()
        seal.seal()
        later = seal.head()
    refused = there("restore", file)
    assert (refused.returncode, "--replace" in refused.stderr) == (1, True)
    with folder.locked():
        assert "already running" in there("restore", file, "--replace").stderr

    replaced = there("restore", file, "--replace")
    lost = later.position - seal.head().position
    assert replaced.returncode == 0, replaced.stderr
    assert f"entries lost: {lost}." in replaced.stdout
    assert there("verify_audit", "--head", seal.head()).returncode == 0
    failed = there("verify_audit", "--head", digest)
    assert (failed.returncode, "does not verify" in failed.stderr) == (1, True)
    with working_in(folder, settings):
        assert not Run.objects.filter(pk=run.pk).exists()


def test_p8_a_restore_does_not_wash_away_a_cut_off_tail(backup, there, folder, settings):
    seal.seal()
    last = seal.head().position
    with connection.cursor() as cursor:
        cursor.execute("SET session_replication_role = replica")
        cursor.execute("DELETE FROM governance_auditentry WHERE position = %s", [last])
    connection.close()
    restored = there("restore", backup())
    assert (restored.returncode, "does not verify" in restored.stderr) == (1, True)
    with working_in(folder, settings):
        assert verify().faults == [Fault("removed", trail(event=Event.RESTORED)[0].pk, last)]


def rewritten(file, **changes):
    with ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()}
    members[archive.MANIFEST] = json.dumps(json.loads(members[archive.MANIFEST]) | changes)
    with ZipFile(file, "w") as new:
        for name, content in members.items():
            new.writestr(name, content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-200]), "damaged"),
        (
            lambda file: file.write_bytes((b := file.read_bytes())[:5000] + b"ab" + b[5002:]),
            "damaged",
        ),
        (lambda file: file.write_text("notes"), "not a backup"),
        (lambda file: file.unlink(), "Cannot read"),
        (lambda file: rewritten(file, format=2), "newer Inkader"),
        (lambda file: rewritten(file, migrations=[["agents", "9999_later"]]), "newer Inkader"),
    ],
)
def test_a_damaged_or_newer_backup_is_refused(backup, spoil, message):
    file = backup()
    with archive.opened(file) as (_, manifest):
        assert manifest.head == seal.head()
    spoil(file)
    with pytest.raises(Invalid, match=message), archive.opened(file):
        pass


def test_a_backup_replaces_only_a_backup_and_only_when_it_succeeds(backup, settings, tmp_path):
    backup()
    file = backup()
    good = file.read_bytes()
    settings.DATABASE_URL = settings.DATABASE_URL.replace("test_inkader?", "missing?")
    with pytest.raises(Conflict, match="pg_dump failed"):
        backup()
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (good, [file])
    file.write_text("notes")
    with pytest.raises(Conflict, match="not a backup"):
        backup()


def test_a_backup_that_lacks_a_vault_key_says_so(company, backup, settings, tmp_path):
    settings.VAULT_KEYS = ["v" * 50]
    company.triage()
    call_command("backup", tmp_path / "whole.zip")

    settings.VAULT_KEYS = []
    with pytest.raises(CommandError, match="missing from INKADER_VAULT_KEYS"):
        call_command("backup", tmp_path / "from-cron.zip")


def test_a_load_that_fails_changes_nothing(company, backup, tmp_path):
    script = tmp_path / "database.sql"
    script.write_text("SELECT 1 / 0;")
    with script.open("rb") as source, pytest.raises(Conflict, match="division by zero"):
        database.load(source)
    assert company.triage().stop_reason == "goal_reached"


def test_an_encrypted_backup_is_an_age_file_that_only_its_passphrase_restores(
    company, backup, there, tmp_path, monkeypatch
):
    file, passphrase = backup(), "seven quiet barges"
    with pytest.raises(CommandError, match="Set INKADER_BACKUP_PASSPHRASE"):
        call_command("backup", file, "--encrypt")
    monkeypatch.setenv("INKADER_BACKUP_PASSPHRASE", "short")
    with pytest.raises(CommandError, match="at least 12"):
        call_command("backup", file)
    monkeypatch.setenv("INKADER_BACKUP_PASSPHRASE", passphrase)
    call_command("backup", file)
    monkeypatch.delenv("INKADER_BACKUP_PASSPHRASE")

    assert file.read_bytes().startswith(b"age-encryption.org/v1\n-> scrypt ")
    assert list(tmp_path.iterdir()) == [file]
    with pytest.raises(Conflict, match="is encrypted, and this backup would not be"):
        backup()
    refused = there("restore", file, BACKUP_PASSPHRASE="eight loud barges")
    assert (refused.returncode, "passphrase is wrong" in refused.stderr) == (1, True)
    assert "trail verifies" in there("restore", file, BACKUP_PASSPHRASE=passphrase).stdout
