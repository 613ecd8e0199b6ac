"""Upkeep of anchors: reporting drift, confirming a belief in spite of it, and anchoring older beliefs."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from operator import neg
from shlex import quote

from pail.format.beliefs import Belief, drift_text
from pail.format.errors import excerpt
from pail.format.findings import WARNING, Finding
from pail.format.hashing import hex_digest
from pail.format.records import IMPORTED_FROM, SHARED, TURN, observed, short_id
from pail.format.times import Time, to_seconds
from pail.store.anchors.anchoring import files_named, found_in, is_part_of
from pail.store.anchors.drift import Watch
from pail.store.anchors.spotting import mentions
from pail.store.anchors.thorough import ThoroughTree
from pail.store.anchors.tree import NoGit, Tree
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.upkeep.actions import Action
from pail.store.upkeep.seen import CACHE_GROUP
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.replacing import already_ended, belief_in
from pail.store.writing.settling import Settled


def _beliefs(view: View, agent: str) -> Iterator[Belief]:
    return select(view, view.snapshot.agents() if agent == SHARED else [agent], Filter({}, view.now))


def drift_findings(view: View, top: str) -> Iterator[tuple[str | None, Finding]]:
    """Each after the name of its belief's memory."""
    watch = Watch(top, view.store_wide, ThoroughTree)
    for belief in _beliefs(view, SHARED):
        if drift := watch.drift(belief):
            message = f"{drift_text(drift)}: {excerpt(belief.value)}; correct it, forget it, or if it still holds run "
            message += f"`pail settle {quote(short_id(belief.id))} --confirm`"
            place = _line_of(watch.tree, belief, drift[0]["name"])
            about = (belief.agent, belief.subject, belief.predicate)
            yield belief.store, Finding("drift", WARNING, message, *place, *about)


def _line_of(tree: Tree, belief: Belief, name: str) -> tuple[str | None, int | None]:
    """Where the file that a belief was imported from has it now."""
    if not isinstance(file := (belief.meta or {}).get(IMPORTED_FROM), str):
        return None, None
    words = set(re.findall(r"\w+", str(belief.value)))
    with suppress(NoGit):
        for path in files_named(tree, file):
            lines = enumerate((tree.text(path) or "").split("\n"), 1)
            if own := [(len(line), number) for number, line in lines if name in line and is_part_of(line, words)]:
                return path, max(own)[1]
    return file.rpartition("#")[0] or file, None


def drift_to_confirm(view: View, agent: str, top: str | None, given: str) -> tuple[Belief, list[str]]:
    belief = belief_in(view, agent, given)
    if belief.ended_at:
        raise already_ended(given)
    return belief, sorted(Watch(top, view.store_wide, ThoroughTree).marked(belief)) if top else []


def confirm(store: Store, agent: str, belief: Belief, marks: list[str]) -> Settled:
    """Only today's drift is put aside. What changes later is drift again."""

    def build(plan: Plan) -> None:
        if marks:
            plan.add({"op": "confirm", "target": belief.records[-1]["id"], "drift": marks}, allow_secret=True)

    write = commit(store, agent, build).plan.write
    return Settled(belief.id, belief.id, "confirmed" if marks else "unchanged", [], [], (), write)


def repository_of(store: Store, top: str | None) -> str | None:
    """Where its older beliefs are anchored. Beside a project's memory, the personal one may be about any repository."""
    among = store.among()
    return None if among and not among[1] else top


class _History:
    """The first parents of HEAD, newest first."""

    def __init__(self, tree: Tree) -> None:
        log = tree.git("rev-list", "--first-parent", "--timestamp", "HEAD", "--") if tree.commit_of() else ""
        self._commits = [(int(second), at) for second, at in map(str.split, log.splitlines())]
        # A commit may be dated before its parent, but the earliest date so far only falls.
        self._earliest = list(accumulate((second for second, _ in self._commits), min))

    def at(self, time: Time) -> Iterator[str]:
        """Git dates a commit to the second, so those of that very second may have come before the time or after."""
        wanted = int(to_seconds(time))
        for index in range(bisect_left(self._earliest, -wanted, key=neg), len(self._commits)):
            second, at = self._commits[index]
            if second <= wanted:
                yield at
            if second < wanted:
                return

    def digest(self, until: Time) -> str:
        last = to_seconds(until)
        return hex_digest(*(at for second, at in self._commits if second <= last))


def anchor_older(store: Store, agent: str, top: str, *, has_news: bool) -> list[Action]:
    """Tie each belief that has no anchors to the commit of its day, if its text names something in that.

    With no news in the store, it tries again only if the past has other commits now, as when a clone was deepened.
    """

    def build(plan: Plan) -> list[Action]:
        watch, by_commit, actions = Watch(top, plan.view.store_wide), dict[str, list[str]](), []
        for belief in _beliefs(plan.view, agent):
            if isinstance(belief.value, str) and belief.kind != TURN and not watch.is_anchored(belief):
                at, names = _commit_for(watch.tree, history, belief)
                if names:
                    by_commit.setdefault(at, []).append(belief.records[-1]["id"])
                    said = (belief.subject, belief.predicate, belief.value)
                    reason = f"{', '.join(names)} existed at {at[:10]}"
                    actions.append(Action(belief.id, "anchors", "anchored", belief.agent, "anchor", *said, reason))
        for at, ids in by_commit.items():
            plan.add({"op": "anchor", "commit": at, "targets": ids}, allow_secret=True)
        return actions

    last_try, now = (CACHE_GROUP, hex_digest("anchored", agent, ascii(top))), clock.now()
    tried_at, _, digest = (store.cache.get(*last_try) or b"").decode().partition(" ")
    try:
        history = _History(Tree(top))
        if not has_news and digest and digest == history.digest(tried_at):
            return []
        actions = commit(store, agent, build).result
    except NoGit:
        store.cache.put(*last_try, b"")
        return []
    store.cache.put(*last_try, f"{now} {history.digest(now)}".encode())
    return actions


def _commit_for(tree: Tree, history: _History, belief: Belief) -> tuple[str, list[str]]:
    said = mentions(str(belief.value), tree.top)
    commits = history.at(observed(belief.records[-1])) if said else ()
    found = ((at, [one.name for one in found_in(tree, said, at, in_history=True)]) for at in commits)
    return max(found, key=lambda pair: len(pair[1]), default=("", []))
