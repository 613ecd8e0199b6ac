"""The records that a purge keeps from counting without erasing them, since it never saw them nor they it."""

from collections.abc import Iterator

import orjson

from pail.format.hashing import hex_digest
from pail.format.records import Record
from pail.format.segment.layout import seal_of
from pail.format.segment.reader import Segment
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store


def withheld(store: Store, snapshot: Snapshot) -> list[Record]:
    """As they are stored. A segment is read for them once, and again only after a purge, a rename or an undo."""
    effective = snapshot.effective
    # The purge of one value erases all that it selects.
    if not any("values" in one or "ids" not in one or effective.renames for one in effective.erasures.records):
        return []
    rules = hex_digest(*sorted(r["id"] for r in effective.stored if r["op"] in ("erase", "rename", "keep", "undo")))

    def in_segment(segment: Segment) -> Iterator[Record]:
        if (ordinals := store.cache.get(segment.name, f"withheld-{rules}")) is None:
            ordinals = orjson.dumps(
                [at for at, entry in enumerate(segment.entries()) if effective.withholding(entry[2])]
            )
            if seal_of(segment.name):
                store.cache.put(segment.name, f"withheld-{rules}", ordinals)
        return map(segment.record_at, orjson.loads(ordinals))

    found = [record for _, _, record in snapshot.recent if effective.withholding(record)]
    found += (record for segment in snapshot.segments.values() for record in in_segment(segment))
    return list({record["id"]: record for record in found}.values())


def withheld_message(record: Record) -> str:
    """It names the record without showing its value."""
    from shlex import quote

    about = " ".join(record[field] for field in ("subject", "predicate") if field in record)
    name = quote(record["id"])
    return (
        f"the record {name} ({about}, written {record['recorded_at'][:10]}) is not believed, since it matches a"
        " purge that had not seen it; purge again to erase it, or keep it with"
        f" `pail pending accept {name}`"
    )
