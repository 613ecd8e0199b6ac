"""Plain stores and files of invented facts. Each is made once in the work folder, and reused by later runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from bench.people import facts
from pail import Memory

Draft = dict[str, Any]


class Stores(NamedTuple):
    work: Path

    def batch_file(self, count: int) -> Path:
        path = self.work / f"facts-{count}.jsonl"
        if not path.exists():
            with open(path.with_suffix(".part"), "wb") as file:
                file.writelines(orjson.dumps(fact) + b"\n" for fact in facts(count))
            path.with_suffix(".part").rename(path)
        return path

    def made(self, name: str, records: Iterable[Draft]) -> Path:
        """Compacted, without vectors."""
        path, part = self.work / name, self.work / f"{name}.part"
        if not path.exists():
            memory = Memory.init(part)
            if memory.stats()["segments"] == 0:
                memory.remember_batch(records)
            memory.compact(vectors=False)
            part.rename(path)
        return path

    def plain(self, count: int) -> Path:
        return self.made(f"plain-{count}", facts(count))


class Setting(NamedTuple):
    """What each section of the speed benchmark is given."""

    stores: Stores
    large: int  # Facts in a batch.
    rounds: int
