"""WAL files: JSON Lines, from Pail or from a shell script."""

import re
from typing import NamedTuple
from zlib import crc32

from pail.format.errors import Refused
from pail.format.hashing import digest
from pail.format.jsonlines import BOM, parse_json
from pail.format.records import ID_BYTES, Entry, check_fields, finish, to_entry
from pail.format.times import Time, later

SUFFIX = ".jsonl"
# Not anchored at the end: a file that Syncthing renamed as a conflict keeps its checksum.
_SEALED_NAME = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{16}-(\d+)-([0-9a-f]{8})\.")


class Wal(NamedTuple):
    entries: list[Entry]
    numbers: list[int]  # The line that each entry came from.
    bad_lines: list[tuple[int, str]]  # The line, and what is wrong with it.
    damage: str = ""  # Why the whole file is disbelieved.

    @property
    def is_sound(self) -> bool:
        return not self.damage and not self.bad_lines


def wal_name(data: bytes, now: Time, token: str) -> str:
    """A name that seals `data`. The time only orders a listing for people."""
    return f"{now.translate(dict.fromkeys(b'-:.'))}-{token}-{len(data)}-{crc32(data):08x}{SUFFIX}"


def is_sealed(name: str) -> bool:
    return _SEALED_NAME.match(name) is not None


def sealed_size(name: str) -> int | None:
    seal = _SEALED_NAME.match(name)
    return int(seal[1]) if seal else None


def parse_wal(name: str, data: bytes) -> Wal:
    if seal := _SEALED_NAME.match(name):
        if int(seal[1]) != len(data):
            return Wal([], [], [], f"it has {len(data)} bytes where its name says {seal[1]}")
        if int(seal[2], 16) != crc32(data):
            return Wal([], [], [], "its checksum does not match its name")
    wal = Wal([], [], [])
    for number, line in enumerate(split_lines(data), 1):
        if line.strip():
            try:
                wal.entries.append(parse_line(number, line))
                wal.numbers.append(number)
            except Refused as error:
                wal.bad_lines.append((number, error.message))
    return wal


def split_lines(data: bytes) -> list[bytes]:
    return data.removeprefix(BOM).split(b"\n")


def parse_line(number: int, line: bytes) -> Entry:
    record = check_fields(parse_json(line))
    if "id" not in record:
        # Without the carriage return, so that git's line-ending conversion does not change the id.
        record["id"] = digest(b"%d:%b" % (number, line.removesuffix(b"\r")), ID_BYTES).hex()
        if "recorded_at" in record:
            record["recorded_at"] = later(record["recorded_at"], number - 1)
    return to_entry(finish(record))
