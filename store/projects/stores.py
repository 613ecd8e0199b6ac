"""The stores of one `Memory`: a single one, or a project's and the person's. Every choice between them is made here.

stores.write(lambda store: ...)            in the store that is written to
stores.write(lambda store: ..., ids=[id])  in the store that has this id
stores.gather(lambda store: [...])         from every store that is read
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pail.format.errors import NoStore, Refused, Remedy, excerpt
from pail.format.records import SHARED
from pail.store.backends.interface import MARKER, Backend
from pail.store.backends.location import default_location, open_backend
from pail.store.projects.repository import Repository, find_repository
from pail.store.reading.store import Progress, Store, Warn
from pail.store.system.config import user_config

PROJECT, PERSONAL = "project", "personal"
TEAM_FOLDER = ".pail"
Place = str | os.PathLike[str] | Backend
_T = TypeVar("_T")


def open_store(place: Place, warn: Warn, progress: Progress) -> Store:
    """A store that the user named, and so trusts. A team's stays plain text under its path too."""
    if not isinstance(place, str | os.PathLike):
        return Store(place, warn, progress)
    backend = open_backend(os.fspath(place))
    if not backend.remote and os.path.basename(backend.location) == TEAM_FOLDER:
        from pail.store.projects.team import TeamDirectory, is_marked_as_team

        if is_marked_as_team(backend.location):
            return Store(TeamDirectory(os.path.realpath(backend.location)), warn, progress, is_plain=True)
    return Store(backend, warn, progress)


def create_if_missing(store: Store) -> None:
    try:
        store.check_marker()
    except NoStore:
        from pail.format.starter import starter_records
        from pail.store.files.publish import create_store

        create_store(store, starter_records())


def start_team(given: Place | None, warn: Warn, progress: Progress) -> str | None:
    """Make or accept the repository's `.pail/`. Returns the store to open, which is None unless it must be named."""
    from pail.store.projects.team import start

    if given is not None:
        raise Refused("a team's memory is always .pail/ in the repository", "name no store", "bad_store")
    if (repository := find_repository()) is None:
        hint = "run it in one; a repository that holds the whole home folder does not count"
        raise Refused("this folder is not in a git repository", hint, "no_repository")
    create_if_missing(personal := open_store(default_location(), warn, progress))
    start(folder := os.path.join(repository.top, TEAM_FOLDER), repository, personal)
    if "PAIL_STORE" not in os.environ:
        return None
    warn("PAIL_STORE is set, and commands use that store in place of .pail/ until it is unset")
    return folder


