"""From the name of a store to its backend."""

import os

from pail.format.errors import Refused
from pail.store.backends.interface import Backend
from pail.store.system.folders import xdg_folder


def default_location() -> str:
    return os.path.join(xdg_folder("XDG_DATA_HOME", "~/.local/share"), "pail")


def open_backend(location: str) -> Backend:
    """`location` is a path, `fs:PATH` or an fsspec URL. Nothing is read or created yet."""
    if "://" in location and not location.startswith(("fs:", "file://", "local://", "/", ".")):
        from pail.store.backends.bucket.backend import open_bucket

        return open_bucket(location)
    from pail.store.backends.directory import Directory

    path = next((location[len(p) :] for p in ("file://", "local://", "fs:") if location.startswith(p)), location)
    if not path.strip() or "\0" in path:
        raise Refused("the name of the store is empty", "give a path or URL", "bad_store", is_empty=True)
    return Directory(os.path.abspath(os.path.expanduser(path)))
