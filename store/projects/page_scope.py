"""Which memories the HTML page shows, and how to tell its reader."""

import os
import shlex

from pail.format.records import SHARED
from pail.store.brief.waiting import waiting
from pail.store.exchange.formats.html.scope import Scope
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store
from pail.store.reading.view import View

MAX_AGENTS_ASKED = 100


def page_scope(stores: Stores, agent: str) -> Scope:
    """As in a terminal, only the shared agent learns what waits in the memories of others."""
    elsewhere = (stores.chosen or stores.layers).view(_waiting_elsewhere) if agent == SHARED else []
    return _memories(stores, agent)._replace(waiting_elsewhere=elsewhere)


def _waiting_elsewhere(view: View) -> list[tuple[str, int, bool]]:
    others = sorted(set(view.snapshot.agents()) - {SHARED})[:MAX_AGENTS_ASKED]
    return [(other, *count) for other in others if (count := waiting(view, other)).proposals]


def _memories(stores: Stores, agent: str) -> Scope:
    words = ["pail", *(["--store", stores.personal.backend.location] if stores.is_named else [])]
    command = shlex.join(words if agent == SHARED else [*words, "--agent", agent])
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
        f"cd {shlex.quote(stores.repository.top)} && {command}",
    )


def _joined(titles: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
