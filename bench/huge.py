"""The speed benchmark's rows for ten times the large store, without vectors. They run only when asked for."""

import shutil
from collections.abc import Iterator

from bench.local import SMALL, exact_commands, question
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.stores import somebody
from bench.timing import Cost
from pail import Memory


def huge(setting: Setting) -> Iterator[Row]:
    stores, count = setting.stores, 10 * setting.large
    store, costs = stores.work / "huge", dict[int, dict[str, Cost]]()
    for size in (setting.large, count):
        shutil.rmtree(store, ignore_errors=True)
        Memory.init(store)
        costs[size] = {"remember --batch": pail(store, "remember", "--batch", stores.batch_file(size))}
        pail(store, "remember", "user", "lives_in", "Oslo")
        costs[size]["compact --full"] = pail(store, "compact", "--full", "--no-vectors")
    for name, cost in costs[count].items():
        growth = cost.seconds / costs[setting.large][name].seconds
        measured = f"{cost.seconds:.0f} s, {growth:.1f} times a tenth of it, {cost.mib:.0f} MiB"
        yield Row(f"`{name}` of {count:,}", measured, "linear, 400 MiB", growth <= 12 and cost.mib <= 400)

    store = stores.in_use(store)
    small = exact_commands(stores.in_use(stores.plain(SMALL)), somebody(SMALL))
    contenders = {f"small {name}": one for name, one in small.items()} | exact_commands(store, somebody(count))
    contenders["keyword"] = lambda number: pail(store, "recall", question(count, number), "--mode", "keyword")
    floor_s, quick = against_floor(contenders, setting.rounds)
    for name in small:
        ratio = quick[name].seconds / quick[f"small {name}"].seconds
        yield ratio_row(f"exact `{name}` at {count:,}, against {SMALL:,}", ratio, 1.15)
    yield process_row(f"keyword `recall` at {count:,}", quick["keyword"], floor_s, 2)
