"""Which beliefs go on the page: all of a small memory, and the newest of each predicate of a large one."""

from collections.abc import Iterable, Iterator
from itertools import islice

from pail.format.beliefs import Belief
from pail.format.records import NOTE, TURN, Record, key_prefix, key_range, observed
from pail.format.times import NEVER
from pail.format.values import Value, text_key, value_key
from pail.store.reading.newest import newest_first
from pail.store.reading.selection import Filter, select
from pail.store.reading.view import View, about

MAX_RECORDS = 30_000
MAX_TURNS = 1000
MAX_PAST_VALUES = 50  # Of one fact.
# Other notes lie among the turns of conversations, so this many are looked through to find them.
MAX_NOTES_SEARCHED = 100_000


def fair_share(sizes: Iterable[int], budget: int) -> int:
    """The highest cap on each size that keeps their sum within the budget."""
    ascending = sorted(sizes)
    for taken, size in enumerate(ascending):
        if size > (share := budget // (len(ascending) - taken)):
            return share
        budget -= size
    return max(ascending, default=0)


class Choice:
    """One agent's beliefs, ended ones too. Reading them adds to `left_out` a sentence for each limit that was met."""

    def __init__(self, view: View, agent: str, left_out: list[str]) -> None:
        self._view, self._agent, self._left_out = view, agent, left_out
        self._counts = view.snapshot.predicate_counts().get(agent, {})

    def __iter__(self) -> Iterator[Belief]:
        view, records = self._view, sum(self._counts.values())
        if records <= MAX_RECORDS:
            yield from select(view, [self._agent], Filter({}, view.now), past=True)
            return
        self._left_out.append(
            f"This memory has about {records:,} records, and a page is made from at most {MAX_RECORDS:,}: the newest "
            "of each predicate. Older beliefs are missing, even about the subjects shown; `pail list` gives them all."
        )
        share = max(1, fair_share(self._counts.values(), MAX_RECORDS))
        chosen = (record for name in sorted(filter(None, self._counts)) for record in self._newest(name, share))
        slots: dict[tuple[str, str], list[Record]] = {}
        for record in islice(chosen, MAX_RECORDS):
            slots.setdefault((text_key(record["subject"]), record["predicate"]), []).append(record)
        for subject, predicate in sorted(slots):
            yield from self._of_slot(subject, predicate, slots.pop((subject, predicate)))

    def _newest(self, predicate: str, share: int) -> Iterator[Record]:
        records = newest_first(self._view.snapshot, self._agent, predicate)
        turns = taken = 0
        for record in islice(records, MAX_NOTES_SEARCHED if predicate == NOTE else share):
            is_turn = record.get("kind") == TURN
            turns += is_turn
            if "op" not in record and not (is_turn and turns > min(MAX_TURNS, share // 2)):
                yield record
                if (taken := taken + 1) == share:
                    return

    def _of_slot(self, subject: str, predicate: str, chosen: list[Record]) -> list[Belief]:
        view, agent = self._view, self._agent
        values: dict[str, Value] = {}
        if view.schema.holds_many(predicate):
            values = {value_key(record["value"]): record["value"] for record in chosen}
        if not view.units.is_long(agent, subject, predicate):
            return view.beliefs(agent, subject, predicate, list(values.values()), past=True)
        # A long slot is read only from its last few records on, and the fold is right only about that time.
        backwards = view.snapshot.scan_backwards(*key_range(key_prefix(agent, subject, predicate)))
        since = min(view.now, *(observed(record) for _, _, record in islice(backwards, MAX_PAST_VALUES)))
        fold = view.fold(view.unit(agent, subject, predicate, list(values.values()), since=since))
        return [
            belief
            for belief in about(fold, agent, subject, predicate)
            if (belief.ended_at or NEVER) > since and (not values or value_key(belief.value) in values)
        ]
