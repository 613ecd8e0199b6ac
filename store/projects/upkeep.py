"""Compacting and syncing: the stores in use here, or all of the user's.

A backup of all is a replica of the personal store that also holds `projects/NAME/`, a replica of each private store,
and `cards/NAME.json`, which says whose that is.
"""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pail.format.errors import PailError, Refused, Remedy
from pail.store.files.compaction import compact as compact_one
from pail.store.files.merging import Compacted
from pail.store.files.sync import Synced
from pail.store.files.sync import sync as sync_one
from pail.store.projects.private import is_store, left_behind
from pail.store.projects.register import NAME, Card, Project, parse_card, projects, projects_folder
from pail.store.projects.stores import Place, Stores, open_store
from pail.store.reading.store import Store

CARDS = "cards"
_A = TypeVar("_A")
_T = TypeVar("_T")


def _private(stores: Stores) -> list[Project]:
    if stores.is_named:
        hint = Remedy("leave out {all}, or name no store and unset PAIL_STORE")
        raise Refused("a store that is named has no projects", hint, "bad_store")
    return [project for project in projects() if is_store(project.folder)]


def _open(stores: Stores, place: Place) -> Store:
    return open_store(place, stores.personal.warn, stores.personal.progress)


def _despite_failures(stores: Stores, work: Callable[[_A], _T], items: Iterable[_A]) -> list[_T]:
    """One damaged store must not keep the others from their turn. The first error is raised at the end."""
    done, errors = [], list[PailError]()
    for item in items:
        try:
            done.append(work(item))
        except PailError as error:
            errors.append(error)
    for later in errors[1:]:
        stores.personal.warn(str(later))
    if errors:
        raise errors[0]
    return done


def compact(stores: Stores, embedder: str | None, *, all: bool, full: bool, vectors: bool) -> Compacted:
    from pail.store.indexes.refresh import checked_embedder_setting
    from pail.store.writing.definitions import apply_settings

    def work(store: Store) -> Compacted:
        # This is the one command that packs a team's store.
        store = _open(stores, store.backend) if store.is_plain else store
        apply_settings(store, [] if embedder is None else [checked_embedder_setting(store, embedder)])
        return compact_one(store, full=full, vectors=vectors)

    chosen = [stores.personal, *(_open(stores, one.folder) for one in _private(stores))] if all else stores.to_read()
    return Compacted(*map(sum, zip(*_despite_failures(stores, work, chosen), strict=True)))


def sync(stores: Stores, other: Place, *, project: bool, all: bool, **how: Any) -> Synced:
    """`how` has push, pull, create and dry_run."""
    if project and (all or stores.default is stores.personal):
        cause = "all stores are more than the project's" if all else "no project's memory is in use here"
        raise Refused(cause, Remedy("leave out {project}"), "bad_store")
    local = {os.path.basename(one.folder): one for one in _private(stores)} if all else {}
    there = _open(stores, other)
    # Syncing a project by default would pour it into a replica of the personal store, and so into every project.
    here = stores.default if project else stores.personal
    if not all:
        return stores.label(here, sync_one(here, there, **how))
    has_backup = there.backend.marker(may_cache=False) is not None
    if not has_backup:
        done = sync_one(here, there, **how)  # An error here is about the place, and would be the same for each store.
    stored = _cards(there) if has_backup else {}

    def work(name: str) -> Synced:
        if name:
            return _sync_project(stores, there, name, local.get(name), stored.get(name), how)
        return sync_one(here, there, **how) if has_backup else done

    names = {*(local if how["push"] else ()), *(stored if how["pull"] else ())}
    return Synced(*map(sum, zip(*_despite_failures(stores, work, ["", *sorted(names)]), strict=True)))


def _cards(backup: Store) -> dict[str, Card]:
    files = [file for file in backup.backend.list(CARDS) if re.fullmatch(NAME + r"\.json", file.name)]
    cards = (parse_card(data or b"") or Card("", 0, 0, "") for data in backup.backend.read(files))
    return {file.name.removesuffix(".json"): _unclaimed(card) for file, card in zip(files, cards, strict=True)}


def _unclaimed(card: Card) -> Card:
    """Trust never travels, and an inode means nothing elsewhere."""
    return card._replace(inode=0, trusted=())


def _sync_project(
    stores: Stores, backup: Store, name: str, local: Project | None, stored: Card | None, how: dict[str, Any]
) -> Synced:
    folder = os.path.join(projects_folder(), name)
    replica = _open(stores, f"{backup.backend.location.rstrip('/')}/projects/{name}")
    if stored and not local and not how["dry_run"] and not os.path.isdir(folder):
        Project(folder, stored).save()
        for other in projects():
            if other.card.inode and other.card.git_dir == stored.git_dir:
                for notice in left_behind(other):
                    stores.personal.warn(f"in {os.path.dirname(stored.git_dir)}, {notice}")
    done = sync_one(_open(stores, folder), replica, **how | {"create": True})
    if local and how["push"] and not how["dry_run"] and _unclaimed(local.card) != stored:
        backup.backend.put(f"{CARDS}/{name}.json", _unclaimed(local.card).to_bytes())
    return done
