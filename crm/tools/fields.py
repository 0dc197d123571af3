"""Tools that set one field of a record. Undoing one puts the old value back."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from django.utils.functional import Promise
from django.utils.translation import gettext as _

from crm import objects
from crm.reader import BY_API, Reader
from crm.records import PLURALS, RecordType, Revision
from crm.snapshot import Snapshot
from crm.tools.base import A, Case, Change, Comparison, Refusal, WriteTool, current_deal
from crm.writer import Writer, Written
from governance.policy import snapshots
from governance.policy.snapshots import PolicySnapshot


class FieldTool(WriteTool[A]):
    """`field` is the HubSpot property."""

    of: RecordType = "deal"
    field_label: Promise | None = None  # what people call it; the tool's label if None

    def same(self, one: str, other: str) -> bool:
        return one == other

    def also_sets(self, change: Change, policy: PolicySnapshot) -> list[str]:
        """The properties that HubSpot itself sets along with this change."""
        return []

    def change(self, case: Case, old: str, new: str, labels: dict[str, str]) -> Change:
        if not case.has_deal:
            raise Refusal("needs_deal")
        return Change(
            deal_id=case.deal.id,
            before={self.field: old},
            after={self.field: new},
            words={
                "id": case.deal.id,
                "deal": case.deal.name,
                "old": labels.get(old, old),
                "new": labels.get(new, new),
            },
            skip="already_so" if self.same(old, new) else "",
        )

    def refresh(self, reader: Reader, case: Case) -> Case:
        return current_deal(reader, case)

    def apply(self, writer: Writer, change: Change, reference: str) -> Written:
        return writer.update(*change.about, change.after)

    def read_back(self, reader: Reader, change: Change, reference: str) -> Written | None:
        for newest in reader.history(change.about[1], [self.field], self.of)[:1]:
            if self._could_be(newest, change):
                return Written(id=change.about[1], at=newest.at, response={})
        return None

    def invert(self, reader: Reader, change: Change, record_id: str, at: datetime) -> Change:
        history = reader.history(change.about[1], [self.field], self.of)
        if not history:
            raise Refusal("already_gone")
        ours = min(
            (each for each in history if self._could_be(each, change)),
            key=lambda each: abs(each.at - at),
            default=None,
        )
        # Later writes of our own may have come and been undone. Anyone else's stands.
        later = takewhile(lambda each: each is not ours, history)
        if ours is None or any(
            (each.source_type, each.source_id) != (BY_API, ours.source_id) for each in later
        ):
            raise Refusal("changed_since")
        if self.same(history[0].value, change.before[self.field]):
            raise Refusal("already_undone")
        if not self._could_be(history[0], change):
            raise Refusal("changed_since")
        return change.model_copy(update={"before": change.after, "after": change.before})

    def compare_before(self, reader: Reader, change: Change) -> Comparison:
        return self._compare(reader, change.about[1], change.before[self.field])

    def compare_after(self, reader: Reader, change: Change, record_id: str) -> Comparison:
        return self._compare(reader, change.about[1], change.after[self.field])

    def preload(self, snapshot: Snapshot, writes: Sequence[tuple[Change, str]]) -> None:
        snapshot.load_history([change.about[1] for change, _id in writes], self.field, self.of)

    def _compare(self, reader: Reader, record_id: str, then: str) -> Comparison:
        what, policy = str(self.field_label or self.label), snapshots.current()
        shown = self.show(then, policy)
        for record in objects.read(
            PLURALS[self.of], [record_id], [self.field], timeout=reader.timeout
        ):
            now = record.text(self.field)
            return Comparison(what, shown, self.show(now, policy), self.same(then, now))
        gone = _("The deal is gone") if self.of == "deal" else _("It is no longer in HubSpot.")
        return Comparison(what, shown, gone, same=False)

    def _could_be(self, revision: Revision, change: Change) -> bool:
        return revision.source_type == BY_API and self.same(
            revision.value, change.after[self.field]
        )
