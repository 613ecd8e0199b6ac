"""Upkeep of anchors: reporting drift, confirming a belief in spite of it, and anchoring older beliefs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from shlex import quote

from pail.format.beliefs import Belief, drift_text
from pail.format.errors import excerpt
from pail.format.findings import WARNING, Finding
from pail.format.records import IMPORTED_FROM, SHARED, TURN, observed, short_id
from pail.format.times import to_seconds
from pail.store.anchors.anchoring import files_named, found_in, is_part_of
from pail.store.anchors.drift import Watch
from pail.store.anchors.spotting import mentions
from pail.store.anchors.tree import NoGit, Tree
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.upkeep.actions import Action
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.replacing import already_ended, belief_in
from pail.store.writing.settling import Settled


def _beliefs(view: View, agent: str) -> Iterator[Belief]:
    return select(view, view.snapshot.agents() if agent == SHARED else [agent], Filter({}, view.now))


def drift_findings(view: View, top: str) -> Iterator[tuple[str | None, Finding]]:
    """Each after the name of its belief's memory."""
    watch = Watch(top, view.store_wide, thorough=True)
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
    return belief, sorted(Watch(top, view.store_wide, thorough=True).marked(belief)) if top else []


def confirm(store: Store, agent: str, belief: Belief, marks: list[str]) -> Settled:
    """Only today's drift is put aside. What changes later is drift again."""

    def build(plan: Plan) -> None:
        if marks:
            plan.add({"op": "confirm", "target": belief.records[-1]["id"], "drift": marks}, allow_secret=True)

    write = commit(store, agent, build).plan.write
    return Settled(belief.id, belief.id, "confirmed" if marks else "unchanged", [], [], (), write)


def anchor_older(store: Store, agent: str, top: str) -> list[Action]:
    """Tie each belief that has no anchors to the commit of its day, if its text names something in that."""

    def build(plan: Plan) -> list[Action]:
        watch, by_commit, actions = Watch(top, plan.view.store_wide), dict[str, list[str]](), []
        for belief in _beliefs(plan.view, agent):
            if isinstance(belief.value, str) and belief.kind != TURN and not watch.is_anchored(belief):
                at, names = _commit_for(watch.tree, belief)
                if names:
                    by_commit.setdefault(at, []).append(belief.records[-1]["id"])
                    said = (belief.subject, belief.predicate, belief.value)
                    reason = f"{', '.join(names)} existed at {at[:10]}"
                    actions.append(Action(belief.id, "anchors", "anchored", belief.agent, "anchor", *said, reason))
        for at, ids in by_commit.items():
            plan.add({"op": "anchor", "commit": at, "targets": ids}, allow_secret=True)
        return actions

    try:
        return commit(store, agent, build).result
    except NoGit:
        return []


def _commit_for(tree: Tree, belief: Belief) -> tuple[str, list[str]]:
    """Git dates a commit to the second, so those of the belief's own second may have come before it or after."""
    if not (said := mentions(str(belief.value), tree.top)) or not tree.commit_of():
        return "", []
    second = int(to_seconds(observed(belief.records[-1])))
    log = map(str.split, tree.git("rev-list", "--first-parent", "--timestamp", "HEAD", "--").splitlines())
    earlier = [(int(time), at) for time, at in log if int(time) <= second]
    commits = earlier[: 1 + len(list(takewhile(lambda one: one[0] == second, earlier)))]
    found = ((at, [one.name for one in found_in(tree, said, at, in_history=True)]) for _, at in commits)
    return max(found, key=lambda pair: len(pair[1]), default=("", []))
