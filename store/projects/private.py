"""A project's private store, which comes into being with its first write."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import IO

from pail.format.errors import Notice, Unavailable
from pail.format.hashing import hex_digest
from pail.format.records import to_line
from pail.format.segment.layout import FORMAT_VERSION
from pail.format.times import EARLIEST
from pail.format.wal import wal_name
from pail.store.backends.directory import Directory
from pail.store.backends.interface import MARKER, WAL, FileInfo
from pail.store.projects.register import CARD, Project, projects

_MARKER_BYTES = b'{"format": %d}\n' % FORMAT_VERSION


def is_store(folder: str) -> bool:
    """Also if it has lost its marker, which is then an error and no reason to start afresh."""
    return any(os.path.lexists(os.path.join(folder, name)) for name in (MARKER, "segments"))


class PrivateDirectory(Directory):
    """Until its first `put` it is not on disk, and reads as one file with the starter definitions.

    So no read, dry run or refused write makes a store, and each of them meets the definitions that a write would.
    """

    def __init__(self, project: Project) -> None:
        super().__init__(project.folder)
        self._project = project

    @cached_property
    def _first(self) -> tuple[FileInfo, bytes]:
        from pail.format.starter import starter_records

        data = b"".join(map(to_line, starter_records()))
        # Named by its content, so that two first writers make one file.
        name = wal_name(data, EARLIEST, hex_digest(data.decode(), size_bytes=8))
        return FileInfo(WAL, name, len(data), "unwritten"), data

    def marker(self, *, may_cache: bool) -> bytes | None:
        return super().marker(may_cache=may_cache) if is_store(self.location) else _MARKER_BYTES

    def list(self, folder: str) -> Sequence[FileInfo]:
        is_unwritten = folder == WAL and not is_store(self.location)
        files = super().list(folder)
        return [*files, self._first[0]] if is_unwritten else files

    def read(self, files: Sequence[FileInfo]) -> Sequence[bytes | None]:
        return [
            self._first[1] if file.version == "unwritten" else data
            for file, data in zip(files, super().read(files), strict=True)
        ]

    def create(self) -> None:
        if is_store(self.location):
            return
        super().create()
        try:
            if not os.path.exists(os.path.join(self.location, CARD)):  # It may have changed since it was read.
                self._project.save()
        except OSError as error:
            cause = f"cannot create {self.location}: {error.strerror}"
            raise Unavailable(cause, "check the disk and its permissions", landed=False) from None
        super().put(self._first[0].key, self._first[1])
        super().put(MARKER, _MARKER_BYTES)

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        self.create()
        super().put(key, data)

    def put_new(self, key: str, data: bytes) -> None:
        self.create()
        super().put_new(key, data)


def left_behind(project: Project) -> list[Notice]:
    """Names the memories of other repositories that were where this one is, and its own under an earlier origin."""
    others = (
        one
        for one in projects()
        if one.folder != project.folder
        and (one.card.git_dir == project.card.git_dir or project.clone in dict(one.card.clones))
    )
    return [unread("another repository that was in this folder", one.folder) for one in others if is_store(one.folder)]


def unread(whose: str, folder: str) -> Notice:
    from shlex import quote

    return Notice(
        f"the private memory of {whose} is not read", f"`pail sync {quote(folder)} --project --pull` copies it in"
    )
