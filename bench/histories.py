"""The speed benchmark's rows for a long past: each command with a hundred times as much of it."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.local import Contenders, writing
from bench.rows import Row, Setting, against_floor, pail
from bench.stores import Draft

MINUTE_S = 60
# What cron wrote each minute, given that minute's time.
SHAPES: dict[str, Callable[[int], Draft]] = {
    "confirmations": lambda at: {"subject": "user", "predicate": "status", "value": "backup running"},
    "corrections": lambda at: {"subject": "user", "predicate": "status", "value": f"backup {at} running"},
    "expired notes": lambda at: {"text": f"backup {at} running", "valid_to": at + MINUTE_S // 2},
}


def _past(shape: str, count: int) -> Iterator[Draft]:
    """One live note, then the shape up to now, and a record from a clock that is a year fast."""
    now = int(time.time())
    yield {"text": "The backup runs on the old laptop", "recorded_at": now - (count + 2) * MINUTE_S}
    for at in range(now - (count + 1) * MINUTE_S, now - MINUTE_S, MINUTE_S):
        yield SHAPES[shape](at) | {"recorded_at": at}
    yield {"subject": "user", "predicate": "mood", "value": "early", "recorded_at": now + 365 * 86400}


def _commands(store: Path, shape: str) -> Contenders:
    is_note = shape == "expired notes"
    last_hour = int(min(segment.stat().st_mtime for segment in store.glob("segments/*.zst"))) - 3600
    said = ["backup running"] if is_note else ["user", "status", "backup running"]
    return {
        "exact `recall`": lambda _: pail(store, "recall", "-s", "user"),
        "keyword `recall`": lambda _: pail(store, "recall", "backup", "--mode", "keyword"),
        "`brief`": lambda _: pail(store, "brief"),
        "`remember`": lambda _: writing(store, "remember", *said),
        "`forget`": lambda _: writing(store, "forget", "user", "note" if is_note else "status", "--all"),
        "`history --since`": lambda _: pail(store, "history", "--since", last_hour),
    }


def long_past(setting: Setting) -> Iterator[Row]:
    counts = (setting.medium // 100, setting.medium)
    for shape in SHAPES:
        stores = [setting.stores.made(f"past-{shape}-{count}", _past(shape, count)) for count in counts]
        short, long = (_commands(setting.stores.in_use(store), shape) for store in stores)
        _, costs = against_floor({f"{name} before": one for name, one in short.items()} | long, setting.rounds)
        ratios = {name: costs[name].seconds / costs[f"{name} before"].seconds for name in long}
        mib = max(cost.mib for name, cost in costs.items() if "keyword" not in name)
        measured = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()) + f"; {mib:.0f} MiB"
        is_met = max(ratios.values()) <= 1.5 and mib <= 37
        yield Row(f"{counts[1]:,} {shape} against {counts[0]:,}", measured, "1.5 times, 37 MiB", is_met)
