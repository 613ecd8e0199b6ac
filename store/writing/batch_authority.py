"""Which rows of a batch wait for review. `authority.py` has the rule; this spares it the rows that cannot break it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from pail.format.records import NOTE, Record, agent_of, has_subject, key_prefix
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.authority import Authority


def is_in_doubt(row: Record) -> bool:
    """A row that is not the user's, and is more than a turn of a chat."""
    is_turn = "thread" in row and row.get("predicate") == NOTE and "op" not in row
    return "source" in row and row.get("op") in (None, "retract") and not is_turn


def rows_that_wait(
    store: Store, view: View, definitions: list[Record], rows: Iterable[Record], in_doubt: set[str]
) -> Iterator[str]:
    """Of the ids `in_doubt`. `rows` are all of the batch's, sorted."""
    authority, view = Authority(store), view.plus(definitions)
    among = store.among()
    stored = among[0].read(lambda snapshot: snapshot, tolerant=True) if among else view.snapshot
    for prefix, group in groupby(filter(has_subject, rows), key=lambda row: key_prefix(agent_of(row), row["subject"])):
        own = [row for row in group if "thread" not in row or row["id"] in in_doubt or "source" not in row]
        if in_doubt.isdisjoint(row["id"] for row in own):
            continue
        if all("source" in row for row in own) and not (stored.newest and next(iter(stored.scan(prefix)), None)):
            continue
        ids = {row["id"] for row in own}
        named = {one for row in own for one in (row.get("target"), *row.get("because", ()))}
        so_far, earlier, unseen = view, list(definitions), list[Record]()
        for row in sorted(own, key=itemgetter("recorded_at")):
            if row["id"] in in_doubt:
                if unseen:
                    so_far, earlier, unseen = so_far.plus(unseen), earlier + unseen, []
                if authority.objects_to_row(so_far, earlier, row):
                    yield row["id"]
                    continue
            # What else tools and agents say in the batch makes no difference to what the user's beliefs are.
            if "source" not in row or row["id"] in named:
                # A reason among the rows of another subject is not in this view, and is taken to hold.
                is_in_view = all(one in ids or view.snapshot.with_id(one) for one in row.get("because", ()))
                unseen.append(row if is_in_view else row | {"because": []})
