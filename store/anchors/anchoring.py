"""Finding the anchors of a statement, and reading them back from its record."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pail.format.errors import Refused, excerpt
from pail.format.hashing import hex_digest
from pail.format.records import IMPORTED_FROM, TURN, Record
from pail.store.anchors.spotting import Mention, is_inside, mentions
from pail.store.anchors.tree import NoGit, Tree, has_name

MAX_FILES_BLAMED = 4
PATH, NAME, CITE = "path", "name", "cite"
_CITE_HINT = "give a file in this repository that git does not ignore, as PATH or PATH:NAME"


class Anchor(NamedTuple):
    kind: str
    name: str  # As the text has it. For a citation, the name in the file, or nothing.
    path: str  # Where it was. Empty for a name that was not looked for, as the repository is large.
    commit: str
    digest: str = ""  # Of what was cited.

    def stored(self, commit: str) -> dict[str, str]:
        fields = self._replace(commit="" if self.commit == commit else self.commit)._asdict()
        return {field: value for field, value in fields.items() if value}


def is_commit(given: object) -> bool:
    return isinstance(given, str) and bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}|", given))


def anchors_of(record: Record) -> Iterator[Anchor]:
    """A record may come from a cloned repository, so what has another shape, or leads outside, is passed over."""
    match record.get("anchors"):
        case {"commit": commit, "to": list(items)}:
            for item in (item for item in items if isinstance(item, dict)):
                fields: list[Any] = [({"commit": commit} | item).get(field, "") for field in Anchor._fields]
                one = Anchor(*fields)
                if all(isinstance(field, str) and field.isprintable() for field in fields) and is_commit(one.commit):
                    is_named = bool(one.name) or one.kind == CITE
                    if (
                        one.kind in (PATH, NAME, CITE)
                        and is_named
                        and (is_inside(one.path) or one[::2] == (NAME, "", ""))
                    ):
                        yield one


def found_in(tree: Tree, said: Sequence[Mention], commit: str, *, in_history: bool = False) -> list[Anchor]:
    """The mentions that exist in the working tree, or `in_history` at the commit."""
    at = commit if in_history else None
    paths = {one.path: path for one in said if one.path and (path := tree.find_path(one.path, at))}
    names = dict.fromkeys((name for one in said if one.path not in paths for name in one.names), "")
    if not in_history:
        names = {name: tree.find_in(paths.values(), name) or "" for name in names}
    if in_history or not tree.is_large:
        names |= tree.find_names([name for name, path in names.items() if not path], at)
        names = {name: path for name, path in names.items() if path}
    return [Anchor(kind, *pair, commit) for kind, pairs in ((PATH, paths), (NAME, names)) for pair in pairs.items()]


def add_anchors(tree: Tree, record: Record) -> None:
    """Complete a new record that is about to be stored."""
    value, cited = record.get("value"), list(anchors_of(record))
    is_copy = "anchors" in record and {one.kind for one in cited} != {CITE}
    is_statement = record.get("op") in (None, "propose") and "proposes" not in record
    if not is_statement or not isinstance(value, str) or record.get("kind") == TURN or is_copy:
        return
    if said := mentions(value, tree.top):
        with suppress(NoGit):
            found = found_in(tree, said, commit := tree.commit_of())
            if commit and isinstance(file := record.get("meta", {}).get(IMPORTED_FROM), str):
                earlier = list(_when_written(tree, file, value, said, {one.name for one in found if one.path}))
                found = [one for one in found if all(one.name != other.name for other in earlier)] + earlier
            # Even with none: this statement was checked, and takes the place of an earlier one's anchors.
            record["anchors"] = {"commit": commit, "to": [one.stored(commit) for one in found + cited]}


def _when_written(tree: Tree, file: str, text: str, said: Sequence[Mention], there: set[str]) -> Iterator[Anchor]:
    """What the lines of a tracked file named when they were committed. The file may have rotted before its import."""
    missing = [one for one in said if one.path not in there and (one.path or not there.issuperset(one.names))]
    words = set(re.findall(r"\w+", text))
    for path in files_named(tree, file) if missing else ():
        try:
            blame = tree.git("blame", "--porcelain", "--no-textconv", "--ignore-revs-file=", "HEAD", "--", path)
        except NoGit:  # It was never committed.
            continue
        for commit, line in re.findall(r"(?m)^([0-9a-f]{40,64}) \d.*\n(?:[^\t].*\n)*\t(.*)", blame):
            if is_part_of(line, words) and (own := [one for one in mentions(line, tree.top) if one in missing]):
                yield from (one for one in found_in(tree, own, commit, in_history=True) if one.name not in there)
                missing = [one for one in missing if one not in own]


def files_named(tree: Tree, imported_from: str) -> list[str]:
    """An import keeps the end of a file's path, from a folder that may be the top one, and a hash after it."""
    label = imported_from.rpartition("#")[0] or imported_from
    folder, _, rest = label.partition("/")
    paths = [rest] if folder == os.path.basename(tree.top) and is_inside(rest) and tree.mode(rest) else []
    paths += tree.paths_like(label) if is_inside(label) else []
    # CLAUDE.md is often a link to AGENTS.md.
    real = (os.path.relpath(os.path.realpath(os.path.join(tree.top, path)), tree.top) for path in paths)
    return [path for path in real if is_inside(path)][:MAX_FILES_BLAMED]


