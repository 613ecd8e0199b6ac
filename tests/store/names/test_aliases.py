import io
import json

import pytest

from pail import Memory, Refused
from pail.format.starter import STARTER
from pail.format.vocabularies import VOCABULARIES


def said(beliefs):
    return [(belief.predicate, belief.value) for belief in beliefs]


def aliases(memory, predicate):
    return next(one.aliases for one in memory.schema() if one.predicate == predicate)


def test_an_alias_works_wherever_a_predicate_does(memory):
    memory.schema_set("prefers_editor", aliases=["Editor", "ide"])
    assert memory.remember("user", "editor", "vim").predicate == "prefers_editor"
    memory.remember_batch([{"subject": "user", "predicate": "ide", "value": "zed"}])
    memory.import_(io.BytesIO(b"subject,predicate,value\nbo,editor,nano\n"), format="csv")
    memory.remember_statements("Cy: ed", [{"subject": "cy", "predicate": "ide", "value": "ed", "evidence": "ed"}])
    assert said(memory.recall(predicate="editor")) == [("prefers_editor", name) for name in ("nano", "ed", "zed")]
    assert [belief.value for belief in memory.recall("zed", predicate="ide")] == ["zed"]
    memory.rules_add("modern(X) :- editor(X, zed).")
    assert [answer.bindings for answer in memory.query("modern(X), ide(X, E)")] == [{"X": "user", "E": "zed"}]
    assert memory.correct(subject="bo", predicate="ide", value="kate").ended == ["nano"]
    assert said(memory.forget("user", "editor", "zed").ended) == [("prefers_editor", "zed")]


def test_a_name_that_means_something_cannot_become_an_alias(memory):
    memory.remember("user", "editor", "vim")
    memory.schema_set("tool", aliases=["gadget"])
    for name in ("editor", "tool", "gadget", "note"):
        with pytest.raises(Refused) as caught:
            memory.schema_set("prefers_editor", aliases=[name])
        assert caught.value.code == "alias_taken"
    for bad in (["tool"], "gadget", [""], [1]):
        with pytest.raises(Refused):
            memory.schema_set("tool", aliases=bad)
    assert memory.schema_set("gadget", cardinality="many").predicate == "tool"


def test_a_strict_store_takes_an_alias_from_the_librarian(store):
    memory = Memory.init(store, strict=True)
    memory.schema_set("prefers_editor", aliases=["ide"])
    memory.remember_statements("Cy: ed", [{"subject": "cy", "predicate": "ide", "value": "ed", "evidence": "ed"}])
    assert said(memory.recall(subject="cy")) == [("prefers_editor", "ed")]


def test_the_command_adds_clears_dumps_and_loads_aliases(pail, memory, tmp_path):
    pail("schema", "set", "tool", "--alias", "gadget")
    pail("schema", "set", "tool", "--alias", "device")
    memory.rename_predicate("diet", "eats")
    other = Memory.init(tmp_path / "other")
    other.schema_load(io.BytesIO(pail("schema", "dump").stdout))
    assert other.schema() == memory.schema()
    assert aliases(other, "tool") == ("device", "gadget")
    pail("schema", "set", "tool", "--no-aliases")
    assert memory.remember("user", "gadget", "saw").predicate == "gadget"


def test_a_polign_registry_keeps_its_aliases(memory, warnings):
    registry = {"visited": {"cardinality": "multi", "value_type": "string", "aliases": ["went_to"]}}
    memory.schema_load(io.BytesIO(json.dumps(registry).encode()))
    assert memory.remember("user", "went_to", "Rome").predicate == "visited"
    assert warnings == []


def test_vocabularies_share_no_name():
    definitions = [*STARTER, *(one for vocabulary in VOCABULARIES for one in vocabulary.definitions)]
    names = [name for one in definitions for name in (one.predicate, *one.aliases)]
    assert len(names) == len(set(names))


def test_a_vocabulary_changes_nothing_that_has_a_meaning(memory, warnings):
    memory.schema_set("email", cardinality="one")
    for predicate, value in (("todo", "a"), ("todo", "b"), ("kids", 2)):
        memory.remember("user", predicate, value)
    schema, beliefs = memory.schema(), list(memory.list())
    added = {one.predicate for one in memory.schema_add("personal", "Coding", "team")}
    assert {"child", "job_title", "gotcha", "convention", "decision"} <= added
    assert not {"email", "todo"} & added and "todo is in use" in warnings[-1]
    assert set(schema) < set(memory.schema()) and list(memory.list()) == beliefs
    assert memory.schema_add("personal") == []
    for name in ("Isla", "Finn"):
        memory.remember("user", "has_child", name)
    assert said(memory.recall(predicate="child")) == [("child", "Isla"), ("child", "Finn")]
    with pytest.raises(Refused, match="no vocabulary"):
        memory.schema_add("cooking")


def test_a_new_store_with_every_vocabulary_is_clean(memory):
    memory.schema_add(*(vocabulary.name for vocabulary in VOCABULARIES))
    assert memory.lint() == memory.maintain() == []
