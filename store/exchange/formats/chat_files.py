"""The JSON files in which conversations come: one alone, those under a folder, or those in a zip. Any may be zstd."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import zstandard

from pail.format.errors import Refused
from pail.store.exchange.formats.chat_shapes import Conversation, Rows, reader_of
from pail.store.exchange.json_stream import Document
from pail.store.exchange.source import Source, paths_under
from pail.store.system import decoding
from pail.store.system.whole_files import on_disk

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MAX_ROW_BYTES = 64 << 20  # One conversation of an export, or one line of a transcript, which may hold pictures.
MAX_ROWS_LOOKED_AT = 50
# The JSON in a zip may be this many times the size of the zip. Real exports pack to about a tenth.
MAX_ZIP_GROWTH = 100
MIN_ZIP_ALLOWANCE_BYTES = 16 << 20
# Zstd packs a transcript's repeats much further than a zip does.
MAX_ZSTD_GROWTH = 1000
# Where Gemini CLI, Codex and Claude Code put a transcript.
_HOST_PATH = r"/chats/session-[^/]+$|/\d\d/rollout-[^/]+$|/-[^/]+/[0-9a-f-]{36}\.jsonl$"
_ZSTD_MARK = zstandard.FRAME_HEADER
_ZSTD_STEP_BYTES = 1024  # Unpacks to 32 MiB at most.


class ChatFile(NamedTuple):
    name: str
    blocks: Callable[[], Iterator[bytes]]


class CutShort(Refused):
    """The last line of a transcript, which its host may still be writing."""


def files_of(source: Source) -> Iterator[ChatFile]:
    def blocks(name: str, chunks: Callable[[], Iterator[bytes]]) -> Iterator[bytes]:
        return decoding.utf8_blocks(_unpacked(chunks()), name, source.warn_once, source.encoding)

    if source.is_folder:
        for path in paths_under(source.name, _is_json):
            if os.path.isfile(file := on_disk(source.name, path)):
                yield ChatFile(path, partial(blocks, path, partial(_file_chunks, file)))
    elif source.is_zip:
        yield from (ChatFile(name, partial(blocks, name, chunks)) for name, chunks in _zip_members(source))
    elif is_zstd(source):
        yield ChatFile(source.name, partial(blocks, source.name, source.chunks))
    else:
        yield ChatFile(source.name, source.blocks)


def is_zstd(source: Source) -> bool:
    return os.pread(source.file.fileno(), len(_ZSTD_MARK), 0) == _ZSTD_MARK


def reader_for(file: ChatFile) -> Callable[[Rows], Iterator[Conversation]] | None:
    return next(filter(None, (reader_of(row) for _, row in islice(rows_of(file), MAX_ROWS_LOOKED_AT))), None)


def is_chat(file: ChatFile) -> bool:
    try:
        return reader_for(file) is not None
    except Refused:
        return False


def is_from_host(source: Source) -> bool:
    """Whether a folder is where a host keeps its transcripts, and not somebody's notes with one among them."""
    return any(re.search(_HOST_PATH, os.path.join(os.path.abspath(source.name), one.name)) for one in files_of(source))


def rows_of(file: ChatFile) -> Iterator[tuple[int, Any]]:
    """Each row with its line's number. In place of a line that is no JSON comes its refusal."""
    blocks = file.blocks()
    head = next(blocks, b"")
    # JSON Lines has an object that ends on the line where it starts, or a first line longer than a block.
    is_lines = not head.lstrip().startswith(b"[") and re.search(rb'(?m)^\{ ?".*(\}[ \t\r]*$|\Z)', head)
    if is_lines:
        yield from _line_rows(chain([head], blocks))
    else:
        yield from ((line, row) for line, _, row in Document(chain([head], blocks), MAX_ROW_BYTES).rows())


def _line_rows(blocks: Iterator[bytes]) -> Iterator[tuple[int, Any]]:
    number, held = 0, bytearray()
    for block in blocks:
        for piece in block.splitlines(keepends=True):
            if len(held) <= MAX_ROW_BYTES:
                held += piece
            if piece.endswith((b"\n", b"\r")):
                number += 1
                yield from _line_row(number, bytes(held), Refused)
                held.clear()
    yield from _line_row(number + 1, bytes(held), CutShort)


