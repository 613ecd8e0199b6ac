"""Listing the private memories, and saying which of them is a repository's."""

import os
from typing import Any, NamedTuple

from pail.format.errors import Refused, Unavailable, excerpt
from pail.store.projects.private import is_store, unread
from pail.store.projects.register import Project, joined, project_of, projects
from pail.store.projects.stores import Stores
from pail.store.system.identity import identity_of


class ProjectMemory(NamedTuple):
    name: str
    repository: str | None  # Where a clone of it was last seen.
    here: bool  # Whether it is in use in this folder.
    location: str

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def _described(project: Project, here: bool) -> ProjectMemory:
    paths = (os.path.basename(project.folder), project.card.git_dir.removesuffix("/.git"), project.folder)
    name, repository, location = (os.fsencode(path).decode(errors="replace") for path in paths)
    return ProjectMemory(name, repository or None, here, location)


def listed(stores: Stores) -> list[ProjectMemory]:
    if stores.is_named:
        raise Refused("a store that is named has no projects", "name no store and unset PAIL_STORE", "bad_store")
    here = project_of(stores.repository).folder if stores.private and stores.repository else None
    return [_described(one, one.folder == here) for one in projects() if is_store(one.folder)]


def link(stores: Stores, name: str) -> ProjectMemory:
    if not (stores.private and stores.repository):
        hint = "run it in a git repository after `pail setup`, and name no store"
        raise Refused("no project's memory is in use here", hint, "bad_store")
    identity, before = identity_of(stores.repository), project_of(stores.repository)
    every = list(projects())
    chosen = next((one for one in every if os.path.basename(one.folder) == name and is_store(one.folder)), None)
    if chosen is None:
        raise Refused(f"no private memory is named {excerpt(name)}", "`pail projects` lists them", "bad_store")
    trusted = [one for one in before.card.trusted if one.startswith(f"{identity.clone}:")]
    chosen = chosen._replace(card=chosen.card._replace(trusted=tuple(dict.fromkeys((*chosen.card.trusted, *trusted)))))
    chosen = joined(chosen, stores.repository, identity)
    try:
        chosen.save()
        for other in every:
            clones = tuple(one for one in other.card.clones if one[0] != identity.clone)
            if other.folder != chosen.folder and clones != other.card.clones:
                other._replace(card=other.card._replace(clones=clones)).save()
    except OSError as error:
        cause = f"cannot link {chosen.folder}: {error.strerror}"
        raise Unavailable(cause, "check the disk and its permissions", landed=False) from None
    if before.folder != chosen.folder and is_store(before.folder):
        stores.personal.warn(unread("this repository until now", before.folder))
    return _described(chosen, True)
