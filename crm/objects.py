"""HubSpot's object endpoints and the shapes they answer in, shared by all that reads them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from crm import client, past
from crm.errors import CrmError

BATCH_SIZE = 100
BATCH_SIZE_WITH_HISTORY = 50

MERGED = "hs_merged_object_ids"
# These say which record it is, so they are never rewound: exclusions and halts go by them.
IDENTITY = {"hs_object_id", "hs_createdate", MERGED, "email", "hs_additional_emails"}

_ID = re.compile(r"[0-9]{1,19}")
_MOMENT = TypeAdapter[datetime](AwareDatetime)

Id = Annotated[str, Field(pattern=f"^{_ID.pattern}$")]
Item = TypeVar("Item")


class Wire(BaseModel):
    """Part of an answer. HubSpot writes some ids as numbers and others as strings."""

    model_config = ConfigDict(
        alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True
    )


class _Next(Wire):
    after: str


class _Paging(Wire):
    next: _Next | None = None


class Paged(Wire):
    paging: _Paging | None = None

    @property
    def after(self) -> str | None:
        return self.paging.next.after if self.paging and self.paging.next else None


class Page(Paged, Generic[Item]):
    results: list[Item]
    total: int = 0  # only a search gives it


class _Failure(Wire):
    category: str | None = None


class _Batch(Wire, Generic[Item]):
    results: list[Item]
    errors: list[_Failure] | None = None

    def found(self) -> list[Item]:
        # Callers take absence as proof, so a partial answer may lack only what does not exist.
        if any(failure.category != "OBJECT_NOT_FOUND" for failure in self.errors or ()):
            raise CrmError("server_error", status=207)
        return self.results


class Link(Wire):
    id: Id
    type: str = ""


class Version(Wire):
    value: str | None = None
    timestamp: AwareDatetime
    source_type: str | None = None
    source_id: str | None = None
    updated_by_user_id: str | None = None


class Object(Wire):
    id: Id
    properties: dict[str, str | None]
    created_at: AwareDatetime
    updated_at: AwareDatetime
    associations: dict[str, Page[Link]] | None = None
    properties_with_history: dict[str, list[Version]] | None = None

    def text(self, name: str) -> str:
        return self.properties.get(name) or ""

    def values(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.text(name).split(";"))))

    def moment(self, name: str) -> datetime:
        """A date property, or the time of creation where it is empty or unreadable."""
        try:
            return _MOMENT.validate_python(self.text(name))
        except ValueError:
            return self.created_at


class _Source(Wire):
    id: Id


class _Target(Wire):
    to_object_id: Id


class _Links(Paged):
    source: _Source = Field(alias="from")
    to: list[_Target]


def is_id(value: str) -> bool:
    """Whether this can be a record's id. Nothing else may take an id's place in a path."""
    return _ID.fullmatch(value) is not None


def get(plural: str, key: str, query: Mapping[str, str], *, timeout: float) -> Object | None:
    path = f"{client.OBJECTS}/{plural}/{quote(key, safe='')}"
    if changing := _to_rewind(plural, query.get("properties", "").split(",")):
        asked = query.get("propertiesWithHistory", "").split(",")
        query = {**query, "propertiesWithHistory": ",".join(filter(None, asked + changing))}
    try:
        record = client.call(Object, "GET", path, query=query, timeout=timeout)
    except CrmError as error:
        if error.code == "not_found":
            return None
        raise
    return next(_as_they_stood(plural, [record]), None)


def read(
    plural: str,
    ids: Iterable[str],
    properties: Sequence[str],
    *,
    history: Sequence[str] = (),
    timeout: float,
) -> list[Object]:
    """The records that still exist, each once, in no particular order."""
    path = f"{client.OBJECTS}/{plural}/batch/read"
    found: dict[str, Object] = {}
    history = list(dict.fromkeys([*history, *_to_rewind(plural, properties)]))
    for inputs in _batches(ids, BATCH_SIZE_WITH_HISTORY if history else BATCH_SIZE):
        body = {
            "inputs": inputs,
            "properties": properties,
            "propertiesWithHistory": history,
        }
        batch = client.call(_Batch[Object], "POST", path, body=body, timeout=timeout)
        found.update((record.id, record) for record in _as_they_stood(plural, batch.found()))
    return list(found.values())


def newest(
    plural: str, ids: Iterable[str], properties: Sequence[str], *, timeout: float
) -> list[Object]:
    """The last hundred or so. Links carry no dates, but ids grow with time."""
    left = sorted(ids, key=int)
    found: list[Object] = []
    while left and len(found) < BATCH_SIZE:
        found += read(plural, left[-BATCH_SIZE:], properties, timeout=timeout)
        left = left[:-BATCH_SIZE] if past.moment() else []  # those may all have come later
    return found


def search(plural: str, body: Mapping[str, Any], *, timeout: float) -> Page[Object]:
    path = f"{client.OBJECTS}/{plural}/search"
    page = client.call(Page[Object], "POST", path, body=body, timeout=timeout)
    if past.moment():  # a search gives no history
        ids = [record.id for record in page.results]
        then = {r.id: r for r in read(plural, ids, body.get("properties", ()), timeout=timeout)}
        page.results = [then[key] for key in ids if key in then]
    return page


def links(plural: str, ids: Iterable[str], to: str, *, timeout: float) -> dict[str, list[str]]:
    """For each record that has any, the ids of all its linked records of one type."""
    path = f"{client.ASSOCIATIONS}/{plural}/{to}/batch/read"
    found: dict[str, list[str]] = {}
    for inputs in _batches(ids, BATCH_SIZE):
        while inputs:
            body = {"inputs": inputs}
            rows = client.call(_Batch[_Links], "POST", path, body=body, timeout=timeout).found()
            for row in rows:
                found.setdefault(row.source.id, []).extend(link.to_object_id for link in row.to)
            rest = [{"id": row.source.id, "after": row.after} for row in rows if row.after]
            if rest == inputs:
                raise CrmError("bad_response")
            inputs = rest
    return found


def _to_rewind(plural: str, properties: Iterable[str]) -> list[str]:
    if past.moment() is None or plural == "emails":  # a mail does not change once it is sent
        return []
    return [name for name in properties if name and name not in IDENTITY]


def _as_they_stood(plural: str, records: Iterable[Object]) -> Iterator[Object]:
    """A value whose history does not reach back far enough is left empty, never today's."""
    moment = past.moment()
    for record in records:
        if moment is None:
            yield record
            continue
        sent = record.moment("hs_timestamp") if plural == "emails" else record.created_at
        if max(record.created_at, sent) > moment:
            continue
        history = {
            name: [version for version in versions if version.timestamp <= moment]
            for name, versions in (record.properties_with_history or {}).items()
        }
        for name in _to_rewind(plural, record.properties):
            last = max(history.get(name, ()), key=lambda version: version.timestamp, default=None)
            record.properties[name] = last.value if last else None
        record.properties_with_history = history
        record.updated_at = min(record.updated_at, moment)
        yield record


def _batches(ids: Iterable[str], size: int) -> Iterator[list[dict[str, str]]]:
    inputs = [{"id": id_} for id_ in dict.fromkeys(ids) if is_id(id_)]
    for start in range(0, len(inputs), size):
        yield inputs[start : start + size]
