"""The user's projects: a folder for each, outside every repository, with a card that says whose it is.

A path alone does not tell repositories apart: one can move, and another can be cloned where it was.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import orjson

from pail.format.hashing import hex_digest
from pail.store.backends.location import default_location
from pail.store.projects.repository import Repository, is_checkout, read_text

CARD = "project.json"
NAME = r"[a-z0-9-]{1,40}-[0-9a-f]{12}"
_ORIGIN = r'\[remote "origin"\][^\[]*?\burl\s*=\s*(.*)'


class Card(NamedTuple):
    git_dir: str
    # When git wrote the repository's `description`, which it never touches again. 0 if there is none.
    made_ns: int
    inode: int  # Of `git_dir`. 0 if the card came from a backup, and no repository here has claimed it.
    origin: str  # A hash of the URL, which may hold a credential.
    trusted: tuple[str, ...] = ()  # The folders where the user ran `pail init --project`.

    def is_of(self, other: "Card") -> bool:
        """Whether both are of the very same repository, which may have been renamed."""
        is_placed = bool(self.made_ns) or (self.git_dir, self.origin) == (other.git_dir, other.origin)
        return (self.made_ns, self.inode) == (other.made_ns, other.inode) and is_placed

    def passes_to(self, other: "Card") -> bool:
        """Whether `other` is this repository, cloned or restored again in its place."""
        is_alike = self.origin == other.origin and (bool(self.origin) or not self.inode)
        return self.git_dir == other.git_dir and (is_alike or self.made_ns == other.made_ns != 0)

    def to_bytes(self) -> bytes:
        # JSON cannot hold a path that is not UTF-8.
        paths = {"git_dir": _escaped(self.git_dir), "trusted": list(map(_escaped, self.trusted))}
        return orjson.dumps(self._asdict() | paths, option=orjson.OPT_APPEND_NEWLINE)


def _escaped(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def parse_card(data: bytes) -> Card | None:
    try:
        fields = orjson.loads(data)
        git_dir, *trusted = (os.fsdecode(path.encode("latin-1")) for path in (fields["git_dir"], *fields["trusted"]))
        return Card(git_dir, int(fields["made_ns"]), int(fields["inode"]), str(fields["origin"]), tuple(trusted))
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


class Project(NamedTuple):
    folder: str  # Its private store too, once something is written.
    card: Card

    def save(self) -> None:
        from pail.store.system.whole_files import replacing

        for folder in (projects_folder(), self.folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        with replacing(os.path.join(self.folder, CARD), durable=True) as file:
            file.write(self.card.to_bytes())

    def trusts(self, repository: Repository) -> bool:
        return repository.top in self.card.trusted or (bool(self.card.trusted) and is_checkout(repository))


def projects_folder() -> str:
    """Beside the personal store and not in it, so that sharing that one shares no project."""
    return default_location() + "-projects"


def projects(first: str = "") -> Iterator[Project]:
    """Every project, starting with those whose names start with `first`."""
    root = projects_folder()
    try:
        names = os.listdir(root)
    except (FileNotFoundError, NotADirectoryError):
        return
    for name in sorted(names, key=lambda name: (not name.startswith(first), name)):
        try:
            with open(os.path.join(root, name, CARD), "rb") as file:
                card = parse_card(file.read())
        except (FileNotFoundError, NotADirectoryError):
            if not os.path.isdir(os.path.join(root, name)):
                continue
            card = None
        # Without its card a store is still backed up, and still found from where it was made.
        yield Project(os.path.join(root, name), card or Card("", 0, 0, ""))


def project_of(repository: Repository) -> Project:
    """The repository's project. Nothing is made for a new one, but the card of one that moved is put right."""
    card = _card_of(repository)
    start = re.sub(r"[^a-z0-9]+", "-", repository.name.lower())[:40].strip("-") or "project"
    earlier = []
    for known in projects(start):
        if known.card.is_of(card):
            return _updated(known, card._replace(trusted=known.card.trusted))
        if known.card.passes_to(card):
            earlier.append(known)
    if earlier:
        # Its memory passes on. Trust does not, since a fresh clone may hold anything.
        return _updated(max(earlier, key=lambda known: known.card.made_ns), card)
    mark = hex_digest(ascii((card.git_dir, card.made_ns or card.origin)), size_bytes=6)
    return Project(os.path.join(projects_folder(), f"{start}-{mark}"), card)


def _updated(known: Project, card: Card) -> Project:
    project = known._replace(card=card)
    if project != known:
        with suppress(OSError):
            project.save()
    return project


def _card_of(repository: Repository) -> Card:
    made_ns = 0
    with suppress(OSError):
        made_ns = os.stat(os.path.join(repository.git_dir, "description")).st_mtime_ns
    url = re.search(_ORIGIN, read_text(os.path.join(repository.git_dir, "config")))
    origin = hex_digest(ascii(url[1].strip()), size_bytes=8) if url else ""
    return Card(repository.git_dir, made_ns, os.stat(repository.git_dir).st_ino, origin)
