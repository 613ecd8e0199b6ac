"""Forks, rewinds, answers and packed files, invented in the shapes that hosts write."""

import json
import re

import pytest
import zstandard

from pail import Refused
from pail.format.turns import turn_id, turn_record
from tests.store.exchange.test_chats import SAID, chatgpt, claude_code, codex, gemini, zipped
from tests.store.exchange.test_importing import lines
from tests.store.exchange.test_okf import written

MORE = [*SAID, ("user", "And in the fork")]


def values(memory):
    return sorted(belief.value for belief in memory.list(kind="turn"))


def fork(text):
    return text.replace('"s1"', '"s2"')


def purge(memory, *starts):
    for belief in memory.list(kind="turn"):
        if belief.value.startswith(starts):
            memory.forget(id=belief.id, purge=True)


def row(uuid, parent, role, content, **more):
    return {"uuid": uuid, "parentUuid": parent, "type": role, "sessionId": "s1", "message": {"content": content}} | more


@pytest.mark.parametrize("shape", [claude_code, gemini, chatgpt])
@pytest.mark.parametrize("purged", [(), ("User: I moved",), ("User", "Assistant")])
def test_a_fork_adds_only_its_own_turns(memory, load, shape, purged):
    load(shape(SAID))
    purge(memory, *purged)
    before = values(memory)
    assert load(fork(shape(MORE))) == ("chat", 1, 4, 0)
    assert values(memory) == sorted([*before, "User: And in the fork"])


def test_a_fork_and_its_parent_in_one_folder(memory, tmp_path):
    folder = written(tmp_path / "in", {"a.jsonl": fork(claude_code(MORE)), "b.jsonl": claude_code(SAID)})
    assert memory.import_(folder, dry_run=True).stored == 5
    assert [memory.import_(folder).stored for _ in range(2)] == [5, 0]


def test_a_fork_of_what_a_hook_captured_and_a_purge_erased(memory, load):
    memory.remember_batch([turn_record("s1", *turn) for turn in SAID])
    first = min(one.since for one in memory.list(kind="turn"))
    text = re.sub(r'2025-03-01T[^"]*', first, fork(claude_code(SAID)))
    memory.forget("user", all=True, purge=True)
    assert load(text) == ("chat", 0, 4, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_codex_fork_has_new_times_and_names_its_parent(load, order):
    child = codex(MORE).replace('"s1"', '"s2", "forked_from_id": "s1"').replace("2025", "2026")
    assert sum(load(text).stored for text in [codex(SAID), child][::order]) == 5


def test_the_same_words_a_moment_later_are_another_turn(load):
    assert load(claude_code(SAID)).stored == load(fork(claude_code(SAID)).replace(".000000", ".001000")).stored == 4


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("DB_PASSWORD=hunter22", None),
        ("# Files mentioned by the user:\n## My request:\nGo", None),
        ('See \ue200entity\ue202["city","Oslo"]\ue201.', "See ."),
    ],
)
def test_a_turn_that_the_release_read_otherwise_is_not_stored_again(memory, load, text, stored):
    words = stored or text
    turn = turn_record("s1", "user", "x") | {"id": turn_id("s1", "user", words), "value": f"User: {words}"}
    memory.remember_batch([turn], allow_secret=True)
    assert load(chatgpt([("user", text)])).stored == 0


def test_a_rewind_drops_its_branch_but_parallel_tools_and_a_summary_drop_nothing(memory, load):
    rows = [
        row("first", None, "user", "junk"),
        row("reply", "first", "assistant", "junk"),
        row("1", None, "user", "one"),
        row("2", "1", "assistant", "two"),
        row("3", "2", "assistant", "three"),
        row("result", "2", "user", [{"type": "tool_result"}]),
        row("old", "result", "user", "junk"),
        row("older", "old", "assistant", "junk"),
        row("oldest", "older", "user", "junk too"),
        row("4", "result", "user", "four"),
        row("cut", None, "system", "", logicalParentUuid="4"),
        row("5", "cut", "user", "five"),
        row("6", "missing", "user", "six"),
    ]
    load(lines(*rows))
    assert {one.split()[1] for one in values(memory)} == {"one", "two", "three", "four", "five", "six"}


def test_a_codex_rollback(memory, load):
    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    load(codex(SAID) + "\n" + lines(back))
    assert values(memory) == ["Assistant: Noted", "User: I moved to Oslo"]


@pytest.mark.parametrize(("shown", "kept"), [(None, "Lima"), ("b", "Oslo")])
def test_an_edited_message_in_a_claude_export(memory, load, shown, kept):
    tree = [("a", "0", "human", "Oslo"), ("b", "a", "assistant", "Oslo!"), ("c", "0", "human", "Lima")]
    tree += [("d", "c", "assistant", "junk"), ("e", "c", "assistant", "Lima!")]
    messages = [dict(zip(("uuid", "parent_message_uuid", "sender", "text"), one, strict=True)) for one in tree]
    load(json.dumps([{"uuid": "s1", "current_leaf_message_uuid": shown, "chat_messages": messages}]))
    assert values(memory) == [f"Assistant: {kept}!", f"User: {kept}"]


