"""Reads contacts, deals and their activity. Nothing here can change HubSpot."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from crm import client, inbound, markup, objects
from crm.objects import MERGED, Object
from crm.records import (
    PLURALS,
    Activity,
    Company,
    Contact,
    Deal,
    Kind,
    RecordType,
    Revision,
    Timeline,
)
from governance.host import pool
from governance.mail_terms import spellings

# How many notes, mails and finished tasks, each, a deal's recent activity holds.
RECENT = 10
MAX_ADDRESS = 254
MAX_SEARCH_TEXT = 200
MAX_MATCHES = 20

BY_API = "INTEGRATION"  # the source of a value that an app, such as Inkader, has set
_LINE_ITEMS = "hs_num_of_associated_line_items"
_CONTACT = (
    "email",
    "hs_additional_emails",
    "firstname",
    "lastname",
    "company",
    "phone",
    "jobtitle",
    "hs_email_optout",
    "hubspot_owner_id",
    MERGED,
)
_DEAL = (
    "dealname",
    "pipeline",
    "dealstage",
    "amount",
    "closedate",
    _LINE_ITEMS,
    "hubspot_owner_id",
    MERGED,
)
_COMPANY = ("name", "domain", "hubspot_owner_id")
_TIMELINE = ("note", "task", "email", "meeting")
_ACTIVITY: dict[Kind, tuple[str, ...]] = {
    "note": ("hs_timestamp", "hs_note_body"),
    "task": (
        "hs_timestamp",
        "hs_task_subject",
        "hs_task_body",
        "hs_task_status",
        "hs_task_priority",
        "hs_task_type",
        "hubspot_owner_id",
    ),
    "email": (
        "hs_timestamp",
        "hs_email_subject",
        "hs_email_text",
        "hs_email_html",
        "hs_email_direction",
        "hs_email_status",
        "hs_email_message_id",
        "hs_email_thread_id",
        "hs_sequence_id",
    ),
}

_lanes = ThreadPoolExecutor(max_workers=32, thread_name_prefix="hubspot")


class Reader:
    """`properties` are the keys, such as deal.hs_priority, of what it reads besides the usual."""

    def __init__(self, timeout: float = client.TIMEOUT, properties: Iterable[str] = ()) -> None:
        self.timeout, self._properties = timeout, list(properties)

    def with_properties(self, keys: Iterable[str]) -> "Reader":
        return Reader(self.timeout, keys)

    def further(self, kind: RecordType) -> list[str]:
        parts = (key.partition(".") for key in self._properties)
        return [name for of, _dot, name in parts if of == kind]

    def contact(self, address: str) -> Contact | None:
        """The contact with this primary or secondary address, even if search lags behind."""
        address = address.strip().lower()
        if "@" not in address or len(address) > MAX_ADDRESS or not address.isprintable():
            return None
        found = (
            self._contact(each, timeline=False, idProperty="email") for each in spellings(address)
        )
        return next(filter(None, found), None)

    def contact_by_id(self, contact_id: str, *, timeline: bool = False) -> Contact | None:
        return self._contact(contact_id, timeline=timeline) if objects.is_id(contact_id) else None

    def company(self, company_id: str) -> Company | None:
        if not objects.is_id(company_id):
            return None
        further = self.further("company")
        query = {"properties": ",".join([*_COMPANY, *further]), "associations": "deals"}
        record = objects.get("companies", company_id, query, timeout=self.timeout)
        return (
            _company(record, self._linked("companies", record, "deals"), further)
            if record
            else None
        )

    def company_at(self, domains: Sequence[str]) -> Company | None:
        """The oldest company that has one of these domains, without its deals."""
        if not domains:
            return None
        names = [each for domain in domains for each in spellings(domain)]
        wanted = {
            "propertyName": "domain",
            "operator": "IN",
            "values": [*names, *(f"www.{name}" for name in names)],
        }
        body = {"filterGroups": [{"filters": [wanted]}], "properties": _COMPANY}
        found = objects.search("companies", body, timeout=self.timeout).results
        return min(map(_company, found), key=lambda company: int(company.id), default=None)

    def deal(self, deal_id: str) -> Deal | None:
        """The deal with its links. After a merge this is the survivor, under another id."""
        if not objects.is_id(deal_id):
            return None
        query = {
            "properties": ",".join([*_DEAL, *self.further("deal")]),
            "associations": "contacts,companies,notes,tasks,emails,meetings",
        }
        record = objects.get("deals", deal_id, query, timeout=self.timeout)
        if record is None:
            return None
        return _deal(record, self.further("deal")).model_copy(
            update={
                "company_id": _company_id(record, primary="deal_to_company"),
                "company_ids": self._linked("deals", record, "companies"),
                "contact_ids": self._linked("deals", record, "contacts"),
                **self._timeline("deals", record),
            }
        )

    def deals(self, ids: Iterable[str]) -> list[Deal]:
        """Those of the deals that exist, by ascending id and without their links."""
        further = self.further("deal")
        records = objects.read("deals", ids, [*_DEAL, *further], timeout=self.timeout)
        return sorted((_deal(record, further) for record in records), key=lambda deal: int(deal.id))

    def activity(self, timeline: Timeline) -> list[Activity]:
        """Open tasks and recent notes, tasks and mail, newest first.

        Looks at the last hundred of each kind. `activities` reads any number.
        """
        lists: dict[Kind, tuple[str, ...]] = {
            "note": timeline.note_ids,
            "task": timeline.task_ids,
            "email": timeline.email_ids,
        }
        wanted = [(kind, ids) for kind, ids in lists.items() if ids]
        if not wanted:
            return []
        # With this thread's context, which says as of when HubSpot is read.
        others = [_lanes.submit(copy_context().run, self._recent, k, ids) for k, ids in wanted[1:]]
        found = self._recent(*wanted[0])
        with pool.waiting():
            for other in others:
                found += other.result()
        return _newest_first(found)

    def activities(self, kind: Kind, ids: Iterable[str]) -> list[Activity]:
        """Those of the activities that exist, newest first, with `edited` taken from history."""
        fields = _ACTIVITY[kind]
        records = objects.read(f"{kind}s", ids, fields, history=fields, timeout=self.timeout)
        return _newest_first(_activity(kind, record) for record in records)

    def history(
        self, record_id: str, fields: Sequence[str], of: RecordType = "deal"
    ) -> list[Revision]:
        """The values these fields have held, newest first. Empty if the record is gone."""
        if not objects.is_id(record_id):
            return []
        query = {"propertiesWithHistory": ",".join(fields)}
        record = objects.get(PLURALS[of], record_id, query, timeout=self.timeout)
        return revisions_of(record, fields) if record else []

    def find(self, plural: str, words: str, properties: Sequence[str]) -> list[Object]:
        """The first records that HubSpot's search gives for these words."""
        query = " ".join(words.split())[:MAX_SEARCH_TEXT]
        if not query:
            return []
        body = {"query": query, "properties": properties, "limit": MAX_MATCHES}
        return objects.search(plural, body, timeout=self.timeout).results

    def find_deals(self, words: str) -> list[Deal]:
        return [_deal(record) for record in self.find("deals", words, _DEAL)]

    def find_customers(self, words: str) -> list[tuple[str, str]]:
        """Matching companies and then contacts, each as (customer, name)."""
        found = [
            (f"company-{record.id}", record.text("name") or record.text("domain"))
            for record in self.find("companies", words, ("name", "domain"))
        ]
        for contact in map(_contact, self.find("contacts", words, _CONTACT)):
            # Two people can share a name.
            known_by = [part for part in (contact.name, contact.email) if part]
            found.append((contact.customer, ", ".join(dict.fromkeys(known_by))))
        return found

    def survivors(self, customers: Sequence[str]) -> list[tuple[str, str]]:
        """What these customers are now, each as (customer, name). A merge gives a new id."""
        found = []
        for kind, plural, name in (
            ("company", "companies", "name"),
            ("contact", "contacts", "email"),
        ):
            ids = [each.removeprefix(f"{kind}-") for each in customers]
            records = objects.read(plural, ids, [name], timeout=self.timeout)
            found += [(f"{kind}-{record.id}", record.text(name)) for record in records]
        return found

    def linked_to(self, plural: str, ids: Iterable[str], to: str) -> set[str]:
        return set().union(*objects.links(plural, ids, to, timeout=self.timeout).values())

    def former_ids(self, plural: str, ids: Iterable[str]) -> set[str]:
        """The ids that were merged into these records."""
        records = objects.read(plural, ids, [MERGED], timeout=self.timeout)
        return {key for record in records for key in record.values(MERGED)}

    def _contact(self, key: str, *, timeline: bool, **query: str) -> Contact | None:
        links = "companies,deals,meetings" + ",notes,tasks,emails" * timeline
        further = self.further("contact")
        query |= {"properties": ",".join([*_CONTACT, *further]), "associations": links}
        record = objects.get("contacts", key, query, timeout=self.timeout)
        if record is None:
            return None
        return _contact(record).model_copy(
            update={
                "company_id": _company_id(record, primary="contact_to_company"),
                "company_ids": self._linked("contacts", record, "companies"),
                "deal_ids": self._linked("contacts", record, "deals"),
                "properties": _values(record, further),
                **self._timeline("contacts", record),
            }
        )

    def _timeline(self, plural: str, record: Object) -> dict[str, tuple[str, ...]]:
        return {f"{kind}_ids": self._linked(plural, record, f"{kind}s") for kind in _TIMELINE}

    def _linked(self, plural: str, record: Object, to: str) -> tuple[str, ...]:
        page = (record.associations or {}).get(to)
        if page is None:
            return ()
        ids = {link.id for link in page.results}
        if page.after:
            ids |= self.linked_to(plural, [record.id], to)
        return tuple(sorted(ids, key=int))

    def _recent(self, kind: Kind, ids: Sequence[str]) -> list[Activity]:
        records = objects.newest(f"{kind}s", ids, _ACTIVITY[kind], timeout=self.timeout)
        records.sort(key=lambda record: (record.moment("hs_timestamp"), int(record.id)))
        pending = [record for record in records if _is_open(kind, record)]
        past = [record for record in records if not _is_open(kind, record)]
        return [_activity(kind, record) for record in pending + past[-RECENT:]]


