"""What an undo would meet in HubSpot, read in batches instead of record by record."""

from collections.abc import Iterable, Sequence

from crm import objects
from crm.objects import MERGED
from crm.reader import Reader, revisions_of
from crm.records import PLURALS, Activity, Deal, Kind, RecordType, Revision


class Snapshot(Reader):
    """Answers `history` and `activities` from what was loaded."""

    def __init__(self) -> None:
        super().__init__()
        self._histories: dict[tuple[RecordType, str, str], list[Revision]] = {}
        self._activities: dict[tuple[Kind, str], Activity] = {}
        self._archived: set[str] = set()

    def load_history(self, ids: Iterable[str], field: str, of: RecordType = "deal") -> None:
        for record in objects.read(
            PLURALS[of], ids, [MERGED], history=[field], timeout=self.timeout
        ):
            for known_as in (record.id, *record.values(MERGED)):
                self._histories[of, known_as, field] = revisions_of(record, [field])

    def load_activities(self, kind: Kind, ids: Iterable[str]) -> None:
        self._activities |= {(kind, each.id): each for each in super().activities(kind, ids)}

    def suppose(self, record_id: str, values: dict[str, str], of: RecordType = "deal") -> None:
        """From here on, answer as if whoever last set these fields had set them again."""
        for field, value in values.items():
            history = self._histories[of, record_id, field]
            history.insert(0, history[0].model_copy(update={"value": value}))

    def suppose_archived(self, activity_id: str) -> None:
        self._archived.add(activity_id)

    def deal(self, deal_id: str) -> Deal | None:
        """Read afresh, without the activity that is supposed to be archived."""
        if (deal := super().deal(deal_id)) is None:
            return None
        left = {
            name: tuple(key for key in getattr(deal, name) if key not in self._archived)
            for name in ("note_ids", "task_ids")
        }
        return deal.model_copy(update=left)

    def history(
        self, record_id: str, fields: Sequence[str], of: RecordType = "deal"
    ) -> list[Revision]:
        histories = (self._histories.get((of, record_id, field), ()) for field in fields)
        return [revision for history in histories for revision in history]

    def activities(self, kind: Kind, ids: Iterable[str]) -> list[Activity]:
        return [found for id_ in ids if (found := self._activities.get((kind, id_)))]
