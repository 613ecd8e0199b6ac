"""Which memories an export holds, and how the HTML page tells its reader."""

import os
import shlex
from typing import IO

from pail.format.errors import Notice, Refused, Remedy
from pail.format.records import SHARED
from pail.store.brief.waiting import waiting
from pail.store.exchange import exporting
from pail.store.exchange.formats.html.scope import Scope
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store
from pail.store.reading.view import View

MAX_AGENTS_ASKED = 100


def export(stores: Stores, agent: str, target: str | IO[bytes], to: str | None, *, current: bool) -> exporting.Exported:
    """The page shows all the memories, unless one was chosen. The other formats are imported again, and hold one."""
    to = exporting.checked_format(stores.existing(), target, to)
    if current and to == "jsonl":
        raise Refused("JSON Lines has every record", Remedy("leave out {current}, or use {to} csv"), "bad_format")
    store = stores.chosen or (stores.layers if to == "html" else stores.default)
    if store is stores.project and not stores.chosen:
        others = "--private and --personal export the others" if stores.team else "--personal exports the other"
        store.warn(Notice("only the project's memory is exported", others))
    page = _page_scope(stores, agent, current=current) if to == "html" else None
    return exporting.export(store, agent, target, to, with_inherited=store is stores.private, page=page)


def _page_scope(stores: Stores, agent: str, *, current: bool) -> Scope:
    """As in a terminal, only the shared agent learns what waits in the memories of others."""
    if current:
        scope = _memories(stores, agent)
        omits = f"It has only what held then, and no chats or proposals. {scope.omits}".strip()
        return scope._replace(omits=omits, command="pail", is_current=True)
    elsewhere = (stores.chosen or stores.layers).view(_waiting_elsewhere) if agent == SHARED else []
    return _memories(stores, agent)._replace(waiting_elsewhere=elsewhere)


def _waiting_elsewhere(view: View) -> list[tuple[str, int, bool]]:
    others = sorted(set(view.snapshot.agents()) - {SHARED})[:MAX_AGENTS_ASKED]
    return [(other, *count) for other in others if (count := waiting(view, other)).proposals]


def _memories(stores: Stores, agent: str) -> Scope:
    command = f"pail --store {_in_shell(stores.personal.backend.location)}" if stores.is_named else "pail"
    command += "" if agent == SHARED else f" --agent {shlex.quote(agent)}"
    if stores.is_named:
        return Scope({None: stores.personal}, "the store that was named for the export", "", command)
    if not (stores.repository and stores.project):
        omits = "A project's memory is on a page that is exported in its folder."
        return Scope({None: stores.personal}, "your personal memory", omits, command)

    def title(store: Store) -> str:
        if store is stores.personal:
            return "your personal memory"
        return (
            f"the team's project memory of {project}"
            if store is stores.team
            else f"your {stores.name_of(store)} memory of {project}"
        )

    project = os.path.basename(stores.repository.top)
    shown = [stores.chosen] if stores.chosen else stores.existing()
    others = [store for store in stores.existing() if store not in shown]
    return Scope(
        {stores.name_of(store) if len(shown) > 1 else None: store for store in shown},
        _joined([*map(title, shown)], "and"),
        f"It does not cover {_joined([*map(title, others)], 'or')}." if others else "",
        f"cd {_in_shell(stores.repository.top)} && {command}",
    )


def _in_shell(path: str) -> str:
    """The page does not spell out the home folder, which names its user."""
    within = path.removeprefix(os.path.expanduser("~").rstrip("/") + "/")
    return shlex.quote(path) if within in (path, path[1:]) else "~/" + shlex.quote(within)


def _joined(titles: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
