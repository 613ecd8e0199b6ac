"""A working tree and its history. Git only lists, searches and compares, so no hook, filter or fetch is run."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, TypeVar

import orjson

from pail.format.hashing import hex_digest
from pail.store.anchors.spotting import HYPHENATED, WORD, is_inside
from pail.store.system import origin
from pail.store.system.cache import Cache

LARGE_INDEX_BYTES = 512 << 10  # About 5,000 files. Searching more takes as long as the rest of a command.
MAX_SEARCHES = 8  # After these, it is quicker to read every file once.
MAX_FILE_BYTES = 4 << 20
GIT_TIMEOUT_S = 60

_GIT = ("git", "--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
_GREP = ("grep", "-Iwz", "--no-color", "--no-line-number", "--no-column", "--no-textconv", "--no-recurse-submodules")
# A name lives on in changelogs, comments and memory itself after the code has dropped it.
_PROSE = (
    r"(?i)^\.pail/|\.(md|mdx|mdc|markdown|rst|adoc|rdoc|po|map)$|(^|/)docs?/.*\.txt$"
    r"|(^|/)(change(s|log)|history|news|readme|\.\w+rules)(\.txt)?$"
)
_COMMENT = r"(?m)^[ \t]*(?:#+(?:[ \t]|$)|//|/\*|\*(?:[ \t]|$)|-- |;;).*|:\w+:`[^`\n]*`|``[^`\n]+``"
# As `res.send = ...`. Any other use of a member may go when a mere variable is renamed, so it makes no anchor.
_ASSIGNED = r"(?m)^[ \t]*(\w+\.\w+)[ \t]*=(?!=)"

_T = TypeVar("_T")


class NoGit(Exception):
    """Git is missing or failed, so nothing is known."""


def has_name(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _code(text: str) -> str:
    return re.sub(_COMMENT, "", text)


class Tree:
    """Made for one read or write. Where a method takes a commit, None stands for the working tree."""

    def __init__(self, top: str) -> None:
        self.top, self._cache, self._searches = top, Cache(top), 0
        self.was_too_slow = False
        self._outputs: dict[tuple[str, ...], str] = {}
        self._texts: dict[str, str | None] = {}
        self._known: dict[tuple[str, ...], Any] = {}

    def git(self, *words: str) -> str:
        """Exit code 1 is git's way to say that it found nothing."""
        if words not in self._outputs:
            import subprocess

            environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            command = [*_GIT, "-C", self.top, f"--work-tree={self.top}", "--literal-pathspecs", *words]
            timeout_s = min(GIT_TIMEOUT_S, origin.current().seconds_left)
            try:
                done = subprocess.run(
                    command, input=b"", capture_output=True, env=environment | _ENVIRONMENT, timeout=timeout_s
                )
            except subprocess.TimeoutExpired:
                self.was_too_slow = True
                raise NoGit from None
            except (OSError, ValueError):
                raise NoGit from None
            if done.returncode not in (0, 1):
                raise NoGit
            self._outputs[words] = done.stdout.decode(errors="replace")
        return self._outputs[words]

    @cached_property
    def _index(self) -> tuple[int, int, int]:
        """Its size, time and inode, which a commit, a pull or a checkout changes."""
        own = ".git" if (link := self._read(".git")) is None else link.strip().removeprefix("gitdir: ")
        try:
            found = os.stat(os.path.join(self.top, own, "index"))
        except (OSError, ValueError):
            return 0, 0, 0
        return found.st_size, found.st_mtime_ns, found.st_ino

    @property
    def is_large(self) -> bool:
        return self._index[0] > LARGE_INDEX_BYTES

    def _kept(self, key: tuple[str, ...], work: Callable[[], _T], *, for_good: bool = False) -> _T:
        """An answer from the cache, until git's index changes. Keys are hashed, so no text of a belief is kept."""
        if key not in self._known:
            name, state = hex_digest(*key), None if for_good else str(self._index)
            try:
                kept_for, answer = orjson.loads(self._cache.get("anchors", name) or b"")
            except (ValueError, TypeError):
                kept_for, answer = "", None
            if kept_for != state:
                self._cache.put("anchors", name, orjson.dumps([state, answer := work()]))
            self._known[key] = answer
        kept: _T = self._known[key]
        return kept

    def commit_of(self, revision: str = "HEAD") -> str:
        """Empty if there is none."""
        return self.git("rev-parse", "--quiet", "--verify", revision + "^{commit}").strip()

    def _head(self) -> str:
        return self._kept(("head",), self.commit_of)

    def knows(self, commit: str) -> bool:
        return bool(commit) and self._kept(("knows", commit), lambda: bool(self.commit_of(commit)))

    # Paths.

    def mode(self, path: str) -> int:
        """0 if nothing is there, or if the way to it leads through a link."""
        whole, mode = self.top, stat.S_IFDIR
        try:
            for part in path.split("/"):
                mode = os.lstat(whole := os.path.join(whole, part)).st_mode if stat.S_ISDIR(mode) else 0
        except (OSError, ValueError):
            return 0
        return mode

    def _read(self, path: str) -> str | None:
        try:
            if stat.S_ISREG(self.mode(path)):
                with open(os.path.join(self.top, path), "rb") as file:
                    return file.read(MAX_FILE_BYTES).decode(errors="replace").replace("\r\n", "\n")
        except OSError:
            pass
        return None

    def text(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = self._read(path) if is_inside(path) else None
        return self._texts[path]

    def _listing(self, commit: str | None) -> str:
        """Each path between NULs. It is not split, since that takes longer than listing it."""
        if (key := ("listing", commit or "")) not in self._known:
            words = ("ls-tree", "-rz", "--name-only", commit) if commit else ("ls-files", "-z")
            self._known[key] = "\0" + self.git(*words)
        return str(self._known[key])

    def paths_like(self, written: str, commit: str | None = None) -> list[str]:
        """The tracked files or folders that are `written`, or failing that end in it."""
        if (key := ("like", written, commit or "")) not in self._known:
            listing, name, found = self._listing(commit), written.removesuffix("/"), dict[str, None]()
            for match in re.finditer(re.escape(name) + ("/" if written.endswith("/") else "[/\0]"), listing):
                if listing[match.start() - 1] in "/\0":
                    found[listing[listing.rfind("\0", 0, match.start()) + 1 : match.end() - 1]] = None
            self._known[key] = [name] if name in found else list(found)
        return list(self._known[key])

    def find_path(self, written: str, commit: str | None = None) -> str | None:
        if commit:
            key = ("path", written, commit)
            return self._kept(key, lambda: next(iter(self.paths_like(written, commit)), None), for_good=True)
        return next(filter(self.mode, self.paths_like(written)), None)

    def find_path_again(self, written: str) -> str | None:
        return next(filter(self.mode, self._kept(("paths", written), lambda: self.paths_like(written))), None)

    def is_left_out(self, path: str) -> bool:
        """Whether it is tracked, but outside a sparse checkout."""
        return self._kept(("sparse", path), lambda: self.git("ls-files", "-t", "--", path).startswith("S "))

    def moved_to(self, path: str, commit: str) -> str | None:
        to = self._kept(("moved", path, commit), lambda: self._moved_to(path, commit)) if self.knows(commit) else None
        return to if to and self.mode(to) else None

    def _moved_to(self, path: str, commit: str) -> str | None:
        """Where git sees a file, or most of a folder, renamed to; or else the one new file of the same name."""
        changes = self.git("diff-index", "--cached", "-M", "-l1000", "-z", "--name-status", "--diff-filter=ADR", commit)
        fields, added, places = iter(changes.split("\0")[:-1]), [], list[str | None]()
        for status in fields:
            old = next(fields)
            new = next(fields) if status.startswith("R") else None
            if status == "A":
                added += [old] if os.path.basename(old) == os.path.basename(path) else []
            elif old == path or old.startswith(path + "/"):
                rest = old.removeprefix(path)
                places.append(new.removesuffix(rest) if new and new.endswith(rest) else None)
        most = max(dict.fromkeys(filter(None, places)), key=places.count, default=None)
        if most and 2 * places.count(most) >= len(places):
            return most
        return added[0] if len(added) == 1 and added[0].endswith("/" + path) and "/" in path else None

    # Names.

    def holds(self, path: str, name: str) -> bool:
        text = self.text(path) or ""
        return any(has_name(_code(line), name) for line in text.split("\n") if name in line)

    def find_in(self, paths: Iterable[str], name: str) -> str | None:
        return next(
            (path for path in paths if "." not in name and not re.search(_PROSE, path) and self.holds(path, name)), None
        )

    def find_names(self, names: Collection[str], commit: str | None = None) -> dict[str, str]:
        """For each name that the tracked code has, one file with it."""
        if commit:
            found = {
                name: self._kept(("name", name, commit), lambda: self._search(names, commit).get(name), for_good=True)  # noqa: B023
                for name in names
            }
            return {name: path for name, path in found.items() if path}
        self._searches += bool(names)
        every = self._every_name if self._searches > MAX_SEARCHES else self._search(names, None)
        return {name: every[name] for name in names if name in every}

    def find_name_again(self, name: str, others: Collection[str]) -> str | None:
        """Also in files that are not tracked yet. The `others` are soon to be asked for, and share the search."""

        def search() -> str | None:
            self._searches += 1
            is_known = self._searches > MAX_SEARCHES and not self.is_large and name in self._every_name
            return self._every_name[name] if is_known else self._search(others, None, is_again=True).get(name)

        if not self.is_large:
            return search()
        # The last answer stands while its file has the name. That it was nowhere stands until a change mentions it.
        key = hex_digest("seen", name)
        since, _, last = (self._cache.get("anchors", key) or b"").decode(errors="replace").partition(" ")
        if self.holds(last, name):
            return last
        path = search() if last or self._is_touched(name, since) else None
        if (answer := f"{self._head()} {path or ''}") != f"{since} {last}":
            self._cache.put("anchors", key, answer.encode())
        return path

    def may_have_lost(self, name: str, commit: str) -> bool:
        """Whether a search is worth its time, for a name that may have been in the commit."""
        key = hex_digest("untouched", name, commit)
        if (since := (self._cache.get("anchors", key) or b"").decode() or commit) == self._head():
            return False
        if not (is_touched := self._is_touched(name, since)):
            self._cache.put("anchors", key, self._head().encode())
        return is_touched

    def _is_touched(self, name: str, since: str) -> bool:
        """Whether it is on a line that differs between a commit and git's index."""
        words = ("diff-index", "--cached", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv", since, "--")
        return self._kept(("touched", name, since), lambda: not self.knows(since) or has_name(self.git(*words), name))

    def _search(self, names: Collection[str], commit: str | None, *, is_again: bool = False) -> dict[str, str]:
        patterns = [word for name in sorted(names) for word in ("-e", name)]
        where = [commit] if commit else ["--untracked"] if is_again else []
        output = self.git(*_GREP, "-F", *patterns, *where, "--") if names else ""
        found: dict[str, str] = {}
        for line in output.split("\n"):
            path, _, text = line.removeprefix(f"{commit}:").partition("\0")
            new = [name for name in names if name not in found and name in text and has_name(_code(text), name)]
            new = [name for name in new if is_again or "." not in name or name in re.findall(_ASSIGNED, text)]
            if new and not re.search(_PROSE, path) and (commit or self.mode(path)):
                found |= dict.fromkeys(new, path)
        return found

    @cached_property
    def _every_name(self) -> dict[str, str]:
        return self._names_in(self._listing(None))

    def _names_in(self, listing: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in reversed(listing.split("\0")):
            if path and not re.search(_PROSE, path) and "\0" not in (text := self._read(path) or ""):
                code = _code(text)
                found |= dict.fromkeys(
                    WORD.findall(code) + HYPHENATED.findall(code) + re.findall(_ASSIGNED, code), path
                )
        return found
