"""The speed benchmark's rows for ten times the large store, without vectors. They run only when asked for."""

import shutil
from collections.abc import Iterator

from bench.stores import Setting
from bench.timing import Cost, Row, cost_row, pail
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
        yield cost_row(f"`{name}` of {count:,}", cost, beside=f"{growth:.1f} times a tenth of it")
