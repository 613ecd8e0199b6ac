"""A record is accepted, refused and stamped alike, whether it comes alone, in a batch, an import or a text."""

import io
import json
import random
from itertools import count

import pytest

from pail import Memory, Refused
from pail.format.times import later
from pail.store.system import clock

START = "2026-01-01T00:00:00.999995Z"
TEXT = "Said in passing."
GOOD = {
    "subject": ["ana", "Ana ", "Đà"],
    "predicate": ["lives_in", "Lives In", "likes", "dislikes", "undeclared"],
    "value": ["Oslo", "tea", "a longer value, with 3.10"],
    "kind": ["fact", "Decision"],
    "confidence": [1, 1.0, 0.5],
    "observed_at": ["2020-01-01T00:00:00Z", "2021-05-05T10:00:00+02:00", 1_600_000_000],
    "valid_to": ["2040-01-01T00:00:00Z", "never"],
    "source": ["user_stated", "tool_result"],
    "thread": ["t", "u"],
    "meta": [{}, {"a": [1]}],
}
BAD = [" ", True, 7, ["x"], "a\0b", "x\tghp_" + "a1" * 18, "daily_step_goal", "2019-01-01T00:00:00Z"]
STAMPS = dict.fromkeys(["write", "recorded_at", "saw", "via"])  # Their effect is compared in their place.
KEYWORDS = {"observed_at": "at", "valid_to": "until"}


def random_rows(dice, fields, count=8):
    rows = []
    for number in range(count):
        shape = ["subject", "predicate", "value", *dice.sample(fields, dice.randint(0, 2))]
        row = {"id": f"r{number}", **{field: dice.choice(GOOD[field]) for field in shape}}
        if dice.random() < 0.12:
            row[dice.choice(shape)] = dice.choice(BAD)
        rows.append(row)
    return rows


def alone(memory, row):
    if row.get("op") == "define":
        return memory.schema_set(row["predicate"], type=row["type"], cardinality=row["cardinality"], description="")
    return memory.remember(**{KEYWORDS.get(field, field): value for field, value in row.items()})


def as_file(rows):
    return io.BytesIO("".join(json.dumps(row) + "\n" for row in rows).encode())


def refusal(action, *arguments):
    try:
        action(*arguments)
    except Refused as error:
        return error.code


def stored(memory):
    records = memory._store.read(lambda snapshot: [record for _, _, record in snapshot.everything()])
    return {record["id"]: record for record in records if "subject" in record}


def outcome(memory):
    return sorted((belief.id, belief.status, belief.before) for belief in memory.list(ended=True))


@pytest.fixture
def new_memory(tmp_path, monkeypatch):
    """Each has the same past, which for some seeds a fast clock wrote."""
    names = count()

    def make(dice_seed):
        dice = random.Random(dice_seed)
        past = "2026-01-01T00:02:00.000000Z" if dice.random() < 0.3 else "2025-01-01T00:00:00.000000Z"
        monkeypatch.setattr(clock, "now", lambda: past)
        agent = dice.choice(["shared", "scout"])
        memory = Memory.init(tmp_path / str(next(names)), agent=agent, on_warning=lambda message: None)
        memory.remember("ana", "lives_in", "Lima", id="old")
        memory.remember("bo", "timezone", "PET", id="zone", because=["old"])
        monkeypatch.setattr(clock, "now", lambda: START)
        return memory

    return make


@pytest.mark.parametrize("seed", range(80))
def test_single_writes_batches_and_imports_agree(new_memory, monkeypatch, seed):
    dice = random.Random(seed)
    rows = random_rows(dice, list(GOOD)[3:])
    for number, row in enumerate(rows):
        if dice.random() < 0.2:
            row["because"] = [dice.choice(["old", "zone", "absent", f"r{dice.randrange(number + 1)}"])]
        elif dice.random() < 0.05:
            row["id"] = "old"
        elif dice.random() < 0.1:
            kind, predicate = dice.choice(["number", "string"]), dice.choice(["note", "lives_in", "undeclared"])
            rows[number] = {"op": "define", "predicate": predicate, "type": kind, "cardinality": "one"}

    single, accepted = new_memory(seed), []
    for row in rows:
        monkeypatch.setattr(clock, "now", lambda: later(START, len(accepted)))
        if code := refusal(alone, single, row):
            memory = new_memory(seed)
            assert refusal(memory.remember_batch, [*accepted, row]) == code, row
            assert refusal(lambda: memory.import_(as_file([*accepted, row]), format="jsonl")), row  # noqa: B023
            assert len(stored(memory)) == 2
        else:
            accepted.append(row)

    def comparable(memory):
        """A single write cites the newest record of a belief, and a batch the line that it was given."""
        records = {
            name: {**record, "because": "because" in record, **STAMPS} for name, record in stored(memory).items()
        }
        return records, outcome(memory)

    batched, imported = new_memory(seed), new_memory(seed)
    batched.remember_batch(accepted)
    imported.import_(as_file(accepted), format="jsonl")
    assert comparable(single) == comparable(batched) == comparable(imported)
    assert single.schema() == batched.schema() == imported.schema()


