from datetime import UTC, datetime

import pytest
from django.db import transaction

from governance.host.sql import Batch, Stale
from governance.models import Marker, VaultItem


def batch_with(name):
    batch = Batch()
    batch.update(Marker, where={"name": "first"}, values={"value": 2})
    batch.update(Marker, where={"name": name}, values={"value": 2})
    return batch


def test_a_batch_is_saved_whole_or_not_at_all_and_spares_its_transaction(db):
    Marker.write("first", 1)
    Marker.write("second", 1)
    with transaction.atomic():
        with pytest.raises(Stale):
            batch_with("missing").save()
        assert Marker.read("first") == 1
        batch_with("second").save()
    assert Marker.read("first") == 2
    assert Marker.read("second") == 2


def test_a_batch_refuses_to_update_one_row_twice():
    with pytest.raises(ValueError, match="only once"):
        batch_with("first")


def test_bytes_and_moments_are_stored_as_they_are_given(db):
    every_byte, moment = bytes(range(256)), datetime(2027, 3, 28, 1, 2, 3, 4, UTC)
    values = {"kind": "mail", "run_id": 1, "key_id": "k", "sealed": every_byte}
    batch = Batch()
    batch.insert(VaultItem, values | {"created_at": moment, "expires_at": moment})
    batch.save()
    item = VaultItem.objects.get()
    assert (bytes(item.sealed), item.expires_at) == (every_byte, moment)

    batch = Batch()
    batch.update(VaultItem, where={"id": item.pk, "sealed": every_byte}, values={"sealed": b"\\x"})
    batch.save()
    assert bytes(VaultItem.objects.get().sealed) == b"\\x"
