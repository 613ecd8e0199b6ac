"""Open pairs in tables, hooks and tool replies, and the ways to settle them."""

import pytest

from pail.cli.hosts import hooks
from pail.cli.hosts.events import read_event
from pail.cli.tools.replies import belief_lines
from tests.cli.test_mcp_tools import caller, holding, toolbox

OLD, NEW, ASKED = "My bicycle is a red Brompton.", "The Brompton was stolen.", "what colour is my bicycle?"


@pytest.fixture
def pair(memory):
    return [memory.remember(text=text, at=f"2025-03-0{day}").id[:10] for day, text in enumerate((OLD, NEW), 1)]


def test_the_table_shows_the_pair_and_how_to_settle_it(pail, pair):
    old, new = pair
    done = pail("recall", ASKED)
    head, first, second = done.out.splitlines()
    assert "LATER" in head and new in first and "2025-03-01" in first and "2025-03-02" in second
    assert "pail settle" in done.err
    assert "both hold" in pail("settle", old, "--holds-with", new).out
    assert "settle" not in pail("recall", ASKED).err
    pail("undo", "--last")
    assert pail.error("settle", old)["code"] == "bad_arguments"
    assert pail.json("settle", old, "--replaced-by", new)[0]["ended"] == [OLD]


def test_the_table_marks_a_past_answer(pail, memory):
    memory.remember("user", "works_at", "Acme", at="2019-03-01")
    memory.remember("user", "works_at", "Globex", at="2024-03-01")
    _, row = pail("recall", "where did I work in 2021?").out.splitlines()
    assert "Acme" in row and "2024-03-01" in row


@pytest.mark.parametrize("verdict", ["replaced_by", "holds_with"])
@pytest.mark.parametrize(("asks", "settles"), [("memory_query", "memory_update"), ("recall", "settle")])
def test_a_tool_reply_shows_the_pair_until_it_is_settled(store, memory, pair, asks, settles, verdict):
    call, (old, new) = caller(toolbox(store, typed=asks == "recall")), pair
    asked = {"query" if asks == "recall" else "question": ASKED}
    first, second, how = call(asks, **asked, limit=1).splitlines()
    assert f"see the later [{new}]" in first and "2025-03-02" in second and settles in how
    call(settles, True, **{verdict: new})
    call(settles, True, id=old, replaced_by=new, holds_with=new)
    call(settles, id=old, **{verdict: new})
    assert holding(memory) == ([NEW] if verdict == "replaced_by" else [OLD, NEW])
    assert len(call(asks, **asked).splitlines()) == 1


def test_the_room_of_a_reply_never_ends_within_a_pair(memory, pair):
    hits = memory.recall(ASKED)
    for room in range(10, 120, 3):
        text = "\n".join(belief_lines(hits, memory.agent, room, "ask for less"))
        assert f"[{pair[0]}]" not in text or text.count(f"[{pair[1]}]") == 2, (room, text)


def test_the_hook_shows_a_later_note_again_beside_an_older_that_is_new(memory, pair):
    def said(prompt):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
        return hooks.context(memory, read_event("claude-code", event))

    seen = said("what was stolen?")
    assert NEW in seen and OLD not in seen and hooks.HOW_TO_SETTLE not in seen
    both = said("is my bicycle red?")
    assert all(part in both for part in (OLD, NEW, "2025-03-01", "2025-03-02", hooks.HOW_TO_SETTLE))
    assert not said("is my bicycle red?")


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_many_proposals_are_reviewed_as_one_write_or_not_at_all(pail, memory, verdict):
    for text in ("a", "b", "c"):
        memory.remember(text=text, pending=True)
    one, two, _ = (proposal.id for proposal in memory.pending_list())
    assert pail("pending", verdict, one, "f" * 10, code=None).returncode
    assert len(pail.json("pending", verdict, one, two, one[:10])) == 2
    assert (len(memory.pending_list()), len(holding(memory))) == (1, 2 * (verdict == "accept"))
    memory.undo(last=True)
    assert len(memory.pending_list()) == 3


def test_a_later_note_that_a_filter_leaves_out_is_named(pail, memory):
    memory.remember(text=OLD, at="2025-03-01", kind="decision")
    new = memory.remember(text=NEW, at="2025-03-02").id[:10]
    done = pail("recall", ASKED, "--kind", "decision", "--format", "value")
    assert done.out == OLD + "\n" and new in done.err
    assert "LATER" in pail("recall", ASKED, "--format", "markdown").out
