import os
import random
import tempfile

import pytest

from pail import Memory, Refused


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def ana(memory):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "pet", "cat")
    memory.remember("ana", text="Rows on Sundays", thread="chat", kind="habit")


def values(memory):
    return [belief.value for belief in memory.list()]


def test_additions_changes_and_deletions_are_one_write(memory, ana, store):
    def change(text):
        assert text.endswith("\n[ana]\nlives_in: Oslo\npet: cat\n- Rows on Sundays\n")
        return text.replace("Oslo", "Lima").replace("pet: cat\n", "").replace("Sun", "Mon") + "[bo]\nShoe size: 44\n"

    files = set((store / "wal").iterdir())
    assert [(one.change, one.value, one.was) for one in memory.edit(change).changes] == [
        ("replaced", "Rows on Mondays", "Rows on Sundays"),
        ("replaced", "Lima", "Oslo"),
        ("removed", "cat", None),
        ("added", 44, None),
    ]
    assert [(b.value, b.before, b.kind, b.thread) for b in memory.list()] == [
        ("Lima", ["Oslo"], "fact", None),
        ("Rows on Mondays", ["Rows on Sundays"], "habit", "chat"),
        (44, [], "fact", None),
    ]
    assert len(set((store / "wal").iterdir()) - files) == 1
    assert [finding.code for finding in memory.lint()] == ["undeclared_predicate"]


def test_only_the_subject_and_the_agent_are_shown(memory, ana, store):
    memory.remember("bo", "pet", "dog")
    Memory(store, agent="helper").remember("bo", "pet", "fish")
    memory.edit(lambda text: "[bo]\n", "bo")
    assert values(memory) == ["Oslo", "Rows on Sundays", "cat"]
    assert values(Memory(store, agent="helper")) == ["fish"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "",
        lambda text: "# only a comment\n\n",
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: "[Ana]\n* Rows on Sundays\nPet:cat\nlives in:   Oslo",
    ],
)
def test_an_unchanged_or_emptied_list_changes_nothing(memory, ana, change):
    revision = memory.revision()
    assert memory.edit(change).changes == []
    assert memory.revision() is revision


def test_odd_text_survives(memory):
    chance = random.Random(1)
    parts = [
        "a",
        "\n",
        "\n\n",
        " ",
        "  ",
        "\t",
        "\r",
        "#",
        "- ",
        "[",
        "]",
        '"',
        "\\",
        ": ",
        "1",
        "\u2028",
        "\x1b",
        "é😀",
    ]
    texts = {"".join(chance.choices(parts, k=chance.randint(1, 6))) for _ in range(400)} | {"9000", "true", '"q"'}
    texts = sorted(text for text in texts if text.strip())
    rows = [{"subject": text, "predicate": name, "value": text} for text in texts for name in ("note", "odd")]
    memory.remember_batch([*rows, {"subject": "n", "predicate": "odd", "value": 1.5}])
    assert [one.value for one in memory.edit(lambda text: text + "[new]\n- one\n\n    two\n").changes] == [
        "one\n\n  two"
    ]


def test_capitals_and_types_can_be_corrected(memory):
    memory.remember("ana", "lives_in", "oslo")
    memory.remember("ana", "zip", 9000)
    memory.edit(lambda text: text.replace("oslo", "Oslo").replace("9000", '"9000"'))
    assert values(memory) == ["Oslo", "9000"]


def test_a_long_list_is_one_write_too(memory):
    memory.remember_batch({"subject": f"s{n}", "predicate": "lives_in", "value": "Oslo"} for n in range(150))
    assert len(memory.edit(lambda text: text.replace("Oslo", "Lima")).changes) == 150
    assert {(b.value, *b.before) for b in memory.list()} == {("Lima", "Oslo")}


def test_the_rest_of_a_note_is_kept_when_its_fact_is_deleted(memory):
    memory.remember("ana", "lives_in", "Oslo", evidence="Ana lives in Oslo. She rows.")
    assert [b.value for b in memory.edit(lambda text: text.replace("lives_in: Oslo\n", "")).kept] == ["She rows."]


@pytest.mark.parametrize(
    "mistake", ["just words", "lives_in: Rome", "age:", "key: ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p", "see http://a.b"]
)
def test_a_mistake_loses_neither_memory_nor_the_text(memory, ana, temporary, mistake):
    with pytest.raises(Refused, match=r"lines? (6 and )?9.*--resume") as refusal:
        memory.edit(lambda text: text.replace("cat", "dog") + mistake + "\n")
    assert "ghp_" not in str(refusal.value)
    assert values(memory) == ["Oslo", "Rows on Sundays", "cat"]
    file = refusal.value.facts["file"]
    assert os.stat(file).st_mode & 0o077 == 0
    memory.remember("ana", "height", 170)
    memory.edit(lambda text: text.replace(mistake, ""), resume=file)
    assert values(memory) == [170, "Oslo", "Rows on Sundays", "dog"]
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda memory: memory.remember("ana", "lives_in", "Rome"),
        lambda memory: memory.forget("ana", "lives_in", "Oslo"),
        lambda memory: memory.forget("ana", "lives_in", "Oslo", purge=True),
        lambda memory: memory.remember("ana", "age", 31),
    ],
)
def test_a_belief_that_changed_meanwhile_is_not_overwritten_in_silence(memory, ana, store, meanwhile):
    def change(text):
        meanwhile(memory)
        return text.replace("Oslo", "Lima") + "age: 30\n"

    with pytest.raises(Refused) as refusal:
        memory.edit(change)
    assert refusal.value.code == "changed_meanwhile"
    assert not {"Lima", 30} & set(values(memory))
    with pytest.raises(Refused, match="another memory"):
        Memory(store, agent="helper").edit(str, resume=refusal.value.facts["file"])
    memory.edit(str, resume=refusal.value.facts["file"])
    assert values(memory) == [30, "Lima", "Rows on Sundays", "cat"]


def test_a_line_left_alone_does_not_undo_what_changed_meanwhile(memory, ana):
    def change(text):
        memory.remember("ana", "lives_in", "Rome")
        return text.replace("cat", "dog")

    memory.edit(change)
    assert values(memory) == ["Rome", "Rows on Sundays", "dog"]
