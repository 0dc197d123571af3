"""Every id that a record goes by. A merge gives it a new one, and our rows keep the former."""

from collections.abc import Collection

from crm import objects
from crm.objects import MERGED
from crm.reader import Reader
from crm.records import PLURALS, RecordType


def known_as(kind: RecordType, ids: Collection[str], *, timeout: float) -> set[str]:
    """The present and former ids of those of these records that exist."""
    return _ids_of(objects.read(PLURALS[kind], ids, [MERGED], timeout=timeout))


def named(kind: RecordType, words: str, *, timeout: float) -> set[str]:
    """The present and former ids of the first records that HubSpot finds for these words."""
    return _ids_of(Reader(timeout).find(PLURALS[kind], words, [MERGED]))


def _ids_of(records: list[objects.Object]) -> set[str]:
    return {id_ for record in records for id_ in (record.id, *record.values(MERGED))}
