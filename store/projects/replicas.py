"""Which replicas get the projects' memories. The user's choice is kept here, since others may share a replica."""

import os

from pail.format.errors import Unavailable
from pail.format.hashing import hex_digest
from pail.store.backends.location import default_location
from pail.store.system.repository import read_text
from pail.store.system.whole_files import replacing

ALL = "all"


def _path(replica: str) -> str:
    return os.path.join(default_location() + "-replicas", hex_digest(ascii(replica.rstrip("/")), size_bytes=12))


def choice_for(replica: str) -> str:
    """`all`, `personal`, or nothing if it is not settled."""
    return read_text(_path(replica))


def settle(replica: str, choice: str) -> None:
    if choice == choice_for(replica):
        return
    folder = os.path.dirname(path := _path(replica))
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with replacing(path, durable=True) as file:
            file.write(f"{choice}\n".encode())
    except OSError as error:
        raise Unavailable(f"cannot write to {folder}: {error.strerror}", "check the disk and its permissions") from None
