"""The speed benchmark's rows for loading and reading a whole store."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.rows import Row, Setting, pail
from bench.timing import Cost, run
from pail import Memory


def bulk(setting: Setting) -> Iterator[Row]:
    stores, large = setting.stores, setting.large
    scratch = stores.work / "bulk"
    costs: dict[int, dict[str, Cost]] = {}
    for count in (setting.medium, large):
        shutil.rmtree(scratch, ignore_errors=True)
        store, facts = scratch / "store", stores.batch_file(count)
        Memory.init(store)
        costs[count] = {
            "sqlite": run([sys.executable, Path(__file__).with_name("sqlite_load.py"), facts, scratch / "sqlite"]),
            "batch": pail(store, "remember", "--batch", facts),
        }
        size_bytes = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
        pail(store, "remember", "user", "lives_in", "Oslo")
        costs[count] |= {
            "compact --full": pail(store, "compact", "--full", "--no-vectors"),
            "list": pail(store, "list", keep_output=False),
            "export": pail(store, "export", "--to", "jsonl", keep_output=False),
            "sync": pail(store, "sync", scratch / "copy", "--create"),
        }
    shutil.rmtree(scratch)
    batch, sqlite = costs[large].pop("batch"), costs[large].pop("sqlite")
    ratio = batch.seconds / sqlite.seconds
    measured = f"{ratio:.2f} times SQLite ({batch.seconds:.1f} s against {sqlite.seconds:.1f} s), {batch.mib:.0f} MiB"
    yield Row(f"`remember --batch` of {large:,}", measured, "2.5 times, 400 MiB", ratio <= 2.5 and batch.mib <= 400)
    for name, cost in costs[large].items():
        growth = cost.seconds / costs[setting.medium][name].seconds
        measured = f"{cost.seconds:.1f} s, {growth:.1f} times a tenth of it, {cost.mib:.0f} MiB"
        yield Row(f"`{name}` of {large:,}", measured, "linear, 400 MiB", growth <= 12 and cost.mib <= 400)
    yield Row(
        "bytes on disk a fact, keyword index included", f"{size_bytes / large:.0f}", "120", size_bytes <= 120 * large
    )
