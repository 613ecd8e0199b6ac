"""How many proposals wait for review, by a bounded look. `pail pending list` looks at all of them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from pail.format.records import Record, observed
from pail.format.segment.sorts import MAY_WAIT
from pail.store.brief.standing import standing, unreviewed
from pail.store.reading.guesses import grouped_by_slot, unit_of_guesses
from pail.store.reading.newest import newest_of_sort
from pail.store.reading.pairs import has_lapsed
from pail.store.reading.view import View

MAX_RECORDS = 256
MAX_FOLDS = 32


class Waiting(NamedTuple):
    proposals: int
    is_exact: bool  # Or else it is the least there are.


def waiting(view: View, agent: str) -> Waiting:
    newest = standing(view, f"{agent}\0waiting", lambda snapshot: newest_of_sort(snapshot, agent, MAY_WAIT), unreviewed)
    records = list(islice(newest, MAX_RECORDS + 1))
    # Most guesses hold at once. Proposals are looked at first, then the guesses whose writers saw an earlier value.
    records.sort(key=lambda record: ("op" not in record, not record.get("saw")))
    slots = grouped_by_slot(records[:MAX_FOLDS])
    found = {record["id"] for own in slots for record in _those_that_wait(view, own)}
    return Waiting(len(found), len(records) <= MAX_FOLDS)


def _those_that_wait(view: View, guesses: Sequence[Record]) -> list[Record]:
    since = min(time for guess in guesses for time in (observed(guess), guess["recorded_at"]))
    pending = view.fold(unit_of_guesses(view, guesses, since)).pending
    return [guess for guess in guesses if guess in pending and not has_lapsed(view, guess)]


def waiting_line(counts: Iterable[Waiting]) -> str:
    """Empty if none is known to wait."""
    counts = list(counts)
    total = sum(count.proposals for count in counts)
    if all(count.is_exact for count in counts):
        said = "1 proposal waits" if total == 1 else f"{total} proposals wait"
    else:
        said = f"{total} or more proposals wait"
    return f"{said} for the user's review.\n" if total else ""
