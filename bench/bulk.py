"""The speed benchmark's rows for loading and reading a whole store."""

import csv
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.people import facts as people
from bench.stores import Setting, Stores
from bench.timing import Cost, Row, compile_pail, cost_row, pail, run
from pail import Memory


def _write_table(path: Path, count: int) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["subject", "predicate", "value"])
        writer.writeheader()
        writer.writerows(people(count))


def _costs(stores: Stores, count: int) -> tuple[dict[str, Cost], int]:
    """What each command costs with `count` facts, and how many bytes a batch of them takes."""
    scratch = stores.work / "bulk"
    shutil.rmtree(scratch, ignore_errors=True)
    store, imported, facts, table = scratch / "store", scratch / "imported", stores.batch_file(count), scratch / "a.csv"
    Memory.init(store)
    Memory.init(imported)
    _write_table(table, count)
    costs = {
        "sqlite": run([sys.executable, Path(__file__).with_name("sqlite_load.py"), facts, scratch / "sqlite"]),
        "batch": pail(store, "remember", "--batch", facts),
        "import": pail(imported, "import", table),
        "import again": pail(imported, "import", table),
    }
    size_bytes = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    pail(store, "remember", "user", "lives_in", "Oslo")
    costs |= {
        "compact --full": pail(store, "compact", "--full", "--no-vectors"),
        "list": pail(store, "list", keep_output=False),
        "export": pail(store, "export", "--to", "jsonl", keep_output=False),
        "sync": pail(store, "sync", scratch / "copy", "--create"),
    }
    shutil.rmtree(scratch)
    return costs, size_bytes


def bulk(setting: Setting) -> Iterator[Row]:
    compile_pail()
    costs, size_bytes = _costs(setting.stores, setting.large)
    yield from (cost_row(f"{setting.large:,} facts: {name}", cost) for name, cost in costs.items())
    yield Row("bytes on disk a fact, keyword index included", beside=f"{size_bytes / setting.large:.0f}")
