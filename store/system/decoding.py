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

_DETECTED = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
# Offered more code pages, chardet takes "café" for Hebrew. So they all come out as Windows-1252, and look like this.
_GARBLED = (
    r"[^\0-\x7f]{6}|[À-ÖØ-öø-ÿ]{4}|(?<![A-Za-zÀ-ÿ])[À-ÖØ-öø-ÿ]{2,}(?![A-Za-zÀ-ÿ])"  # Another script: Ïðèâåò.
    r"|[a-z][À-ÖØ-ÞŠŒŽŸ]|[A-Za-zÀ-ÿ][‚„‰¡-¥§©±-³¶¹¼-¿][A-Za-zÀ-ÿ]|[ÂÃ][\xa0-¿]|â€"  # Other accents: Wroc³aw, cafÃ©.
)
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"  # chardet takes a small zstd file for UTF-16.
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
        return _whole_words(chunks)
    # UTF-16, UTF-32 and archives have control bytes at the start, and may be valid UTF-8 all the same.
    # chardet needs some length to see them, so a tiny file is repeated.
    if head.startswith(_WIDE_MARKS) or (not encoding and re.match(rb"(?s).{0,15}[\0-\4]", head)):
        return _whole_words(_detected(chunks, head * 8 if len(head) < 16 else head, name, warn))
    return _whole_words(_recoded(chunks, name, encoding)) if encoding else _as_utf8(_whole_words(chunks), name, warn)


def _as_utf8(blocks: Iterator[bytes], name: str, warn: Callable[[str], None]) -> Iterator[bytes]:
    """The first block that is not ASCII settles the encoding, however late it comes. UTF-8 does not load chardet."""
    for block in blocks:
        if block.isascii():
            yield block
            continue
        rest = chain([block], blocks)
        has_utf8 = any(is_utf8(line) for line in block.splitlines() if not line.isascii())
        yield from rest if has_utf8 else _detected(rest, block, name, warn)


def _detected(chunks: Iterable[bytes], sample: bytes, name: str, warn: Callable[[str], None]) -> Iterator[bytes]:
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_DETECTED, compat_names=False)
    if found["encoding"] is None or sample.startswith(_ZSTD_MARK):
        hint = ("unpack an archive, or save a workbook as CSV", Remedy("if it is text, import it with {encoding}"))
        raise Refused(f"{name} is not text", hint, "bad_file")
    for number, block in enumerate(_recoded(chunks, name, found["encoding"])):
        if found["encoding"] == "cp1252" and re.search(_GARBLED, block.decode()):
            raise Refused(f"{name} is neither UTF-8 nor Windows-1252", _HINT, "bad_encoding")
        if found["encoding"] == "cp1252" and number == 0:
            warn(f"{name} is not UTF-8, so it is read as Windows-1252; if that is wrong, import it with --encoding")
        yield block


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
