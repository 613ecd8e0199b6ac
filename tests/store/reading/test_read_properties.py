"""However records lie in files, every way of reading them agrees with the naive fold.

Blocks and pages are shrunk to a few records, so that small stores take the paths that large ones do.
PAIL_TEST_SEEDS sets how many seeds to try.
"""

import json
import os
import random
import shutil

import pytest

from pail import Memory, Refused
from pail.format.effective import Effective
from pail.format.erasure import erase_fields, selector_of
from pail.format.fold import Fold
from pail.format.records import check_fields, finish, has_subject, touched
from pail.format.schema import Schema
from pail.format.segment import writer
from pail.store.indexes import checkpoints
from pail.store.reading import large_subject, recent, selection, units, view
from pail.store.reading.newest import newest_first
from pail.store.system import clock
from tests.naive_fold import DEFINITIONS, NOW, SUBJECTS, VALUES, comparable, day, key, naive_fold, order, random_records

SEEDS = range(int(os.environ.get("PAIL_TEST_SEEDS", "24")))
RECORDS = 70


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 350)
    monkeypatch.setattr(writer, "BLOCKS_PER_PAGE", 3)
    monkeypatch.setattr(writer, "POSTINGS_PER_PAGE", 8)
    monkeypatch.setattr(units, "MAX_WHOLE_SLOT_BLOCKS", 1)
    monkeypatch.setattr(recent, "RECORDS_PER_BLOCK", 2)
    monkeypatch.setattr(checkpoints, "TAIL_RECORDS", 2)
    monkeypatch.setattr(checkpoints, "RECORDS_PER_FOLD", 9)
    monkeypatch.setattr(clock, "now", lambda: NOW)


def opened(path, agent="shared"):
    return Memory(path, agent=agent, on_warning=lambda message: None)


def replica(path, records, dice):
    """A store of just these records, in WAL files and perhaps a segment."""
    (path / "wal").mkdir(parents=True)
    (path / "pail.json").write_text('{"format": 1}')
    for part in range(3):
        lines = [json.dumps(record) + "\n" for record in records[part::3]]
        (path / "wal" / f"{path.name}-{part}.jsonl").write_text("".join(lines))
        if part and dice.random() < 0.7:
            opened(path).compact(vectors=False)
    return path


def scattered(tmp_path, records, dice):
    """The records, some twice, dealt to replicas that are then joined by sync or by copying."""
    dealt = records + dice.sample(records, 8)
    dice.shuffle(dealt)
    parts = dice.choice([1, 1, 2, 3])
    home, *others = (replica(tmp_path / f"replica{n}", dealt[n::parts], dice) for n in range(parts))
    for other in others:
        if dice.random() < 0.5:
            opened(home).sync(other)
        else:
            shutil.copytree(other, home, dirs_exist_ok=True)
    if dice.random() < 0.4:
        opened(home).compact(full=True, vectors=False)
    return home


def questions(records, dice):
    """Filters, each with the test that a belief must pass."""
    statements = [record for record in records if "value" in record]
    for record in dice.sample(statements, 4):
        since = day(dice.randrange(RECORDS))
        tests = {
            "subject": lambda b, record=record: key(b["subject"]) == key(record["subject"]),
            "predicate": lambda b, record=record: b["predicate"] == record["predicate"],
            "value": lambda b, record=record: key(b["value"]) == key(record["value"]),
            "since": lambda b, since=since: b["since"] >= since,
        }
        for names in (
            ["subject"], ["predicate"], ["value"], ["since"], ["subject", "predicate"], ["predicate", "value"],
            ["subject", "value"], ["predicate", "since"], ["subject", "predicate", "value"],
        ):  # fmt: skip
            yield {name: record.get(name, since) for name in names}, [tests[name] for name in names]
    yield {"min": 2.5, "max": 4}, [lambda b: key(b["value"])[0] == "number" and 2.5 <= b["value"] <= 4]
    yield {"min": "2002-02-02"}, [lambda b: str(b["value"])[:4] in ("2002", "2003")]
    yield {"source": "agent_inferred"}, [lambda b: b["source"] == "agent_inferred"]
    yield {"min_confidence": 0.6}, [lambda b: b["confidence"] >= 0.6]
    yield {}, []


@pytest.mark.parametrize("seed", SEEDS)
def test_every_read_agrees_with_the_naive_fold(tmp_path, seed):
    dice, records = random.Random(seed), random_records(seed, RECORDS)
    home = scattered(tmp_path, records, dice)
    memory = opened(home)
    one, other = day(dice.randrange(RECORDS)), day(dice.randrange(RECORDS))
    for times in ({}, {"as_of": one}, dice.choice([{"known_at": one}, {"as_of": one, "known_at": other}])):
        everyone = naive_fold(records, **times)[0]
        beliefs = [belief for belief in everyone if belief["agent"] == "shared"]
        for filters, tests in questions(records, dice):
            passing = [belief for belief in beliefs if all(test(belief) for test in tests)]
            holding = [belief for belief in passing if belief["status"] == "active"]
            assert comparable(memory.recall(**filters, **times)) == comparable(holding), (filters, times)
            assert comparable(memory.list(ended=True, **filters, **times)) == comparable(passing), (filters, times)
        both = list(Memory(home, agent="coder", with_shared=True).list(ended=True, **times))
        assert comparable(both) == comparable(everyone)
        places = [(key(belief.subject), belief.predicate, belief.since) for belief in both]
        assert places == sorted(places)