class Stores:
    """`personal` is the only store if one was named. With `only_personal`, the project's is left alone."""

    def __init__(self, given: Place | None, agent: str, only_personal: bool, warn: Warn, progress: Progress) -> None:
        given = os.environ.get("PAIL_STORE") if given is None else given
        self.is_named = given is not None
        self._agent, self._only_personal, self._warn = agent, only_personal, warn
        self._last_warning = ("", "")
        self._revision: list[object] = []
        self.personal = open_store(default_location() if given is None else given, warn, progress)
        repository = None if self.is_named else find_repository()
        self.project = repository and self._project_store(repository)
        if self.project:
            self.personal.warn, self.project.warn = self._warner(PERSONAL), self._warner(PROJECT)
        self.default = self.project if self.project and not only_personal else self.personal

    def _project_store(self, repository: Repository) -> Store | None:
        folder = os.path.join(repository.top, TEAM_FOLDER)
        has_team, is_on = os.path.lexists(os.path.join(folder, MARKER)), user_config().get("projects")
        if not (has_team or is_on):
            return None
        from pail.store.projects.private import PrivateDirectory, is_store, left_behind
        from pail.store.projects.register import project_of

        project, warn, progress = project_of(repository), self._warn, self.personal.progress
        if has_team:
            from pail.store.projects.team import TeamDirectory, objection

            if (notice := objection(folder, repository, project)) is None:
                return Store(TeamDirectory(folder), warn, progress, is_plain=True)
            warn(notice)
        if not is_on:
            return None
        for notice in () if is_store(project.folder) else left_behind(project):
            warn(notice)
        return Store(PrivateDirectory(project, self.personal), warn, progress)

    def _warner(self, name: str) -> Warn:
        """What both stores have to say, such as that the model is missing, is said once."""

        def warn(message: str) -> None:
            (last_name, last_message), self._last_warning = self._last_warning, (name, message)
            if message != last_message or name == last_name:
                self._warn(message)

        return warn

    # Which store.

    def to_read(self) -> list[Store]:
        """The project's first, if it has one yet."""
        return [self.personal] if self._only_personal else self._existing()

    def _existing(self) -> list[Store]:
        if self.project is None:
            return [self.personal]
        from pail.store.projects.private import is_store

        return [self.project, self.personal] if is_store(self.project.backend.location) else [self.personal]

    def to_write(self, *, personal: bool = False, ids: Sequence[str] = (), because: Sequence[str] = ()) -> Store:
        """A write goes where the `ids` that it changes are. Its reasons, `because`, must be there too."""
        if self.project is None:
            return self.personal
        is_bound = personal or self._only_personal
        chosen = self.personal if is_bound else self.project
        for given in _listed(ids):
            if (holders := self._holders(given)) and chosen not in holders:
                if is_bound:
                    hint = (
                        Remedy("leave out {personal}") if personal or self._only_personal else "change each by itself"
                    )
                    raise self._elsewhere(given, holders[0], hint)
                chosen = holders[0]
            elif len(holders) > 1 and not is_bound:
                self._warn(f"the personal memory has the id {excerpt(given)} too, and is left as it is")
            is_bound = is_bound or bool(holders)
        for given in _listed(because):
            if (holders := self._holders(given)) and chosen not in holders:
                move = "pass {personal} to store it there" if chosen is self.project else "store it in the project"
                raise self._elsewhere(given, holders[0], Remedy(move), Remedy("or leave out {because}"))
        return chosen

    def _holders(self, given: str) -> list[Store]:
        def has_it(store: Store) -> bool:
            try:
                store.view(lambda view: view.record_named(given, [self._agent, SHARED], stored=True))
            except Refused as error:
                return error.code == "ambiguous_id"
            return True

        return list(filter(has_it, self._existing()))

    def _elsewhere(self, given: str, holder: Store, *remedies: str) -> Refused:
        there, here = ("personal", "project's") if holder is self.personal else ("project's", "personal")
        cause = f"{excerpt(given)} is in the {there} memory, and this write goes to the {here} one"
        return Refused(cause, remedies, "other_store")

    # Doing work there. In a project, each result says which store it is from.

    def label(self, store: Store, result: _T) -> _T:
        if self.project is None:
            return result
        from pail.store.projects.labels import labelled

        return labelled(result, self.name_of(store))

    def name_of(self, store: Store) -> str:
        return PERSONAL if store is self.personal else PROJECT

    def write(
        self,
        work: Callable[[Store], _T],
        *,
        personal: bool = False,
        ids: Sequence[str] = (),
        because: Sequence[str] = (),
    ) -> _T:
        store = self.to_write(personal=personal, ids=ids, because=because)
        return self.label(store, work(store))

    def each(self, work: Callable[[Store], _T]) -> list[_T]:
        return [self.label(store, work(store)) for store in self.to_read()]

    def gather(self, work: Callable[[Store], Iterable[_T]]) -> list[_T]:
        return [result for results in self.each(work) for result in results]

    def revision(self) -> object:
        """The same object for as long as the files of every store are the same."""
        snapshots: list[object] = [store.read(lambda snapshot: snapshot, tolerant=True) for store in self.to_read()]
        if snapshots != self._revision:
            self._revision = snapshots
        return self._revision


def _listed(ids: Sequence[str] | None) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else ids or ()
