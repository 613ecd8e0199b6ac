import io
import json
import random

import pytest

from pail import Memory, Refused
from pail.store.exchange.formats.okf_lint import lint_bundle

PIECES = [
    *"\0\t\n\r\x1b\x7f\x85\xa0\u2028\u202e\ufeff\U0010ffff \"'`\\,;|=+-@#*_[]()<>&:%$~!{}.",
    *("\r\n", "\n\n", "\n- **a**: b", "\n1. ", "\n---\n", "```", "<br>\n  ", "<!-- {} -->", "-->", "&#10;", "&amp;"),
    *("no", "007", "3.10", "9000", "1,5", "true", "null", "a: b", "---", "#N/A", "2026-01-01", "[x](y.md)", "[[x]]"),
    *("../x", "index", "CON", "log", "Đà Nẵng 🎉", "e\u0301", "ß", "İ", "大阪", "word", "subject", "## Beliefs"),
]


def text(chance, *, nul=True):
    while True:
        pieces = [
            chance.choice(PIECES) if chance.random() < 0.85 else chr(chance.randrange(0x110000))
            for _ in range(chance.choice([1, 1, 2, 3, 8]))
        ]
        made = "".join(pieces).encode(errors="ignore").decode()
        if made.strip() and (nul or "\0" not in made):
            return made


def arbitrary_records(chance):
    subjects = [text(chance, nul=False) for _ in range(25)]
    for _ in range(150):
        predicate = chance.choice(["note", "note", "likes", "lives_in", "free", "größe", "mixed", "knows", "born"])
        value = text(chance)
        if predicate in ("free", "mixed") and chance.random() < 0.5:
            value = chance.choice([True, False, 9000, -5, 1.25, 1.234, 1e300, -0.5, 1.0, 2**64 - 1, 1e-7])
        value = {"knows": chance.choice(subjects), "born": "1990-01-31"}.get(predicate, value)
        record = {"subject": chance.choice(subjects), "predicate": predicate, "value": value}
        extras = {
            "meta": {text(chance): [text(chance), 1.5, None]},
            "kind": text(chance, nul=False),
            "thread": text(chance, nul=False),
            "confidence": chance.random(),
            "source": "tool_result",
            "observed_at": f"2025-0{chance.randint(1, 9)}-01T00:00:00Z",
            "valid_to": "2999-01-01T00:00:00Z",
        }
        yield record | {name: value for name, value in extras.items() if chance.random() < 0.2}


def held(memory):
    """As JSON, in which 1 is neither 1.0 nor true."""
    return sorted(
        json.dumps({**belief.as_dict(), "before": None, "via": None}, sort_keys=True) for belief in memory.list()
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("to", ["jsonl", "csv", "okf"])
def test_arbitrary_text_comes_back(memory, other, tmp_path, to, seed):
    memory.schema_set("mixed", cardinality="many")
    memory.schema_set("knows", type="ref", cardinality="many")
    memory.schema_set("born", type="date")
    memory.remember_batch(arbitrary_records(random.Random(seed)))
    memory.export(tmp_path / "out", to=to)
    assert other.import_(tmp_path / "out").format == to
    assert held(other) == held(memory)
    assert other.import_(tmp_path / "out").stored == memory.import_(tmp_path / "out").stored == 0
    if to == "okf":
        assert {finding.code for finding in lint_bundle(tmp_path / "out")} <= {"orphan"}


def exported(memory, to="jsonl"):
    file = io.BytesIO()
    memory.export(file, to=to)
    return file.getvalue()


def test_json_lines_keep_everything(memory, other, store):
    memory.schema_set("has_pet", type="string", cardinality="many")
    memory.remember("ana", "lives_in", "Oslo", at="2026-01-01")
    memory.remember("ana", "lives_in", "Lima")
    memory.remember("ana", "lives_in", "Bergen", source="agent_inferred")
    memory.remember("ana", "token", "ghp_" + "a" * 36, allow_secret=True)
    memory.remember("ana", "has_pet", "kiwi")
    memory.forget("ana", "has_pet", "kiwi", purge=True)
    Memory(store, agent="bot").remember(text="Mine alone")
    lines = [
        {"op": "rule", "name": "home", "text": "home(X) :- lives_in(X, _).", "recorded_at": 1_700_000_000},
        {"op": "later", "text": "from a newer Pail", "recorded_at": 1_700_000_000},
        {"subject": "bo", "predicate": "p", "value": 1, "extra": [1], "recorded_at": 1_700_000_000},
    ]
    (store / "wal" / "shell.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    data = exported(Memory(store, agent="bot"))
    assert b"kiwi" not in data
    Memory(other.location, agent="someone").import_(io.BytesIO(data))
    assert exported(other) == data
    assert (other.history("ana"), other.schema()) == (memory.history("ana"), memory.schema())


@pytest.mark.parametrize("to", ["jsonl", "csv", "okf"])
@pytest.mark.parametrize("purge", [False, True])
def test_an_old_export_revives_nothing_in_its_own_store(memory, facts, tmp_path, to, purge):
    memory.remember("ana", "likes", "kiwi")
    memory.remember("bo", "likes", "fig")
    memory.export(tmp_path / "out", to=to)
    memory.forget("ana", "likes", "kiwi", purge=purge)
    memory.forget("bo", all=True, purge=purge)
    assert memory.import_(tmp_path / "out").stored == 0
    assert facts() == []


@pytest.mark.parametrize(("to", "file"), [("csv", "out"), ("okf", "out/subjects/ana.md")])
def test_an_edit_to_an_export_is_imported(memory, facts, tmp_path, to, file):
    memory.remember("ana", "lives_in", "Oslo")
    memory.export(tmp_path / "out", to=to)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace("Oslo", "Lima"))
    assert [memory.import_(tmp_path / "out").stored for _ in range(2)] == [1, 0]
    assert facts() == [("ana", "lives_in", "Lima")]


@pytest.mark.parametrize("to", ["csv", "okf"])
def test_changed_starter_predicates_come_back(memory, other, tmp_path, to):
    memory.schema_set("works_at", cardinality="many")
    memory.schema_set("daily_step_goal", type="string")
    for predicate, value in (("works_at", "Acme"), ("works_at", "Beta"), ("daily_step_goal", "9000")):
        memory.remember("ana", predicate, value)
    memory.export(tmp_path / "out", to=to)
    other.import_(tmp_path / "out")
    assert held(other) == held(memory)


def test_an_export_moves_beliefs_to_another_agent(memory, store):
    memory.remember("ana", "lives_in", "Oslo")
    bot = Memory(store, agent="bot")
    assert [bot.import_(io.BytesIO(exported(memory, "csv"))).stored for _ in range(2)] == [1, 0]
    assert [belief.value for belief in bot.recall()] == ["Oslo"]
    assert memory.lint() == []


def test_a_failed_export_leaves_the_old_file(memory, tmp_path, monkeypatch):
    def failing(*arguments):
        yield b"a part\n"
        raise KeyboardInterrupt

    path = tmp_path / "exports" / "out.jsonl"
    path.parent.mkdir()
    path.write_text("old")
    path.chmod(0o600)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pail.store.exchange.formats.jsonl.write", failing)
        memory.export(path)
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("out.jsonl", "old")]
    memory.export(path)
    assert path.read_bytes() == exported(memory) and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["pail.json", "wal/copy.jsonl"])
def test_an_export_cannot_overwrite_the_store(memory, store, name):
    with pytest.raises(Refused, match="part of the store"):
        memory.export(store / name)
