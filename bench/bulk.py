"""The speed benchmark's rows for loading a large store, and for the commands that read all of a lived-in one."""

import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.lived_in import LARGE, TENTH, Home, lived_in
from bench.people import facts
from bench.stores import Setting
from bench.timing import PAIL, Cost, Row, compile_pail, cost_row, run
from pail import Memory

_MEMORIES = ("personal", "private", "project")


def _loading(setting: Setting, scratch: Path) -> Iterator[Row]:
    def pail(store: str, *words: str | Path) -> Cost:
        return run([PAIL, "--store", store, *words], cwd=scratch)

    count, lines = setting.large, setting.stores.batch_file(setting.large)
    with open(scratch / "facts.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["subject", "predicate", "value"])
        writer.writeheader()
        writer.writerows(facts(count))
    Memory.init(scratch / "store")
    Memory.init(scratch / "imported")
    sqlite = run([sys.executable, Path(__file__).with_name("sqlite_load.py"), lines, scratch / "sqlite"])
    yield cost_row(f"{count:,} facts into SQLite with FTS5", sqlite)
    batch = pail("store", "remember", "--batch", lines)
    size_bytes = sum(file.stat().st_size for file in (scratch / "store").rglob("*") if file.is_file())
    beside = f"{batch.seconds / sqlite.seconds:.2f} times SQLite; {size_bytes / count:.0f} bytes a fact on disk"
    yield cost_row("... by `remember --batch`", batch, beside=beside)
    yield cost_row("... by `import` of CSV", pail("imported", "import", "facts.csv"))
    pail("store", "remember", "user", "lives_in", "Oslo")
    yield cost_row("`compact --full` of those", pail("store", "compact", "--full", "--no-vectors"))
    yield cost_row("`sync` to a new folder", pail("store", "sync", "copy", "--create"))


def _upkeep(home: Home) -> dict[str, Cost]:
    """Each command covers all three memories."""

    def pail(*words: str | Path) -> Cost:
        return run([PAIL, *words], home.environment, cwd=home.repository, keep_output=False)

    def export(to: str) -> Cost:
        costs = [pail("export", f"--{one}", "--to", to, home.folder / f"{one}.{to}") for one in _MEMORIES]
        return Cost(sum(cost.seconds for cost in costs), max(cost.mib for cost in costs))

    return {
        "`lint`": pail("lint"),
        "`export` as JSON Lines": export("jsonl"),
        "`export` as CSV": export("csv"),
        "`export` as a page": pail("export", home.folder / "page.html"),
        "`maintain`": pail("maintain"),
        "`maintain` again": pail("maintain"),
    }


def bulk(setting: Setting) -> Iterator[Row]:
    compile_pail()
    work = setting.stores.work
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        yield from _loading(setting, Path(scratch))
        tenth, large = (
            _upkeep(lived_in(work, size).copy_to(Path(scratch, str(size.beliefs)))) for size in (TENTH, LARGE)
        )
    for what, cost in large.items():
        yield cost_row(f"{what}, at {LARGE}", cost, beside=f"{cost.seconds / tenth[what].seconds:.1f} times {TENTH}")
