"""Tools that add a record. Undoing one archives the record, unless someone has changed it."""

from abc import abstractmethod
from datetime import datetime

from django.utils.translation import gettext as _

from crm.reader import Reader
from crm.tools.base import A, Change, Comparison, Refusal, WriteTool


class AddingTool(WriteTool[A]):
    @abstractmethod
    def is_changed(self, reader: Reader, record_id: str) -> bool | None:
        """Whether anyone has changed the record since it was added. None if it is gone."""

    def invert(self, reader: Reader, change: Change, record_id: str, at: datetime) -> Change:
        changed = self.is_changed(reader, record_id)
        if changed is None:
            raise Refusal("already_gone")
        if changed:
            raise Refusal("changed_since")
        return change.model_copy(
            update={"record_id": record_id, "before": change.after, "after": {}}
        )

    def compare_after(self, reader: Reader, change: Change, record_id: str) -> Comparison:
        what, changed = str(self.label), self.is_changed(reader, change.record_id or record_id)
        is_gone = changed is None
        if change.record_id:
            now = _("Gone") if is_gone else _("Back again")
            return Comparison(what, _("Removed"), now, same=is_gone)
        if is_gone:
            return Comparison(what, _("Added"), _("Gone"), same=False)
        now = _("Edited since") if changed else _("Still there")
        return Comparison(what, _("Added"), now, same=not changed)
