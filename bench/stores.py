"""The stores that the speed benchmark reads. Each is made once in the work folder, and reused by later runs."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy
import orjson

from bench.people import facts, name_of
from pail import Memory
from pail.store.indexes import passages
from pail.store.indexes.embedders import Embedder, Floats, open_embedder
from pail.store.indexes.refresh import drop_orphans
from pail.store.indexes.settings import DEFAULT_EMBEDDER
from pail.store.indexes.vector_build import VectorBuild

WAL_FILES = 20
MAX_REAL_VECTORS = 100_000
SYNTHETIC_CENTRES = 2000
SYNTHETIC_NOISE = 0.6  # Against a centre's length of 1, so a vector's cosine with its centre is about 0.86.
# Five facts each, however large the store.
RARE = {"lives_in": "Ushuaia", "daily_step_goal": 99_000, "works_at": "Quartz Guild"}

Draft = dict[str, Any]


def people(count: int) -> Iterator[Draft]:
    chosen = {name_of(count // 5 * share // 6) for share in range(1, 6)}
    for fact in facts(count):
        yield {**fact, "value": RARE.get(fact["predicate"], fact["value"])} if fact["subject"] in chosen else fact


def somebody(count: int, number: int = 0) -> str:
    return name_of(count // 9 + number % (count // 20))


def _notes(count: int) -> Iterator[Draft]:
    yield from ({"subject": "user", "text": f"Note {n}: met {name_of(n)} for coffee"} for n in range(count))
    yield {"subject": "user", "predicate": "lives_in", "value": "Oslo"}


class Stores:
    def __init__(self, work: Path) -> None:
        self.work = work

    def batch_file(self, count: int) -> Path:
        path = self.work / f"facts-{count}.jsonl"
        if not path.exists():
            with open(path.with_suffix(".part"), "wb") as file:
                file.writelines(orjson.dumps(fact) + b"\n" for fact in people(count))
            path.with_suffix(".part").rename(path)
        return path

    def made(self, name: str, records: Iterable[Draft], finish: Callable[[Memory], object] = id) -> Path:
        path, part = self.work / name, self.work / f"{name}.part"
        if not path.exists():
            memory = Memory.init(part)
            if memory.stats()["segments"] == 0:
                memory.remember_batch(records)
            memory.compact(vectors=False)
            finish(memory)
            part.rename(path)
        return path

    def plain(self, count: int) -> Path:
        """Compacted, without vectors."""
        return self.made(f"plain-{count}", people(count))

    def many_notes(self, count: int) -> Path:
        return self.made(f"notes-{count}", _notes(count))

    def many_notes_with_vectors(self, count: int) -> Path:
        return self.made(f"notes-vectors-{count}", _notes(count), Memory.compact)

    def many_corrections(self, count: int) -> Path:
        changes = ({"subject": "user", "predicate": "lives_in", "value": f"City {n}"} for n in range(count))
        return self.made(f"corrections-{count}", changes)

    def with_vectors(self, count: int) -> Path:
        """Real vectors up to 100,000 facts, and clustered synthetic ones above that."""
        return self.made(
            f"vectors-{count}", people(count), Memory.compact if count <= MAX_REAL_VECTORS else _synthesise
        )

    def in_use(self, source: Path) -> Path:
        """A fresh copy with 20 files in the WAL. Files are immutable, so links will do."""
        path = self.work / f"{source.name}.in-use"
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(source, path, copy_function=lambda old, new: Path(new).hardlink_to(old))
        memory = Memory(path)
        for number in range(WAL_FILES - memory.stats()["wal_files"]):
            memory.remember(f"visitor {number}", "lives_in", "Bergen")
        return path


def _synthesise(memory: Memory) -> None:
    """Each vector is the real vector of one of the first facts, plus noise, so that real queries land in clusters."""
    store = memory._store
    snapshot = store.read(lambda snapshot: snapshot)
    real = open_embedder(store, DEFAULT_EMBEDDER)
    texts = [passages.passages(fact, snapshot.schema)[0] for fact in islice(facts(10**6), SYNTHETIC_CENTRES)]
    centres = real.embed(texts).astype(numpy.float32)
    centres /= numpy.linalg.norm(centres, axis=1, keepdims=True)
    dice = numpy.random.default_rng(0)

    def run(texts: Sequence[str]) -> Floats:
        noise = dice.standard_normal((len(texts), centres.shape[1]), numpy.float32) / centres.shape[1] ** 0.5
        return centres[dice.integers(len(centres), size=len(texts))] + SYNTHETIC_NOISE * noise

    for segment in snapshot.segments.values():
        if segment.assertions:
            VectorBuild(store, segment, snapshot.schema, real.key, real.probe).run(
                [], Embedder("", run, is_pinned=True)
            )
    drop_orphans(store)
