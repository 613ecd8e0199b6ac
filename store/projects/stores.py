"""The stores of one `Memory`: a single one, or the personal one under a project's. They are read as one."""

import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TypeVar

from pail.format.errors import NoStore, Refused
from pail.format.records import LAYER, PERSONAL, PRIVATE, PROJECT, TEAM, Record
from pail.store.anchors.code import Code
from pail.store.backends.interface import MARKER, Backend
from pail.store.backends.location import default_location, open_backend
from pail.store.reading.store import Progress, Store, Warn
from pail.store.reading.view import View
from pail.store.system.config import user_config
from pail.store.system.repository import Repository, find_repository

TEAM_FOLDER = ".pail"

Place = str | os.PathLike[str] | Backend
_T = TypeVar("_T")


def open_store(place: Place, warn: Warn, progress: Progress) -> Store:
    """A store that the user named, and so trusts. A team's stays plain text under its path too."""
    if not isinstance(place, str | os.PathLike):
        return Store(place, warn, progress)
    backend = open_backend(os.fspath(place))
    if not backend.remote and os.path.basename(backend.location) == TEAM_FOLDER:
        from pail.store.projects.team import is_marked_as_team

        if is_marked_as_team(backend.location):
            return _open_team(os.path.realpath(backend.location), warn, progress)
    return Store(backend, warn, progress)


def _open_team(folder: str, warn: Warn, progress: Progress) -> Store:
    from pail.store.projects.checkout import git_author
    from pail.store.projects.team import TeamDirectory
    from pail.store.reading.digest import Digests

    team = Store(backend := TeamDirectory(folder), warn, progress, is_plain=True)
    team.digested = Digests(team.cache, backend, backend.wal_statuses).look
    team.author = cache(partial(git_author, folder))
    return team


def create_if_missing(store: Store) -> None:
    try:
        store.check_marker()
    except NoStore:
        from pail.format.starter import starter_records
        from pail.store.files.publish import create_store

        create_store(store, starter_records())


def start_team(given: Place | None, directory: str | None, warn: Warn, progress: Progress) -> str | None:
    """Make or accept the repository's `.pail/`. Returns the store to open, which is None unless it must be named."""
    from pail.store.projects.team import start

    if given is not None:
        raise Refused("a team's memory is always .pail/ in the repository", "name no store", "bad_store")
    if (repository := find_repository(directory)) is None:
        hint = "run it in one; a repository that holds the whole home folder does not count"
        raise Refused("this folder is not in a git repository", hint, "no_repository")
    create_if_missing(personal := open_store(default_location(), warn, progress))
    start(folder := os.path.join(repository.top, TEAM_FOLDER), repository, personal)
    if "PAIL_STORE" not in os.environ:
        return None
    warn("PAIL_STORE is set, and commands use that store in place of .pail/ until it is unset")
    return folder


def inheriting(store: Store, *parents: Store) -> Store:
    """Its writes are checked against the definitions and settings of the `parents` too."""

    def inherited() -> list[Record]:
        parts = (parent.read(lambda files: files.effective, tolerant=True, quick=True) for parent in parents)
        return [record for part in parts for record in part.declarations if record["op"] in ("define", "setting")]

    store.inherited = inherited
    return store


