"""What a year with an agent leaves: a personal, a private and a team's memory, and the repository that they are about.

All of it is made through the public API, by a clock that runs through the past year. Most beliefs are imported on the
first day, and the past is made one call at a time. The user's own memories are last compacted five weeks before the
end, and the team's never is, so it has a file for each write. The notes are made of about 500 model-written
sentences, so in the largest store each has a hundred near copies, which is hard on the search for later ones.
"""

import os
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from bench.conversation import unrelated
from bench.locomo import read_lines
from bench.pairs import PAIRS
from bench.people import facts, name_of
from pail import Memory, Refused
from pail.format.times import DAY_S, from_microseconds
from pail.format.turns import ASSISTANT, USER, turn_record
from pail.store.system import cache, clock
from pail.store.system.config import PROJECTS_ON


class Size(NamedTuple):
    beliefs: int  # About so many hold at the end.
    steps: int  # Each is one to three writes.

    def __str__(self) -> str:
        return f"{self.beliefs:,}"


WHOLE, MEDIUM, TENTH, LARGE = Size(40, 200), Size(2000, 4000), Size(10_000, 500), Size(100_000, 5000)
# How often each kind of step is taken, out of 100.
SHARES = {
    "note": 16, "fact": 8, "correction": 14, "verdict": 12, "pin": 10, "task": 16, "undo": 10, "forgetting": 3,
    "conclusion": 3, "proposal": 4, "turns": 4,
}  # fmt: skip
MAX_PINS, MAX_TASKS, COMMITS = 5, 3, 50
ABOUT_USER = {
    "lives_in": "Lisbon", "allergic_to": "peanuts", "diet": "vegetarian", "timezone": "Europe/Lisbon",
    "works_at": "Northwind Logistics", "prefers_editor": "Helix",
}  # fmt: skip
PAIRS_USED = 300
_MODELS = Path(cache.cache_root(), "models")


def path_of(number: int) -> str:
    return f"src/part{number % 500}/file{number}.py"


def pairs() -> list[dict[str, str]]:
    """Each has an older note, a later one, and a question about them."""
    return [pair for pair in read_lines(PAIRS / "tuning.jsonl")[:PAIRS_USED] if pair["language"] == "en"]


def new_cache(folder: Path) -> Path:
    """It shares only the model with the user's own."""
    _MODELS.mkdir(parents=True, exist_ok=True)
    (folder / "cache/pail").mkdir(parents=True)
    (folder / "cache/pail/models").symlink_to(_MODELS)
    return folder / "cache"


class Home(NamedTuple):
    """One user's files. Commands run in `repository`, with `environment`."""

    folder: Path

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    @property
    def environment(self) -> dict[str, str]:
        homes = {f"XDG_{name}_HOME": str(self.folder / name.lower()) for name in ("DATA", "CONFIG", "CACHE")}
        return homes | {"HOME": str(self.folder)}

    def git(self, *words: str, given: str = "") -> None:
        how = {"cwd": self.repository, "env": os.environ | self.environment, "input": given.encode()}
        subprocess.run(["git", *words], check=True, capture_output=True, **how)

    @contextmanager
    def memory(self) -> Iterator[Memory]:
        """That of the repository, whose team's memory is made or accepted."""
        if not (self.folder / "cache").exists():
            new_cache(self.folder)
        with mock.patch.dict(os.environ, self.environment):
            yield Memory.init(project=True, directory=self.repository, on_warning=lambda message: None)

    def copy_to(self, folder: Path) -> "Home":
        """A copy that is there already is put back as it was, but for its cache."""
        copy, marker = Home(folder), folder / "copied"
        if marker.exists():
            copy.git("reset", "-q", "--hard", "copied")
            copy.git("clean", "-qfdx")
            shutil.rmtree(folder / "data")
            shutil.copytree(self.folder / "data", folder / "data")
        else:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("cache"))
            copy.git("status")
            copy.git("tag", "copied")
            marker.touch()
        with copy.memory():
            return copy


