"""Compacting, checking and syncing: all of the user's memories, or the one that was chosen.

A backup of all is a replica of the personal store that also holds `projects/NAME/`, a replica of each private store,
and `cards/NAME.json`, which says whose that is.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pail.format.errors import NoStore, Notice, PailError, Refused, Remedy, Unavailable
from pail.format.findings import Finding
from pail.format.hashing import hex_digest
from pail.format.records import PERSONAL
from pail.store.backends.location import default_location
from pail.store.files.compaction import compact as compact_one
from pail.store.files.merging import Compacted
from pail.store.files.sync import Synced
from pail.store.files.sync import sync as sync_one
from pail.store.projects.private import is_store, left_behind
from pail.store.projects.register import NAME, Card, Project, parse_card, projects, projects_folder
from pail.store.projects.stores import Place, Stores, inheriting, open_store
from pail.store.reading.store import Store
from pail.store.system import cache
from pail.store.system.repository import read_text
from pail.store.system.whole_files import replacing

CARDS, ALL = "cards", "all"
_A = TypeVar("_A")
_T = TypeVar("_T")


def is_default(store: Store) -> bool:
    """Also if it was named, as it is in a crontab."""
    try:
        return not store.backend.remote and os.path.realpath(store.backend.location) == os.path.realpath(
            default_location()
        )
    except NoStore:
        return False


def _has_projects(stores: Stores, *, all: bool) -> bool:
    """Whether the projects' memories go with the store that is in use."""
    if all and stores.chosen:
        raise Refused("all memories are more than the one that was chosen", Remedy("leave out {all}"), "bad_store")
    if is_default(stores.personal):
        return True
    if all:
        hint = Remedy("leave out {all}, or name no store and unset PAIL_STORE")
        raise Refused("only the default store has projects", hint, "bad_store")
    # Cron has no XDG_DATA_HOME, and perhaps another HOME.
    if not stores.chosen and os.path.isdir(folder := stores.personal.backend.location + "-projects"):
        hint_text = f"set XDG_DATA_HOME to {os.path.dirname(folder)}"
        stores.personal.warn(
            Notice(f"the memories in {folder} are left out, since this is not the default store", hint_text)
        )
    return False


def _private() -> list[Project]:
    return [project for project in projects() if is_store(project.folder)]


def _open(stores: Stores, place: Place) -> Store:
    """A project's store, or its replica, with the definitions that it is read by."""
    store = open_store(place, stores.personal.warn, stores.personal.progress)
    if stores.private and store.backend.location == stores.private.backend.location:
        return inheriting(store, stores.team or stores.personal)
    # The dry run of a restore has no personal store yet.
    return inheriting(store, stores.personal) if is_store(stores.personal.backend.location) else store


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

    chosen = [stores.chosen or stores.personal]
    if _has_projects(stores, all=all) and not stores.chosen:
        chosen += [_open(stores, one.folder) for one in _private()]
        chosen += [stores.team] if stores.team and not all else []
    elif stores.chosen and stores.chosen not in stores.existing():
        return Compacted(0, 0, 0)
    return Compacted(*map(sum, zip(*_despite_failures(stores, work, chosen), strict=True)))


def damage_in_others(stores: Stores, *, fix: bool) -> Iterator[Finding]:
    """In what a backup covers beside the memories in use: the other projects', or in a backup those that it holds."""
    from pail.store.upkeep.lint import lint_files

    if stores.chosen:
        return
    if is_default(stores.personal):
        in_use = {store.backend.location for store in stores.existing()}
        places = [one.folder for one in _private() if one.folder not in in_use]
    else:
        places = [_replica_of(stores.personal, name) for name in _cards(stores.personal)]
    for place in places:
        for finding in lint_files(_open(stores, place), fix=fix):
            yield finding._replace(file=f"{place}/{finding.file}")


def _replica_of(backup: Store, name: str) -> str:
    return f"{backup.backend.location.rstrip('/')}/projects/{name}"


