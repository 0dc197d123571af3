"""HubSpot's object endpoints and the shapes they answer in, shared by all that reads them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from crm import client
from crm.errors import CrmError

BATCH_SIZE = 100
BATCH_SIZE_WITH_HISTORY = 50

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
    try:
        return client.call(Object, "GET", path, query=query, timeout=timeout)
    except CrmError as error:
        if error.code == "not_found":
            return None
        raise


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
    for inputs in _batches(ids, BATCH_SIZE_WITH_HISTORY if history else BATCH_SIZE):
        body = {
            "inputs": inputs,
            "properties": properties,
            "propertiesWithHistory": history,
        }
        batch = client.call(_Batch[Object], "POST", path, body=body, timeout=timeout)
        found.update((record.id, record) for record in batch.found())
    return list(found.values())


def search(plural: str, body: Mapping[str, Any], *, timeout: float) -> Page[Object]:
    path = f"{client.OBJECTS}/{plural}/search"
    return client.call(Page[Object], "POST", path, body=body, timeout=timeout)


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


def _batches(ids: Iterable[str], size: int) -> Iterator[list[dict[str, str]]]:
    inputs = [{"id": id_} for id_ in dict.fromkeys(ids) if is_id(id_)]
    for start in range(0, len(inputs), size):
        yield inputs[start : start + size]
