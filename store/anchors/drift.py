"""Drift: how a working tree differs from what the anchors of a belief say."""

from collections.abc import Iterable

from pail.format.beliefs import ACTIVE, Belief, Drift
from pail.format.hashing import hex_digest
from pail.format.records import LAYER, Record
from pail.store.anchors.anchoring import CITE, NAME, PATH, Anchor, anchors_of, digest_of, found_in, is_commit
from pail.store.anchors.spotting import mentions
from pail.store.anchors.tree import NoGit, Tree

GONE, MOVED, CHANGED = "gone", "moved", "changed"


class Watch:
    """For one read."""

    def __init__(self, top: str, store_wide: Iterable[Record], tree: type[Tree] = Tree) -> None:
        self.tree = tree(top)
        self._commits: dict[str, str] = {}  # By the id of a record that was anchored afterwards.
        self._confirmed: set[str] = set()
        for record in store_wide:
            if record["op"] == "anchor" and record["commit"] and is_commit(record["commit"]):
                self._commits |= dict.fromkeys(record["targets"], record["commit"])
            elif record["op"] == "confirm":
                self._confirmed.update(record["drift"])

    def is_anchored(self, belief: Belief) -> bool:
        return any("anchors" in record or record["id"] in self._commits for record in belief.records)

    def drift(self, belief: Belief) -> list[Drift]:
        return list(self.marked(belief).values())

    def marked(self, belief: Belief) -> dict[str, Drift]:
        """Each by the mark with which a confirmation names it. That is a hash, so a purge has nothing to take."""
        found: dict[str, Drift] = {}
        try:
            anchors = self._anchors(belief) if belief.status == ACTIVE else []
            names = [one.name for one, _ in anchors if one.kind == NAME and not self.tree.holds(one.path, one.name)]
            for anchor, record in anchors:
                if anchor.kind == NAME and anchor.name not in names:
                    continue
                if (state := self._change(anchor, names, record)) is not None:
                    drift, digest = state
                    mark = hex_digest(record["id"], drift["name"], drift["change"], digest, size_bytes=6)
                    found |= {} if mark in self._confirmed or drift in found.values() else {mark: drift}
        except NoGit:
            return {}
        return found

    def _anchors(self, belief: Belief) -> list[tuple[Anchor, Record]]:
        """Those of its text from when it was last stated, and its last citations."""
        stated = [record for record in belief.records if "anchors" in record]
        cited = next(filter(None, (_of(record, (CITE,)) for record in reversed(stated))), [])
        if stated:
            last = next(filter(self._is_of_here, reversed(stated[1:])), stated[0])
            # A part of a note may have ended.
            return [pair for pair in _of(last, (PATH, NAME)) if pair[0].name in str(belief.value)] + cited
        for record in belief.records:
            if self.tree.knows(commit := self._commits.get(record["id"], "")):
                said = mentions(str(belief.value), self.tree.top)
                return [(one, record) for one in found_in(self.tree, said, commit, in_history=True)]
        return []

    def _is_of_here(self, record: Record) -> bool:
        """A project's memory is about this repository, even in a shallow clone. Any other may be about another."""
        commit = record["anchors"].get("commit") if isinstance(record.get("anchors"), dict) else None
        return LAYER in record or commit is None or (is_commit(commit) and self.tree.knows(commit))

    def _change(self, anchor: Anchor, names: list[str], record: Record) -> tuple[Drift, str] | None:
        tree, (kind, name, path, commit, digest) = self.tree, anchor
        now = digest_of(tree, path, name) if kind == CITE else None
        if (kind == PATH and tree.mode(path)) or now == digest or not self._is_of_here(record):
            return None
        if path and not tree.mode(path) and tree.is_left_out(path):
            return None
        if kind == NAME:
            if not path and not (tree.knows(commit) and tree.may_have_lost(name, commit)):
                return None
            if tree.find_name_again(name, names):
                return None
            path = path or tree.find_names([name], commit).get(name, "")
            return ({"name": name, "change": GONE}, "") if path and not tree.holds(path, name) else None
        if kind == PATH and name.removesuffix("/") != path and tree.find_path_again(name):
            return None  # The text gives only the end of a path, and that is still right.
        shown = name if kind == PATH else f"{path}:{name}" if name else path
        if now is not None:
            return {"name": shown, "change": CHANGED}, now
        to = None if tree.mode(path) else tree.moved_to(path, commit)
        if kind == CITE and name and not (to and tree.holds(to, name)):
            to = tree.find_name_again(name, [name])
        return {"name": shown} | ({"change": MOVED, "to": to} if to else {"change": GONE}), ""


def _of(record: Record, kinds: tuple[str, ...]) -> list[tuple[Anchor, Record]]:
    return [(one, record) for one in anchors_of(record) if one.kind in kinds]