def is_part_of(line: str, words: set[str]) -> bool:
    """Whether a line of a file went into a note with these words. The number of a list item did not."""
    return words.issuperset(re.findall(r"\b[^\W\d]\w+", line))


def digest_of(tree: Tree, path: str, name: str) -> str | None:
    """Of a file, or of its lines with the name and what is indented under those. None if that is not there."""
    if (text := tree.text(path)) is None:
        return "" if stat.S_ISDIR(tree.mode(path)) and not name else None
    if name:
        lines, depth = [], None
        for line in filter(str.strip, text.split("\n")):
            indent = len(line) - len(line.lstrip())
            # A bracket by itself goes on with what is above it, as after a long list of parameters.
            if depth is None or indent < depth or (indent == depth and line.lstrip()[0] not in "){"):
                depth = indent if has_name(line, name) else None
            lines += [] if depth is None else [line.strip()]
        if not (text := "\n".join(lines)):
            return None
    return hex_digest(text, size_bytes=8)


def citing(top: str | None, directory: str | None, given: Sequence[str]) -> Record:
    """The fields of a draft that cites these, each a path from `directory` or from the top, and perhaps a name."""
    if top is None:
        raise Refused("there is no git repository here to cite from", "run it in one", "bad_cite")
    tree = Tree(top)
    try:
        commit = tree.commit_of()
        cited = [_cited(tree, directory, one, commit) for one in ([given] if isinstance(given, str) else given)]
    except NoGit:
        raise Refused("git cannot read this repository", "check that `git status` works", "bad_cite") from None
    return {"anchors": {"commit": commit, "to": [one.stored(commit) for one in dict.fromkeys(cited)]}}


def _cited(tree: Tree, directory: str | None, given: str, commit: str) -> Anchor:
    if not isinstance(given, str) or not given.isprintable():
        raise Refused(f"{excerpt(given)} cannot be cited", _CITE_HINT, "bad_cite")
    before, _, after = given.partition(":")
    for written, name in ((given, ""), (before, after.lstrip(":"))):
        for start in (os.path.realpath(directory or "."), tree.top):
            path = os.path.relpath(os.path.join(start, written), tree.top)
            if written and is_inside(path) and digest_of(tree, path, "") is not None:
                if not tree.git("ls-files", "--cached", "--others", "--exclude-standard", "--", path):
                    raise Refused(f"git ignores {excerpt(path)}", _CITE_HINT, "bad_cite")
                if (digest := digest_of(tree, path, name)) is None:
                    raise Refused(f"{excerpt(name)} is not in {excerpt(path)}", _CITE_HINT, "bad_cite")
                return Anchor(CITE, name, path, commit, digest)
    raise Refused(f"{excerpt(given)} is not in this repository", _CITE_HINT, "bad_cite")