def _line_row(number: int, line: bytes, refusal: type[Refused]) -> Iterator[tuple[int, Any]]:
    import json  # Unlike orjson, it takes the half of an emoji that a host leaves when it cuts a string.

    if len(line) > MAX_ROW_BYTES:
        yield number, Refused(f"the line is over {MAX_ROW_BYTES >> 20} MiB", "take it out", "too_large")
    elif line.startswith(b"{") or not decoding.is_filler(line):
        try:
            row = json.loads(line.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            row = refusal("the line is not valid JSON in UTF-8", "correct it, or take it out", "bad_json")
        yield number, row


def _is_json(name: str) -> bool:
    return name.lower().removesuffix(".zst").endswith((".json", ".jsonl", ".ndjson"))


def _file_chunks(path: str) -> Iterator[bytes]:
    with decoding.open_file(path) as file:
        yield from decoding.chunks_of(file)


def _unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Codex packs its older rollouts. Zstandard's own stream reader would not tell that one is cut short."""
    chunks = chain([head := next(chunks, b"")], chunks)
    if not head.startswith(_ZSTD_MARK):
        yield from chunks
        return
    frame, room = zstandard.ZstdDecompressor().decompressobj(), MIN_ZIP_ALLOWANCE_BYTES
    damaged = Refused("the zstd file is damaged, or is cut short", "copy it again", "bad_file")
    for piece in (one[at : at + _ZSTD_STEP_BYTES] for one in chunks for at in range(0, len(one), _ZSTD_STEP_BYTES)):
        room += len(piece) * MAX_ZSTD_GROWTH
        while piece:
            frame = zstandard.ZstdDecompressor().decompressobj() if frame.eof else frame
            try:
                data, piece = frame.decompress(piece), frame.unused_data
            except zstandard.ZstdError:
                raise damaged from None
            if (room := room - len(data)) < 0:
                cause = f"the zstd file unpacks to over {MAX_ZSTD_GROWTH:,} times its size"
                raise Refused(cause, "if you trust it, unpack it with `zstd -d`", "too_large")
            if data:
                yield data
    if not frame.eof:
        raise damaged


def _zip_members(source: Source) -> Iterator[tuple[str, Callable[[], Iterator[bytes]]]]:
    """Nothing is unpacked to disk. A member is never read past the size that it declares."""
    import zipfile

    try:
        archive = zipfile.ZipFile(source.file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise Refused(f"{source.name} is a damaged zip, or is cut short", "download it again", "bad_file") from None
    with archive:
        shown = [one for one in archive.infolist() if not os.path.basename(one.filename).startswith(".")]
        members = sorted((one for one in shown if _is_json(one.filename)), key=lambda one: one.filename)
        allowance = max(MAX_ZIP_GROWTH * os.fstat(source.file.fileno()).st_size, MIN_ZIP_ALLOWANCE_BYTES)
        if sum(one.file_size for one in members) > allowance:
            cause = f"{source.name} would unpack to over {MAX_ZIP_GROWTH} times its size"
            raise Refused(cause, "if you trust it, unpack it and import the folder", "too_large")
        # zipfile unpacks the other methods without a bound on memory.
        if any(
            one.flag_bits & 1 or one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members
        ):
            cause = f"{source.name} has a password, or is packed by an unusual method"
            raise Refused(cause, "unpack it and import the folder", "bad_file")
        files = [(one.filename, partial(_member_chunks, archive, one)) for one in members]
        if any(one.filename.lower().endswith(".zip") for one in shown):
            if not any(is_chat(ChatFile(*file)) for file in files):
                raise Refused(f"{source.name} holds other zips", "unpack it and import each of them", "bad_file")
            source.warn_once(f"the zips within {source.name} are left out; unpack it and import each of them")
        yield from files


def _member_chunks(archive: "ZipFile", member: "ZipInfo") -> Iterator[bytes]:
    import zipfile
    import zlib

    try:
        with archive.open(member) as file:
            yield from decoding.chunks_of(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError):
        raise Refused("the zip is damaged", "download it again", "bad_file") from None
