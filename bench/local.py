"""The speed benchmark's rows for a directory."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bench.people import TOPICS
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.stores import RARE, somebody
from bench.timing import Cost
from pail import Memory

SMALL = 1000
Contenders = dict[str, Callable[[int], Cost]]


def question(count: int, number: int) -> str:
    questions = [text for topic in TOPICS.values() for text in topic.questions]
    return questions[number * 7 % len(questions)].format(somebody(count, number * 37))


def writing(store: Path, *arguments: object, keep_output: bool = True) -> Cost:
    """Take the new file out again, so that every round starts from the same store."""
    before = set(store.glob("wal/*"))
    cost = pail(store, *arguments, keep_output=keep_output)
    for file in set(store.glob("wal/*")) - before:
        file.unlink()
    return cost


def exact_commands(store: Path, subject: str) -> Contenders:
    return {
        "recall": lambda _: pail(store, "recall", "-s", subject, "-p", "lives_in"),
        "history": lambda _: pail(store, "history", subject, "lives_in"),
        "remember": lambda _: writing(store, "remember", subject, "lives_in", "Tromsø"),
        "forget": lambda _: writing(store, "forget", subject, "lives_in", "--all"),
    }


def exact(setting: Setting) -> Iterator[Row]:
    stores, large = setting.stores, setting.large
    contenders: Contenders = {}
    for count in (SMALL, large):
        contenders |= {
            f"{n} {count}": c for n, c in exact_commands(stores.in_use(stores.plain(count)), somebody(count)).items()
        }
    floor_s, costs = against_floor(contenders, setting.rounds)
    yield Row("F", f"{floor_s * 1000:.0f} ms")
    names = ("recall", "history", "remember", "forget")
    for name in names:
        yield process_row(f"exact `{name}` at {large:,}", costs[f"{name} {large}"], floor_s, 1.4, 37)
    growth = max(costs[f"{name} {large}"].seconds / costs[f"{name} {SMALL}"].seconds for name in names)
    yield ratio_row(f"... the worst of these, against {SMALL:,}", growth, 1.15)


def skewed(setting: Setting) -> Iterator[Row]:
    stores, count = setting.stores, setting.medium
    notes, corrections = stores.in_use(stores.many_notes(count)), stores.in_use(stores.many_corrections(count))
    note = Memory(notes).recall("Note 77", mode="keyword")[0]
    on_notes = exact_commands(notes, "user") | {
        "remember NOTE": lambda _: writing(notes, "remember", "One more note"),
        "forget --id": lambda _: writing(notes, "forget", "--id", note.id),
    }
    on_corrections = {name: one for name, one in exact_commands(corrections, "user").items() if name != "history"}
    for shape, contenders in (("notes", on_notes), ("corrections of one fact", on_corrections)):
        floor_s, costs = against_floor(contenders, setting.rounds)
        name = max(costs, key=lambda name: costs[name].seconds)
        yield process_row(f"a subject with {count:,} {shape}: the slowest, `{name}`", costs[name], floor_s, 1.6)


def filters(setting: Setting) -> Iterator[Row]:
    large = setting.large
    store = setting.stores.in_use(setting.stores.plain(large))
    contenders: Contenders = {
        "keyword `recall`": lambda number: pail(store, "recall", question(large, number), "--mode", "keyword"),
        "predicate and value": lambda _: pail(store, "recall", "-p", "lives_in", "--value", RARE["lives_in"]),
        "a range": lambda _: pail(store, "recall", "-p", "daily_step_goal", "--min", 50_000),
        "backlinks (`show`)": lambda _: pail(store, "show", RARE["works_at"]),
        "`brief`": lambda _: pail(store, "brief"),
    }
    floor_s, costs = against_floor(contenders, setting.rounds)
    yield process_row(f"keyword `recall` at {large:,}", costs.pop("keyword `recall`"), floor_s, 2, 200)
    yield process_row(f"`brief` at {large:,}", costs.pop("`brief`"), floor_s, 0)._replace(target="", met=None)
    yield from (process_row(f"{name}, 5 of {large:,}", cost, floor_s, 2.5) for name, cost in costs.items())