@pytest.mark.parametrize("seed", SEEDS)
def test_histories_ids_and_newest_records_agree_with_a_scan(tmp_path, seed):
    dice, records = random.Random(seed), random_records(seed, RECORDS)
    memory = opened(scattered(tmp_path, records, dice))
    events = [event for subject in {key(subject)[1] for subject in SUBJECTS} for event in memory.history(subject)]
    since = day(dice.randrange(RECORDS))
    assert sorted(map(repr, memory.history(since=since))) == sorted(repr(e) for e in events if e.at >= since)
    for predicate in {event.predicate for event in events}:
        whole = [event for event in events if (key(event.subject)[1], event.predicate) == ("ann", predicate)]
        assert memory.history("ann", predicate) == whole

    snapshot = memory._store.read(lambda snapshot: snapshot)
    own = [record for _, _, record in snapshot.scan("shared\0")]
    for predicate in (None, own[0].get("predicate")):
        newest = list(newest_first(snapshot, "shared", predicate))
        assert sorted(map(repr, newest)) == sorted(repr(r) for r in own if predicate in (None, r.get("predicate")))
        assert list(map(touched, newest)) == sorted(map(touched, newest), reverse=True)

    # Search and --because go from one record to its belief.
    looking, held = view.View(snapshot, NOW), [b for b in naive_fold(records)[0] if b["status"] == "active"]
    dice.shuffle(own)
    for record in (record for record in own if "op" not in record):
        said = "shared", key(record["subject"]), record["predicate"], key(record["value"])
        wanted = [
            b
            for b in held
            if record["id"] in b["ids"] and (b["agent"], key(b["subject"]), b["predicate"], key(b["value"])) == said
        ]
        found = looking.belief_of(record)
        assert comparable([found] if found and found.status == "active" else []) == comparable(wanted), record


