"""A store in a bucket: retries, errors and the local cache, over any client."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, TypeVar

from pail.format import wal
from pail.format.errors import NoStore, PailError, Refused, Unavailable, excerpt
from pail.format.segment.reader import RangeReader
from pail.store.backends.bucket.client import SILENCE_S, Client, NoBucket, Rejected, Unsupported
from pail.store.backends.bucket.connecting import connect
from pail.store.backends.bucket.ranges import MAX_PAGED_READ_BYTES, Ranges, version_key
from pail.store.backends.interface import (
    CLAIMS,
    INDEXES,
    MARKER,
    REPLACING,
    SEGMENTS,
    WAL,
    Backend,
    FileInfo,
    Gone,
    MayKeepVersions,
    check_marker,
    no_claims,
)
from pail.store.system import clock, parallel
from pail.store.system.cache import Cache

# Waits before each repeat of a request. None starts after the deadline, so a silent server costs two timeouts.
RETRY_WAITS_S = (0.1, 0.3, 0.8, 1.5)
RETRY_DEADLINE_S = SILENCE_S + 2
MAX_LISTINGS = 20
TIDY_ONE_IN = 32
PROBE = f"{CLAIMS}/.probe"
_MAX_CAUSE_CHARS = 200

_T = TypeVar("_T")


def open_bucket(url: str) -> Backend:
    scheme, _, path = url.partition("://")
    scheme = {"s3a": "s3", "gcs": "gs"}.get(scheme.lower(), scheme.lower())
    path = path.rstrip("/")
    if scheme in ("s3", "gs"):
        bucket, *folders = path.split("/")
        if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII) or {"", ".", ".."} & {*folders} or not path.isprintable():
            message = f"{excerpt(_without_password(url))} names no place in a bucket"
            raise Refused(message, f"write {scheme}://BUCKET/FOLDER", "bad_store", is_empty=True)
    url = f"{scheme}://{path}"
    return Bucket(_without_password(url), lambda: connect(url))


def _without_password(url: str) -> str:
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", url) if "@" in url else url


class Bucket:
    remote = True

    def __init__(self, location: str, connect: Callable[[], Client]) -> None:
        self.location = location
        self._connect = connect
        # By process: a client does not survive a fork, and closing the parent's would cut its connections.
        self._clients: dict[int, Client] = {}
        self._connecting: dict[int, threading.Lock] = {}
        self._cache = Cache(location)
        self._ranges = Ranges(self._cache, self._get_range)
        self._marker_is_unconfirmed = False
        self._has_conditions, self._lists_in_order = False, True

    def _client(self) -> Client:
        with self._connecting.setdefault(os.getpid(), threading.Lock()):
            return self._clients.get(os.getpid()) or self._clients.setdefault(os.getpid(), self._connect())

    def _request(self, action: str, send: Callable[[Client], _T]) -> _T:
        """Raises `FileNotFoundError` for a missing key, and a `PailError` for all else."""
        waits_s, deadline_s = iter(RETRY_WAITS_S), time.monotonic() + RETRY_DEADLINE_S
        while True:
            try:
                return send(self._client())
            except (FileNotFoundError, PailError):
                raise
            except Exception as error:  # Each library has exceptions of its own, with no common base.
                wait_s = next(waits_s, None)
                is_final = isinstance(error, NoBucket | PermissionError | Rejected)
                if is_final or wait_s is None or time.monotonic() + wait_s > deadline_s:
                    raise self._failure(action, error) from None
                time.sleep(wait_s)

    def _failure(self, action: str, error: Exception) -> PailError:
        cause = " ".join(str(error).split())[:_MAX_CAUSE_CHARS] or type(error).__name__
        if isinstance(error, NoBucket):
            return NoStore(f"the bucket of {self.location} does not exist", "check the name, or create the bucket")
        if isinstance(error, PermissionError):
            hint = "check the credentials and what they allow"
            return Unavailable(f"cannot {action} {self.location}: access is denied ({cause})", hint, "denied")
        if isinstance(error, TimeoutError):
            cause = "the server does not answer"
        hint = "check the settings and the bucket" if isinstance(error, Rejected) else "check the endpoint and network"
        return Unavailable(f"cannot {action} {self.location}: {cause}", hint)

    def _get(self, key: str, span: tuple[int, int] | None = None) -> bytes | None:
        try:
            return self._request("read", lambda client: client.get(key, span))
        except FileNotFoundError:
            return None

    def _get_range(self, file: FileInfo, start: int, end: int) -> bytes:
        data = self._get(file.key, (start, end))
        # Another length means that the file was replaced since it was listed.
        if data is None or len(data) != end - start:
            raise Gone(file.key)
        return data

    def marker(self, *, may_cache: bool) -> bytes | None:
        cached = self._cache.get("marker", MARKER)
        if may_cache and cached is not None:
            self._marker_is_unconfirmed = True
            return cached
        marker = self._get(MARKER)
        self._marker_is_unconfirmed = False
        if marker != cached:
            self._cache.drop("marker")
            with suppress(PailError):  # A bad one is not kept, so that mending it shows at once.
                check_marker(self.location, marker)
                self._cache.put("marker", MARKER, marker or b"")
        return marker

    def _confirm_marker(self) -> None:
        if self._marker_is_unconfirmed:
            check_marker(self.location, self._get(MARKER))
            self._marker_is_unconfirmed = False

    def create(self) -> None:
        """A bucket has no folders to make, and making the bucket is its owner's business."""

    def list(self, folder: str) -> Sequence[FileInfo]:
        before = None
        for _ in range(MAX_LISTINGS):
            try:
                listed = self._request("list", lambda client: client.list(folder))
            except FileNotFoundError:
                raise self._failure("list", NoBucket()) from None
            files = [FileInfo(folder, name, size_bytes, version) for name, size_bytes, version in listed if name]
            ordered = sorted(set(files))
            if folder == INDEXES:
                self._ranges.expect_scattered()  # An index leads to records all over its segment.
            self._lists_in_order &= ordered == files
            if folder not in REPLACING:
                return ordered
            # A merged segment sorts after its inputs, so one pass in name order meets one or the other.
            if ordered in (files, before):
                if folder == SEGMENTS:
                    self._ranges.start_read(ordered)
                return ordered
            before = ordered
        raise Unavailable(f"the {folder} of {self.location} keep changing", "try again")

    def read(self, files: Sequence[FileInfo]) -> Sequence[bytes | None]:
        def is_cached(file: FileInfo) -> bool:
            return bool(file.version) and file.folder == WAL and file.name[0] != "." and file.name.endswith(wal.SUFFIX)

        def fetch(file: FileInfo) -> bytes | None:
            # The span of a large file tells the client how long to allow.
            data = self._get(file.key, (0, file.size_bytes) if file.size_bytes > MAX_PAGED_READ_BYTES else None)
            if data is not None and len(data) == file.size_bytes and is_cached(file):
                self._cache.put(file.name, version_key(file), data)
            return data

        found = {file: self._cache.get(file.name, version_key(file)) if is_cached(file) else None for file in files}
        missing = [file for file, data in found.items() if data is None]
        found.update(zip(missing, parallel.run([partial(fetch, file) for file in missing]), strict=True))
        return [found[file] for file in files]

    def open(self, file: FileInfo, *, cached: bool = True) -> RangeReader:
        source = self._ranges.read if cached and file.version else self._get_range

        def read(offset: int, size_bytes: int) -> bytes:
            end = min(offset + size_bytes, file.size_bytes)
            return source(file, offset, end) if offset < end else b""

        return read

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        size_bytes = len(data) if isinstance(data, bytes) else data.seek(0, os.SEEK_END)

        def put(client: Client) -> None:
            if not isinstance(data, bytes):
                data.seek(0)
            client.put(key, data, size_bytes)

        self._write(put)

    def put_new(self, key: str, data: bytes) -> None:
        self._is_created(key, data)

    def _is_created(self, key: str, data: bytes) -> bool:
        def put(client: Client) -> bool:
            try:
                client.put_new(key, data)
            except FileExistsError:
                return False
            except Unsupported:
                raise no_claims(self.location, "it has no conditional write") from None
            return True

        return self._write(put)

    def check_put_new(self) -> None:
        if not self._lists_in_order:
            raise no_claims(self.location, "it does not list files in name order")
        # Some services take the condition and ignore it.
        if not self._has_conditions and self._is_created(PROBE, b"") and self._is_created(PROBE, b""):
            raise no_claims(self.location, "it ignores the condition of a write")
        self._has_conditions = True

    def _write(self, put: Callable[[Client], _T]) -> _T:
        may_have_landed = False

        def send(client: Client) -> _T:
            nonlocal may_have_landed
            try:
                return put(client)
            except Exception as error:
                # An attempt that timed out may land, even if the next is denied.
                may_have_landed |= not isinstance(error, PermissionError | Rejected)
                raise

        try:
            self._confirm_marker()
            return self._request("write to", send)
        except FileNotFoundError:
            raise self._failure("write to", NoBucket()) from None
        except Unavailable as error:
            raise error if may_have_landed else error.also(landed=False) from None

    def keeps_versions(self) -> bool:
        client = self._clients.get(os.getpid())
        with suppress(Exception):  # Few writers may read a bucket's settings, and not every service has them.
            return isinstance(client, MayKeepVersions) and client.keeps_versions()
        return False

    def delete_unchanged(self, files: Sequence[FileInfo]) -> None:
        def delete(file: FileInfo) -> None:
            with suppress(FileNotFoundError):
                self._request("delete from", lambda client: client.delete(file.key))
            self._cache.drop(file.name)

        if files:
            self._confirm_marker()
        present = {each for folder in sorted({file.folder for file in files}) for each in self.list(folder)}
        present |= {each._replace(version="") for each in present}
        parallel.run([partial(delete, file) for file in files if file in present])

    def flush(self) -> None:
        """An object is durable before any listing shows it."""

    def sweep(self) -> None:
        """An interrupted PUT leaves nothing."""

    @contextmanager
    def turn_to_tidy(self, wal_files: int) -> Iterator[bool]:
        # A lone writer meets every multiple of TIDY_ONE_IN. Of many writers few do, so each also has a random chance.
        yield wal_files < TIDY_ONE_IN or wal_files % TIDY_ONE_IN == 0 or int(clock.token(2), 16) % TIDY_ONE_IN == 0
