"""Searching all that an install stores for what is left of a person."""

import hashlib
import re
import subprocess
from email import message_from_bytes
from email.policy import default

from django.conf import settings

from governance.host import programs
from governance.host.store import redis
from governance.models import VaultItem
from governance.privacy import vault


def everything(servers):
    """Every table, the decrypted vault, Redis and the records folder, as lower-case text."""
    database = servers.env["INKADER_DATABASE_URL"]
    dump = subprocess.run(
        [programs.program("pg_dump"), database], capture_output=True, check=True
    ).stdout
    items = [vault.decrypt(item) for item in VaultItem.objects.all()]
    mails = [_decoded(item) for item in items if not item.startswith(b"{")]  # JSON is no mail
    stored = [key + b" " + _redis_value(key) for key in redis().scan_iter()]
    files = [path.read_bytes() for path in settings.DATA_DIR.glob("records/*")]
    return b"\n".join([dump, *items, *mails, *stored, *files]).decode(errors="replace").lower()


def traces(text, terms):
    hashes = [hashlib.sha256(each.encode()).hexdigest() for t in terms for each in (t, t.lower())]
    # The term comes first in the pattern, which makes a search of a large dump fast.
    escaped = [re.escape(term.lower()) for term in (*terms, *hashes)]
    found = (re.search(rf"{term}(?<![0-9a-f]{term})(?!\d)", text) for term in escaped)
    return [text[max(0, match.start() - 80) : match.end() + 40] for match in found if match]


def _decoded(content):
    parts = message_from_bytes(content, policy=default).walk()
    return b"\n".join(
        str(part.items()).encode() + (part.get_payload(decode=True) or b"") for part in parts
    )


def _redis_value(key):
    read = {
        b"string": redis().get,
        b"hash": redis().hgetall,
        b"set": redis().smembers,
        b"list": lambda name: redis().lrange(name, 0, -1),
        b"zset": lambda name: redis().zrange(name, 0, -1),
        b"none": lambda name: "",  # it has expired since the scan
    }
    return repr(read[redis().type(key)](key)).encode()
