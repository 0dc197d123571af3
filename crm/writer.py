"""The only code that changes HubSpot."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from crm import client
from crm.errors import CrmError
from crm.objects import Object, Wire, is_id
from crm.records import PLURALS, Kind, Record, RecordType

DEALS_SCOPE = "crm.objects.deals.write"
# In HubSpot this scope also deletes and merges contacts. Here it reaches activities, and the
# properties that field tools set.
ACTIVITY_SCOPE = "crm.objects.contacts.write"
OPT_OUT_SCOPE = "communication_preferences.read_write"
COMPANIES_SCOPE = "crm.objects.companies.write"
UPDATE_SCOPES = {"deal": DEALS_SCOPE, "contact": ACTIVITY_SCOPE, "company": COMPANIES_SCOPE}
BY_EMAIL = {"channel": "EMAIL"}

# HubSpot's association types from each kind to a deal and to a contact.
_LINK_TYPES = {"note": (214, 202), "task": (216, 204), "email": (210, 198)}
_DEAL_TO_CONTACT, _DEAL_TO_PRIMARY_COMPANY = 3, 5


class Written(Record):
    id: str
    at: datetime
    response: dict[str, Any]


class _Action(Wire):
    status: str
    errors: list[Any] | None = None


class Writer:
    """Permission for exactly one write within one scope.

    Making a writer waits for the rate limit, so the caller can check for a halt after the
    wait and directly before the call.
    """

    def __init__(self, scope: str, timeout: float = client.TIMEOUT) -> None:
        if scope not in (DEALS_SCOPE, ACTIVITY_SCOPE, COMPANIES_SCOPE, OPT_OUT_SCOPE):
            raise CrmError("out_of_scope")
        client.wait_for_turn()
        self._scope: str | None = scope
        self._timeout = timeout

    def create(
        self, kind: Kind, properties: Mapping[str, str], *, deal_id: str, contact_id: str
    ) -> Written:
        """Create an activity with its links, in one request. Bodies are HTML: escape them."""
        self._spend(ACTIVITY_SCOPE, contact_id, *filter(None, [deal_id]), kind=kind)
        links = zip((deal_id, contact_id), _LINK_TYPES[kind], strict=True)
        return self._create(f"{kind}s", properties, links)

    def create_deal(
        self, properties: Mapping[str, str], *, contact_id: str, company_id: str
    ) -> Written:
        self._spend(DEALS_SCOPE, contact_id, *filter(None, [company_id]))
        links = [(contact_id, _DEAL_TO_CONTACT), (company_id, _DEAL_TO_PRIMARY_COMPANY)]
        return self._create("deals", properties, links)

    def update(self, of: RecordType, record_id: str, properties: Mapping[str, str]) -> Written:
        self._spend(UPDATE_SCOPES[of], record_id)
        body = {"properties": dict(properties)}
        return _written(self._send("PATCH", f"{PLURALS[of]}/{record_id}", body))

    def archive(self, kind: Kind, activity_id: str) -> Written:
        self._spend(ACTIVITY_SCOPE, activity_id, kind=kind)
        return self._archive(f"{kind}s", activity_id)

    def archive_deal(self, deal_id: str) -> Written:
        self._spend(DEALS_SCOPE, deal_id)
        return self._archive("deals", deal_id)

    def opt_out(self, address: str, *, contact_id: str) -> Written:
        """Unsubscribe the address from all mail. HubSpot's API has no way back."""
        self._spend(OPT_OUT_SCOPE, contact_id)
        response = client.send(
            "POST", opt_out_path(address), query=BY_EMAIL, timeout=self._timeout, write=True
        )
        action = client.validated(_Action, response, write=True)
        if action.errors or action.status != "COMPLETE":  # reading it back will tell
            raise CrmError("bad_response", may_have_landed=True)
        return Written(id=contact_id, at=datetime.now(UTC), response=response)

    def _create(
        self, plural: str, properties: Mapping[str, str], links: Iterable[tuple[str, int]]
    ) -> Written:
        associations = [
            {
                "to": {"id": target},
                "types": [{"associationCategory": "HUBSPOT_DEFINED", "associationTypeId": type_id}],
            }
            for target, type_id in links
            if target
        ]
        body = {"properties": dict(properties), "associations": associations}
        return _written(self._send("POST", plural, body))

    def _archive(self, plural: str, record_id: str) -> Written:
        self._send("DELETE", f"{plural}/{record_id}")
        return Written(id=record_id, at=datetime.now(UTC), response={})

    def _spend(self, scope: str, *ids: str, kind: Kind = "note") -> None:
        granted, self._scope = self._scope, None
        if granted != scope or kind not in _LINK_TYPES:
            raise CrmError("out_of_scope")
        if not all(map(is_id, ids)):
            raise CrmError("not_found")

    def _send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        return client.send(
            method,
            f"{client.OBJECTS}/{path}",
            body=body,
            timeout=self._timeout,
            write=True,
        )


def opt_out_path(address: str) -> str:
    statuses = f"/communication-preferences/{client.API_VERSION}/statuses"
    return f"{statuses}/{quote(address, safe='')}/unsubscribe-all"


def _written(response: Any) -> Written:
    record = client.validated(Object, response, write=True)
    return Written(id=record.id, at=record.updated_at, response=response)
