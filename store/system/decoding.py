"""Files as people save them, as a stream of UTF-8: the one place that knows of encodings and line endings."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import IO, Any

from pail.format.errors import Refused, Remedy, excerpt
from pail.format.records import MAX_LINE_BYTES

BLOCK_BYTES = 256 << 10

ARCHIVE_MARKS = (b"PK\3\4", b"\x28\xb5\x2f\xfd")  # zip and zstd. chardet takes a small one for text.

# Those that editors and spreadsheets save today.
_DETECTED = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
    *(f"cp{number}" for number in (*range(1250, 1258), 874, 932, 949)), "iso8859-2", "koi8-r", "gb18030", "big5",
)  # fmt: skip
# A reading with this share of the best one's confidence, less the margin, may as well be the right one.
RIVAL_SHARE, RIVAL_MARGIN = 0.7, 0.01
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HIGH_BYTES = bytes(range(128, 256))
_HINT = ("save it as UTF-8", Remedy("or import it with {encoding}, such as cp1251 or shift_jis"))


def open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Refused(f"cannot read {path}: {cause}", "check the path", "bad_file") from None


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def read_blocks(given: Any, warn: Callable[[str], None]) -> Iterator[bytes]:
    """Stream a path, or an open binary file, as UTF-8."""
    with nullcontext(given) if hasattr(given, "read") else open_file(given) as file:
        yield from utf8_blocks(chunks_of(file), str(getattr(file, "name", "the file")), warn)


def utf8_blocks(
    chunks: Iterable[bytes], name: str, warn: Callable[[str], None], encoding: str | None = None
) -> Iterator[bytes]:
    """The text without its byte-order mark. Damage in a UTF-8 file is passed on, for its row to be refused."""
    chunks, head = iter(chunks), b""
    while len(head) < BLOCK_BYTES and (chunk := next(chunks, b"")):
        head += chunk
    chunks = chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
    if head.startswith(codecs.BOM_UTF8):
        yield from _whole_words(chunks)
        return
    if (
        not encoding and head.isascii() and b"\0" not in head and not head.startswith(ARCHIVE_MARKS)
    ):  # The first block that is not ASCII settles it.
        chunks = _whole_words(chunks)
        while (head := next(chunks, b"")) and head.isascii():
            yield head
        chunks = chain([head], chunks)
    found = encoding_of(head, name, encoding, warn)
    yield from _whole_words(chunks if found == "utf-8" else _recoded(chunks, name, found))


def encoding_of(sample: bytes, name: str, given: str | None, warn: Callable[[str], None]) -> str:
    """UTF-8, whole or with damaged lines, does not load chardet."""
    if given and set(sample) != {0} and not sample.startswith(_WIDE_MARKS):
        return given
    whole = sample.rstrip(_HIGH_BYTES) if len(sample) >= BLOCK_BYTES else sample  # It may end within a character.
    lines = [line for line in whole.splitlines() if not line.isascii()]
    is_archive = sample.startswith(ARCHIVE_MARKS)
    if not is_archive and b"\0" not in sample[:16] and 2 * sum(map(is_utf8, lines)) >= len(lines):
        return "utf-8"
    import chardet

    guesses = chardet.detect_all(sample, True, max_bytes=len(sample), include_encodings=_DETECTED, compat_names=False)
    least = RIVAL_SHARE * guesses[0]["confidence"] - RIVAL_MARGIN
    likely = [one["encoding"] for one in guesses if one["confidence"] >= least]
    if is_archive or not likely[0]:
        hint = ("unpack an archive, or save a workbook as CSV", Remedy("if it is text, import it with {encoding}"))
        raise Refused(f"{name} is not text", hint, "bad_file")
    # A few Western words, such as "Tromsø", fit other code pages as well.
    found = "cp1252" if "cp1252" in likely else likely[0]
    if found.startswith("utf"):
        return found
    doubt = next(filter(None, (_difference(whole, found, other) for other in likely if other)), "")
    if doubt and found != "cp1252":
        raise Refused(f"{name} is not UTF-8, and its code page is unclear: {doubt}", _HINT, "bad_encoding")
    unless = f"{doubt}; if that is wrong" if doubt else "if that is wrong"
    warn(f"{name} is not UTF-8, so it is read as {found}; {unless}, import it with --encoding")
    return found


def _difference(sample: bytes, one: str, other: str) -> str:
    """The first word that two encodings read differently, if there is one."""
    readings = (re.split(r"[ ,;\t\r\n]", sample.decode(encoding, "replace")) for encoding in (one, other))
    pairs = (pair for pair in zip(*readings, strict=False) if pair[0] != pair[1])
    return next((f"{one} reads {excerpt(own)} where {other} reads {excerpt(rival)}" for own, rival in pairs), "")


def _recoded(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[bytes]:
    try:
        "".encode(encoding), b"\0\0\0\0".decode(encoding, "ignore")  # Refuses codecs such as base64 too.
        for text in codecs.iterdecode(chunks, encoding):
            yield text.encode()
    except UnicodeError:
        raise Refused(f"{name} is not valid {encoding}, or is cut short", _HINT, "bad_encoding") from None
    except (LookupError, ValueError):
        raise Refused(f"unknown encoding {excerpt(encoding)}", "give one such as cp1251", "bad_encoding") from None


def _whole_words(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end with a line or, in a very long line, with a word. A word over the line limit is split."""
    held = bytearray()
    for chunk in chunks:
        start = max(len(held) - 1, 0)
        held += chunk
        end = held.rfind(b"\n", start) + 1 or held.rfind(b"\r", start, -1) + 1
        if not end and len(held) >= BLOCK_BYTES:
            end = max(held.rfind(b" ", start), held.rfind(b",", start)) + 1
        if end := end or (len(held) if len(held) > MAX_LINE_BYTES else 0):
            yield bytes(held[:end])
            del held[:end]
    if held:
        yield bytes(held)


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def lines_of(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each line with its ending, which is LF, CRLF or CR. A line over the limit is refused before its end is read."""
    held, count = bytearray(), 0
    for block in blocks:
        lines = block.splitlines(keepends=True)
        if lines and len(held) + len(lines[0]) > MAX_LINE_BYTES:
            raise Refused(f"line {count + 1} is over 16 MiB", "split it into several records", "too_large")
        unfinished = lines.pop() if lines and not block.endswith((b"\n", b"\r")) else b""
        if lines and held:
            lines[0], held = bytes(held + lines[0]), bytearray()
        held += unfinished
        count += len(lines)
        yield from lines
    if held:
        yield bytes(held)


def text_of(blocks: Iterable[bytes], name: str) -> str:
    """The whole text, with LF for line endings. A CR within a line is text."""
    data = b"".join(blocks).replace(b"\r\n", b"\n")
    if b"\n" not in data and (data.endswith(b"\r") or data.count(b"\r") > 1):
        data = data.replace(b"\r", b"\n")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refused(f"line {line} of {name} is not UTF-8", _HINT, "bad_encoding") from None


def is_filler(line: bytes) -> bool:
    """A blank line, or the code fence around text that was copied from a chat."""
    return re.fullmatch(rb"(\xef\xbb\xbf|\xc2\xa0|[\s\x1a])*(```\w*\s*)?", line) is not None
