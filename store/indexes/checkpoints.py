"""Making the checkpoints of a store's long slots. `reading/checkpoints.py` says what one is."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Unavailable
from pail.format.fold import Fold
from pail.format.records import NOTE, Record, fold_order, observed, statement
from pail.format.segment.layout import SUFFIX
from pail.format.segment.reader import Segment
from pail.format.times import NEVER, Time
from pail.store.backends.interface import INDEXES, FileInfo
from pail.store.reading import units
from pail.store.reading.checkpoints import Checkpoint, Checkpoints, Slot, after_cut, pack
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import CHECKPOINTS, Store
from pail.store.system import clock

# So many records stay after the cut, for questions about the last changes and for writes that arrive a little late.
TAIL_RECORDS = 100
# If more than this still matter, reading the slot costs about what its answer needs.
MAX_NEEDED_RECORDS = 600
RECORDS_PER_FOLD = 1000


def refresh_checkpoints(store: Store) -> None:
    def work(snapshot: Snapshot) -> None:
        segments = list(snapshot.segments.values())
        if _long_slots(snapshot, segments) and not Checkpoints.of(snapshot).are_current:
            write_checkpoints(store, snapshot, (), segments)

    store.read(work, tolerant=True)


def write_checkpoints(store: Store, snapshot: Snapshot, wal: Collection[FileInfo], segments: Sequence[Segment]) -> None:
    """For `segments`, which hold just the records of the snapshot's segments and of these WAL files."""
    if not (slots := _long_slots(snapshot, segments)) or snapshot.damaged:
        return
    covered, now = snapshot.within(wal, snapshot.segments), clock.now()
    earlier, made = Checkpoints.of(covered), {}
    for slot in slots:
        checkpoint = None if earlier.has_news(slot) else earlier.stored(slot)
        if checkpoint := checkpoint or _make(covered, slot, now):
            made[slot.name(snapshot)] = checkpoint
    if not made:
        return
    name = min(segments, key=lambda segment: segment.records).name.removesuffix(SUFFIX) + CHECKPOINTS
    try:
        store.backend.put(f"{INDEXES}/{name}", pack(snapshot, [segment.name for segment in segments], made))
        others = [file for file in store.backend.list(INDEXES) if file.name.endswith(CHECKPOINTS) and file.name != name]
        store.backend.delete_unchanged(others)
    except Unavailable as error:
        store.warn_once(f"long histories will be slow to read, since their index could not be stored: {error}")
    store.forget_snapshot()


def _long_slots(snapshot: Snapshot, segments: Sequence[Segment]) -> list[Slot]:
    renames, slots = snapshot.effective.renames, set()
    for segment in (segment for segment in segments if segment.blocks >= units.MAX_WHOLE_SLOT_BLOCKS):
        for agent, subject, predicate, _ in (
            one.split("\0") for one in segment.long_slots(units.MAX_WHOLE_SLOT_BLOCKS)
        ):
            if predicate:
                slots.add(Slot.of(snapshot, agent, renames.name(agent, subject), renames.name(None, predicate)))
    return sorted(slots)


def _make(snapshot: Snapshot, slot: Slot, now: Time) -> Checkpoint | None:
    """Going on from the last one, if that is still right. Memory stays flat unless a record reaches far back."""
    resumed = Checkpoints.of(snapshot).resume(slot)
    for size in (RECORDS_PER_FOLD, None):
        trimming = _Trimming(snapshot, slot, *resumed[:2]) if resumed else _Trimming(snapshot, slot)
        try:
            return trimming.run(iter(resumed.following) if resumed else slot.records(snapshot), now, size)
        except _ReachesBack:
            resumed = None
    return None


class _ReachesBack(Exception):
    """A record bears on one that was already left out."""