@pytest.mark.parametrize("seed", range(15))
def test_the_statements_of_a_text_agree_with_single_writes(new_memory, monkeypatch, seed):
    for row in random_rows(random.Random(seed), ["kind", "confidence", "valid_to"], 4):
        del row["id"]
        single, filed = new_memory(seed), new_memory(seed)
        result = filed.remember_statements(TEXT, [{**row, "evidence": TEXT}])
        row["id"] = result.facts[0]["id"] if result.facts else None
        monkeypatch.setattr(clock, "now", lambda: later(START))  # The note comes first.
        assert [one["code"] for one in result.rejected] == list(filter(None, [refusal(alone, single, row)]))
        one, other = (
            [r for r in stored(m).values() if r["id"] not in ("old", "zone", result.id)] for m in (single, filed)
        )
        apart = {"evidence": "", **STAMPS}
        assert [record | apart for record in one] == [record | apart for record in other]
        assert outcome(single) == [belief for belief in outcome(filed) if belief[0] != result.id]


@pytest.mark.parametrize("way", ["batch", "import", "export"])
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ({"op": "define", "predicate": "note", "type": "string", "cardinality": "one"}, "bad_definition"),
        ({"op": "define", "predicate": "lives_in", "type": "number"}, "hides_values"),
    ],
)
def test_no_line_redefines_what_schema_set_would_not(memory, way, line, code):
    memory.remember_batch([{"text": "a"}, {"text": "b"}, {"subject": "ana", "predicate": "lives_in", "value": "Oslo"}])
    file = as_file([{**line, "id": "d", "recorded_at": "2020-01-01"} if way == "export" else line])
    assert refusal(memory.remember_batch if way == "batch" else memory.import_, file) == code
    assert [belief.value for belief in memory.list()] == ["Oslo", "a", "b"]


def test_a_later_line_may_end_the_reason_of_an_earlier_one(memory):
    place = {"subject": "ana", "predicate": "lives_in"}
    zone = {"subject": "ana", "predicate": "timezone", "value": "CET", "because": ["a"]}
    moved = {**place, "value": "Lima", "observed_at": "2021-01-01"}
    memory.remember_batch([{**place, "id": "a", "value": "Oslo", "observed_at": "2020-01-01"}, zone, moved])
    assert [belief.value for belief in memory.list()] == ["Lima"]


def test_a_skipped_line_that_would_end_its_own_reason_ends_nothing(memory):
    oslo = memory.remember("ana", "lives_in", "Oslo").id
    rows = [{"subject": "ana", "predicate": "lives_in", "value": "Lima", "because": [oslo]}, {"text": "Kept"}]
    assert memory.import_(as_file(rows), skip_bad=True)[1:] == (1, 0, 1)
    assert [belief.value for belief in memory.list()] == ["Oslo", "Kept"]


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    "meta", [{"a": {1}}, {1: "a"}, {"a": 2**70}, nested(300), {"a": "\udcff"}, {"a": float("nan")}]
)
def test_meta_that_json_cannot_hold_is_refused_by_every_way_in(memory, meta):
    codes = {
        refusal(lambda: memory.remember(text="x", meta=meta)),
        refusal(memory.remember_batch, [{"text": "x", "meta": meta}]),
        refusal(lambda: memory.remember_statements("x", [], meta=meta)),
    }
    assert codes in ({"bad_json"}, {"too_deep"}) and memory.recall() == []


def test_on_the_command_line_a_huge_integer_in_meta_is_kept_as_text_and_deep_meta_is_refused(pail):
    pail("remember", "x", "--meta", json.dumps({"a": 2**70}))
    assert pail.json("recall")[0]["meta"] == {"a": str(2**70)}
    assert pail.error("remember", "y", "--meta", json.dumps(nested(300)))["code"] == "too_deep"


def test_a_caller_may_fill_one_dict_again_and_again(memory):
    def rows():
        row = {"meta": {}}
        for number in range(3):
            row["text"], row["meta"]["number"] = f"note {number}", number
            yield row

    memory.remember_batch(rows())
    assert [(belief.value, belief.meta["number"]) for belief in memory.list()] == [(f"note {n}", n) for n in range(3)]


def test_a_file_that_is_all_bad_is_not_read_to_its_end(memory, warnings):
    assert refusal(memory.remember_batch, ({"subject": number} for number in count())) == "bad_subject"
    assert "stopped reading" in warnings[-1]
