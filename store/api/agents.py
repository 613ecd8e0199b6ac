"""Briefs, review and agents."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pail.store.api.opened import Opened

if TYPE_CHECKING:
    from pail.store.agents import Agent
    from pail.store.review import Proposal, Reviewed


class Agents(Opened):
    def pending_list(self) -> list[Proposal]:
        """The proposals and held guesses in this agent's own memory, oldest first."""
        from pail.store.review import proposals

        return self._read(lambda view: proposals(view, self.agent))

    def pending_accept(self, id: str) -> Reviewed:
        """Store what a proposal says as the user's own statement, dated now."""
        from pail.store.review import review

        return review(self._store, self.agent, id, accept=True)

    def pending_reject(self, id: str) -> Reviewed:
        from pail.store.review import review

        return review(self._store, self.agent, id, accept=False)

    # These cover all agents.

    def agent_list(self) -> list[Agent]:
        from pail.store.agents import agents

        return self._store.read(agents)

    def agent_remove(self, name: str) -> Agent:
        """Orphan an agent's memory. Nothing is erased, and its next write makes it active again."""
        from pail.store.agents import remove

        return remove(self._store, name)

    def agent_prune(self, *, dry_run: bool = False) -> list[Agent]:
        """Erase the memories of the removed agents for good, and return those agents."""
        from pail.store.agents import prune

        return prune(self._store, dry_run=dry_run)
