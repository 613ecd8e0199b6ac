"""Which memory an import goes to. A chat, Claude Code's memory or a USER.md goes to its project's private one."""

import os
from functools import cache
from typing import Any

from pail.format.errors import Notice, Refused
from pail.store.exchange import importing
from pail.store.exchange.detection import detect
from pail.store.exchange.importing import Imported
from pail.store.exchange.source import Item, Source
from pail.store.projects.register import projects
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store
from pail.store.system.config import user_config
from pail.store.system.repository import find_repository


def import_(stores: Stores, agent: str, source: Source, name: str | None, **how: Any) -> Imported:
    """`how` has dry_run, skip_bad, allow_secret and sync."""
    is_open = not (stores.is_named or stores.chosen) and (stores.private or user_config().get("projects"))
    if is_open and not how["sync"] and (name := name or detect(source)) == "chat":
        parts = _chat_parts(stores, source)
    elif is_open and name in (None, "markdown") and (_has_project_pages(source) or _has_profile(stores, source)):
        name, parts = "markdown", _page_parts(stores, agent, source)
    else:
        return importing.import_(stores.default, agent, source, name, **how)

    warn = source.warn  # A sync takes it over.

    def load(**changes: bool) -> list[Imported]:
        return [
            importing.import_(one, agent, source, name, items=map(_copied, parts[one]), **how | changes)
            for one in parts
        ]

    if len(parts) > 1 and not (how["dry_run"] or how["skip_bad"]):
        load(dry_run=True)  # A bad row keeps every memory as it is.
    done = load()
    if list(parts) != [stores.default]:
        for store, one in zip(parts, done, strict=True):
            if one.stored:
                write = f", as the write {one.write}" if one.write else ""
                warn(f"records for {store.backend.location}: {one.stored:,}{write}")
    if len(done) == 1:
        return done[0]
    total = Imported(done[0].format, *(sum(counts) for counts in zip(*(one[1:] for one in done), strict=True)))
    total.ends = 0 if how["dry_run"] else None
    total.changes = [change for one in done for change in one.changes or ()] if how["sync"] else None
    return total


def _copied(item: Item) -> Item:
    """An import writes into its rows, even in a dry run."""
    return item._replace(content=dict(item.content)) if isinstance(item.content, dict) else item


def _private_of(stores: Stores, source: Source, folder: str, opened: dict[str, Store]) -> Store:
    store = Stores(None, folder, None, source.warn_once, source.progress).private or stores.personal
    return opened.setdefault(store.backend.location, store)


def _has_project_pages(source: Source) -> bool:
    from glob import glob

    from pail.store.exchange.formats.agent_memory import project_slug

    within = glob("memory", root_dir=source.name) + glob("-*/memory", root_dir=source.name)
    return source.is_named and any(project_slug(os.path.join(source.name, one)) for one in ("", *within))


def _has_profile(stores: Stores, source: Source) -> bool:
    """Whether a page about the person would enter a team's memory."""
    from pail.store.exchange.formats.pages import page_paths

    if not (stores.team and source.is_named):
        return False
    return any(map(_is_profile, page_paths(source.name) if source.is_folder else [source.name]))


def _is_profile(path: str) -> bool:
    return os.path.basename(path) == "USER.md"


def _page_parts(stores: Stores, agent: str, source: Source) -> dict[Store, list[Item]]:
    from pail.store.exchange.formats import agent_memory, markdown
    from pail.store.exchange.known_pages import KnownPages

    here = stores.default
    opened = {one.backend.location: one for one in (stores.private, stores.personal, here) if one}
    items = list(markdown.read(source, here.read(lambda snapshot: snapshot.schema)))
    known = here.read(lambda snapshot: KnownPages(snapshot, agent, source).files)
    followed = {item.project_slug for item in items if item.file in known}

    @cache
    def store_for(slug: str | None) -> Store | None:
        if slug is None or slug in followed:  # A folder that was imported here stays here, with its pins and purges.
            return here
        folders = list(agent_memory.folders_named(slug))
        if len(folders) != 1:
            cause = f"the memory of {slug} is left out, since the folder of that project is not found here"
            source.warn(Notice(cause, "import it with --private in its repository, or with --personal"))
            return None
        return _private_of(stores, source, folders[0], opened)

    parts: dict[Store, list[Item]] = {}
    for item in items:
        if store := store_for(item.project_slug):
            if store is stores.team and item.file not in known and _is_profile(str(item.file).rpartition("#")[0]):
                store = stores.private or store
            parts.setdefault(store, []).append(item)
    if items and not parts:
        raise Refused(
            f"no project of {source.name} is found here", "name a memory with --private or --personal", "bad_file"
        )
    return parts or {here: []}


def _chat_parts(stores: Stores, source: Source) -> dict[Store, list[Item]]:
    from hashlib import sha256

    from pail.store.exchange.formats import chats

    here = stores.private or stores.personal
    opened = {here.backend.location: here, stores.personal.backend.location: stores.personal}
    tops = [os.path.dirname(one.card.git_dir) for one in projects()]
    tops += [stores.repository.top] if stores.repository else []
    by_hash = {sha256(os.fsencode(top)).hexdigest(): top for top in tops}

    @cache
    def store_for(held_in: str | None) -> Store | None:
        if not held_in:
            return here
        folder = by_hash.get(held_in, held_in)
        try:
            is_known = os.path.isabs(folder) and bool(find_repository(folder) or os.path.isdir(folder))
        except ValueError:  # No path can be spelled so.
            is_known = False
        if not is_known:
            return None  # In the personal memory, every other project would see it.
        return _private_of(stores, source, folder, opened)

    parts: dict[Store, list[Item]] = {}
    left_out = 0
    for item in chats.read(source, here.read(lambda snapshot: snapshot.schema)):
        if store := store_for(item.held_in):
            parts.setdefault(store, []).append(item)
        else:
            left_out += 1
    if left_out:
        cause = f"turns that are left out, since the folder of their chat is not found here: {left_out:,}"
        source.warn(Notice(cause, "import those files with --private in their repository, or with --personal"))
    return parts or {here: []}
