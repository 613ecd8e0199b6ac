"""A store in a local directory, through the standard library: fsspec's local backend neither syncs nor renames."""

import errno
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from stat import S_IRWXG, S_ISGID, S_ISREG, S_IWGRP
from typing import IO

from pail.format.errors import Unavailable
from pail.format.segment.reader import RangeReader
from pail.store.backends.interface import (
    CLAIMS,
    INDEXES,
    MARKER,
    QUARANTINE,
    REPLACING,
    SEGMENTS,
    TEMP_PREFIX,
    WAL,
    FileInfo,
    Gone,
    no_claims,
)
from pail.store.system import clock

EPOCH = ".epoch"
# Two branches that each compact both change the epoch. So git should not track it, or else merge it without a conflict.
GIT_FILES = {
    SEGMENTS: {".gitignore": b".epoch\n", ".gitattributes": b".epoch merge=union\n"},
    CLAIMS: {".gitignore": b"*\n"},
}
MAX_LISTINGS = 50
MAX_PUT_ATTEMPTS = 3
COPY_BYTES = 1 << 20

# The errors that say for certain that a call did nothing.
_HINTS = {
    errno.ENOSPC: "free some space and try again",
    errno.EDQUOT: "free some space and try again",
    errno.EACCES: "check the owner and permissions of the store",
    errno.EPERM: "check the owner and permissions of the store",
    errno.EROFS: "the store is on read-only media, where it can only be read",
}


@contextmanager
def failing_to(action: str, location: str, **facts: object) -> Iterator[None]:
    """Turn an OSError into an error that says what could not be done. It gets `facts` if the cause is certain."""
    try:
        yield
    except OSError as error:
        hint = _HINTS.get(error.errno or 0, "check the disk and try again")
        failure = Unavailable(f"cannot {action} {location}: {error.strerror or error}", hint)
        raise failure.also(**facts if error.errno in _HINTS else {}) from None


class _OpenFile:
    """An open file stays readable after compaction deletes it."""

    def __init__(self, location: str, descriptor: int) -> None:
        self._location, self._descriptor = location, descriptor
        self._close = os.close  # The module may be gone when the interpreter exits.

    def __call__(self, offset: int, size_bytes: int) -> bytes:
        with failing_to("read", self._location):
            return os.pread(self._descriptor, size_bytes, offset)

    def __del__(self) -> None:
        self._close(self._descriptor)


