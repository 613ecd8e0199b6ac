"""Texts with their facts, links between subjects, and upkeep."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pail.format.times import TimeInput
from pail.store.api.opened import Opened

if TYPE_CHECKING:
    from pail.store.librarian.filing import Extracted
    from pail.store.upkeep.links.maintain import Action
    from pail.store.upkeep.links.reading import Shown


class Links(Opened):
    def remember_statements(
        self,
        text: str,
        statements: Iterable[Mapping[str, Any]],
        *,
        pending: bool = False,
        allow_secret: bool = False,
        **details: Any,
    ) -> Extracted:
        """Store a note and the facts taken from it, in one write. `details` are the keywords of `remember`.

        A statement has `subject`, `predicate`, `value` and `evidence`, a quote from the text; and perhaps `op`,
        `observed_at` and `valid_to`. One that fails its checks is left out, and listed in the result's `rejected`.
        """
        from pail.store.librarian.filing import file_statements

        numbered = list(enumerate((dict(one) if isinstance(one, Mapping) else one for one in statements), 1))
        note = (text, details)
        return file_statements(self._store, self.agent, note, numbered, pending=pending, allow_secret=allow_secret)

    def show(self, subject: str, *, as_of: TimeInput | None = None, known_at: TimeInput | None = None) -> Shown:
        """A subject's beliefs, its links, and the links to it."""
        from pail.store.upkeep.links.reading import show

        return self._read(lambda view: show(view, self._agents, subject), as_of=as_of, known_at=known_at)

    def maintain(self, *, apply: bool = False) -> list[Action]:
        """Propose mends for orphans and duplicates, or with `apply` make them; then compact."""
        from pail.store.upkeep.links.maintain import maintain

        actions: list[Action] = []
        maintain(self._store, self.agent, apply=apply, report=actions.append)
        return actions
