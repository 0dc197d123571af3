"""How the HubSpot account is set up: pipelines, owners and the token's scopes."""

from collections.abc import Sequence

from crm import background, client, files, portals
from crm.errors import CrmError
from crm.inbound import BODY, is_redacted
from crm.objects import Object, Page, Wire
from crm.records import Record, Text
from crm.writer import ACTIVITY_SCOPE, DEALS_SCOPE, OPT_OUT_SCOPE

# Each read scope, with a call that needs it.
_PROBES = {
    "crm.objects.deals.read": f"{client.OBJECTS}/deals",
    "crm.objects.contacts.read": f"{client.OBJECTS}/contacts",
    "crm.objects.companies.read": f"{client.OBJECTS}/companies",
    "crm.objects.owners.read": client.OWNERS,
}
MAIL_SCOPE = "sales-email-read"
REQUIRED_SCOPES = (*_PROBES, MAIL_SCOPE, DEALS_SCOPE, ACTIVITY_SCOPE)
OPTIONAL_SCOPES = (OPT_OUT_SCOPE, files.SCOPE, background.LINE_ITEMS_SCOPE)


class Stage(Record):
    id: str
    label: Text
    order: int
    closed: bool


class Pipeline(Record):
    id: str
    label: Text
    order: int
    stages: tuple[Stage, ...]


class Owner(Record):
    """A rep. Records are assigned by `id`; history names people by `user_id`."""

    id: str
    email: Text
    name: Text
    user_id: str


class _Listed(Wire):
    id: str
    label: str
    display_order: int = 0
    archived: bool = False


class _StageMetadata(Wire):
    is_closed: bool | None = None
    probability: float | None = None


class _Stage(_Listed):
    metadata: _StageMetadata


class _Pipeline(_Listed):
    stages: list[_Stage]


class _Owner(Wire):
    id: str
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    user_id: str | None = None


class _TokenInfo(Wire):
    scopes: list[str]


def pipelines() -> list[Pipeline]:
    """The deal pipelines in use, and their stages, in HubSpot's order."""
    found = client.call(Page[_Pipeline], "GET", f"{client.PIPELINES}/deals").results
    return [
        Pipeline(
            id=pipeline.id,
            label=pipeline.label,
            order=pipeline.display_order,
            stages=tuple(
                _stage(stage) for stage in sorted(pipeline.stages, key=_order) if not stage.archived
            ),
        )
        for pipeline in sorted(found, key=_order)
        if not pipeline.archived
    ]


def owners() -> list[Owner]:
    found: list[Owner] = []
    query = {"limit": "100"}
    while True:
        page = client.call(Page[_Owner], "GET", client.OWNERS, query=query)
        found += map(_owner, page.results)
        if not page.after:
            return found
        if page.after == query.get("after"):
            raise CrmError("bad_response")
        query["after"] = page.after


def missing_scopes(wanted: Sequence[str] = (*REQUIRED_SCOPES, *OPTIONAL_SCOPES)) -> list[str]:
    """The scopes, required or optional, that the token is known to lack.

    Where HubSpot will not describe the token, only read scopes can be tried out.
    """
    try:
        body = {"tokenKey": client.credentials()[1]}
        info = client.call(_TokenInfo, "POST", portals.TOKEN_INFO, body=body)
    except CrmError as error:
        if error.transient and error.code != "bad_response":
            raise
        missing = [scope for scope, path in _PROBES.items() if _probe(Wire, path) is None]
        return missing if mail_is_readable() else [*missing, MAIL_SCOPE]
    return [scope for scope in wanted if scope not in info.scopes]


def lacks_scope(scope: str) -> bool:
    """Whether the token is known to lack a scope that only some installs need."""
    return scope in missing_scopes([scope])


def _probe(shape: type[client.Shape], path: str, **query: str) -> client.Shape | None:
    try:
        return client.call(shape, "GET", path, query={"limit": "1", **query})
    except CrmError as error:
        if error.code == "forbidden":
            return None
        raise


def mail_is_readable() -> bool:
    """False if HubSpot refuses to show a logged mail, or hides its text."""
    page = _probe(Page[Object], f"{client.OBJECTS}/emails", properties=",".join(BODY))
    return page is not None and not any(map(is_redacted, page.results))


def _order(item: _Listed) -> int:
    return item.display_order


def _stage(stage: _Stage) -> Stage:
    closed = stage.metadata.is_closed
    if closed is None:
        closed = stage.metadata.probability in (0, 1)
    return Stage(id=stage.id, label=stage.label, order=stage.display_order, closed=closed)


def _owner(owner: _Owner) -> Owner:
    email = (owner.email or "").lower()
    name = " ".join(filter(None, (owner.first_name, owner.last_name)))
    return Owner(id=owner.id, email=email, name=name or email, user_id=owner.user_id or "")
