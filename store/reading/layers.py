"""Several stores read as one. Each record says which layer it is from, and the fold keeps the layers apart."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pail.format.errors import Unavailable
from pail.format.records import LAYER, Entry
from pail.format.segment.reader import Segment
from pail.store.backends.interface import Gone
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import MAX_READ_ATTEMPTS, CachingSegment, Store, listing_once

_T = TypeVar("_T")


def _in_layer(entries: Iterable[Entry], layer: str) -> list[Entry]:
    """The line is marked too, since the same record in two layers is two records."""
    mark = layer.encode()
    return [(key, line + mark, record | {LAYER: layer}) for key, line, record in entries]


class _LayerSegment(CachingSegment):
    def __init__(self, segment: Segment, layer: str) -> None:
        self.__dict__.update(vars(segment), _parsed={})
        self.layer, self.original = layer, segment

    def parse(self, lines: Iterable[bytes]) -> list[Entry]:
        return _in_layer(super().parse(lines), self.layer)


class Layers(Store):
    """Only for reading. The records of `base` have no layer; `others` are by the name of theirs."""

    def __init__(self, base: Store, others: Mapping[str, Store]) -> None:
        super().__init__(base.backend, base.warn, base.progress)
        self.layers = {"": base, **others}
        self._last_joined: tuple[list[Snapshot], Snapshot] | None = None

    def read(
        self, work: Callable[[Snapshot], _T], *, tolerant: bool = False, to_write: bool = False, quick: bool = True
    ) -> _T:
        assert not to_write
        for _ in range(MAX_READ_ATTEMPTS):
            with listing_once():
                parts = [store.read(lambda part: part, tolerant=tolerant, quick=True) for store in self.layers.values()]
            try:
                if (last := self._last_joined) is None or last[0] != parts:
                    self._last_joined = last = parts, self._joined(parts)
                return work(last[1])
            except Gone:
                continue
        raise Unavailable("the segments of these memories keep changing", "try again")

    def _joined(self, parts: list[Snapshot]) -> Snapshot:
        segments, recent = dict(parts[0].segments), list[Entry]()
        before = self._last_joined[1].segments if self._last_joined else {}  # With what was parsed of them.
        for layer, part in list(zip(self.layers, parts, strict=True))[1:]:
            known = {file.name for file in segments}  # A store may have been copied into another.
            for file, one in part.segments.items():
                if file.name not in known:
                    same = isinstance(old := before.get(file), _LayerSegment) and old.original is one
                    segments[file] = before[file] if same else _LayerSegment(one, layer)
            recent += _in_layer(part.recent, layer)
        damaged = {file: error for part in parts for file, error in part.damaged.items()}
        joined = Snapshot(
            parts[0].wal,
            segments,
            damaged,
            recent,
            lambda: [data for part in parts for data in part.checkpoint_files()],
        )
        joined.is_layered = True
        return joined
