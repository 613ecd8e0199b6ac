"""A diff between two times, of the memories in use, or between two git revisions, of a team's."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from io import BytesIO

from pail.format import wal
from pail.format.errors import Damaged, Refused, Unavailable
from pail.format.records import Record
from pail.format.segment.reader import Segment
from pail.format.times import TimeInput, parse_time
from pail.format.writes import write_of
from pail.store.backends.interface import MARKER, WAL, FileInfo, check_marker
from pail.store.projects.stores import TEAM_FOLDER, Stores
from pail.store.reading.diff import Changed, diff
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Warn, is_data, wal_problems
from pail.store.reading.view import View
from pail.store.system import clock

_REGULAR_FILE = "100"  # How its mode starts. A link or a submodule is no part of a store.
# A repository's own settings can name programs. Those that these commands could reach are the file monitor,
# the pager, and whatever fetches a missing object.
_GIT = ("git", "--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=", "-c", "core.quotePath=true")
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}

Blobs = list[tuple[str, str]]  # Each path in the repository, with git's name for its content.


def compare(stores: Stores, agents: Sequence[str], start: TimeInput, end: TimeInput | None) -> list[Changed]:
    if isinstance(start, str) and ".." in start:
        if end is not None:
            raise Refused("a range of revisions has both of its ends", "give only main..feature", "bad_revision")
        return _between_revisions(stores, start)
    now = clock.now()
    first, last = parse_time(start, now), now if end is None else parse_time(end, now)
    if first > last:
        raise Refused("the diff would end before it starts", "give the earlier time first", "bad_time")

    def work(snapshot: Snapshot) -> list[Changed]:
        return diff(View(snapshot, now, known_at=first), View(snapshot, now, known_at=last), agents, {})

    return [change for store in stores.to_change() for change in stores.label(store, store.read(work))]


def _between_revisions(stores: Stores, span: str) -> list[Changed]:

    if stores.repository is None:
        hint = "run it in a git repository, name no store and unset PAIL_STORE"
        raise Refused("only a team's memory has revisions", hint, "no_repository")
    revisions, now = Revisions(stores.repository.top, stores.personal.warn), clock.now()
    ends = revisions.ends(span)
    before, after = (View(revisions.snapshot(commit), now) for commit in ends)
    # A reviewer must see all that would be merged, whichever agent it is for.
    agents = sorted({*before.snapshot.agents(), *after.snapshot.agents()})
    return diff(before, after, agents, revisions.authors(*ends))


class Revisions:
    """A team's memory as git has it. Only objects are read: nothing is checked out, and nothing in them is run."""

    def __init__(self, top: str, warn: Warn) -> None:
        self._top, self._warn = top, warn

    def _git(self, *words: str, given: str = "", failure: str = "git cannot read this repository") -> bytes:
        # In a hook, these name the hook's repository.
        env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            done = subprocess.run(
                [*_GIT, "-C", self._top, *words], input=given.encode(), capture_output=True, env=env | _NO_FETCH
            )
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot run git: {error}", "check that it is installed") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            hint = "check the revisions, and fetch what a shallow or partial clone lacks"
            raise Refused(f"{failure} ({said})" if said else failure, hint, "bad_revision")
        return done.stdout

    def ends(self, span: str) -> tuple[str, str]:
        """The commits that `git diff` compares for `A..B` or `A...B`."""
        first, dots, last = span.partition("..." if "..." in span else "..")
        old, new = (self._commit(name or "HEAD") for name in (first, last))
        if dots == "...":
            old = self._git("merge-base", old, new, failure=f"{span} has no commit in common").decode().strip()
        elif self._git("rev-list", "-1", f"{new}..{old}", "--", TEAM_FOLDER):
            self._warn(f"what only {first or 'HEAD'} has shows as taken back; {first}...{last} leaves that out")
        if not any(self._git("ls-tree", commit, "--", TEAM_FOLDER) for commit in (old, new)):
            raise Refused(f"neither end of {span} has {TEAM_FOLDER}/", "commit the team's memory first", "bad_revision")
        return old, new

    def _commit(self, name: str) -> str:
        words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        found = self._git(*words, failure=f"git knows no revision {name!r}").decode().strip()
        if not found.isalnum():  # Such as ^main.
            raise Refused(f"{name!r} is not one revision", "give two, as in main..feature", "bad_revision")
        return found

    def _contents(self, names: list[str]) -> list[bytes]:
        stream = BytesIO(self._git("cat-file", "--batch", given="".join(f"{name}\n" for name in names)))
        contents = []
        for name in names:
            if not (size := stream.readline().split()[-1]).isdigit():
                raise Refused(f"this clone lacks the object {name}", "fetch it first", "bad_revision")
            contents.append(stream.read(int(size) + 1)[:-1])
        return contents

    def _files(self, blobs: Blobs) -> Snapshot:
        places = ((path.split("/"), name) for path, name in blobs)
        found = (FileInfo(parts[1], parts[2], 0, name) for parts, name in places if len(parts) == 3)
        files = list(filter(is_data, found))
        read = list(zip(files, self._contents([file.version for file in files]) if files else (), strict=True))
        return Snapshot(
            {file: wal.parse_wal(file.name, data) for file, data in read if file.folder == WAL},
            {file: _segment(file.name, data) for file, data in read if file.folder != WAL},
        )

    def snapshot(self, commit: str) -> Snapshot:
        """Empty if the commit has no team's memory."""
        listing = os.fsdecode(self._git("ls-tree", "-r", "-z", commit, "--", TEAM_FOLDER))
        blobs = [
            (path, name) for name, path in re.findall(rf"(?:^|\0){_REGULAR_FILE}\d+ blob (\w+)\t([^\0]+)", listing)
        ]
        for marker in self._contents([name for path, name in blobs if path == f"{TEAM_FOLDER}/{MARKER}"]):
            check_marker(f"{commit[:10]}:{TEAM_FOLDER}", marker)
        snapshot = self._files(blobs)
        for file, content in snapshot.wal.items():
            for _, cause in wal_problems(content, snapshot)[:1]:
                self._warn(f"in {commit[:10]}, {file.key} is not believed in full: {cause}")
        return snapshot

    def authors(self, old: str, new: str) -> dict[str, str]:
        """For the id of each record and write, who last added or removed it between the commits."""
        commits = self._git("rev-list", "--reverse", "--topo-order", "--no-merges", f"{old}...{new}").decode()
        how = ("--stdin", "--root", "-r", "--raw", "--no-abbrev", "--no-renames", "--format=%x00%an")
        changes = self._git("diff-tree", *how, "--", TEAM_FOLDER, given=commits).decode(errors="replace")
        authors = {}
        for commit in changes.split("\0")[1:]:
            author, _, listing = commit.partition("\n")
            rows = re.findall(r'^:(\d+) (\d+) (\w+) (\w+) \w+\t"?(.*?)"?$', listing, re.MULTILINE)
            before, after = (
                self._records((row[4], row[2 + side]) for row in rows if row[side].startswith(_REGULAR_FILE))
                for side in (0, 1)
            )
            # A compaction removes and adds the same lines, and so is the author of none.
            for line in before.keys() ^ after.keys():
                record = before.get(line) or after[line]
                authors[record["id"]] = authors[write_of(record)] = author
        return authors

    def _records(self, blobs: Iterable[tuple[str, str]]) -> dict[bytes, Record]:
        try:
            files = self._files(list(blobs))
            runs = (files.recent, *(segment.entries() for segment in files.segments.values()))
            return {line: record for run in runs for _, line, record in run}
        except Damaged:  # In a commit on the way. Damage at either end is an error.
            return {}


def _segment(name: str, data: bytes) -> Segment:
    return Segment(name, len(data), lambda offset, size_bytes: data[offset : offset + size_bytes])