def revisions_of(record: Object, fields: Sequence[str]) -> list[Revision]:
    revisions = [
        Revision(
            field=field,
            value=version.value or "",
            at=version.timestamp,
            source_type=version.source_type or "",
            source_id=version.source_id or "",
            user_id=version.updated_by_user_id or "",
        )
        for field in fields
        for version in (record.properties_with_history or {}).get(field, ())
    ]
    return sorted(revisions, key=lambda revision: revision.at, reverse=True)


def _contact(record: Object) -> Contact:
    addresses = (*record.values("email"), *record.values("hs_additional_emails"))
    return Contact(
        id=record.id,
        email=record.text("email").strip().lower(),
        emails=tuple(
            dict.fromkeys(each for address in addresses for each in spellings(address.lower()))
        ),
        first_name=record.text("firstname"),
        last_name=record.text("lastname"),
        company_name=record.text("company"),
        phone=record.text("phone"),
        job_title=record.text("jobtitle"),
        opted_out=record.text("hs_email_optout").lower() == "true",
        owner_id=record.text("hubspot_owner_id"),
        merged_ids=record.values(MERGED),
    )


def _values(record: Object, names: Sequence[str]) -> dict[str, str]:
    # HubSpot answers null for an empty property, and leaves out one that it does not have.
    return {name: record.text(name) for name in names if name in record.properties}