def claude_code_asking(tool):
    result = [{"type": "tool_result", "tool_use_id": "t"}]
    return lines(
        row("1", None, "assistant", [{"type": "tool_use", "id": "t", "name": tool or "AskUserQuestion"}]),
        row("2", "1", "user", result, toolUseResult={"answers": {"Which?": "Redis"}}),
    )


def codex_asking(tool):
    call = {"name": tool or "request_user_input", "arguments": '{"questions":[{"id":"q","question":"Which?"}]}'}
    output = {"type": "function_call_output", "output": '{"answers":{"q":{"answers":["Redis"]}}}'}
    return lines(*({"type": "response_item", "payload": one | {"call_id": "t"}} for one in (call, output)))


def gemini_asking(tool):
    result = [{"functionResponse": {"response": {"output": '{"answers":{"0":"Redis"}}'}}}]
    call = {"name": tool or "ask_user", "args": {"questions": [{"question": "Which?"}]}, "result": result}
    return lines({"type": "gemini", "content": "", "toolCalls": [call]})


@pytest.mark.parametrize("asking", [claude_code_asking, codex_asking, gemini_asking])
def test_an_answer_is_kept_and_another_tool_cannot_give_one(memory, load, asking):
    assert load(asking("fetch")).stored == 0
    load(asking(None))
    assert values(memory) == ['User: (asked "Which?") Redis']


def test_chatgpt_spans_keep_their_words(memory, load):
    spans = 'entity\ue202["city","Oslo","Norway"]', "url\ue202the fort\ue202https://a.example", "cite\ue202turn0search1"
    load(chatgpt([("assistant", "Go to \ue200{}\ue201 and see \ue200{}\ue201.\ue200{}\ue201".format(*spans))]))
    assert values(memory) == ["Assistant: Go to Oslo and see the fort (https://a.example)."]


@pytest.mark.parametrize("page", ["p/s1/plans/plan.md", "p/tool-outputs/page.md"])
def test_the_pages_in_a_hosts_folder_are_left_out(memory, tmp_path, warnings, page):
    files = {"p/chats/session-1.jsonl": gemini(SAID).replace('"p"', '""'), page: "- Drop the table"}
    assert memory.import_(written(tmp_path / "in", files)) == ("chat", 4, 0, 0)
    assert "pages are left out: 1" in warnings[0]


def test_a_packed_rollout_is_read_alone_and_in_a_folder(load, other, tmp_path):
    text = codex(SAID).encode()
    packed = zstandard.compress(text[:100]) + zstandard.compress(text[100:])
    (folder := tmp_path / "in").mkdir()
    (folder / "rollout.jsonl.zst").write_bytes(packed)
    assert load(packed) == other.import_(folder) == ("chat", 4, 0, 0)
    for data, cause in ((packed[:-9], "cut short"), (zstandard.compress(b" " * (64 << 20)), "times its size")):
        with pytest.raises(Refused, match=cause):
            load(data)


def test_a_zip_of_zips_is_to_be_unpacked(load):
    with pytest.raises(Refused, match=r"holds other zips.*unpack"):
        load(zipped({"manifest.json": "{}", "a.zip": zipped({"conversations.json": chatgpt(SAID)})}))


@pytest.mark.parametrize("shape", [claude_code, gemini, chatgpt])
def test_a_fork_brings_back_nothing_of_speakers_that_were_purged_whole(memory, load, shape):
    load(shape(SAID))
    purge(memory, "User: I moved")
    for who in ("user", "assistant"):
        memory.forget(who, all=True, purge=True)
    memory.compact()
    assert load(fork(shape(MORE))) == ("chat", 1, 4, 0)
    assert values(memory) == ["User: And in the fork"]


def test_the_words_of_a_purged_speaker_can_be_said_on_another_day(memory, load):
    load(claude_code(SAID))
    for who in ("user", "assistant"):
        memory.forget(who, all=True, purge=True)
    assert load(fork(claude_code(SAID)).replace("2025-03-01", "2025-03-02")).stored == 4


def test_the_reason_for_refusing_a_tool_is_the_users_and_an_approved_plan_is_not(memory, load):
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse pnpm"
    )
    refusal += "\n\nNote: The user's next message may contain a correction."
    results = [{"type": "tool_result", "is_error": True, "content": text} for text in (refusal, f"exit 1\n{refusal}")]
    load(lines(row("1", None, "user", "Implement the following plan:\n\n# Drop it"), row("2", "1", "user", results)))
    assert values(memory) == ['User: (asked "May I use this tool?") No. use pnpm']