def entangled(records, dice):
    """The records with reasons, evidence, reviews and erasures added, which the naive fold does not know."""
    statements = [record for record in records if "value" in record]
    odds = {name: dice.choice([0, 0.05, 0.3]) for name in ("because", "evidence", "review", "erase")}
    added = []
    for number, record in enumerate(statements):
        place = {field: record[field] for field in ("agent", "subject", "predicate") if field in record}
        stamp = {"id": f"x{number}", "recorded_at": day(dice.randrange(RECORDS))}
        if dice.random() < odds["because"] and "op" not in record:
            record["because"] = [other["id"] for other in dice.sample(statements, dice.choice([1, 1, 2]))]
        if dice.random() < odds["evidence"]:
            record["evidence"] = {"id": stamp["id"]}
            added.append({**place, **stamp, "subject": dice.choice(SUBJECTS), "predicate": "note", "value": "said"})
            added[-1].update(dice.choice([{}, {"thread": "t"}]))
        elif dice.random() < odds["review"] and record.get("source") == "agent_inferred":
            added.append({**place, **stamp, "op": "reject", "target": record["id"]})
        elif dice.random() < odds["erase"] / 4:
            added.append({**stamp, **erase_fields(selector_of(record)[: dice.choice([2, 3, 4, 4, 4, 4])], "salt")})
    return records + added


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_narrow_reads_agree_with_one_fold_of_everything(tmp_path, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(view, "MAX_CITATIONS_FOLLOWED", dice.choice([2, 2000]))
    if seed % 2:
        monkeypatch.setattr(selection, "MAX_SCANNED_RECORDS", 10)
        monkeypatch.setattr(selection, "MAX_SUBJECT_BLOCKS", 0)
        monkeypatch.setattr(large_subject, "RECORDS_PER_FOLD", 2)
    records = entangled(random_records(seed, RECORDS), dice)
    memory = opened(scattered(tmp_path, records, dice))
    stored = [finish(check_fields(record)) for record in records]
    stored = list(filter(None, map(Effective([r for r in stored if not has_subject(r)]).of, stored)))
    for as_of in (None, day(dice.randrange(RECORDS))):
        beliefs = [b.as_dict() for b in Fold(stored, Schema(stored), NOW, as_of).beliefs if b.agent == "shared"]
        for filters, tests in dice.sample(list(questions(records, dice)), 20):
            passing = [belief for belief in beliefs if all(test(belief) for test in tests)]
            held = [belief for belief in passing if belief["status"] == "active"]
            assert comparable(memory.recall(**filters, as_of=as_of)) == comparable(held), (filters, as_of)
            assert comparable(memory.list(ended=True, **filters, as_of=as_of)) == comparable(passing), (filters, as_of)


def holding(memory):
    return {(key(b.subject), b.predicate, key(b.value), b.thread and b.id): b for b in memory.list()}


@pytest.mark.parametrize("seed", SEEDS)
def test_writes_report_what_the_full_list_shows(tmp_path, seed):
    dice, records = random.Random(seed), random_records(seed, RECORDS)
    memory = opened(scattered(tmp_path, records, dice))
    predicates = sorted({record["predicate"] for record in records if "value" in record})
    for _ in range(12):
        subject, predicate = dice.choice(SUBJECTS[:3]), dice.choice(predicates)
        value, before = dice.choice(VALUES[predicate]), holding(memory)
        place, slot = (key(subject), predicate, key(value), None), (key(subject), predicate)
        action = dice.choice(["state", "state", "guess", "backdate", "value", "id", "predicate"])
        if action in ("state", "guess", "backdate"):
            at = day(dice.randrange(RECORDS) + 0.5) if action == "backdate" else None
            source = "agent_inferred" if action == "guess" else None
            try:
                result = memory.remember(subject, predicate, value, at=at, source=source)
            except Refused as error:
                assert error.code == "wrong_type"
                continue
            after, ended = holding(memory), result.ended
            lost = [belief for where, belief in before.items() if where not in after]
            assert at or result.change != "backdated"
            assert result.change != "pending" or (source and comparable(before.values()) == comparable(after.values()))
            if result.change in ("stated", "replaced", "confirmed"):
                assert place in after
                assert result.change == ("confirmed" if place in before else "replaced" if ended else "stated")
            if at:
                # A statement in the past can also let an old expiry or guess take effect, which it does not report.
                assert {key(value) for value in ended} <= {key(belief.value) for belief in lost}
                continue
        else:
            scheduled = {belief.id for belief in memory.list(ended=True) if belief.status == "scheduled"}
            if action == "id" and before:
                place = dice.choice(list(before))
                if sum(record["id"] == before[place].id for record in records) > 1:
                    continue
                result, named = memory.forget(id=before[place].id), [place]
            elif action == "predicate":
                result, named = memory.forget(subject, predicate, all=True), [p for p in before if p[:2] == slot]
            else:
                result, named = memory.forget(subject, predicate, value), [p for p in before if p[:3] == place[:3]]
            # It also calls off what is scheduled, which no list of what holds has.
            after, ended = holding(memory), [belief.value for belief in result.ended if belief.id not in scheduled]
            lost = [belief for where, belief in before.items() if where not in after]
            assert after.keys() == before.keys() - set(named)
        assert sorted(map(key, ended)) == sorted(key(belief.value) for belief in lost), (action, place)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
@pytest.mark.parametrize("clock_time", [NOW, "1970-01-02T00:00:00.000000Z"], ids=["on_time", "behind"])
def test_a_batch_means_what_its_lines_mean_one_by_one(tmp_path, monkeypatch, seed, clock_time):
    dice, records = random.Random(seed), random_records(seed, 40)
    records = [record for record in records if order(record)[0] < NOW and "valid_to" not in record]
    home = scattered(tmp_path, records, dice)
    single, batched = opened(home), opened(shutil.copytree(home, tmp_path / "copy"))
    monkeypatch.setattr(clock, "now", lambda: clock_time)
    predicates = sorted({record["predicate"] for record in records if "value" in record})
    lines = []
    for _ in range(14):
        predicate = dice.choice(predicates)
        line = {"subject": dice.choice(SUBJECTS[:3]), "predicate": predicate}
        line["value"] = dice.choice(VALUES[predicate][:-1])
        if dice.random() < 0.2:
            line = dict(list(line.items())[: dice.choice([1, 2, 3, 3])])
            single.forget(**line, all="value" not in line)
            line["op"] = "retract"
        else:
            line["source"] = dice.choice([None, None, None, "agent_inferred"])
            single.remember(**line)
        lines.append(line)
    assert batched.remember_batch(lines).stored == len(lines)

    def meaning(memory):
        return {where[:3]: (b.source, sorted(map(key, b.before))) for where, b in holding(memory).items()}

    assert meaning(batched) == meaning(single)
    assert [f for memory in (single, batched) for f in memory.lint() if f.code == "conflict"] == []


def test_a_batch_from_a_slow_clock_keeps_the_order_of_predicates_that_exclude_each_other(tmp_path, monkeypatch):
    memory = Memory.init(tmp_path / "store", on_warning=lambda message: None)
    memory.remember_batch({"op": "define", **one} for one in DEFINITIONS if one["predicate"] in ("lead", "backup"))
    memory.remember("ann", "lead", "cy")
    monkeypatch.setattr(clock, "now", lambda: "1970-01-02T00:00:00.000000Z")
    memory.remember_batch({"subject": "ann", "predicate": name, "value": "bo"} for name in [*["backup"] * 3, "lead"])
    assert [(belief.predicate, belief.value) for belief in memory.recall(subject="ann")] == [("lead", "bo")]
