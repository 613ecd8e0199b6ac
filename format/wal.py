"""WAL files: JSON Lines, from Pail or from a shell script."""

import re
from typing import NamedTuple
from zlib import crc32

from pail.format.errors import Refused
from pail.format.hashing import digest
from pail.format.jsonlines import BOM, parse_json
from pail.format.records import ID_BYTES, Entry, check_fields, finish, to_entry
from pail.format.times import Time, later
from pail.format.upgrade import upgraded

SUFFIX = ".jsonl"
# Not anchored at the end: a file that Syncthing renamed as a conflict keeps its checksum.
_SEALED_NAME = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{16}-(\d+)-([0-9a-f]{8})\.")
_CONFLICT_MARKER = re.compile(rb"([<|=>])\1{6}")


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


def _broken_seal(name: str, data: bytes) -> str:
    if seal := _SEALED_NAME.match(name):
        if int(seal[1]) != len(data):
            return f"it has {len(data)} bytes where its name says {seal[1]}"
        if int(seal[2], 16) != crc32(data):
            return "its checksum does not match its name"
    return ""


def proven_content(name: str, data: bytes) -> bytes | None:
    """What a file held when it was sealed, if it was only appended to, given CRLF line ends, or left in a conflict."""
    seal = _SEALED_NAME.match(name)
    if seal is None:
        return data
    unix = data.removeprefix(BOM).replace(b"\r\n", b"\n")
    candidates = (data, *(_side_of_conflicts(unix, marker) for marker in (b"<", b"|", b"=")))
    return next((start for text in candidates if not _broken_seal(name, start := text[: int(seal[1])])), None)


def _side_of_conflicts(data: bytes, marker: bytes) -> bytes:
    """The text with each merge conflict settled for the side that starts with this marker."""
    kept, section = [], b">"
    for line in data.splitlines(keepends=True):
        if _CONFLICT_MARKER.match(line):
            section = line[:1]
        elif section in (marker, b">"):
            kept.append(line)
    return b"".join(kept)


def parse_wal(name: str, data: bytes) -> Wal:
    if damage := _broken_seal(name, data):
        markers = [number for number, line in enumerate(split_lines(data), 1) if _CONFLICT_MARKER.match(line)]
        return Wal([], [], [(number, "it is a marker of a merge conflict") for number in markers], damage)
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
    return to_entry(finish(upgraded(record)))
