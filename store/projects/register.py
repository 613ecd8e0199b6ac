"""The user's projects: a folder for each, outside every repository, with a card that says whose it is.

A path alone does not tell repositories apart: one can move, and another can be cloned where it was.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import orjson

from pail.format.hashing import hex_digest
from pail.store.backends.location import default_location
from pail.store.system.identity import Identity, hashed, identity_of, is_copy_of, spellings
from pail.store.system.repository import Repository, is_checkout

CARD = "project.json"
NAME = r"[a-z0-9-]{1,40}-[0-9a-f]{12}"


class Card(NamedTuple):
    git_dir: str  # Of one of its clones.
    made_ns: int
    inode: int  # Of `git_dir`. 0 if the card came from a backup, and no repository here has claimed it.
    origin: str
    trusted: tuple[str, ...] = ()  # CLONE:FOLDER for each place where the user ran `pail init --project`.
    clones: tuple[tuple[str, str], ...] = ()  # The mark and the origin of each clone that uses it.
    # The first release wrote it, and the clone that it was made for has not been seen since. That one is known by
    # the first four fields: `made_ns` is the time of git's `description`, and `origin` a hash of the URL as spelled.
    is_old: bool = False

    def was_made_for(self, other: "Card") -> bool:
        """Whether this old card is of the very same clone, which may have been renamed."""
        is_placed = bool(self.made_ns) or (self.git_dir, self.origin) == (other.git_dir, other.origin)
        return self.is_old and (self.made_ns, self.inode) == (other.made_ns, other.inode) and is_placed

    def passes_to(self, other: "Card") -> bool:
        """Whether `other` is this repository, cloned or restored again in its place."""
        is_restored = not (self.inode or self.origin or other.origin)
        is_alike = self.is_old and (self.origin == other.origin != "" or self.made_ns == other.made_ns != 0)
        return self.git_dir == other.git_dir and (is_restored or is_alike)

    def has_origin(self, origin: str) -> bool:
        return bool(origin) and any(origin == known for _, known in self.clones)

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
        clones = tuple((str(clone), str(origin)) for clone, origin in fields.get("clones", ()))
        first = int(fields["made_ns"]), int(fields["inode"]), str(fields["origin"])
        return Card(git_dir, *first, tuple(trusted), clones, bool(fields.get("is_old", True)))
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


class Project(NamedTuple):
    folder: str  # Its private store too, once something is written.
    card: Card
    clone: str = ""  # The mark of the one from which it was found.

    def save(self) -> None:
        from pail.store.system.whole_files import replacing

        for folder in (projects_folder(), self.folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        with replacing(os.path.join(self.folder, CARD), durable=True) as file:
            file.write(self.card.to_bytes())

    def trusts(self, repository: Repository) -> bool:
        tops = [top for clone, _, top in (one.partition(":") for one in self.card.trusted) if clone == self.clone]
        return repository.top in tops or (bool(tops) and is_checkout(repository))

    def trusting(self, *tops: str) -> "Project":
        trusted = (*self.card.trusted, *(f"{self.clone}:{top}" for top in tops))
        return self._replace(card=self.card._replace(trusted=trusted))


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
    """The repository's project. No folder is made for a new one, but a card learns of each clone that uses it."""
    identity = identity_of(repository)
    start = _slug(identity.address.rpartition("/")[2] or repository.name)
    every = []
    for known in projects(start):
        if (identity.clone, identity.origin) in known.card.clones:
            is_there = known.card.is_old or (known.card.inode and os.path.lexists(known.card.git_dir))
            return known._replace(clone=identity.clone) if is_there else _kept(joined(known, repository, identity))
        every.append(known)
    if found := next(_candidates(every, repository, identity), None):
        return _kept(joined(found, repository, identity))
    # The name is the same on each machine. A project that has moved on to another origin keeps the one that it had.
    taken = {known.folder for known in every if known.card.git_dir}
    marks = (hex_digest(identity.origin or identity.clone, str(number), size_bytes=6) for number in count())
    folders = (os.path.join(projects_folder(), f"{start}-{mark}") for mark in marks)
    return joined(Project(next(one for one in folders if one not in taken), Card("", 0, 0, "")), repository, identity)


def _candidates(every: list[Project], repository: Repository, identity: Identity) -> Iterator[Project]:
    """The best first, for a clone that no card lists with the origin that it has now."""
    here = _card_of(repository, identity)
    yield from (one for one in every if (identity.unmarked, identity.origin) in one.card.clones)
    yield from (one for one in every if one.card.was_made_for(here))
    old_mark = hex_digest(ascii((here.git_dir, here.made_ns or here.origin)), size_bytes=6)
    yield from (one for one in every if not one.card.git_dir and one.folder.endswith(old_mark))
    # The origin has changed. The memory follows, unless another clone uses it or the new origin has its own.
    own = [one for one in every if [clone for clone, _ in one.card.clones] == [identity.clone] and not one.card.is_old]
    own = [one for one in own if not is_copy_of(repository, identity, one.card.git_dir)]
    yield from (one for one in own if not one.card.origin)
    newest_first = sorted(every, key=lambda one: -one.card.made_ns)
    yield from (one for one in newest_first if one.card.is_old and one.card.passes_to(here))
    yield from (one for one in every if one.card.has_origin(identity.origin))
    urls = spellings(identity)
    yield from (one for one in newest_first if one.card.is_old and one.card.origin in urls)
    yield from own
    yield from (one for one in newest_first if one.card.passes_to(here))


def joined(known: Project, repository: Repository, identity: Identity) -> Project:
    """With this clone on its card. Trust never passes from another clone, since a fresh one may hold anything."""
    card, here = known.card, _card_of(repository, identity)
    others = (one for one in card.clones if one[0] not in (identity.clone, identity.unmarked))
    trusted = (re.sub(f"^{identity.unmarked}:", f"{identity.clone}:", one) for one in card.trusted)
    card = card._replace(clones=(*others, (identity.clone, identity.origin)), trusted=tuple(trusted))
    is_first = card.was_made_for(here)
    if is_first or not card.is_old or not card.inode or card.git_dir == here.git_dir:
        card = here._replace(origin=identity.origin, trusted=card.trusted, clones=card.clones)
    tops = [top for top in card.trusted if is_first and os.path.isabs(top)]
    return Project(known.folder, card, identity.clone).trusting(*tops)


def _kept(project: Project) -> Project:
    with suppress(OSError):
        project.save()
    return project


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "project"


def _card_of(repository: Repository, identity: Identity) -> Card:
    """As the first release would have written it."""
    return Card(repository.git_dir, identity.made_ns, os.stat(repository.git_dir).st_ino, hashed(identity.url))
