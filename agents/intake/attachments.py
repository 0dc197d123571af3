"""Reading a mail's attachments. Their text is the sender's, and is kept with the mail."""

import threading
from collections.abc import Callable, Iterator
from functools import partial

from agents.mail import documents, parsing, text
from agents.models import Ticket
from agents.models.tickets import File
from agents.runs.context import RunContext
from crm import files
from crm.errors import CrmError
from crm.inbound import LoggedMail
from governance.errors import Conflict
from governance.host import pool
from governance.models import VaultItem
from governance.privacy import vault
from governance.text import CUT, cut

LIMITS = documents.Limits(megabytes=10, pages=20, characters=8000)
MAX_READ = 5  # files of one run's mail
MAX_NAMED = 20  # files of one mail whose name is asked of HubSpot
MAX_LISTED, MAX_SHOWN = 500, 10
UNAVAILABLE, NOT_LOGGED, TOO_MANY = "file_unavailable", "file_not_logged", "file_too_many"
# The ticket waits for these, as it does for any read. Nothing else about a file holds it up.
WORTH_WAITING = ("rate_limited", "daily_share")

Fetch = Callable[[], bytes]
# Each reader may take `LIMITS.memory_mb`, and a worker has many threads.
_readers = threading.BoundedSemaphore(2)


def listed_on(logged: LoggedMail) -> list[File]:
    """HubSpot's mail gives ids only. Each name costs a call, so they wait for the mail's run."""
    known = [File(name=f"#{key}", hubspot_id=key) for key in logged.file_ids[:MAX_LISTED]]
    return known + [File(name="?", problem=NOT_LOGGED)] * min(logged.unlogged_files, MAX_NAMED)


def read(context: RunContext, mails: list[Ticket], *, names_only: bool = False) -> bool:
    """Fill in the mails' `files`, to be saved with the run. Says whether any were unread.

    Raises `CrmError`.
    """
    left = MAX_READ - sum("text" in file for mail in mails for file in mail.files)
    unread = [mail for mail in mails if any(map(_is_unread, mail.attached))]
    for mail in unread:
        found = []
        for file, fetch in _from_hubspot(mail) if _is_logged(mail) else _from_vault(mail):
            if fetch and not names_only:
                file = _with_text(file, fetch, may_read=left > 0)
                left -= documents.can_read(file["name"])
            found.append(file)
        mail.files, mail.attachments = found, [file["name"] for file in found]
        values = {"files": mail.files, "attachments": mail.attachments}
        # Under the run's lease, so that nothing comes back after an erasure.
        context.batch.update(Ticket, where={"id": mail.pk}, values=values)
    return bool(unread)


def _is_unread(file: File) -> bool:
    return "text" not in file and file.get("problem", UNAVAILABLE) == UNAVAILABLE


def _is_logged(mail: Ticket) -> bool:
    return any("hubspot_id" in file for file in mail.files)


def _from_hubspot(mail: Ticket) -> Iterator[tuple[File, Fetch | None]]:
    for number, file in enumerate(mail.files):
        if not _is_unread(file):
            yield file, None
        elif number >= MAX_NAMED:
            yield file | {"problem": TOO_MANY}, None
        else:
            try:
                found = files.find(file["hubspot_id"])
            except CrmError as error:
                if error.code in WORTH_WAITING:
                    raise
                yield file | {"problem": UNAVAILABLE}, None
            else:
                named = File(name=text.line(found.name)[:255], hubspot_id=file["hubspot_id"])
                yield named, partial(_download, found)


def _download(file: files.File) -> bytes:
    limit = LIMITS.megabytes * 1024**2
    if file.size > limit:
        raise documents.Unreadable("size", LIMITS)
    return files.download(file, limit)


def _from_vault(mail: Ticket) -> Iterator[tuple[File, Fetch | None]]:
    """A mail that was handed in whole is kept with its first run."""
    items = VaultItem.objects.filter(run_id__in=mail.runs.values("pk"), kind=VaultItem.Kind.MAIL)
    try:
        for name, data in parsing.files(vault.decrypt(items.earliest("pk"))):
            yield File(name=name), partial(bytes, data)
    except (VaultItem.DoesNotExist, Conflict, parsing.BadMail):
        yield from ((File(name=name, problem=UNAVAILABLE), None) for name in mail.attachments)


def _with_text(file: File, fetch: Fetch, *, may_read: bool) -> File:
    if not documents.can_read(file["name"]):
        return file | {"problem": "file_kind"}
    if not may_read:
        return file | {"problem": TOO_MANY}
    try:
        return file | {"text": text_of(file["name"], fetch())}
    except documents.Unreadable as refusal:
        return file | {"problem": f"file_{refusal.code}"}
    except CrmError:
        return file | {"problem": UNAVAILABLE}


def text_of(name: str, data: bytes) -> str:
    """Raises `documents.Unreadable`."""
    with pool.waiting(), _readers:
        document = documents.read(name, data, LIMITS)
    whole = text.lines(document.text)
    if document.is_cut or len(whole) > LIMITS.characters:
        # Without the last word, which may be half an amount.
        return whole[: LIMITS.characters].rsplit(maxsplit=1)[0] + CUT
    return whole


def shown(mail: Ticket) -> list[dict[str, str]]:
    """For the model: those with text first, since a signature can have a dozen logos."""
    attached = sorted(mail.attached, key=lambda file: "text" not in file)
    listed = [
        {"name": cut(file["name"], 100)}
        | ({"text": file["text"]} if "text" in file else {"unread": _why(file)})
        for file in attached[:MAX_SHOWN]
    ]
    more = len(attached) - MAX_SHOWN
    return [*listed, {"name": f"{more} more{CUT}"}] if more > 0 else listed


def _why(file: File) -> str:
    return file.get("problem", UNAVAILABLE).removeprefix("file_")
