"""A tree for `lint`, which asks about the names of every belief and must see what is not committed."""

import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from pail.store.anchors.spotting import WORD
from pail.store.anchors.tree import MAX_FILE_BYTES, MAX_SEARCHES, Tree

MAX_EDITED_FILES = 1000  # Their hashes must fit on a command line.


class ThoroughTree(Tree):
    """A search reads the whole repository. So after a few, it searches only for names whose words it has met there."""

    def __init__(self, top: str) -> None:
        super().__init__(top)
        self._greps = 0
        self._removed: dict[str, set[str]] = {}  # By commit, the words on its lines that git's index no longer has.

    def find_name_again(self, name: str, others: Collection[str]) -> str | None:
        if self._greps > MAX_SEARCHES and name in self._every_name:
            return self._every_name[name]
        return self._search(others, None, is_again=True).get(name)

    def may_have_lost(self, name: str, commit: str) -> bool:
        return True

    def _search(self, names: Collection[str], commit: str | None, *, is_again: bool = False) -> dict[str, str]:
        self._greps += 1
        if (
            self._greps > MAX_SEARCHES
            and (others := self._lost_since(commit) if commit else self._untracked) is not None
        ):
            names = [name for name in names if all(w in self._every_name or w in others for w in WORD.findall(name))]
        return super()._search(names, commit, is_again=is_again)

    @cached_property
    def _untracked(self) -> Collection[str]:
        return self._names_in(self.git("ls-files", "-z", "--others", "--exclude-standard"))

    def _lost_since(self, commit: str) -> Collection[str] | None:
        """At least the words that the commit has and the working tree lacks. None if that is not known."""
        if self._edited is not None and commit not in self._removed:
            how = ("--cached", "-U0", "--diff-filter=a", "--no-renames", "--no-ext-diff", "--no-textconv")
            lines = self.git("diff-index", *how, commit, "--").split("\n")
            self._removed[commit] = self._edited.union(*(WORD.findall(line) for line in lines if line[:1] == "-"))
        return self._removed.get(commit)

    @cached_property
    def _edited(self) -> set[str] | None:
        """The words that git's index has for the files that differ from it. Asking git which do would run filters."""
        entries = (entry.split(maxsplit=3) for entry in self.git("ls-files", "-sz").split("\0")[:-1])
        blobs = [blob for mode, blob, _, path in entries if stat.S_ISREG(int(mode, 8)) and self._differs(path, blob)]
        if len(blobs) > MAX_EDITED_FILES:
            return None
        return set(WORD.findall(self.git("show", "--no-textconv", *blobs, "--") if blobs else ""))

    def _differs(self, path: str, blob: str) -> bool:
        with suppress(OSError):
            if stat.S_ISREG(self.mode(path)):
                with open(os.path.join(self.top, path), "rb") as file:
                    data = file.read(MAX_FILE_BYTES)
                kind = "sha1" if len(blob) == 40 else "sha256"
                versions = (b"blob %d\0%b" % (len(one), one) for one in (data, data.replace(b"\r\n", b"\n")))
                return b"\0" not in data and all(hashlib.new(kind, one).hexdigest() != blob for one in versions)
        return True