def lived_in(work: Path, size: Size) -> Home:
    """It is made once in `work`. Run commands in a copy."""
    home = Home(work / f"lived-{size.beliefs}")
    if not (done := home.folder / "done").exists():
        shutil.rmtree(home.folder, ignore_errors=True)
        _set_up(home, files := max(200, size.beliefs // 2))
        behind_us = year_us = 365 * DAY_S * 10**6
        with (
            mock.patch.object(clock, "now", lambda: from_microseconds(time.time_ns() // 1000 - behind_us)),
            home.memory() as memory,
        ):
            (year := _Year(home, memory, size, files)).begin()
            for share in year.live():
                behind_us = int(year_us * (1 - share))
        done.touch()
    return home


def _set_up(home: Home, files: int) -> None:
    home.repository.mkdir(parents=True)
    (home.folder / "config/pail").mkdir(parents=True)
    (home.folder / "config/pail/config.toml").write_text(PROJECTS_ON)
    (home.folder / ".gitconfig").write_text("[user]\nname = Rui\nemail = rui@example.com\n[gc]\nautoDetach = false\n")
    codes = (f"def handle_{number}(order):\n    return order\n" for number in range(files))
    added = "".join(f"M 644 inline {path_of(n)}\ndata {len(code)}\n{code}\n" for n, code in enumerate(codes))
    home.git("init", "-q")
    home.git("remote", "add", "origin", "git@example.com:northwind/shop.git")
    home.git("fast-import", given=f"commit refs/heads/code\ncommitter b <b> 0 +0000\ndata 0\n{added}")
    home.git("checkout", "-q", "code")


class _Year:
    """There is a method for each kind of step."""

    def __init__(self, home: Home, team: Memory, size: Size, files: int) -> None:
        self.home, self.memory, self.size, self.files, self.dice = home, team, size, files, random.Random(0)
        self.own = {name: Memory(directory=home.repository, **{name: True}) for name in ("personal", "private")}
        self.pairs, self.prompts, self.number = pairs(), unrelated(), 0
        self.max_notes = min(size.beliefs // 2 - 10, size.steps // 5)
        self.notes: list[str] = []  # Ids.
        self.pins: list[str] = []
        self.tasks: list[str] = []

    def begin(self) -> None:
        for predicate, value in ABOUT_USER.items():
            self.memory.remember("user", predicate, value)
        if self.size != WHOLE:
            imported = self.size.beliefs - self.max_notes * 5 // 4
            self.own["personal"].remember_batch(facts(imported * 3 // 4))
            self.own["private"].remember_batch({"text": self.text(n=n)} for n in range(imported // 4))
            Memory(directory=self.home.folder).compact()

    def live(self) -> Iterator[float]:
        """It yields how much of the year has gone."""
        steps = self.size.steps
        for number, kind in enumerate(self.dice.choices(list(SHARES), list(SHARES.values()), k=steps)):
            self.number = number
            with suppress(Refused):  # What it names may have ended with its reason.
                getattr(self, kind if len(self.notes) > MAX_PINS else "note")()
            if number == steps * 9 // 10:
                Memory(directory=self.home.folder).compact()
            if (number + 1) % (steps // COMMITS) == 0:
                self.commit()
            yield (number + 1) / steps

    def commit(self) -> None:
        gone, changed = (self.home.repository / path_of(self.dice.randrange(self.files)) for _ in range(2))
        gone.unlink(missing_ok=True)
        changed.write_text(f"def step_{self.number}(order):\n    return None\n")
        self.home.git("add", "-A")
        self.home.git("commit", "-qm", f"Step {self.number}")

    def text(self, pair: dict[str, str] | None = None, side: str = "older", n: int | None = None) -> str:
        """One note in five names code, except for those of an import, where one in a hundred does."""
        file, number = self.dice.randrange(self.files), self.number if n is None else n
        is_on_code = self.dice.random() < (0.2 if n is None else 0.01)
        code = f" (`handle_{file}` in {path_of(file)})" if is_on_code else ""
        return f"{name_of(number)} said: {(pair or self.dice.choice(self.pairs))[side].rstrip('.')}{code}."

    def writer(self) -> Memory:
        """Half of the writes name no memory, and so go to the team's."""
        return self.dice.choice([self.memory, self.memory, *self.own.values()])

    def taken(self) -> str:
        return self.notes.pop(self.dice.randrange(len(self.notes)))

    def keep(self, *ids: str) -> None:
        self.notes += ids
        while len(self.notes) > self.max_notes:
            self.forgetting()

    def note(self) -> None:
        kind, source = self.dice.choice([None] * 8 + ["rule", "decision"]), self.dice.choice([None, "agent_inferred"])
        self.keep(self.writer().remember(text=self.text(), kind=kind, source=source).id)

    def fact(self) -> None:
        service = f"service {self.dice.randrange(self.max_notes // 5)}"
        self.writer().remember(service, "deployment_target", f"host {self.number}")

    def correction(self) -> None:
        self.keep(self.memory.remember(text=self.text(side="later"), replaces=[self.taken()]).id)

    def verdict(self) -> None:
        pair, writer = self.dice.choice(self.pairs), self.writer()
        older, later = (writer.remember(text=self.text(pair, side)).id for side in ("older", "later"))
        both = pair["kind"] == "neighbour"
        self.memory.settle(older, **{"holds_with" if both else "replaced_by": later})
        self.keep(later, *[older] * both)

    def pin(self) -> None:
        self.memory.pin(pinned := self.taken())
        self.pins.append(pinned)
        if len(self.pins) > MAX_PINS:
            self.memory.pin(unpinned := self.pins.pop(0), remove=True)
            self.keep(unpinned)

    def task(self) -> None:
        if self.tasks and self.dice.random() < 0.6:
            part = self.dice.choice(["progress", "next_step"])
            self.memory.remember(self.dice.choice(self.tasks), part, f"Backfill the orders of week {self.number}")
            return
        self.tasks.append(f"migration-{self.number}")
        self.memory.remember(self.tasks[-1], "goal", f"Move table {self.number} to the reporting schema")
        if len(self.tasks) > MAX_TASKS:
            self.memory.forget(self.tasks.pop(0), all=True)

    def undo(self) -> None:
        replaces = self.dice.sample(self.notes, self.dice.randrange(2))
        self.memory.undo(
            (self.memory if replaces else self.writer()).remember(text=self.text(), replaces=replaces).write
        )

    def forgetting(self) -> None:
        self.memory.forget(id=self.taken())

    def conclusion(self) -> None:
        self.memory.remember(name_of(self.number), "likes", "short meetings", because=[self.dice.choice(self.notes)])

    def proposal(self) -> None:
        proposal = self.memory.remember(text=self.text(), replaces=[self.dice.choice(self.notes)], pending=True)
        if self.dice.random() < 0.9:
            self.memory.pending_reject(proposal.id)

    def turns(self) -> None:
        said = {USER: self.dice.choice(self.prompts), ASSISTANT: self.text()} if self.size != WHOLE else {}
        self.memory.remember_batch(filter(None, (turn_record(f"chat {self.number // 99}", *t) for t in said.items())))
