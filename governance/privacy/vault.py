"""Encrypted storage, with a time to live, for mail, prompts and responses.

An item is one format byte, a 12-byte nonce, and its zlib-compressed content under AES-256-GCM.
"""

import os
from datetime import timedelta
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from isal import isal_zlib  # the format of zlib, at a fifth of its CPU

from governance.errors import Conflict
from governance.host import keys
from governance.models import Mailbox, VaultItem

FORMAT = b"\x01"
LONG_LIFE = timedelta(days=400)
SHORT_LIFE = timedelta(days=30)  # responses, and mail that was set aside


def keyring() -> dict[str, bytes]:
    """Keys by id. The first encrypts; all of them decrypt."""
    secrets = [*settings.VAULT_KEYS, settings.SECRET_KEY]
    return {keys.derive("vault-id", key).hex()[:8]: keys.derive("vault", key) for key in secrets}


def values(kind: str, content: bytes, *, run_id: int) -> dict[str, Any]:
    """The columns of a new item."""
    now, life = timezone.now(), SHORT_LIFE if kind == VaultItem.Kind.RESPONSE else LONG_LIFE
    dates = {"created_at": now, "expires_at": now + life}
    return {"kind": kind, "run_id": run_id, **dates, **_encrypted(content)}


def build(kind: str, content: bytes, *, run_id: int) -> VaultItem:
    """An unsaved item."""
    return VaultItem(**values(kind, content, run_id=run_id))


def encrypt(item: VaultItem | Mailbox, content: bytes) -> None:
    vars(item).update(_encrypted(content))


def _encrypted(content: bytes) -> dict[str, Any]:
    key_id, key = next(iter(keyring().items()))
    nonce = os.urandom(12)
    sealed = FORMAT + nonce + AESGCM(key).encrypt(nonce, isal_zlib.compress(content, 1), FORMAT)
    return {"key_id": key_id, "sealed": sealed}


def decrypt(item: VaultItem | Mailbox) -> bytes:
    """For code's own use. A person reads through `access.vault_actions.open_item`."""
    key, sealed = keyring().get(item.key_id), bytes(item.sealed)
    if key is None:
        raise Conflict(_("The key for this item is missing from INKADER_VAULT_KEYS."))
    return isal_zlib.decompress(AESGCM(key).decrypt(sealed[1:13], sealed[13:], FORMAT))


def keep_briefly(run_id: int) -> None:
    VaultItem.objects.filter(run_id=run_id).update(expires_at=timezone.now() + SHORT_LIFE)


def replace(item: VaultItem, content: bytes) -> None:
    encrypt(item, content)
    row = VaultItem.objects.filter(pk=item.pk)
    row.update(key_id=item.key_id, sealed=item.sealed)


def unreadable() -> QuerySet[VaultItem]:
    return VaultItem.objects.exclude(key_id__in=keyring())
