"""The store-wide records of a segment. Every command needs most of them, so they are parsed once, and pins last."""

from functools import cached_property
from itertools import chain, islice
from weakref import WeakKeyDictionary, proxy

from pail.format.records import STORE_WIDE_PREFIX, Record
from pail.format.segment.reader import Segment


class StoreWide:
    def __init__(self, segment: Segment) -> None:
        self._segment: Segment = proxy(segment)
        blocks = segment.stream(segment.blocks_between(STORE_WIDE_PREFIX, "\1"))
        self._pin_lines, others = list[bytes](), list[bytes]()
        for line in islice(chain.from_iterable(blocks), segment.store_wide):
            # With no object inside it, that can only be its own op.
            (self._pin_lines if b',"op":"pin"' in line and line.count(b"{") == 1 else others).append(line)
        self.all_but_pins = segment.parse(others)

    @staticmethod
    def of(segment: Segment) -> "StoreWide":
        if segment not in _known:
            _known[segment] = StoreWide(segment)
        return _known[segment]

    @cached_property
    def pins(self) -> list[Record]:
        return [record for _, _, record in self._segment.parse(self._pin_lines)]


_known = WeakKeyDictionary[Segment, StoreWide]()