def _deal(record: Object, further: Sequence[str] = ()) -> Deal:
    return Deal(
        id=record.id,
        properties=_values(record, further),
        name=record.text("dealname"),
        pipeline_id=record.text("pipeline"),
        stage_id=record.text("dealstage"),
        amount=record.text("amount"),
        close_date=record.text("closedate"),
        has_line_items=record.text(_LINE_ITEMS) not in ("", "0"),
        owner_id=record.text("hubspot_owner_id"),
        merged_ids=record.values(MERGED),
    )


def _company(
    record: Object, deal_ids: tuple[str, ...] = (), further: Sequence[str] = ()
) -> Company:
    return Company(
        id=record.id,
        properties=_values(record, further),
        name=record.text("name") or record.text("domain"),
        owner_id=record.text("hubspot_owner_id"),
        deal_ids=deal_ids,
    )


def _company_id(record: Object, *, primary: str) -> str:
    """The primary company, else the oldest, so that a halt on it keeps applying."""
    page = (record.associations or {}).get("companies")
    if not (page and page.results):
        return ""
    return min(page.results, key=lambda link: (link.type != primary, int(link.id))).id


def _activity(kind: Kind, record: Object) -> Activity:
    html = record.text("hs_email_html" if kind == "email" else f"hs_{kind}_body")
    return Activity(
        kind=kind,
        id=record.id,
        at=record.moment("hs_timestamp"),
        subject=record.text(f"hs_{kind}_subject"),
        text=(record.text("hs_email_text") or _text_of(html)).strip(),
        is_open=_is_open(kind, record),
        outgoing=record.text("hs_email_direction") == "EMAIL",
        is_reps_answer=inbound.is_reps_answer(record),
        edited=is_edited(record),
        unsent=record.text("hs_email_status") not in ("", "SENT"),
        thread_id=record.text("hs_email_thread_id"),
        message_id=record.text("hs_email_message_id"),
    )


def _text_of(html: str) -> str:
    try:
        text = markup.to_text(html)
    except markup.TooDeep as error:  # one absurd note must not make its deal unreadable
        text = error.text
    return text.replace("\n\n", "\n")


def _is_open(kind: Kind, record: Object) -> bool:
    return kind == "task" and record.text("hs_task_status") != "COMPLETED"


def is_edited(record: Object) -> bool:
    # HubSpot's own bookkeeping can move `updatedAt`, so history is the better witness.
    if not record.properties_with_history:
        return record.updated_at > record.created_at
    return any(
        len(versions) > 1
        or any(v.source_type != BY_API and v.timestamp > record.created_at for v in versions)
        for versions in record.properties_with_history.values()
    )


def _newest_first(activities: Iterable[Activity]) -> list[Activity]:
    return sorted(activities, key=lambda activity: (activity.at, int(activity.id)), reverse=True)