class _Trimming:
    """Moves a cut through a slot's records, and keeps of those before it only the ones that still matter."""

    def __init__(
        self, snapshot: Snapshot, slot: Slot, checkpoint: Checkpoint | None = None, start: Sequence[Record] = ()
    ) -> None:
        self._snapshot, self._slot, self._start = snapshot, slot, list(start)
        self._checkpoint = checkpoint or Checkpoint("", [], [], [])
        self._passed: set[int] = set()  # Hashes of the ids before the cut.

    def run(self, records: Iterator[Record], now: Time, size: int | None) -> Checkpoint | None:
        waiting: list[Record] = []
        while True:
            waiting += (more := list(islice(records, size)))
            if any(hash(record["id"]) in self._passed and self._is_repeat(record) for record in waiting):
                raise _ReachesBack
            if (following := after_cut(self._snapshot, self._slot, self._checkpoint, self._start, waiting)) is None:
                raise _ReachesBack
            past = [record for record in following if observed(record) <= now]
            if not more:
                return self._checkpoint if self._checkpoint.cut else None
            if len(past) > TAIL_RECORDS:
                first_kept = observed(past[-TAIL_RECORDS - 1])
                head = [record for record in past if observed(record) < first_kept]
                waiting = [record for record in waiting if observed(record) >= first_kept]
                if head and not self._pass(head):
                    return None

    def _is_repeat(self, record: Record) -> bool:
        twins = self._snapshot.with_id(record["id"])
        return any(statement(twin) == statement(record) and observed(twin) <= self._checkpoint.cut for twin in twins)

    def _pass(self, head: list[Record]) -> bool:
        """Move the cut to the last of these. False if that cannot be done, or would save too little."""
        if any("because" in record or units.is_wide_guess(record) for record in head):
            return False  # Then its past depends on other slots.
        cut, schema = observed(head[-1]), self._snapshot.schema
        store_wide = self._snapshot.effective.erasure_and_rename_ids
        fold = Fold([*self._start, *head], schema, cut, store_wide=store_wide)
        holding = [belief for belief in fold.beliefs if belief.status == ACTIVE]
        if len(holding) > MAX_NEEDED_RECORDS:
            return False
        stubs = [record for record in fold.records if record.get("erased_at", "") > cut]
        endings: dict[object, list[Record]] = {}  # By their targets, and by what they retract.
        for record in fold.retractions:
            for named in (record.get("target"), statement(record).fact):
                endings.setdefault(named, []).append(record)
        needed = {fold_order(record): record for record in chain(stubs, *(self._needed(b, endings) for b in holding))}
        if len(needed) > MAX_NEEDED_RECORDS or any(
            observed(r) != observed(s) for r, s in self._as_stored(needed, head)
        ):
            return False
        again = Fold(needed.values(), schema, cut, store_wide=store_wide).beliefs
        if [_outline(belief) for belief in again if belief.status == ACTIVE] != list(map(_outline, holding)):
            return False
        self._start = sorted(needed.values(), key=fold_order)
        self._passed.update(hash(record["id"]) for record in head)
        seen = {one for record in head for one in record.get("saw", ()) if hash(one) not in self._passed}
        stored = self._snapshot.stored_with_id
        awaited = [one for one in sorted(seen) if all(observed(r) > cut and "subject" in r for r in stored(one))]
        self._checkpoint = Checkpoint(
            cut,
            [(r.get("predicate", ""), "".join(fold_order(r)), r.get("valid_to")) for r in self._start],
            [record["id"] for belief in holding for record in belief.records if fold_order(record) in needed],
            sorted({*self._checkpoint.awaited, *awaited}),
            self._unbroken_since(holding),
        )
        return True

    def _unbroken_since(self, holding: list[Belief]) -> Time:
        if len(holding) != 1 or len(self._slot.family) > 1 or self._snapshot.schema.holds_many(holding[0].predicate):
            return NEVER
        first = holding[0]
        while first.id not in self._checkpoint.held and first.replaced:
            first = first.replaced[0]
        return self._checkpoint.unbroken_since if first.id in self._checkpoint.held else observed(first.records[0])

    def _as_stored(
        self, needed: dict[tuple[Time, Time, str], Record], head: list[Record]
    ) -> list[tuple[Record, Record]]:
        """Each with its stored form. The fold may have given it another time, by which it could not be found."""
        stored = {record["id"]: record for record in reversed([*self._start, *head])}
        return [(record, stored[record["id"]]) for record in needed.values()]

    def _needed(self, belief: Belief, endings: dict[object, list[Record]]) -> list[Record]:
        """The records that make a belief what it is."""
        before = [old.records[0] | {"valid_to": NEVER} for old in belief.replaced if not old.forgotten]
        before = [record for record in before if record["predicate"] != NOTE or belief.predicate != NOTE]
        if belief.predicate == NOTE and self._snapshot.has_citations:
            # A fact that was taken from it may end it between any two of its records.
            first = belief.records[0]
            names = statement(first).fact, *(record["id"] for record in belief.records)
            ending = (record for name in names for record in endings.get(name, ()))
            return [*belief.records, *(record for record in ending if fold_order(record) > fold_order(first))]
        records = belief.records
        telling = [records[0], max(records, key=lambda record: record.get("confidence", 1)), records[-1]]
        telling += islice((record for record in records if "source" not in record), 1)
        for field in ("kind", "meta", "evidence"):
            telling += islice((record for record in reversed(records) if field in record), 1)
        # Without the renewals between them, each must last as long as the last one says.
        lasting = {"valid_to": belief.valid_to or NEVER} if any("valid_to" in record for record in records) else {}
        return before + [record | lasting for record in telling]


def _outline(belief: Belief) -> object:
    before = [
        old.value for old in belief.replaced if not old.forgotten and NOTE not in (old.predicate, belief.predicate)
    ]
    return belief.as_dict() | {"before": before, "headings": None}
