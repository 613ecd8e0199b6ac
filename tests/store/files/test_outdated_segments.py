"""Segments in format 1 are read as they are, until a compaction rewrites them."""

import orjson

from pail.store.files.merging import choose
from tests.store.machines import notes


def test_compact_rewrites_an_outdated_segment_once_and_a_writer_leaves_it(memory, release):
    def outdated():
        return [file for file, segment in memory.revision().segments.items() if segment.is_outdated]

    release("remember", "--batch", "-", stdin=b"\n".join(map(orjson.dumps, notes(3000))))
    release("compact", "--full")
    assert len(outdated()) == 1 and choose(memory.revision(), bounded=True) == []
    assert memory.compact().files_merged == 1 and outdated() == []
    assert memory.compact().files_merged == 0
    assert len(list(memory.list())) == 3000
