"""What the segment writer and reader agree on. pail-format(5) specifies it."""

import re
import struct
import sys
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeVar

FORMAT_VERSION = 2
SUFFIX = ".jsonl.zst"

SKIPPABLE_HEADER = struct.Struct("<II")  # The magic number, and the size of what follows.
SKIPPABLE_MAGIC = 0x184D2A50
TRAILER = struct.Struct("<II4s")  # The root's size and CRC-32, and the signature.
SIGNATURE = b"PAIL"

# No block or page unpacks to more, so a forged size cannot exhaust memory.
MAX_UNPACKED_BYTES = 64 << 20
POSTING_BYTES = 16

_NAME = re.compile(r"(\d{8})-[0-9a-f]{16}-(\d+)-([0-9a-f]{8})\.")
_Number = TypeVar("_Number", int, float)


def segment_name(generation: int, token: str, size_bytes: int, checksum: int) -> str:
    return f"{generation:08d}-{token}-{size_bytes}-{checksum:08x}{SUFFIX}"


def generation_of(name: str) -> int:
    return int(name[:8]) if name[:8].isascii() and name[:8].isdigit() else 0


def seal_of(name: str) -> tuple[int, int] | None:
    """The size and CRC-32 that a segment's name promises."""
    match = _NAME.match(name)
    return (int(match[2]), int(match[3], 16)) if match else None


def pack_column(code: str, numbers: Iterable[_Number]) -> bytes:
    column = array(code, numbers)
    if sys.byteorder == "big":
        column.byteswap()
    return column.tobytes()


def unpack_column(code: Literal["I", "d"], data: memoryview) -> Sequence[Any]:
    if sys.byteorder == "little":
        return data.cast(code)  # With no copy.
    column = array(code, data.tobytes())
    column.byteswap()
    return column