class Stores:
    """`personal` is the only store if one was named. `private` and `team` are those of the repository, if any.

    `chosen` is the memory that the caller wants written to. The personal one, if chosen, is also read alone.
    """

    def __init__(
        self, given: Place | None, directory: str | None, chosen: str | None, warn: Warn, progress: Progress
    ) -> None:
        given = os.environ.get("PAIL_STORE") if given is None else given
        self.is_named, self._warn, self._warned = given is not None, warn, ("", "")
        self.personal = open_store(default_location() if given is None else given, warn, progress)
        self.private: Store | None = None
        self.team: Store | None = None
        around = find_repository(directory)
        self.repository, self.code = None if self.is_named else around, Code(around.top if around else None, directory)
        if self.repository:
            self._open_project(self.repository)
        for store in filter(None, (self.personal, self.private, self.team)):
            store.anchoring = self.code.anchoring
        self.project = self.team or self.private
        if chosen not in (None, PERSONAL) and not self.project:
            hint = "run it in a git repository after `pail setup`, and name no store"
            raise Refused(f"no {chosen} memory is in use here", hint, "bad_store")
        self.chosen = {PERSONAL: self.personal, PRIVATE: self.private, PROJECT: self.project, None: None}[chosen]
        self.default = self.chosen or self.project or self.personal
        self._layers: dict[tuple[Store, ...], Store] = {(self.personal,): self.personal}
        every: list[Store | None] = [self.private, self.team, self.personal] if self.project else []
        for store in filter(None, every):
            store.among = partial(self._among, store)

    def _open_project(self, repository: Repository) -> None:
        folder = os.path.join(repository.top, TEAM_FOLDER)
        has_team, is_on = os.path.lexists(os.path.join(folder, MARKER)), user_config().get("projects")
        if not (has_team or is_on):
            return
        from pail.store.projects.private import PrivateDirectory, is_store, left_behind
        from pail.store.projects.register import project_of

        project, progress = project_of(repository), self.personal.progress
        if has_team:
            from pail.store.projects.team import objection

            if notice := objection(folder, repository, project):
                self._warn(notice)
            else:
                self.team = inheriting(_open_team(folder, self._warner(PROJECT), progress), self.personal)
        if is_on or self.team:
            for notice in () if is_store(project.folder) else left_behind(project):
                self._warn(notice)
            private = Store(PrivateDirectory(project), self._warner(PRIVATE), progress)
            self.private, self.personal.warn = inheriting(private, self.team or self.personal), self._warner(PERSONAL)

    def _warner(self, name: str) -> Warn:
        """What several stores have to say, such as that the model is missing, is said once."""

        def warn(message: str) -> None:
            (last_name, last_message), self._warned = self._warned, (name, message)
            if message != last_message or name == last_name:
                self._warn(message)

        return warn

    def existing(self) -> list[Store]:
        """The nearest first. A private memory comes into being with its first write."""
        if self.private is None:
            return [self.personal]
        from pail.store.projects.private import is_store

        private = self.private if is_store(self.private.backend.location) else None
        return [store for store in (private, self.team, self.personal) if store]

    def to_read(self) -> list[Store]:
        return [self.personal] if self.chosen is self.personal else self.existing()

    def to_change(self) -> list[Store]:
        """For a change that is not about one belief: the chosen store, or else all."""
        return [self.chosen] if self.chosen else self.existing()

    @property
    def layers(self) -> Store:
        """All that are read, as one."""
        return self._as_one(tuple(self.to_read()))

    def _among(self, store: Store) -> tuple[Store, str]:
        return self._as_one(tuple(self.existing())), self._layer_of(store)

    def _layer_of(self, store: Store) -> str:
        return "" if store is self.personal else TEAM if store is self.team else self.name_of(store)

    def _as_one(self, stores: tuple[Store, ...]) -> Store:
        if stores not in self._layers:
            from pail.store.reading.layers import Layers

            self._layers[stores] = Layers(self.personal, {self._layer_of(store): store for store in stores[:-1]})
        return self._layers[stores]

    def name_of(self, store: Store) -> str:
        """A private memory is the project's, unless a team's stands beside it."""
        return PERSONAL if store is self.personal else PROJECT if store is self.project else PRIVATE

    def named(self, name: str | None) -> Store:
        return next((store for store in self.existing() if self.name_of(store) == name), self.personal)

    def holder_of(self, view: View, record_id: str) -> Store:
        """`view` is one of the layers."""
        records: list[Record] = view.snapshot.stored_with_id(record_id) if self.project else []
        records.sort(key=lambda record: record.get("op") == "erased")  # One that was moved leaves a stub behind.
        return self.layers.layers[next((record.get(LAYER, "") for record in records), "")]

    # In a project, each result says which store it is from.

    def label(self, store: Store, result: _T) -> _T:
        if self.project is None:
            return result
        from pail.store.projects.labels import labelled

        return labelled(result, self.name_of(store))

    def read(self, work: Callable[[Store], _T]) -> _T:
        """Work on the layers. What it finds in the project's says so by itself."""
        return self.label(self.personal, work(self.layers))

    def each(self, work: Callable[[Store], _T]) -> list[_T]:
        return [self.label(store, work(store)) for store in self.to_read()]

    def gather(self, work: Callable[[Store], Iterable[_T]]) -> list[_T]:
        return [result for results in self.each(work) for result in results]
