"""The backup file: a ZIP of a manifest, the database as SQL, and the list of erasures.

With a passphrase the ZIP is encrypted as it is written, so it never reaches the disk unencrypted.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, Field

from agents.gdpr import journal
from agents.operations.backup import database, encryption
from agents.operations.install import require_same_secret
from governance.actors import Actor, Can
from governance.audit import seal
from governance.audit.record import record
from governance.audit.seal import Head
from governance.errors import Conflict, Invalid
from governance.host.datadir import private_file
from governance.models.events import Event

FORMAT = 1
MANIFEST, DATABASE, ERASURES = "manifest.json", "database.sql", "erasures.jsonl"
MAX_MANIFEST = 1_000_000  # bytes


class Manifest(BaseModel):
    format: int = FORMAT
    made_at: AwareDatetime
    migrations: list[tuple[str, str]]
    head: Head | None
    secret_key: str = Field(min_length=50, repr=False)
    vault_keys: list[str] = Field(repr=False)


def make(path: Path, *, actor: Actor, passphrase: str = "") -> Manifest:
    """Back the install up, while it runs or not. `path` appears whole or not at all."""
    actor.require(Can.OPERATE)
    require_same_secret()
    if path.exists() and not _is_backup(path, passphrase):
        raise Conflict(f"{path} exists and is not a backup. Give a new file's name.")
    seal.seal()
    kept = seal.kept_head()  # before the snapshot, which must then hold it
    with _replacing(path, passphrase) as archive, database.snapshot() as snapshot:
        manifest = Manifest(
            made_at=timezone.now(),
            migrations=list(MigrationRecorder(connection).applied_migrations()),
            # A kept head that is missing from the chain shows tampering, so the backup keeps it.
            head=kept if kept and not seal.is_in_chain(kept) else seal.head(),
            secret_key=settings.SECRET_KEY,
            vault_keys=settings.VAULT_KEYS,
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        archive.writestr(ERASURES, "".join(f"{line}\n" for line in journal.lines()))
        with archive.open(DATABASE, "w", force_zip64=True) as member:
            database.dump(snapshot, member)
    position = (manifest.head or seal.START).position
    record(Event.BACKED_UP, actor=actor, figures={"position": position})
    return manifest


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """A backup that has been read through once, and that this Inkader can restore."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(_zip_in(path))
            manifest = _manifest_of(archive, path)
            if archive.testzip() or not {DATABASE, ERASURES} <= set(archive.namelist()):
                raise BadZipFile
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
        except (BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, RuntimeError):
            raise Invalid(f"{path} is damaged, or is not a backup of Inkader.") from None
        yield archive, manifest


@contextmanager
def _zip_in(path: Path, passphrase: str = "") -> Iterator[ZipFile]:
    with encryption.decrypting(path, passphrase) as content, ZipFile(content) as archive:
        yield archive


def _manifest_of(archive: ZipFile, path: Path) -> Manifest:
    newer = Invalid(f"{path} was made by a newer Inkader. Upgrade, then restore it.")
    with archive.open(MANIFEST) as member:
        content = json.loads(member.read(MAX_MANIFEST))
    match content:
        case {"format": int(number)} if number > FORMAT:
            raise newer
    manifest = Manifest.model_validate(content)
    known = MigrationLoader(None).disk_migrations
    replaced = [old for migration in known.values() for old in migration.replaces]
    if set(manifest.migrations) - {*known, *replaced}:
        raise newer
    return manifest


def _is_backup(path: Path, passphrase: str) -> bool:
    try:
        if encryption.is_encrypted(path) and not passphrase:
            raise Conflict(f"{path} is encrypted, and this backup would not be. Add --encrypt.")
        with _zip_in(path, passphrase) as archive:
            return {MANIFEST, DATABASE} <= set(archive.namelist())
    except (BadZipFile, OSError):
        return False


@contextmanager
def _replacing(path: Path, passphrase: str) -> Iterator[ZipFile]:
    try:
        with (
            private_file(path) as file,
            encryption.encrypting(file, passphrase) as target,
            ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as new,
        ):
            yield new
    except OSError as error:
        raise Conflict(f"Cannot write {path}: {error.strerror}.") from None
