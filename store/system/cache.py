"""The local cache of what was read or derived from stores. Deleting it changes no answer, and it may be unwritable."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from zlib import crc32

from pail.format.hashing import hex_digest
from pail.store.system.folders import xdg_folder
from pail.store.system.whole_files import replacing

DEFAULT_LIMIT_MIB = 1024
BUILDING = "building"  # The group of folders that are being filled. Whoever fills one holds a lock on it.
# Walking the cache is slow, so it is measured about once for every this many bytes written.
_TRIM_EVERY_BYTES = 8 << 20


def cache_root() -> str:
    return os.path.join(xdg_folder("XDG_CACHE_HOME", "~/.cache"), "pail")


def kept_edits_folder() -> str:
    return os.path.join(cache_root(), "edits")


def make_private(path: str) -> None:
    """Make a folder in the cache."""
    os.makedirs(cache_root(), 0o700, exist_ok=True)
    os.makedirs(path, 0o700, exist_ok=True)


def remove(path: str) -> None:
    """Delete a file or a folder, if it can be."""
    if os.path.isdir(path):
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.unlink(path)


def lock(folder: str) -> int | None:
    """A descriptor that holds a folder's lock until it is closed, or None if the lock is taken."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:
        pass  # Some network file systems have no locks.
    return descriptor


def _is_being_filled(path: str) -> bool:
    if os.path.basename(os.path.dirname(path)) != BUILDING:
        return False
    with suppress(OSError):
        if (descriptor := lock(path)) is None:
            return True
        os.close(descriptor)
    return False


def _walk(path: str) -> Iterator[str]:
    """The files under a path, but for those of a folder that is being filled. A folder that cannot be listed is one."""
    if _is_being_filled(path):
        return
    try:
        entries = list(os.scandir(path))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield path
        return
    for entry in entries:
        yield from _walk(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]


def _is_deleted(path: str) -> bool:
    try:
        os.unlink(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _all_files() -> list[str]:
    """Of every store. A user who cannot even reach the cache has put nothing in it."""
    return sorted(_walk(_stores())) if os.path.isdir(cache_root()) else []


def _stores() -> str:
    return os.path.join(cache_root(), "stores")


def names_in(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


class Cache:
    """One store's entries, in groups that are named after the file that they came from."""

    def __init__(self, location: str) -> None:
        self.folder = os.path.join(_stores(), hex_digest(ascii(location), size_bytes=8))

    def path(self, group: str, name: str = "") -> str:
        return os.path.join(self.folder, group, name) if name else os.path.join(self.folder, group)

    def get(self, group: str, name: str) -> bytes | None:
        try:
            with open(self.path(group, name), "rb") as file:
                checksum, data = file.read(4), file.read()
        except OSError:
            return None
        # Entries are not synced, so a power cut can leave anything.
        return data if checksum == crc32(data).to_bytes(4) else None

    def put(self, group: str, name: str, data: bytes) -> None:
        with suppress(OSError):
            make_private(self.path(group))
            with replacing(self.path(group, name), durable=False) as file:
                file.writelines([crc32(data).to_bytes(4), data])
        self.grew(group, len(data))

    def grew(self, group: str, size_bytes: int) -> None:
        """Say that something was added to a group, so that the cache can keep to its limit."""
        most_bytes = limit_bytes()
        if int.from_bytes(os.urandom(4)) % min(_TRIM_EVERY_BYTES, most_bytes // 16 + 1) < max(size_bytes, 4096):
            _trim(most_bytes, spare=self.path(group) if size_bytes > most_bytes else "")

    def _wipe_mark(self) -> str:
        return os.path.join(cache_root(), "wiped", os.path.basename(self.folder))

    def wipe(self, reason: str) -> list[str]:
        """Forget all that came from any store, as one may have many names, and return the files that would not go.

        Models stay, and so does an index that is being built for another store.
        """
        remove(self.path(BUILDING))
        if left := [path for path in _all_files() if not _is_deleted(path)]:
            return left
        for store in names_in(_stores()):
            for group in set(names_in(os.path.join(_stores(), store))) - {BUILDING}:
                remove(os.path.join(_stores(), store, group))
        # The mark survives a wipe. Otherwise two stores with erasures would keep wiping out each other's mark.
        remove(self._wipe_mark())
        with suppress(OSError):
            make_private(os.path.join(self._wipe_mark(), reason))
        return []

    def left_behind(self, reason: str, suffixes: tuple[str, ...], live: Collection[str]) -> list[str]:
        """Unless a wipe succeeded: the files that one could not delete, and those of groups that should have gone."""
        if self.was_wiped_for(reason):
            return []
        gone = [group for group in names_in(self.folder) if group.endswith(suffixes) and group not in live]
        stuck = (path for path in _all_files() if not os.access(os.path.dirname(path), os.W_OK))
        return sorted({*stuck, *(path for group in gone for path in _walk(self.path(group)))})

    def was_wiped_for(self, reason: str) -> bool:
        return reason in names_in(self._wipe_mark())

    def drop(self, group: str) -> None:
        remove(self.path(group))

    def keep_only(self, suffix: str, groups: set[str]) -> None:
        """Drop the groups with this ending whose files have left the store, as purged ones have."""
        for group in names_in(self.folder):
            if group.endswith(suffix) and group not in groups:
                remove(self.path(group))


def limit_bytes() -> int:
    given = os.environ.get("PAIL_CACHE_MIB", "")
    return (int(given) if given.isdecimal() else DEFAULT_LIMIT_MIB) << 20


def _trim(most_bytes: int, spare: str) -> None:
    """Delete the oldest entries until the rest fit. An unpacked index is a folder, and goes as a whole."""
    entries = []
    for store in names_in(_stores()):
        for group in names_in(os.path.join(_stores(), store)):
            folder = os.path.join(_stores(), store, group)
            for name in names_in(folder) if folder != spare else ():
                path = os.path.join(folder, name)
                with suppress(OSError):
                    parts = [path, *(os.path.join(path, part) for part in names_in(path))]
                    entries.append((os.stat(path).st_mtime, sum(os.stat(part).st_size for part in parts), path))
    excess_bytes = sum(size_bytes for _, size_bytes, _ in entries) - most_bytes
    for _, size_bytes, path in sorted(entries):
        if excess_bytes <= 0:
            break
        if not _is_being_filled(path):
            remove(path)
            excess_bytes -= size_bytes
