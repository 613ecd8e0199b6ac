"""The speed benchmark's rows for loading and reading a whole store."""

import csv
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.rows import Row, Setting, pail, ratio_row
from bench.stores import Stores, people
from bench.timing import Cost, compile_pail, run
from pail import Memory

# The buffers for sorting and indexing are still filling at these sizes, in a batch as in an import.
MAX_EXTRA_GROWTH_MIB = 16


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
    large = setting.large
    compile_pail()
    (tenth, _), (costs, size_bytes) = _costs(setting.stores, setting.medium), _costs(setting.stores, large)
    batch, sqlite, table = costs["batch"], costs["sqlite"], costs["import"]
    ratio = batch.seconds / sqlite.seconds
    measured = f"{ratio:.2f} times SQLite ({batch.seconds:.1f} s against {sqlite.seconds:.1f} s), {batch.mib:.0f} MiB"
    yield Row(f"`remember --batch` of {large:,}", measured, "2.5 times, 400 MiB", ratio <= 2.5 and batch.mib <= 400)
    yield ratio_row("a CSV `import` of the same facts, against that", table.seconds / batch.seconds, 1.6)
    small_mib, batch_growth_mib = tenth["import"].mib, batch.mib - tenth["batch"].mib
    measured = (
        f"{table.mib:.0f} MiB, and {small_mib:.0f} MiB for a tenth; the batch grows by {batch_growth_mib:.0f} MiB"
    )
    is_met = table.mib - small_mib <= batch_growth_mib + MAX_EXTRA_GROWTH_MIB
    yield Row("... its memory", measured, f"grows as the batch, within {MAX_EXTRA_GROWTH_MIB} MiB", is_met)
    yield Row(
        "... the same file again, against the first time", f"{costs['import again'].seconds / table.seconds:.2f} times"
    )
    for name in ("compact --full", "list", "export", "sync"):
        cost = costs[name]
        growth = cost.seconds / tenth[name].seconds
        measured = f"{cost.seconds:.1f} s, {growth:.1f} times a tenth of it, {cost.mib:.0f} MiB"
        yield Row(f"`{name}` of {large:,}", measured, "linear, 400 MiB", growth <= 12 and cost.mib <= 400)
    yield ratio_row("`list --json` of everything, against `export`", costs["list"].seconds / costs["export"].seconds, 3)
    yield Row(
        "bytes on disk a fact, keyword index included", f"{size_bytes / large:.0f}", "120", size_bytes <= 120 * large
    )
