"""Rules, queries and proofs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pail.store.api.opened import Opened

if TYPE_CHECKING:
    from pail.format.times import TimeInput
    from pail.store.reasoning.answers import Answer
    from pail.store.reasoning.proofs import Proof
    from pail.store.reasoning.rules import StoredRule


class Rules(Opened):
    def rules_add(self, text: str, *, allow_secret: bool = False) -> list[StoredRule]:
        """Store all the rules in a text, or none. Rules are store-wide, and one replaces an earlier one of its name."""
        from pail.store.writing.rules import add

        return add(self._store, text, allow_secret=allow_secret)

    def rules_list(self, *, known_at: TimeInput | None = None, history: bool = False) -> list[StoredRule]:
        """The rules in force, by name; or with `history`, every change to them, oldest first."""
        from pail.store.reasoning.rules import changes, in_force

        return self._read(changes if history else in_force, known_at=known_at)

    def rules_remove(self, *names: str) -> list[StoredRule]:
        """Remove all of the named rules, or none."""
        from pail.store.writing.rules import remove

        return remove(self._store, names)

    def query(
        self,
        goal: str,
        *,
        as_of: TimeInput | None = None,
        known_at: TimeInput | None = None,
        assume: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> list[Answer]:
        """Every answer to a goal, in order of their values. `assume` and `without` are atoms, and store nothing."""
        from pail.store.reasoning.answers import query
        from pail.store.reasoning.whatif import supposing

        return self._read(
            lambda view: query(supposing(view, self._agents, assume, without), goal), as_of=as_of, known_at=known_at
        )

    def why(
        self,
        atom: str | None = None,
        *,
        id: str | None = None,
        as_of: TimeInput | None = None,
        known_at: TimeInput | None = None,
        assume: Sequence[str] = (),
        without: Sequence[str] = (),
        depth: int | None = None,
    ) -> Proof:
        """The best proof of an atom or of the belief with an id, or else what fails. At most `depth` levels of it."""
        from pail.store.reasoning.proofs import why
        from pail.store.reasoning.whatif import supposing

        return self._read(
            lambda view: why(supposing(view, self._agents, assume, without), atom, id, depth),
            as_of=as_of,
            known_at=known_at,
        )
