"""Sorting a segment's postings into pages, in bounded memory."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import IO, Any

from pail.format.segment import layout

RUN_POSTINGS = 500_000
MERGE_READ_POSTINGS = 8192
# Below this, sorting in Python is quicker than importing numpy.
NUMPY_POSTINGS = 70_000
_ROW = [("term", "<u4"), ("order", "<f8"), ("block", "<u4")]

# Opens an empty file, which is gone once it is closed.
Scratch = Callable[[], IO[bytes]]
# Its first term and order, and its three columns.
Page = tuple[int, float, bytes]


class PostingSorter:
    """Takes the postings of each block in turn."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._runs: list[IO[bytes]] = []
        self._terms, self._orders, self._blocks = array("I"), array("d"), array("I")

    def add(self, block: int, terms: list[int], orders: list[float]) -> None:
        self._terms.fromlist(terms)
        self._orders.fromlist(orders)
        self._blocks.extend(array("I", [block]) * len(terms))
        if len(self._terms) >= RUN_POSTINGS:
            self._end_run()

    def _end_run(self) -> None:
        import numpy

        rows = numpy.rec.fromarrays([self._terms, self._orders, self._blocks], _ROW)
        self._runs.append(run := self._scratch())
        run.write(_sorted(rows).tobytes())
        self._terms, self._orders, self._blocks = array("I"), array("d"), array("I")

    def pages(self, size: int) -> Iterator[Page]:
        """Once all were added: pages of `size` postings, by term, order and block."""
        if not self._runs and len(self._terms) < NUMPY_POSTINGS:
            postings = sorted(zip(self._terms, self._orders, self._blocks, strict=True))
            for start in range(0, len(postings), size):
                terms, orders, blocks = zip(*postings[start : start + size], strict=True)
                yield terms[0], orders[0], b"".join(map(layout.pack_column, "IdI", (terms, orders, blocks)))
            return
        import numpy

        self._end_run()
        rows = numpy.empty(0, _ROW)
        for more in _merged(self._runs):
            rows = numpy.concatenate([rows, more])
            while len(rows) >= size:
                yield _page(rows[:size])
                rows = rows[size:]
        if len(rows):
            yield _page(rows)
        for run in self._runs:
            run.close()


def _sorted(rows: Any) -> Any:
    """By term and order, and stable, since the blocks already ascend."""
    import numpy

    by_order = rows["order"].argsort(kind="stable")
    # Plain numbers sort several times as fast as `lexsort` does, so each term carries its place in its low half.
    terms = rows["term"][by_order].astype("u8") << 32 | numpy.arange(len(rows), dtype="u8")
    return rows.take(by_order[numpy.sort(terms).astype("u4")])


def _merged(runs: list[IO[bytes]]) -> Iterator[Any]:
    import numpy

    def read(run: IO[bytes]) -> Any:
        return numpy.frombuffer(run.read(MERGE_READ_POSTINGS * layout.POSTING_BYTES), _ROW)

    for run in runs:
        run.seek(0)
    waiting = {run: read(run) for run in runs}
    while waiting := {run: rows for run, rows in waiting.items() if len(rows)}:
        # No posting that is still to be read comes before this one.
        bound, ready = min(rows[-1].item() for rows in waiting.values()), []
        for run, rows in waiting.items():
            stop = bisect_right(rows, bound, key=numpy.void.item)
            ready.append(rows[:stop])
            waiting[run] = rows[stop:] if stop < len(rows) else read(run)
        yield _sorted(numpy.concatenate(ready))


def _page(rows: Any) -> Page:
    return int(rows["term"][0]), float(rows["order"][0]), b"".join(rows[column].tobytes() for column, _ in _ROW)
