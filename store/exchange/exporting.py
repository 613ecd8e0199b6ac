"""Export: to a file that is replaced whole, to an open stream, or to a folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.store.backends.interface import MARKER, SEGMENTS, WAL
from pail.store.exchange.formats import csv_file, jsonl
from pail.store.exchange.formats.html.scope import Scope
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.system.whole_files import replacing


class Exported(NamedTuple):
    """`exported` counts records in JSON Lines, and else beliefs. The other counts are of a bundle's files."""

    format: str
    exported: int
    pages: int | None = None
    written: int | None = None
    removed: int | None = None
    kept: int | None = None  # Left alone because a person wrote or changed them.

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def checked_format(stores: Iterable[Store], target: str | IO[bytes], to: str | None) -> str:
    """Also refuses a path within one of the `stores`."""
    if isinstance(target, str):
        for store in stores:
            _check_path(store, target)
    to = to or _format_named_by(target)
    if to not in ("jsonl", "csv", "okf", "html"):
        raise Refused(f"cannot export to {excerpt(to)}", "use jsonl, csv, okf or html", "bad_format")
    return to


def export(
    store: Store, agent: str, target: str | IO[bytes], to: str, *, with_inherited: bool, page: Scope | None
) -> Exported:
    try:
        if to == "okf":
            return _export_bundle(store, agent, target)
        if page:
            return _export_page(store, agent, target, page)
        return _export_lines(store, agent, target, to, with_inherited=with_inherited)
    except OSError as error:
        if isinstance(error, BrokenPipeError) or not isinstance(target, str):
            raise
        cause = f"cannot write to {target}: {error.strerror or error}"
        raise Unavailable(cause, "check the path, the disk and its permissions") from None


def _format_named_by(target: str | IO[bytes]) -> str:
    name = target.lower() if isinstance(target, str) else ""
    return "csv" if name.endswith(".csv") else "html" if name.endswith((".html", ".htm")) else "jsonl"


def _check_path(store: Store, path: str) -> None:
    if not path or "\0" in path or "://" in path:
        raise Refused(
            f"cannot export to {excerpt(path)}", "give a local path; `pail sync` copies to a bucket", "bad_file"
        )
    within = os.path.relpath(os.path.realpath(path), os.path.realpath(store.backend.location))
    if within.split(os.sep)[0] in (MARKER, SEGMENTS, WAL):
        raise Refused(f"{path} is part of the store", "export to a path outside it", "bad_file")


def _export_bundle(store: Store, agent: str, target: str | IO[bytes]) -> Exported:
    from pail.store.exchange.formats.okf import Bundle

    if not isinstance(target, str):
        raise Refused("an OKF bundle is a folder", "give its path", "bad_file")
    bundle = Bundle(store, target)
    bundle.export(agent, clock.now())
    return Exported("okf", **bundle.counts)


def _export_page(store: Store, agent: str, target: str | IO[bytes], scope: Scope) -> Exported:
    from pail.store.exchange.formats.html.page import page

    made = store.view(lambda view: page(view, agent, scope, store.progress))
    _write(target, [made.html])
    for sentence in made.left_out:
        store.warn(f"the page is not complete. {sentence}")
    return Exported("html", made.beliefs)


def _export_lines(store: Store, agent: str, target: str | IO[bytes], to: str, *, with_inherited: bool) -> Exported:
    def lines_of(snapshot: Snapshot) -> Iterator[bytes]:
        if to == "jsonl":
            inherited = [record for record in snapshot.inherited if with_inherited and record["op"] == "define"]
            return jsonl.write(snapshot.plus(inherited) if inherited else snapshot, store.progress)
        return csv_file.write(View(snapshot, clock.now(), warn=store.warn_once), agent, store.progress)

    return Exported(to, _write(target, store.stream(lines_of)) - (to == "csv"))


def _write(target: str | IO[bytes], lines: Iterable[bytes]) -> int:
    """Gives the number of lines."""
    with ExitStack() as stack:
        if not isinstance(target, str):
            file = target
        elif os.path.isdir(target) or target.endswith("/"):
            raise Refused(f"{target} is a folder", Remedy("name a file, or use {to} okf"), "bad_file")
        elif os.path.exists(target) and (not os.path.isfile(target) or target.startswith(("/dev/std", "/dev/fd/"))):
            # A pipe or a device cannot be replaced, and /dev/stdout may lead to a file that the shell holds open.
            file = stack.enter_context(open(target, "ab"))
        else:
            file = stack.enter_context(replacing(os.path.realpath(target), durable=True))
        count = 0
        for line in lines:
            file.write(line)
            count += 1
    return count
