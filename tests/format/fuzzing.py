"""Fuzz targets: each takes any bytes, and may raise only what its parser promises.

For a long run with atheris: python -m tests.format.fuzzing wal|segment|forged|time -max_total_time=60
"""

import sys
import tempfile
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

import orjson

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["pail"]) if __name__ == "__main__" else nullcontext():
    from pail.format.errors import Damaged, Refused
    from pail.format.records import key_range
    from pail.format.segment import terms
    from pail.format.segment.reader import Segment, salvage_lines
    from pail.format.segment.writer import SegmentWriter
    from pail.format.times import parse_time
    from pail.format.wal import parse_line, parse_wal

_FACT = {"subject": "Ana", "predicate": "lives_in", "recorded_at": "2026-03-01T09:30:00.000000Z"}
LINES = [
    orjson.dumps(record) + b"\n"
    for record in (
        {**_FACT, "value": "Oslo", "recorded_at": 1.7e9, "valid_to": "2999-01-01", "thread": "t", "meta": {"a": [1]}},
        {**_FACT, "id": "a", "value": 7, "saw": ["b"], "because": ["c"], "evidence": {"id": "d"}, "confidence": 0.5},
        {**_FACT, "op": "retract", "target": "a", "source": "agent_inferred", "agent": "bot", "kind": "fact"},
        {**_FACT, "op": "propose", "value": "2026-01-01", "observed_at": "2020-01-01T00:00:00+09:00"},
        {**_FACT, "op": "define", "type": "enum", "allowed": ["a"], "cardinality": "many", "excludes": ["b"]},
        {**_FACT, "op": "erase", "salt": "00", "scope": "01", "match": "02"},
        {**_FACT, "op": "erased", "was": "assert", "mark": "00", "salt": "00", "erased_at": "2026"},
        {**_FACT, "op": "future", "value": None},
    )
]


def build(entries, spoil=lambda data: data):
    """A segment. `spoil` may change each block and page before its checksums are made."""
    parts = []
    writer = SegmentWriter(parts.append)
    compress = writer._compress
    writer._compress = lambda data: compress(spoil(data))
    list(writer.write(entries))
    writer.finish("")
    return b"".join(parts)


ENTRIES = sorted(parse_line(1, line) for line in LINES)


def wal(data):
    entries = sorted(parse_wal("any.jsonl", data).entries, key=lambda entry: entry[:2])
    # Compaction writes these out, and deletes the file that they came from.
    assert [parse_line(9, line)[:2] for _, line, _ in entries] == [entry[:2] for entry in entries]
    if entries:
        assert [entry[:2] for entry in _open(build(entries)).checked_entries()] == [entry[:2] for entry in entries]


def _open(data):
    return Segment("any.jsonl.zst", len(data), lambda offset, size_bytes: data[offset : offset + size_bytes])


def segment(data):
    list(salvage_lines(data))
    low, high = key_range("shared\0ana\0")
    for read in (
        lambda opened: list(opened.checked_entries()),
        lambda opened: (list(opened.between(low, high)), list(opened.backwards(low, high))),
        lambda opened: [opened.lines(number) for _, number in opened.postings(terms.id_term("a"))],
        lambda opened: (opened.record_at(3), opened.ordinal_of(low)),
        lambda opened: opened.check_index(),
    ):
        with suppress(Damaged):
            read(_open(data))


def forged(data):
    """Valid checksums over malformed content: the first byte picks a frame, and the rest replaces it."""
    frames = count()
    segment(build(ENTRIES, lambda content: data[1:] if bytes([next(frames)]) == data[:1] else content))


def time(data):
    text = data.decode(errors="replace")
    for given in (text, *(number for number in [_as_number(text)] if number is not None)):
        with suppress(Refused):
            parsed = parse_time(given, "2026-03-01T09:30:00.000000Z")
            assert len(parsed) == 27 and parse_time(parsed) == parsed


def _as_number(text):
    with suppress(ValueError):
        return float(text)


def _frames():
    contents = []
    build(ENTRIES, lambda content: contents.append(content) or content)
    return [bytes([number]) + content for number, content in enumerate(contents)]


TIMES = b"2026-03-01T09:30:00.123456Z 0001-01-01t00:00+14:00 9999-12-31 1700000000.5 +7d 1.5y now 1e308".split()
TARGETS = {
    "wal": (wal, [*LINES, b"".join(LINES)]),
    "segment": (segment, [build(ENTRIES)]),
    "forged": (forged, _frames()),
    "time": (time, TIMES),
}

if __name__ == "__main__":
    target, examples = TARGETS[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as corpus:
        for number, example in enumerate(examples):
            Path(corpus, str(number)).write_bytes(example)
        atheris.Setup([*sys.argv, "-timeout=20", "-rss_limit_mb=1024", corpus], target)
        atheris.Fuzz()
