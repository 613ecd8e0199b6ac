"""On long, mixed histories every shortcut agrees with the naive fold, and the records read do not grow with the past.

PAIL_TEST_SEEDS sets how many seeds to try.
"""

import json
import random
import shutil
from datetime import timedelta

import pytest

from pail import Memory
from pail.format import fold
from pail.format.segment import writer
from pail.format.segment.reader import Segment
from pail.store.indexes import checkpoints
from pail.store.reading import recent, units
from pail.store.system import clock
from tests.naive_fold import DEFINITIONS, NEVER, START, comparable, key, naive_fold
from tests.store.reading.test_read_properties import SEEDS, opened

VALUES = {
    "city": ["Oslo", "Lima", "Kyiv"],
    "tag": ["a", "b"],
    "likes": ["tea"],
    "dislikes": ["tea"],
    "note": ["hi", "yo"],
}


def minute(number):
    return (START + timedelta(minutes=number)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def long_history(dice):
    """Runs of confirmations, corrections and expiring values, with a few odd records before, among and after them."""
    records, time = [], 0
    predicates = dice.choice([["city"], ["city"], ["note"], ["tag"], ["likes", "dislikes"], list(VALUES)])

    def add(at, **fields):
        records.append({"id": f"r{len(records)}", "subject": "ann", **fields, "recorded_at": minute(at)})

    for _ in range(dice.randint(2, 6)):
        predicate, shape = dice.choice(predicates), dice.choice(["same", "same", "changing", "distinct", "forgetting"])
        value, life = dice.choice(VALUES[predicate]), dice.choice([0, 0, 1, 5, 90])
        more = dice.choice([{}, {}, {}, {"source": "tool_result"}, {"source": "agent_inferred"}, {"thread": "t"}])
        for _ in range(dice.choice([2, 15, 40])):
            time += 2
            said = {"changing": dice.choice(VALUES[predicate]), "distinct": f"v{time}"}.get(shape, value)
            add(time, predicate=predicate, value=said, **more, **{"valid_to": minute(time + life)} if life else {})
            if shape == "forgetting":
                add(
                    time + 1,
                    op="retract",
                    predicate=predicate,
                    **dice.choice([{"value": said}, {"target": records[-1]["id"]}]),
                )
    for number in range(dice.choice([0, 1, 2, 5])):
        at, other = dice.randrange(time + 4) + 0.1 + number / 100, dice.choice(records)
        said = {"predicate": other.get("predicate", "city"), "value": other.get("value", "Oslo")}
        odd = [
            said | {"value": dice.choice(VALUES[said["predicate"]])},
            said | {"value": 7},
            said | {"source": "agent_inferred", "value": dice.choice(VALUES[said["predicate"]])},
            said | {"valid_to": dice.choice([minute(at + dice.choice([1, 9, 30])), NEVER])},
            said | {"observed_at": minute(at + dice.choice([7, 30, 10**6]))},
            said | {"op": "retract"},
            said | {"id": other["id"], **({"op": "retract"} if "op" in other else {})},
            {"op": "retract", "predicate": said["predicate"], "target": other["id"]},
            {"op": "retract", "predicate": said["predicate"]},
            {"op": "retract"},
        ]
        add(dice.choice([at, at, at, at + 10**7]) if (fields := dice.choice(odd)) is odd[0] else at, **fields)
    defined = [{"id": f"d{n}", "op": "define", **one, "recorded_at": minute(-1)} for n, one in enumerate(DEFINITIONS)]
    return defined + records, time


def stored(path, records, dice):
    """In a few segments, which follow each other in time or overlap, and a WAL."""
    cut = dice.randrange(len(records) // 2, len(records) + 1)
    parts = dice.choice([[records], [records[: cut // 2], records[cut // 2 :]], [records[::2], records[1::2]]])
    parts = dice.choice([[*parts, []], [records[:cut], records[cut:]]])
    for number, part in enumerate(parts):
        (path / str(number) / "wal").mkdir(parents=True)
        (path / str(number) / "pail.json").write_text('{"format": 1}')
        (path / str(number) / "wal" / f"{number}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in part))
        if part is not parts[-1]:
            opened(path / str(number)).compact(vectors=False)
        shutil.copytree(path / str(number), path / "all", dirs_exist_ok=True)
    if dice.random() < 0.7:
        checkpoints.refresh_checkpoints(opened(path / "all")._store)
    return opened(path / "all")


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_every_shortcut_agrees_with_the_naive_fold(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 450)
    monkeypatch.setattr(units, "MAX_WHOLE_SLOT_BLOCKS", 1)
    monkeypatch.setattr(recent, "RECORDS_PER_BLOCK", 2)
    monkeypatch.setattr(checkpoints, "TAIL_RECORDS", seed % 5 + 1)
    monkeypatch.setattr(checkpoints, "RECORDS_PER_FOLD", 12)
    dice = random.Random(seed)
    records, end = long_history(dice)
    now = minute(end + dice.choice([0.5, 3, 50, 500]))
    monkeypatch.setattr(clock, "now", lambda: now)
    memory = stored(tmp_path, records, dice)
    statements = [record for record in records if "value" in record and "op" not in record]

    for as_of in (None, minute(dice.randrange(end) + 0.5)):
        holding = [belief for belief in naive_fold(records, now, as_of)[0] if belief["status"] == "active"]
        said = dice.choice(statements) | {"subject": "ann"}
        for names in (
            [],
            ["subject"],
            ["predicate"],
            ["value"],
            ["subject", "predicate"],
            ["subject", "predicate", "value"],
        ):
            passing = [belief for belief in holding if all(key(belief[name]) == key(said[name]) for name in names)]
            assert comparable(memory.recall(**{name: said[name] for name in names}, as_of=as_of)) == comparable(
                passing
            ), (names, as_of)

    beliefs = naive_fold(records, now)[0]
    successors = {old["id"]: belief for belief in beliefs for old in belief["replaced"]}
    for record in dice.sample(statements, min(6, len(statements))):
        own = [b for b in beliefs if record["id"] in b["ids"] and key(b["value"]) == key(record["value"])]
        found = memory._store.view(lambda view, r=record: (view.belief_of(r), view.holding_in_place_of(r)))
        held = [belief for belief in own if belief["status"] == "active"]
        assert comparable([found[0]] if found[0] and found[0].status == "active" else []) == comparable(held), record
        last = own[0] if own and not own[0]["forgotten"] and (held or own[0]["valid_to"] > now) else None
        while last and last["status"] == "replaced":
            last = successors[last["id"]]
        assert (found[1] and found[1].id) == (last["id"] if last and last["status"] == "active" else None), record

    since = minute(dice.choice([end - 5, dice.randrange(end)]) + 0.5)
    whole = sorted(repr(event) for event in memory.history("ann") if event.at >= since)
    assert (
        sorted(map(repr, memory.history(since=since))) == sorted(map(repr, memory.history("ann", since=since))) == whole
    )


def heartbeat(number, **more):
    return {"subject": "user", "predicate": "status", "value": "alive", **more}


SHAPES = {
    "confirmations": heartbeat,
    "renewals": lambda number: heartbeat(number, valid_to=minute(number + 200)),
    "beats that expire": lambda number: heartbeat(number, valid_to=minute(number + 0.5)),
    "corrections": lambda number: heartbeat(number, value=f"alive {number}"),
    "one note": lambda number: {"text": "alive"},
    "expired notes": lambda number: {"text": f"alive {number}", "valid_to": minute(number + 1)},
}
COMMANDS = {
    "recall a subject": lambda memory: memory.recall(subject="user"),
    "recall a predicate": lambda memory: memory.recall(predicate="status") + memory.recall(predicate="note"),
    "recall everything": lambda memory: memory.recall(),
    "search": lambda memory: memory.recall("alive", mode="keyword"),
    "brief": lambda memory: memory.brief(),
    "history": lambda memory: memory.history(since="1h"),
    "remember": lambda memory: (memory.remember("user", "status", "alive"), memory.remember(text="alive")),
    "forget": lambda memory: memory.forget("user", all=True),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_records_read_do_not_grow_with_the_past(tmp_path, monkeypatch, shape):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 1500)
    end, lines, counts = 20_000, [], {}
    parse = Segment.parse
    monkeypatch.setattr(Segment, "parse", lambda self, some: lines.extend(found := parse(self, some)) or found)
    for size in (1200, 6000):  # Both are more than a brief looks through.
        monkeypatch.setattr(clock, "now", lambda: minute(end + 2))
        past = [SHAPES[shape](n) | {"recorded_at": minute(n)} for n in range(end - size, end)]
        ahead = {"subject": "user", "predicate": "mood", "value": "early", "recorded_at": minute(end + 4)}
        live = {"text": "Still alive", "recorded_at": minute(end - size - 1)}
        Memory.init(tmp_path / str(size), on_warning=lambda message: None).remember_batch([live, *past, ahead])
        for name, command in COMMANDS.items():
            lines.clear()
            assert command(opened(tmp_path / str(size)))
            counts.setdefault(name, []).append(len(lines))
    assert {name: pair for name, pair in counts.items() if pair[1] > 1.5 * pair[0] + 50} == {}


def replace_a_note(memory, times):
    notes = [{"id": f"n{n}", "text": f"Deploys go to host {n}", "recorded_at": minute(n)} for n in range(times)]
    ending = {"op": "retract", "subject": "user", "predicate": "note"}
    ends = [ending | {"target": f"n{n - 1}", "replaced_by": f"n{n}", "recorded_at": minute(n)} for n in range(1, times)]
    memory.remember_batch(notes + ends)


def set_progress(memory, times):
    said = {"subject": "deploys", "predicate": "progress"}
    memory.remember_batch(said | {"value": f"deploys go to host {n}", "recorded_at": minute(n)} for n in range(times))


def undo_a_batch(memory, times):
    memory.remember(text="Deploys go to host 0")
    memory.remember_batch({"text": f"Deploys go to host {number}"} for number in range(1, 5 * times))
    memory.undo(last=True)


@pytest.mark.parametrize("make_past", [replace_a_note, set_progress, undo_a_batch])
def test_a_search_or_a_check_folds_no_more_after_a_long_past(tmp_path, monkeypatch, make_past):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 1500)
    in_order, folded, costs = fold.in_order, [], []
    monkeypatch.setattr(fold, "in_order", lambda records: folded.append(len(records)) or in_order(records))
    for times in (300, 3000):
        make_past(memory := Memory.init(tmp_path / str(times)), times)
        memory.compact()
        folded.clear()
        assert len(opened(tmp_path / str(times)).recall("where do deploys go")) == 1
        opened(tmp_path / str(times)).remember(text="Deploys go to a new host", check=True)
        costs.append(sum(folded))
    assert costs[1] <= 1.5 * costs[0] + 50
