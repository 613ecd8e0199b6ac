"""Files as people save them, as a stream of UTF-8: the one place that knows of encodings and line endings."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from pail.format.errors import Refused, excerpt

BLOCK_BYTES = 256 << 10

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\3\4": ("a zip archive or a workbook", "unpack it, or save the sheet as CSV"),
    b"\xd0\xcf\x11\xe0": ("an Excel 97 workbook", "save the sheet as CSV"),
    b"\x1f\x8b": ("compressed with gzip", "unpack it first"),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "unpack it first"),
    b"SQLite format 3\0": ("an SQLite database", "export its rows as JSON or CSV"),
}
_HINT = "save it as UTF-8, or give `pail import` its --encoding, such as cp1251 or shift_jis"
# What other code pages look like when they are read as Windows-1252.
_NOT_WESTERN = (
    r"[\ufffdƒˆ˜†‡¤¦¨¬¯¸ÿ]|[À-ÖØ-öø-ÿ]{4}|[^\0-\x7f]{6}"  # Undefined or rare signs, and long runs.
    r"|(?<![A-Za-zÀ-ÿ])[À-ÖØ-öø-ÿ]{2,}(?![A-Za-zÀ-ÿ])"  # A word of accents alone.
    r"|[a-z][À-ÖØ-ÞŠŒŽŸ]|[A-Za-zÀ-ÿ][‚„‰¡-¥§©±-³¶¹¼-¿][A-Za-zÀ-ÿ]|[¡-¿][À-ÿ][¡-¿]"  # Capitals and signs within a word.
)


def open_file(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Refused(f"cannot read {path}: {cause}", "check the path", "bad_file") from None


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def utf8_blocks(
    chunks: Iterable[bytes], name: str, warn: Callable[[str], None], encoding: str | None = None
) -> Iterator[bytes]:
    """The text without its byte-order mark. Damage in a UTF-8 file is passed on, for its row to be refused."""
    chunks = iter(chunks)
    head = next(chunks, b"")
    for magic, (kind, hint) in _NOT_TEXT.items():
        if head.startswith(magic):
            raise Refused(f"{name} is {kind}, not text", hint, "bad_file")
    if head.startswith(codecs.BOM_UTF8):
        return _whole_words(chain([head[3:]], chunks))
    encoding = next((codec for mark, codec in _MARKS if head.startswith(mark)), encoding or _unmarked_utf16(head))
    if encoding is not None:
        return _whole_words(_recoded(chain([head], chunks), name, encoding))
    return _utf8_or_western(_whole_words(chain([head], chunks)), name, warn)


def _unmarked_utf16(head: bytes) -> str | None:
    nuls = [byte == 0 for byte in head[:4]]
    return "utf-16-le" if nuls == [False, True] * 2 else "utf-16-be" if nuls == [True, False] * 2 else None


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
    """Blocks that split no character and no CRLF, and no line of ordinary length."""
    rest = b""
    for chunk in chunks:
        block = rest + chunk
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if not end and len(block) >= BLOCK_BYTES:
            end = max(block.rfind(b" "), block.rfind(b",")) + 1
        if end:
            yield block[:end]
        rest = block[end:]
    if rest:
        yield rest


def _utf8_or_western(blocks: Iterable[bytes], name: str, warn: Callable[[str], None]) -> Iterator[bytes]:
    seen_utf8 = warned = False
    for block in blocks:
        if block.isascii() or seen_utf8:
            yield block
        elif is_utf8(block):
            seen_utf8 = True
            yield block
        else:
            lines = block.splitlines(keepends=True)
            foreign = [index for index, line in enumerate(lines) if not is_utf8(line)]
            # Two files joined, or a UTF-8 file with a damaged line: a line that is UTF-8 stays so.
            is_mixed = sum(not line.isascii() for line in lines) > len(foreign)
            for index in foreign:
                text = lines[index].decode("cp1252", "replace")
                has_utf8 = not lines[index].decode(errors="ignore").isascii()
                if not (has_utf8 and is_mixed) and not re.search(_NOT_WESTERN + "|[ÂÃ][\xa0-¿]|â€", text):
                    lines[index] = text.encode()
                    if not warned:
                        warned = True
                        warn(f"{name} is not UTF-8, so it is read as Windows-1252; if that is wrong, {_HINT}")
                elif not is_mixed:
                    raise Refused(f"{name} is neither UTF-8 nor Windows-1252", _HINT, "bad_encoding")
            yield b"".join(lines)


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def lines_of(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each line with its ending, which is LF, CRLF or CR."""
    return chain.from_iterable(_line_lists(blocks))


def _line_lists(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    parts: list[bytes] = []
    for block in blocks:
        parts.append(block)
        if block.endswith((b"\n", b"\r")):
            yield b"".join(parts).splitlines(keepends=True)
            parts = []
    yield b"".join(parts).splitlines(keepends=True)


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
