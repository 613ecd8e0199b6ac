"""The Python API is whole, and documented."""

import inspect
import re

import pytest

import pail
from pail import Memory, Refused
from tests.conftest import ROOT

METHODS = {"Memory": Memory} | {name: getattr(Memory, name) for name in vars(Memory) if not name.startswith("_")}
PAGE = (ROOT / "docs" / "python.md").read_text()


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_is_in_its_docstring_and_in_the_docs(name):
    (row,) = re.findall(rf"^\| `(?:Memory\.)?{name}\(.*", PAGE, re.MULTILINE)
    for parameter in set(inspect.signature(METHODS[name]).parameters) - {"self"}:
        assert f"`{parameter}`" in METHODS[name].__doc__
        assert re.search(rf"\b{parameter}\b", row)
        assert re.search(rf"^\| (`\w+`, )*`{parameter}`", PAGE, re.MULTILINE), parameter


def test_every_result_type_is_exported_and_in_the_docs():
    returned = " ".join(method.__annotations__.get("return", "") for method in METHODS.values())
    assert set(re.findall(r"\b[A-Z]\w+", returned)) - {"Self", "Any", "Iterator", "None"} <= set(pail.__all__)
    assert all(f"`{getattr(pail, name).__name__}" in PAGE for name in pail.__all__)


def test_a_correction_ends_one_of_many_values_in_the_same_write(memory, store):
    tea = memory.remember("ana", "likes", "tea")
    memory.remember("ana", "likes", "jam")
    files = len(list(store.glob("wal/*")))
    assert memory.correct(tea.id, value="coffee").ended == ["tea"]
    assert [belief.value for belief in memory.list()] == ["jam", "coffee"]
    assert len(list(store.glob("wal/*"))) == files + 1


def test_each_front_end_spells_the_options_in_a_remedy(memory):
    with pytest.raises(Refused) as raised:
        memory.remember("ana", "diet", "keto", at="2020-01-02", until="2020-01-01")
    assert "--until" in raised.value.hint
    assert raised.value.hint_with({"at": "from", "until": "to"}) == "give a later to, such as +7d, or an earlier from"
    assert raised.value.hint_with({}) == ""


def test_a_correction_takes_text_as_remember_does(memory):
    old = memory.remember("user", "lives_in", "Oslo")
    with pytest.raises(Refused, match="a note has no predicate"):
        memory.correct(old.id, text="I live on a boat", value="boat")
    assert memory.correct(old.id, text="I live on a boat").ended == ["Oslo"]
    assert [(belief.predicate, belief.value) for belief in memory.recall()] == [("note", "I live on a boat")]
