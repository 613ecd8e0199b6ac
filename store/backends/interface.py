"""What Pail asks of storage: whole files with fresh names, listings, and no locks."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import IO, NamedTuple, Protocol, runtime_checkable

import orjson

from pail.format.errors import Damaged, NoStore, Refused
from pail.format.segment.layout import FORMAT_VERSION
from pail.format.segment.reader import RangeReader

MARKER = "pail.json"
WAL, SEGMENTS, INDEXES, QUARANTINE = "wal", "segments", "indexes", "quarantine"
CLAIMS = "claims"
# Where a file is deleted only once another, whose name sorts after it, has taken its place.
REPLACING = (SEGMENTS, CLAIMS)
TEMP_PREFIX = ".pail-tmp-"


def check_marker(location: str, marker: bytes | None) -> int:
    """The format that a marker names. Raises unless it is a known one."""
    if marker is None:
        raise NoStore(f"there is no store at {location}", "check the name, or create it with `pail init`")
    try:
        version = orjson.loads(marker.removeprefix(b"\xef\xbb\xbf"))["format"]
        newer = version > FORMAT_VERSION
    except (ValueError, TypeError, KeyError):
        raise Damaged(f"{location}/{MARKER} is damaged", f'it should hold {{"format": {FORMAT_VERSION}}}') from None
    if newer:
        raise Damaged(f"{location} is in format {version}, newer than this Pail", "upgrade Pail", "newer_format")
    return int(version)


def no_claims(location: str, cause: str) -> Refused:
    hint = "keep claims in a directory, or in a bucket with conditional writes"
    return Refused(f"{location} cannot promise that a claim has one winner: {cause}", hint, "no_claims")


class Gone(Exception):
    """A file that was listed is no longer there, most likely because it was compacted."""


class FileInfo(NamedTuple):
    folder: str
    name: str
    size_bytes: int
    version: str  # Changes whenever the content may have. Empty if unknown, as for a file just written.

    @property
    def key(self) -> str:
        return f"{self.folder}/{self.name}"


class Backend(Protocol):
    """Methods raise `Unavailable` or `NoStore` when storage fails. Safe to share between threads."""

    location: str  # The full path or URL.
    remote: bool  # Whether reads are slow, and an open file can vanish.

    def marker(self, *, may_cache: bool) -> bytes | None:
        """The content of pail.json, or None if there is none.

        After an answer from a cache, the marker itself is checked before anything is put or deleted.
        """

    def create(self) -> None:
        """Make the place ready for files. Safe to repeat."""

    def list(self, folder: str) -> Sequence[FileInfo]:
        """Every file in `folder`, hidden ones too, by name. A missing folder is empty.

        A listing of segments or claims holds each file that was there when it began, or what replaced it.
        """

    def read(self, files: Sequence[FileInfo]) -> Sequence[bytes | None]:
        """The whole content of each file, or None for one that is gone."""

    def open(self, file: FileInfo, *, cached: bool = True) -> RangeReader:
        """Either this or the reader raises `Gone` if the file is."""

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        """Store all of `data` durably, from its start, or none of it. Safe to repeat.

        An error has the fact `landed=False` if it is certain that nothing was stored.
        """

    def put_new(self, key: str, data: bytes) -> None:
        """As `put`, but a file that has this name stays as it is."""

    def check_put_new(self) -> None:
        """Raises `Refused` if the storage cannot promise that."""

    def delete_unchanged(self, files: Sequence[FileInfo]) -> None:
        """Durably delete each file, unless it has changed since it was listed or is already gone."""

    def flush(self) -> None:
        """Make durable every file that a listing has shown."""

    def sweep(self) -> None:
        """Remove what interrupted writes left behind."""

    def turn_to_tidy(self, wal_files: int) -> AbstractContextManager[bool]:
        """Whether this writer, of the many that find a long WAL, should compact it. Only saves duplicate work."""


@runtime_checkable
class MayKeepVersions(Protocol):
    """Storage, or a client of it, that can tell whether deleted files live on as old versions."""

    def keeps_versions(self) -> bool:
        """Ask after a write. False also if the service will not say."""