def sync(stores: Stores, other: Place, *, project: bool, all: bool, **how: Any) -> Synced:
    """`how` has push, pull, create and dry_run."""
    done = _sync(stores, other, project=project, all=all, **how)
    if done.pulled and not how["dry_run"]:
        drop_purged_edits(stores, [])
    return done


def drop_purged_edits(stores: Stores, texts: Sequence[str]) -> None:
    """Delete the text of each refused edit that holds what a purge has erased."""
    if cache.names_in(cache.kept_edits_folder()):
        from pail.store.exchange.kept_edits import holding_purged

        erasures = [store.read(lambda snapshot: snapshot.erasures, tolerant=True) for store in stores.existing()]
        for path in holding_purged(erasures, texts):
            cache.remove(path)
            outcome = "cannot be deleted" if os.path.exists(path) else "is deleted"
            stores.personal.warn(f"the refused edit in {path} holds what was purged, and {outcome}")


def _sync(stores: Stores, other: Place, *, project: bool, all: bool, **how: Any) -> Synced:
    if project and (all or stores.default is stores.personal):
        cause = "all stores are more than the project's" if all else "no project's memory is in use here"
        raise Refused(cause, Remedy("leave out {project}"), "bad_store")
    there = open_store(other, stores.personal.warn, stores.personal.progress)
    here = stores.default if project else stores.chosen or stores.personal
    if not _has_projects(stores, all=all) or here is not stores.personal:
        return stores.label(here, sync_one(here, there, **how))
    local = {os.path.basename(one.folder): one for one in _private()}
    has_backup = there.backend.marker(may_cache=False) is not None
    stored = _cards(there) if has_backup else {}
    settled = _choice_for(there.backend.location) if has_backup else ""
    # The projects that a replica holds may be another person's, so only making or restoring it shows whose it is.
    is_own = not has_backup or (stored and how["create"] and not (how["push"] and local))
    choice = ALL if all else PERSONAL if stores.chosen else settled or (ALL if is_own else "")
    # An error here is about the place, and would be the same for each store.
    first = None if has_backup else sync_one(here, there, **how)
    # One sync of the personal memory alone must not end the backup of the others.
    if choice and not how["dry_run"] and not (settled == ALL and stored):
        _settle(there.backend.location, choice)
    if local and how["push"] and not choice:
        left = ", ".join(name.rpartition("-")[0] or name for name in local)
        cause = f"others may share {there.backend.location}, so these projects' memories are left out: {left}"
        here.warn(Notice(cause, "sync once with --all to send them from now on, or with --personal to keep them out"))
    of_projects = how | {"push": how["push"] and choice == ALL, "pull": how["pull"] and choice != PERSONAL}

    def work(name: str) -> Synced:
        if name:
            return _sync_project(stores, there, name, local.get(name), stored.get(name), of_projects)
        return first or sync_one(here, there, **how)

    names = {*(local if of_projects["push"] else ()), *(stored if of_projects["pull"] else ())}
    done = Synced(*map(sum, zip(*_despite_failures(stores, work, ["", *sorted(names)]), strict=True)))
    return done if choice == ALL or names else stores.label(here, done)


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
    replica = _open(stores, _replica_of(backup, name))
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


def _choice_file(replica: str) -> str:
    """Whether a replica gets the projects' memories is kept here and not in it, since others may share it."""
    return os.path.join(default_location() + "-replicas", hex_digest(ascii(replica.rstrip("/")), size_bytes=12))


def _choice_for(replica: str) -> str:
    """`all`, `personal`, or nothing if it is not settled."""
    return read_text(_choice_file(replica))


def _settle(replica: str, choice: str) -> None:
    if choice == _choice_for(replica):
        return
    folder = os.path.dirname(path := _choice_file(replica))
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with replacing(path, durable=True) as file:
            file.write(f"{choice}\n".encode())
    except OSError as error:
        raise Unavailable(f"cannot write to {folder}: {error.strerror}", "check the disk and its permissions") from None
