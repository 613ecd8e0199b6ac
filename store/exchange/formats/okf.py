"""The export of current beliefs as an Open Knowledge Format 0.2 bundle.

Each file ends in a checksum of its name and its text. That is how a later export tells its own files, which it may
replace or remove, from those that a person wrote, changed or copied.
"""

import os
import shutil
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import chain, groupby
from tempfile import SpooledTemporaryFile
from typing import Any

import orjson

from pail.format.errors import Refused
from pail.format.values import text_key, value_text
from pail.store.exchange import exported_beliefs
from pail.store.exchange.formats import okf_ids, okf_page
from pail.store.exchange.formats.okf_page import FOLDER
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import decoding
from pail.store.system.scratch import Sorter, scratch_file, sortable
from pail.store.system.whole_files import on_disk, replacing

MAX_PAGE_IN_MEMORY_BYTES = 4 << 20

_CHECKSUM_BYTES = 8
_SEAL = b"\n<!-- pail %b -->\n"
_SEAL_BYTES = len(_SEAL % (b"00" * _CHECKSUM_BYTES))
_NEWEST_FIRST = str.maketrans("0123456789", "9876543210")


class Bundle:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._pages: set[int] = set()  # Hashes of their names, which take less memory than the names.
        self._ids = okf_ids.NewList(folder)
        self.counts = Counter({"exported": 0, "pages": 0, "written": 0, "removed": 0, "kept": 0})

    def export(self, agent: str, now: str) -> None:
        pages = on_disk(self._folder, FOLDER)
        for path in (self._folder, pages):
            if (os.path.lexists(path) and not os.path.isdir(path)) or (path == pages and os.path.islink(path)):
                raise Refused(f"{path} is no folder", "export the bundle somewhere else, or move that file", "bad_file")
        entries = self._store.read(
            lambda snapshot: self._sorted(View(snapshot, now, warn=self._store.warn_once), agent)
        )
        os.makedirs(pages, exist_ok=True)
        log = Sorter()
        with scratch_file() as index:
            for count, (_, group) in enumerate(groupby(entries, key=lambda entry: entry[: entry.index(0)]), 1):
                rows = (orjson.loads(entry[entry.index(b"[", entry.index(0)) :]) for entry in group)
                index.write(self._page(rows, log))
                self._store.progress("writing pages", min(count, len(self._pages)), len(self._pages))
            index.seek(0)
            self._put("index.md", chain([b'---\nokf_version: "0.2"\n---\n\n# Subjects\n\n'], index))
        self._put("log.md", _log_lines(log))
        self._remove_others()
        self._ids.save()

    def _sorted(self, view: View, agent: str) -> Sorter:
        """Under each subject's key, its beliefs in order and then the links to it."""
        entries, total = Sorter(), 0
        self._pages.clear()
        for key, beliefs in groupby(
            exported_beliefs.current_beliefs(view, agent, self._store.progress), lambda b: text_key(b.subject)
        ):
            name, prefix = okf_page.file_name(key), sortable(key)
            self._pages.add(hash(name))
            for belief in beliefs:
                total += 1
                kind, details = exported_beliefs.type_of(belief, view.schema), exported_beliefs.details_of(belief)
                if kind != "string":
                    details["type"] = kind
                if view.schema.holds_many(belief.predicate):
                    details["cardinality"] = "many"
                row = [belief.subject, name, belief.predicate, value_text(belief.value), details]
                entries.add(b"%b0%012d%b\n" % (prefix, total, orjson.dumps(row)))
                if kind == "ref" and (target := text_key(str(belief.value))) != key:
                    entries.add(b"%b1%012d%b\n" % (sortable(target), total, orjson.dumps(row[:3])))
        self.counts.update(exported=total, pages=len(self._pages))
        return entries

    def _page(self, rows: Iterator[list[Any]], log: Sorter) -> bytes:
        """Write a subject's page, and return its line of the index. A subject with no beliefs gets neither."""
        first = next(rows)
        if len(first) == 3:
            return b""
        subject, name = first[:2]
        days: dict[str, dict[str, None]] = {}
        self._put(f"{FOLDER}/{name}", map(str.encode, self._page_lines(subject, chain([first], rows), days)))
        link = f"[{okf_page.escaped(subject)}]({FOLDER}/{name})"
        for day, predicates in days.items():
            log.add(f"{day.translate(_NEWEST_FIRST)}{name} * **Update**: {link}: {', '.join(predicates)}\n".encode())
        return f"* {link}\n".encode()

    def _page_lines(self, title: str, rows: Iterable[list[Any]], days: dict[str, dict[str, None]]) -> Iterator[str]:
        yield okf_page.head(title)
        heading = f"\n{okf_page.BACKLINKS}\n\n"
        for subject, name, predicate, *belief in rows:
            if not belief:
                yield heading + okf_page.backlink_line(subject, name, predicate)
                heading = ""
                continue
            text, details = belief
            self._ids.add(f"{FOLDER}/{name}", details["id"])
            if subject != title:
                details["subject"] = subject
            days.setdefault(details["observed_at"][:10], {})[predicate] = None
            target = okf_page.file_name(text_key(text)) if details.get("type") == "ref" else None
            yield okf_page.belief_line(predicate, text, target if hash(target) in self._pages else None, details)

    def _put(self, path: str, lines: Iterable[bytes]) -> None:
        checksum, place = _checksum(path), on_disk(self._folder, path)
        with SpooledTemporaryFile(MAX_PAGE_IN_MEMORY_BYTES) as page:
            for line in lines:
                checksum.update(line)
                page.write(line)
            seal = _SEAL % checksum.hexdigest().encode()
            if os.path.lexists(place):
                found, is_intact = self._seal_of(path)
                if not is_intact:
                    self._keep(path, f"{place} was written or changed by hand, so it is not updated")
                if not is_intact or found == seal:
                    return
            page.write(seal)
            page.seek(0)
            # Pages can be made again, and syncing each of many thousands would take minutes.
            with replacing(place, durable=False) as file:
                shutil.copyfileobj(page, file)
        self.counts["written"] += 1

    def _keep(self, path: str, cause: str) -> None:
        self._ids.kept.add(path)
        self.counts["kept"] += 1
        self._store.warn(f"{cause}; import what you want from it, then delete it and export again")

    def _seal_of(self, path: str) -> tuple[bytes, bool]:
        """The end of a file, and whether the file is just as an export left it."""
        place = on_disk(self._folder, path)
        if not stat.S_ISREG(os.lstat(place).st_mode):
            return b"", False
        checksum, rest = _checksum(path), b""
        with open(place, "rb") as file:
            for chunk in decoding.chunks_of(file):
                rest += chunk
                checksum.update(rest[:-_SEAL_BYTES])
                rest = rest[-_SEAL_BYTES:]
        return rest, rest == _SEAL % checksum.hexdigest().encode()

    def _remove_others(self) -> None:
        with os.scandir(on_disk(self._folder, FOLDER)) as entries:
            names = (os.fsencode(entry.name).decode(errors="surrogateescape") for entry in entries)
            others = sorted(name for name in names if name.endswith(".md") and hash(name) not in self._pages)
        for name in others:
            place = on_disk(self._folder, f"{FOLDER}/{name}")
            if self._seal_of(f"{FOLDER}/{name}")[1]:
                os.unlink(place)
                self.counts["removed"] += 1
            elif os.path.isfile(place):
                with open(place, "rb") as file:
                    if okf_page.PRODUCER.encode() in file.read(decoding.BLOCK_BYTES):
                        cause = f"{place} was changed or copied by hand, so it stays, and may show ended values"
                        self._keep(f"{FOLDER}/{name}", cause)


def _checksum(path: str) -> blake2b:
    return blake2b(path.encode(errors="surrogateescape") + b"\0", digest_size=_CHECKSUM_BYTES)


def _log_lines(log: Sorter) -> Iterator[bytes]:
    """When each current belief began. It names no value, and nothing that has ended."""
    yield b"# Log\n"
    for day, entries in groupby(log, key=lambda entry: entry[:10]):
        yield f"\n## {day.decode().translate(_NEWEST_FIRST)}\n\n".encode()
        yield from (entry.partition(b" ")[2] for entry in entries)
