"""The files of an export. A reader finds the old one or the new one, and never a part."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from pail.store.system import clock


def on_disk(folder: str, path: str) -> str:
    """Where a path within a bundle is. Whatever the locale, its name is in UTF-8."""
    return os.path.join(folder, os.fsdecode(path.encode(errors="surrogateescape")))


@contextmanager
def replacing(path: str, *, durable: bool) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, with its permissions, if the block ends well."""
    temp = os.path.join(os.path.dirname(path), f".pail-{clock.token()}.tmp")
    try:
        with open(temp, "xb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temp, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temp)
        raise
    if durable:
        # Some file systems cannot sync a folder.
        with suppress(OSError):
            folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
