"""From the name of a store to its backend."""

import os

from pail.format.errors import NoStore, Refused
from pail.store.backends.interface import Backend
from pail.store.system.folders import known_folder


def default_location() -> str:
    if (folder := known_folder("XDG_DATA_HOME", "~/.local/share")) is None:
        raise _no_home("to keep the default store in")
    return os.path.join(folder, "pail")


def _no_home(purpose: str) -> NoStore:
    return NoStore(f"this user has no home folder {purpose}", "set PAIL_STORE to a full path, or set HOME")


def open_backend(location: str) -> Backend:
    """`location` is a path, `fs:PATH` or an fsspec URL. Nothing is read or created yet."""
    if "://" in location and not location.startswith(("fs:", "file://", "local://", "/", ".")):
        from pail.store.backends.bucket.backend import open_bucket

        return open_bucket(location)
    from pail.store.backends.directory import Directory

    path = next((location[len(p) :] for p in ("file://", "local://", "fs:") if location.startswith(p)), location)
    if not path.strip() or "\0" in path:
        raise Refused("the name of the store is empty", "give a path or URL", "bad_store", is_empty=True)
    path = os.path.expanduser(path)
    if path.partition("/")[0] == "~":
        raise _no_home("for ~ to stand for")
    return Directory(os.path.abspath(path))
