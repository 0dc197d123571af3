"""Encrypting a backup with a passphrase, in the age format, which `age -d` opens too."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getpass
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from agents.operations.backup import age
from governance.errors import Invalid
from governance.host.environment import Environment

MIN_LENGTH = 12


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(age.MAGIC)) == age.MAGIC


def passphrase_for_backup(*, required: bool) -> str:
    """The setting, else one that is typed twice if one is `required`, else nothing."""
    passphrase = _setting()
    if required and not passphrase:
        passphrase = _ask("Passphrase: ")
        if passphrase != _ask("The same again: "):
            raise Invalid("The two passphrases differ.")
    if (required or passphrase) and len(passphrase) < MIN_LENGTH:
        raise Invalid(f"Choose a passphrase of at least {MIN_LENGTH} characters.")
    return passphrase


@contextmanager
def encrypting(file: IO[bytes], passphrase: str) -> Iterator[Any]:
    """What to write to, which without a passphrase is the file itself."""
    if not passphrase:
        yield file
        return
    writer = age.Writer(file, passphrase)
    yield writer
    writer.finish()


@contextmanager
def decrypting(path: Path, passphrase: str = "") -> Iterator[IO[bytes]]:
    """The file's content, whether or not it is encrypted."""
    with path.open("rb") as file:
        if not is_encrypted(path):
            yield file
            return
        passphrase = passphrase or _setting() or _ask(f"Passphrase of {path}: ")
        try:
            yield BufferedReader(age.Reader(file, passphrase), age.CHUNK)
        except age.Unreadable as error:
            raise Invalid(f"{path} {error}.") from None


def _setting() -> str:
    return Environment().text("BACKUP_PASSPHRASE")


def _ask(prompt: str) -> str:
    if not sys.stdin.isatty():
        raise Invalid("This needs a passphrase. Set INKADER_BACKUP_PASSPHRASE, or use a terminal.")
    return getpass(prompt).strip()  # as the setting is
