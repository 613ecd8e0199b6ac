"""A program written against a release keeps working."""

from pathlib import Path

from pail import Memory
from tests.promises.surface import surface


def test_all_that_a_release_offered_is_still_offered(tmp_path):
    frozen = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert sorted(set(frozen) - surface(str(tmp_path))) == []


def test_the_keywords_that_the_release_took_without_naming_them_are_still_taken(tmp_path):
    memory = Memory.init(tmp_path / "store", agent="coder", with_shared=True, on_warning=print, on_progress=print)
    reason = memory.remember("user", "lives_in", "Oslo", at="2020-01-01").id
    details = {"kind": "decision", "source": "tool_result", "confidence": 0.5, "thread": "t", "meta": {"a": 1}}
    note = memory.remember_statements("Hi", [], subject="bo", id="n", at="1d", until="+1d", because=[reason], **details)
    filters = {"subject": "bo", "predicate": "note", "value": "Hi", "min": None, "max": None, "kind": "decision"}
    filters |= {"source": "tool_result", "min_confidence": 0.5, "since": "2d", "as_of": "+1h", "known_at": "+1h"}
    assert [b.id for b in memory.recall(**filters)] == [b.id for b in memory.list(**filters)] == [note.id] == ["n"]


def test_the_release_refuses_what_today_writes(memory, release, warnings):
    release("remember", "user", "prefers_editor", "vim")
    assert [belief.value for belief in memory.list()] == release.values("list") == ["vim"] and warnings == []
    memory.remember("user", "prefers_editor", "emacs")
    assert "format 2" in release("list", code=6, env={"PAIL_DEBUG": ""}).err
