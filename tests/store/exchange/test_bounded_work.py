"""No input costs more than its length."""

import json
import sys
from contextlib import suppress

import pytest

from pail import Refused
from pail.store.exchange.formats import lemmalog, okf_page
from pail.store.exchange.formats.markdown import MAX_NESTED_ITEMS
from pail.store.exchange.formats.pages import Body, split_page, wiki_targets
from pail.store.exchange.json_stream import Document


def calls(work):
    """How many functions, in Python or in C, the work calls."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        with suppress(Refused):
            work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("unit", ["[a](", "[", "![", "[[a", "[a](b '", "<!--", "&#"])
def test_open_brackets_cost_a_few_calls_each(unit):
    text = unit * (100_000 // len(unit))
    assert calls(lambda: list(Body(text).links())) < 4 * len(text)


def test_tangled_text_is_kept_and_other_links_are_found(load, facts, warnings):
    load("[a](" * 100 + "\n\nSee [[Bo]]\n", format="markdown")
    assert ("user", "links_to", "Bo") in facts() and ("user", "note", "[a](" * 100) in facts()
    assert "line 1: brackets nest too deep" in warnings[0]


@pytest.mark.parametrize("unit", ["[", "{a: ", "- "])
def test_deep_front_matter_is_refused_at_the_limit(unit):
    def cost(count):
        return calls(lambda: split_page(f"---\na:\n {unit * count}\n---\n"))

    assert cost(50_000) <= cost(5_000) + 100
    with pytest.raises(Refused, match=r"nested too deep|nesting depth"):
        split_page(f"---\na:\n {unit * 50_000}\n---\n")


def test_aliases_cannot_repeat_a_long_value():
    with pytest.raises(Refused, match="too large"):
        split_page(f"---\na: &a {'x' * 100_000}\nb: [{'*a, ' * 100}]\n---\n")


def test_what_each_note_repeats_is_short(memory, load):
    load(f"# {'h' * 10_000}\n- one\n- two\n")
    load(json.dumps({"type": "entity", "name": "Ana", "observations": ["a", "b"], "extra": "e" * 10_000}))
    assert [len(str(belief.meta)) < 400 for belief in memory.list(predicate="note")] == [True] * 4


def test_nested_tasks_are_parsed_only_so_deep(load, warnings):
    load("".join(f"{'  ' * depth}- [ ] task\n" for depth in range(100)))
    assert warnings[0].endswith(f"left out: {MAX_NESTED_ITEMS}")


def test_a_long_row_is_parsed_a_few_times(monkeypatch):
    parses, parse = [], json.JSONDecoder.raw_decode
    monkeypatch.setattr(json.JSONDecoder, "raw_decode", lambda *given: parses.append(1) or parse(*given))
    blocks = [b"[[", *[b'"a",' * 250] * 1000, b"1]]"]
    assert len(next(Document(blocks).rows())[2]) == 250_001 and len(parses) < 15


def test_patterns_do_not_backtrack():
    """The steps of a pattern cannot be counted. At this length, one that is quadratic would run for hours."""
    length = 2_000_000
    assert wiki_targets("[[" + "a" * length) == []
    assert not lemmalog.LINE.fullmatch("a --" + " " * (length // 4) + "[ -->")
    assert okf_page.parse("a.md", "a", "- [" + "](" * length)[0] == []
