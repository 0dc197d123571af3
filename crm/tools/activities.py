"""Tools that add a note, task or logged mail to a contact and deal. Undoing one archives it."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from html import escape
from typing import ClassVar

from django.utils.translation import gettext as _

from crm.reader import Reader
from crm.records import Kind
from crm.snapshot import Snapshot
from crm.tools.adding import AddingTool
from crm.tools.base import A, Change
from crm.writer import Writer, Written


def marked(text: str, reference: str) -> str:
    """HubSpot shows bodies as HTML, so the text is escaped, then signed as the agent's."""
    mark = _("Written by the Inkader agent")
    lines = "<br>".join(escape(text).splitlines())
    return f"<p>{lines}</p>" * bool(text) + f"<p><em>{escape(mark)} ({reference})</em></p>"


class ActivityTool(AddingTool[A]):
    kind: ClassVar[Kind]

    @abstractmethod
    def properties(self, after: dict[str, str], reference: str) -> dict[str, str]:
        """The record's properties. Its text must contain `reference`."""

    def apply(self, writer: Writer, change: Change, reference: str) -> Written:
        if change.record_id:
            return writer.archive(self.kind, change.record_id)
        return writer.create(
            self.kind,
            self.properties(change.after, reference),
            deal_id=change.deal_id,
            contact_id=change.contact_id,
        )

    def read_back(self, reader: Reader, change: Change, reference: str) -> Written | None:
        if change.record_id:
            gone = not reader.activities(self.kind, [change.record_id])
            found = change.record_id if gone else ""
        else:
            timeline = reader.deal(change.deal_id) or reader.contact_by_id(
                change.contact_id, timeline=True
            )
            linked = reader.activities(self.kind, getattr(timeline, f"{self.kind}_ids", ()))
            found = next((each.id for each in linked if reference in each.text), "")
        return Written(id=found, at=datetime.now(UTC), response={}) if found else None

    def is_changed(self, reader: Reader, record_id: str) -> bool | None:
        return next((each.edited for each in reader.activities(self.kind, [record_id])), None)

    def preload(self, snapshot: Snapshot, writes: Sequence[tuple[Change, str]]) -> None:
        snapshot.load_activities(self.kind, [record_id for _change, record_id in writes])
