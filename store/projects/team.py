"""A team's store: `.pail/` in a repository. It is plain text, and whoever can commit may have put anything there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import orjson

from pail.format.errors import Notice, Refused
from pail.format.segment.layout import FORMAT_VERSION
from pail.store.backends.directory import Directory, failing_to
from pail.store.backends.interface import CLAIMS, INDEXES, MARKER, QUARANTINE, SEGMENTS, TEMP_PREFIX, WAL, FileInfo
from pail.store.projects.private import is_store
from pail.store.projects.register import Project, project_of
from pail.store.reading.store import Store
from pail.store.system.repository import Repository, read_text

_GIT_FILES = {
    # The lines with ! undo patterns such as *.jsonl further up, which would leave records out of a commit.
    ".gitignore": f"!*\n/{INDEXES}/\n/{QUARANTINE}/\n{TEMP_PREFIX}*\n.epoch\n",
    # A file's name holds the checksum of its bytes, so git must not convert them.
    ".gitattributes": "* -text -filter -ident\n",
}


class TeamDirectory(Directory):
    """Follows no link, since a commit can point one at any of the user's files."""

    def _unlinked(self, folder: str) -> str:
        path = f"{self.location}/{folder}"
        if os.path.islink(self.location) or os.path.islink(path):
            raise _is_link(self.location if os.path.islink(self.location) else path)
        return path

    def list(self, folder: str) -> Sequence[FileInfo]:
        path = self._unlinked(folder)
        return [file for file in super().list(folder) if not os.path.islink(f"{path}/{file.name}")]

    def wal_statuses(self, known: dict[str, os.stat_result]) -> dict[str, os.stat_result]:
        """By name, and from `known` where that has it. There may be thousands, and each command asks."""
        with failing_to("list", self.location), suppress(FileNotFoundError, NotADirectoryError):
            folder, found = os.open(self._unlinked(WAL), os.O_RDONLY), {}
            try:
                for name in os.listdir(folder):
                    try:  # noqa: SIM105  `suppress` would take longer than the call.
                        found[name] = known.get(name) or os.lstat(name, dir_fd=folder)
                    except FileNotFoundError:
                        pass
            finally:
                os.close(folder)
            return found
        return {}

    @contextmanager
    def turn_to_tidy(self, wal_files: int) -> Iterator[bool]:
        yield False


def _is_link(path: str) -> Refused:
    return Refused(f"{path} is a symbolic link, which a team's memory may not have", "remove the link", "bad_store")


def _first_link(folder: str) -> str | None:
    parts = (MARKER, WAL, SEGMENTS, f"{SEGMENTS}/.epoch", INDEXES, QUARANTINE, CLAIMS, *_GIT_FILES)
    return next(filter(os.path.islink, (folder, *(f"{folder}/{part}" for part in parts))), None)


def is_marked_as_team(folder: str) -> bool:
    with suppress(ValueError, AttributeError):
        return orjson.loads(read_text(f"{folder}/{MARKER}")).get("team") is True
    return False


def objection(folder: str, repository: Repository, project: Project) -> Notice | None:
    """Why the team's store in `folder` is not to be used, if it is not."""
    if link := _first_link(folder):
        return Notice(f"{folder} is neither read nor written, since {link} is a symbolic link")
    if not project.trusts(repository):
        cause = f"{folder} is neither read nor written, since the user has not accepted it"
        return Notice(cause, "if you trust what it holds, run `pail init --project`")
    return None


def start(folder: str, repository: Repository, personal: Store) -> None:
    """Make the team's store if it is missing, and record that this user trusts it."""
    from pail.store.files.publish import put_wal

    if link := _first_link(folder):
        raise _is_link(link)
    backend, is_new = TeamDirectory(folder), not is_store(folder)
    store = Store(backend, personal.warn, personal.progress)
    if is_new:
        os.makedirs(folder, exist_ok=True)  # With the permissions of any other folder of the repository.
        backend.create()
        put_wal(store, _first_lines(personal))
    else:
        store.check_marker()
    for name, text in _GIT_FILES.items():
        if not os.path.lexists(f"{folder}/{name}"):
            backend.put(name, text.encode())
    if not is_marked_as_team(folder):
        backend.put(MARKER, b'{"format": %d, "team": true}\n' % FORMAT_VERSION)
    project = project_of(repository)
    if not project.trusts(repository):
        project.trusting(repository.top).save()


def _first_lines(personal: Store) -> list[bytes]:
    """The starter set, and the vocabularies that the user has added. What the user defined is private."""
    from pail.format.records import finish, to_line
    from pail.format.starter import starter_records
    from pail.format.times import EARLIEST
    from pail.format.vocabularies import VOCABULARIES

    declared = personal.read(lambda snapshot: snapshot.schema.declared)
    added = [one for each in VOCABULARIES for one in each.definitions if declared.get(one.predicate) == one]
    records = {record["predicate"]: record for record in starter_records()}
    for one in added:
        first = {"id": f"vocabulary-{one.predicate}", **one.to_record(), "recorded_at": EARLIEST}
        records.setdefault(one.predicate, finish(first))
    return list(map(to_line, records.values()))