class Directory:
    remote = False

    def __init__(self, path: str) -> None:
        self.location = path

    def _path(self, key: str) -> str:
        return f"{self.location}/{key}" if key else self.location

    def _read(self, key: str) -> bytes | None:
        with failing_to(f"read {key} in", self.location), suppress(FileNotFoundError, NotADirectoryError):
            descriptor = os.open(self._path(key), os.O_RDONLY)
            try:
                return b"".join(iter(lambda: os.read(descriptor, COPY_BYTES // 16), b""))
            finally:
                os.close(descriptor)
        return None

    def marker(self, *, may_cache: bool) -> bytes | None:
        return self._read(MARKER)

    def create(self) -> None:
        with failing_to("create", self.location):
            self._make_folder(self.location)
            self._make_folder(self._path(WAL))

    def _make_folder(self, path: str) -> None:
        parent = os.path.dirname(path)
        if not os.path.isdir(parent):
            self._make_folder(parent)
        with suppress(FileExistsError):
            if parent == self.location:
                self._make_inner_folder(path)
            else:
                os.mkdir(path, 0o700)
        # The folder above a store may be one that its user can enter but not open.
        with suppress(PermissionError):
            _sync_folder(parent)

    def _make_inner_folder(self, path: str) -> None:
        os.mkdir(path, mode := self._mode())
        _share(path, mode & S_IRWXG)

    def _mode(self) -> int:
        """Files and folders follow the store's own folder: private, unless its owner has opened it to a group."""
        return os.stat(self.location).st_mode & 0o777

    def list(self, folder: str) -> Sequence[FileInfo]:
        if folder not in REPLACING:
            return self._list_once(folder) or []
        # Two listings can agree and both miss a segment that was being merged. The epoch changes with each deletion.
        for _ in range(MAX_LISTINGS):
            epoch = self._read(f"{folder}/{EPOCH}")
            files = self._list_once(folder, strict=True)
            if files is not None and self._read(f"{folder}/{EPOCH}") == epoch:
                return files
        raise Unavailable(f"the {folder} of {self.location} keep changing", "try again")

    def _list_once(self, folder: str, *, strict: bool = False) -> Sequence[FileInfo] | None:
        files = []
        with failing_to("list", self.location), suppress(FileNotFoundError, NotADirectoryError):
            for name in sorted(os.listdir(self._path(folder))):
                try:
                    status = os.stat(self._path(f"{folder}/{name}"))
                except FileNotFoundError:
                    if strict and not name.startswith(".") and not os.path.lexists(self._path(f"{folder}/{name}")):
                        return None
                    continue
                if S_ISREG(status.st_mode):
                    files.append(file_info(folder, name, status))
        return files

    def read(self, files: Sequence[FileInfo]) -> Sequence[bytes | None]:
        return [self._read(file.key) for file in files]

    def open(self, file: FileInfo, *, cached: bool = True) -> RangeReader:
        with failing_to(f"read {file.key} in", self.location), suppress(FileNotFoundError):
            return _OpenFile(self.location, os.open(self._path(file.key), os.O_RDONLY))
        raise Gone(file.key)

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        self._put(key, data, is_new=False)

    def put_new(self, key: str, data: bytes) -> None:
        self._put(key, data, is_new=True)

    def check_put_new(self) -> None:
        """A file system that has no hard links says so when one is made."""

    def _put(self, key: str, data: bytes | IO[bytes], *, is_new: bool) -> None:
        folder = self._path(key.rpartition("/")[0])
        with failing_to("write to", self.location, landed=False):
            for attempts_left in reversed(range(MAX_PUT_ATTEMPTS)):
                try:
                    self._replace(folder, key, data, durable=True, is_new=is_new)
                    break
                except FileNotFoundError:
                    # git drops empty folders, and a sweep can take a temp file just before it is locked.
                    if not attempts_left:
                        raise
                    with suppress(FileExistsError):
                        self._make_inner_folder(folder)
        with failing_to("write to", self.location):
            _sync_folder(folder)

    def _replace(self, folder: str, key: str, data: bytes | IO[bytes], *, durable: bool, is_new: bool = False) -> None:
        temp = f"{folder}/{TEMP_PREFIX}{clock.token()}"
        descriptor = os.open(temp, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode := self._mode() & 0o666)
        try:
            _try_lock(descriptor)
            _share(descriptor, mode & S_IRWXG)
            if not isinstance(data, bytes):
                data.seek(0)
            for chunk in [data] if isinstance(data, bytes) else iter(lambda: data.read(COPY_BYTES), b""):
                rest = memoryview(chunk)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            if durable:
                _sync(descriptor)
                if folder != self.location:
                    # Whoever made the folder, or raised the format, may have died before syncing that.
                    _sync_folder(self.location)
            if is_new:
                self._link(temp, key)
            else:
                os.replace(temp, self._path(key))
        except BaseException:
            with suppress(OSError):
                os.unlink(temp)
            raise
        finally:
            os.close(descriptor)

    def _link(self, temp: str, key: str) -> None:
        try:
            with suppress(FileExistsError):
                os.link(temp, self._path(key))
        except OSError as error:
            if error.errno in (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS):
                raise no_claims(self.location, "its file system has no hard links") from None
            raise
        with suppress(OSError):  # The file has landed, and a sweep takes what is left.
            os.unlink(temp)

    def delete_unchanged(self, files: Sequence[FileInfo]) -> None:
        with failing_to("delete from", self.location):
            if any(file.folder == CLAIMS for file in files):
                _sync_folder(self._path(CLAIMS))  # Whoever made the file that follows these may not have yet.
            for file in files:
                with suppress(FileNotFoundError):
                    status = os.stat(self._path(file.key))
                    if status.st_size == file.size_bytes and file.version in ("", _version(status)):
                        if file.folder in REPLACING:
                            self._change_epoch(file.folder)
                        os.unlink(self._path(file.key))
            for folder in sorted({file.folder for file in files}):
                with suppress(FileNotFoundError):
                    _sync_folder(self._path(folder))

    def _change_epoch(self, folder: str) -> None:
        self._replace(self._path(folder), f"{folder}/{EPOCH}", clock.token().encode(), durable=False)
        for name, content in GIT_FILES[folder].items():
            if not os.path.lexists(self._path(key := f"{folder}/{name}")):
                self._replace(self._path(folder), key, content, durable=False)

    def flush(self) -> None:
        with failing_to("sync", self.location):
            for folder in (WAL, SEGMENTS, ""):
                with suppress(FileNotFoundError):
                    _sync_folder(self._path(folder))

    def sweep(self) -> None:
        for folder in (WAL, SEGMENTS, INDEXES, QUARANTINE, CLAIMS):
            for file in self._list_once(folder) or ():
                if file.name.startswith(TEMP_PREFIX) or (folder == WAL and self._is_abandoned(file)):
                    with self._locked(file.key) as unused, suppress(OSError):
                        if unused:
                            os.unlink(self._path(file.key))
            # Make other processes' deletions durable too, or a power cut could bring back purged text.
            with suppress(OSError):
                _sync_folder(self._path(folder))

    def _is_abandoned(self, file: FileInfo) -> bool:
        """A shell script's temp file, `.XXXXXXXX`, that has not been written to for a day."""
        if len(file.name) != 9 or not file.name.startswith(".") or not file.name[1:].isalnum():
            return False
        with suppress(OSError):
            return time.time() - os.stat(self._path(file.key)).st_mtime > 86400
        return False

    @contextmanager
    def _locked(self, key: str) -> Iterator[bool]:
        try:
            descriptor = os.open(self._path(key), os.O_RDONLY)
        except OSError:
            yield False
            return
        try:
            yield _try_lock(descriptor)
        finally:
            os.close(descriptor)

    @contextmanager
    def turn_to_tidy(self, wal_files: int) -> Iterator[bool]:
        with self._locked(MARKER) as mine:
            yield mine


def _share(target: str | int, group_bits: int) -> None:
    """In a store that its group may write to, give back what the umask took from the group."""
    if group_bits & S_IWGRP:
        with suppress(OSError):  # Some file systems have no permissions.
            os.chmod(target, os.stat(target).st_mode & (0o777 | S_ISGID) | group_bits)


def file_info(folder: str, name: str, status: os.stat_result) -> FileInfo:
    return FileInfo(folder, name, status.st_size, _version(status))


def _version(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def _try_lock(descriptor: int) -> bool:
    """False only if another process holds the lock. Some network file systems have none."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass
    return True


def _sync(descriptor: int) -> None:
    import fcntl

    if hasattr(fcntl, "F_FULLFSYNC"):
        # On macOS, fsync leaves the data in the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _sync(descriptor)
    except OSError as error:
        # Some file systems, read-only ones among them, cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.EROFS):
            raise
    finally:
        os.close(descriptor)
