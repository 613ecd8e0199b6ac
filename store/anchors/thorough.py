"""A tree for `lint`, which asks about the names of every belief and must see what is not committed."""

import re
from collections.abc import Collection
from functools import cached_property

from pail.store.anchors.spotting import WORD
from pail.store.anchors.tree import MAX_SEARCHES, Tree

MAX_EDITED_FILES = 1000  # Their hashes must fit on a command line.
_PATCH = ("-U0", "--diff-filter=a", "--no-renames", "--no-ext-diff", "--no-textconv")


class ThoroughTree(Tree):
    """A search reads the whole repository, so this one first rules out what it can by a name's words."""

    def __init__(self, top: str) -> None:
        super().__init__(top)
        self._searched: set[str] = set()
        self._compared: dict[str, None] = {}  # Commits, each compared with the one before it.

    def find_name_again(self, name: str, others: Collection[str]) -> str | None:
        self._searched.add(name)
        if len(self._searched) > MAX_SEARCHES:
            if name in self._every_name:
                return self._every_name[name]
            if not all(word in self._every_name or word in self._untracked for word in WORD.findall(name)):
                return None
        return self._search(others, None, is_again=True).get(name)

    @cached_property
    def _untracked(self) -> Collection[str]:
        return self._names_in(self.git("ls-files", "-z", "--others", "--exclude-standard"))

    def may_have_lost(self, name: str, commit: str) -> bool:
        """A name that is lost was removed at some step on the way from its commit to the working tree."""
        if (removed := self._removed) is None:
            return True
        if commit not in self._compared:
            last = next(reversed(self._compared), None)
            step = ("diff-tree", *_PATCH, commit, last) if last else ("diff-index", "--cached", *_PATCH, commit)
            patch = self.git(*(words := ("--no-literal-pathspecs", *step, "--", ":!.pail")))
            del self._outputs[words]  # There may be many, and large ones.
            removed.update(WORD.findall("\n".join(re.findall(r"(?m)^-.*", patch))))
            self._compared[commit] = None
        return removed.issuperset(WORD.findall(name))

    @cached_property
    def _removed(self) -> set[str] | None:
        """At first, the words that git's index has for the files that were edited since. None if that is not known."""
        # To compare a file that was just written, git would run its filter.
        filters = self.git("config", "-z", "--name-only", "--get-regexp", r"^filter\.").split("\0")[:-1]
        if any("=" in key for key in filters):
            return None
        changes = self.git(
            *(word for key in filters for word in ("-c", key + "=")), "diff-files", "--ignore-submodules"
        )
        if len(blobs := re.findall(r"(?m)^:100\d+ \d+ (\w+)", changes)) > MAX_EDITED_FILES or "U\t" in changes:
            return None
        return set(WORD.findall(self.git("show", "--no-textconv", *blobs, "--") if blobs else ""))
