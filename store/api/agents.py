"""Briefs, review and agents."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from pail.store.api.opened import Opened

if TYPE_CHECKING:
    from pail.store.brief.compose import Brief
    from pail.store.memory import Memory
    from pail.store.writing.agents import Agent
    from pail.store.writing.review import Proposal, Reviewed

DEFAULT_BUDGET_TOKENS = 500


class Agents(Opened):
    def brief(self, query: str | None = None, *, budget: int = DEFAULT_BUDGET_TOKENS) -> Brief:
        """Markdown for a prompt, in at most `budget` tokens: task state, changes, what bears on `query`, a map."""
        from pail.store.brief.compose import brief, check_budget

        check_budget(budget)
        # A start-up hook often passes a variable that is empty.
        hits = cast("Memory", self).recall(query) if query and not query.isspace() else []
        return self._read(lambda view: brief(view, self._agents, hits, budget))

    def pending_list(self) -> list[Proposal]:
        """The proposals and held guesses in this agent's own memory, oldest first."""
        from pail.store.writing.review import proposals

        return self._read(lambda view: proposals(view, self.agent))

    def pending_accept(self, id: str) -> Reviewed:
        """Store what a proposal says as the user's own statement, dated now."""
        from pail.store.writing.review import review

        return review(self._store, self.agent, id, accept=True)

    def pending_reject(self, id: str) -> Reviewed:
        from pail.store.writing.review import review

        return review(self._store, self.agent, id, accept=False)

    # These cover all agents.

    def agent_list(self) -> list[Agent]:
        from pail.store.writing.agents import agents

        return self._store.read(agents)

    def agent_remove(self, name: str) -> Agent:
        """Orphan an agent's memory. Nothing is erased, and its next write makes it active again."""
        from pail.store.writing.agents import remove

        return remove(self._store, name)

    def agent_prune(self, *, dry_run: bool = False) -> list[Agent]:
        """Erase the memories of the removed agents for good, and return those agents."""
        from pail.store.writing.agents import prune

        return prune(self._store, dry_run=dry_run)
