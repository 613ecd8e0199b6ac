"""Files as a format 1 release wrote them, and the checks on when a replica leaves that format."""

import io
import re
from unittest.mock import patch

import orjson

from pail.format.records import finish, to_entry
from pail.format.segment import layout
from pail.format.segment.reader import salvage_lines
from pail.format.segment.writer import SegmentWriter
from pail.format.wal import wal_name
from pail.store.backends.interface import MARKER
from pail.store.system import clock

_NEW_WRITE = re.compile(rb'"write":"\w{11}[h-v]')


def create(backend):
    backend.create()
    backend.put(MARKER, b'{"format": 1}\n')


def records_of(writes, *, pins_first=False):
    """One write. A pin was a setting."""
    now = clock.now()
    write = clock.new_write(now)[:11] + "0" + max("0001", clock.token(2))  # All zeros would mean no write.
    said = [{"subject": one.subject, "predicate": one.predicate, "value": one.value, "saw": []} for one in writes]
    records = [finish({"id": clock.new_id(), **fields, "recorded_at": now, "write": write}) for fields in said]
    if pins_first:
        pin = {"id": clock.new_id(), "op": "setting", "name": f"pin.{records[0]['id']}", "value": True}
        records.append(finish(pin | {"recorded_at": now, "write": write}))
    return records


def put(backend, records, *, as_segment):
    entries = sorted(map(to_entry, records))
    if not as_segment:
        data = b"".join(line for _, line, _ in entries)
        return backend.put(f"wal/{wal_name(data, clock.now(), clock.token())}", data)
    file = io.BytesIO()
    with patch.object(layout, "FORMAT_VERSION", 1):
        writer = SegmentWriter(file.write, io.BytesIO)
        list(writer.write(entries))
        writer.finish("")
    name = layout.segment_name(1, clock.token(), writer.size_bytes, writer.checksum)
    return backend.put(f"segments/{name}", file.getvalue())


def format_of(replica):
    return orjson.loads(replica.files()[MARKER])["format"]


def check_marker(replica, *, was_written):
    """Reading upgrades nothing, and a release that knows only format 1 never meets a record that it would misread."""
    if format_of(replica) > 1:
        assert was_written, "a replica was upgraded although it was only read"
        return
    for key, data in replica.files().items():
        text = b"".join(salvage_lines(data)) if key.startswith("segments/") else data
        assert "/." in key or not _NEW_WRITE.search(text), f"the marker says format 1 beside {key}"
