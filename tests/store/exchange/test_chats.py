"""Invented conversations, in the shapes that hosts write."""

import io
import json
import zipfile

import pytest

from pail import Memory, Refused
from pail.format.turns import turn_record
from pail.store.exchange.formats import chat_files
from tests.store.exchange.test_importing import lines
from tests.store.exchange.test_okf import written

TOKEN = "ghp_" + "a1" * 18
SAID = [("user", "I moved to Oslo"), ("assistant", "Noted"), ("user", f"Use {TOKEN} now"), ("assistant", "Done")]


def at(index):
    return f"2025-03-01T10:00:0{index}.000000Z"


def claude_code(said):
    def row(role, content, index=0, **more):
        message = {"role": role, "content": content}
        return {"type": role, "sessionId": "s1", "timestamp": at(index), "message": message, **more}

    rows = [
        {"type": "summary", "summary": "junk", "leafUuid": "x"},
        row("user", "junk", isMeta=True),
        row("user", "junk", isSidechain=True),
        row("user", "junk", isCompactSummary=True),
        row("user", "junk", promptSource="system"),
        row("user", "junk", origin={"kind": "peer"}),
        row("user", [{"type": "tool_result", "content": "junk \ud83d"}]),
        row("assistant", [{"type": "thinking", "thinking": "junk"}, {"type": "tool_use", "input": {"text": "junk"}}]),
    ]
    for index, (role, text) in enumerate(said):
        blocks = [{"type": "text", "text": one} for one in ("<system-reminder>junk</system-reminder>", text)]
        rows.append(row(role, blocks, index))
    return lines(*rows)


def codex(said, event=lambda role, text: {"type": f"{role.replace('assistant', 'agent')}_message", "message": text}):
    rows = [{"type": "session_meta", "payload": {"id": "s1"}}]
    for index, (role, text) in enumerate(said):
        repeated = {"type": "message", "role": role, "content": [{"type": "input_text", "text": "junk"}]}
        rows.append({"timestamp": at(index), "type": "response_item", "payload": repeated})
        rows.append({"timestamp": at(index), "type": "event_msg", "payload": event(role, text)})
    return lines(*rows)


def codex_paginated(said):
    def event(role, text):
        kind, part = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
        return {"type": "item_completed", "item": {"type": kind, "content": [{"type": part, "text": text}]}}

    return codex(said, event)


def gemini_messages(said):
    return [{"id": "i", "type": "info", "content": "junk"}] + [
        {
            "id": str(index),
            "timestamp": at(index),
            "type": role.replace("assistant", "gemini"),
            "content": [{"text": text}],
        }
        for index, (role, text) in enumerate(said)
    ]


def gemini(said):
    rewound = [{"id": "r", "type": "user", "content": "junk"}, {"$rewindTo": "r"}, {"$set": {"lastUpdated": at(0)}}]
    return lines({"sessionId": "s1", "projectHash": "p"}, *rewound, *gemini_messages(said))


def gemini_object(said):
    return json.dumps({"sessionId": "s1", "projectHash": "p", "messages": gemini_messages(said)}, indent=2)


def chatgpt(said):
    def node(parent, role, text, index=0, **more):
        content = {"content_type": "multimodal_text", "parts": [{"content_type": "image_asset_pointer"}, text]}
        message = {"author": {"role": role}, "create_time": 1740823200.0 + index, "content": content, **more}
        return {"parent": parent, "message": message}

    nodes = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "junk", metadata={"is_visually_hidden_from_conversation": True}),
        "-1": node("hidden", "assistant", "junk", recipient="python"),
        **{str(index): node(str(index - 1), role, text, index) for index, (role, text) in enumerate(said)},
        "abandoned": node("0", "assistant", "junk"),
    }
    return json.dumps([{"id": "s1", "mapping": nodes, "current_node": str(len(said) - 1)}, {"title": "no mapping"}])


def claude_export(said):
    messages = [
        {"sender": role.replace("user", "human"), "created_at": at(index), "text": "junk"}
        | {"content": [{"type": "thinking", "thinking": "junk"}, {"type": "text", "text": text}]}
        for index, (role, text) in enumerate(said)
    ]
    return json.dumps([{"uuid": "s1", "name": "Moving", "chat_messages": messages}])


def plain(said):
    messages = [{"role": role, "content": text, "timestamp": at(index)} for index, (role, text) in enumerate(said)]
    return json.dumps({"id": "s1", "messages": [{"role": "system", "content": "junk"}, *messages]})


SHAPES = [claude_code, codex, codex_paginated, gemini, gemini_object, chatgpt, claude_export, plain]


def turns(memory):
    return sorted((b.since, b.thread, b.source, b.value) for b in memory.list(kind="turn"))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_longer_copy_adds_only_its_new_turns(memory, load, shape):
    assert load(shape(SAID[:2])) == ("chat", 2, 0, 0)
    assert load(shape(SAID)) == ("chat", 2, 2, 0)
    assert turns(memory) == [
        (at(0), "s1", "user_stated", "User: I moved to Oslo"),
        (at(1), "s1", "agent_inferred", "Assistant: Noted"),
        (at(2), "s1", "user_stated", "User: Use [credential left out] now"),
        (at(3), "s1", "agent_inferred", "Assistant: Done"),
    ]


@pytest.mark.parametrize("shape", [claude_code, codex, gemini])
def test_what_a_hook_captured_is_not_stored_again(memory, load, shape):
    memory.remember_batch([turn_record("s1", "user", "I moved  to Oslo\n"), turn_record("s1", "assistant", "One\nTwo")])
    assert load(shape([SAID[0], ("assistant", "One"), ("assistant", "Two"), ("user", "Thanks")])) == ("chat", 1, 3, 0)


def test_each_agent_has_its_own_copy_and_a_purge_holds(memory, load, store):
    bot, text = Memory(store, agent="bot"), codex(SAID)
    load(text)
    assert [bot.import_(io.BytesIO(text.encode())).stored for _ in range(2)] == [4, 0]
    memory.forget("user", all=True, purge=True)
    assert load(text).stored == 0


def test_a_plain_list_is_known_by_its_opening(memory, load):
    def chat(*texts):
        return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]

    assert load(json.dumps(chat("hi", "Hello"))).stored == load(json.dumps([chat("hi", "Yes?")])).stored == 2
    assert load(lines(*chat("hi", "Hello", "bye"))) == ("chat", 1, 2, 0)
    assert len({thread for _, thread, _, _ in turns(memory)}) == 2


def test_the_assistant_alone_is_not_the_user(memory, load):
    load('[{"role":"assistant","content":"You probably live in Paris."}]')
    assert [(b.subject, b.source) for b in memory.list(kind="turn")] == [("assistant", "agent_inferred")]


def test_a_prompt_typed_during_a_reply_counts(memory, load):
    queued = {"type": "attachment", "sessionId": "s1", "attachment": {"type": "queued_command", "prompt": "And tests"}}
    assert load(claude_code(SAID[:2]) + "\n" + lines(queued)).stored == 3


def test_a_cut_last_line_is_a_warning_and_a_broken_one_is_bad(load, warnings):
    assert load(claude_code(SAID)[:-20]).stored == 3 and "cut short" in warnings[0]
    with pytest.raises(Refused, match="line 2: the line is not valid JSON"):
        load(claude_code(SAID).replace("\n", "\n{oops\n", 1))


def test_a_line_over_the_limit_can_be_skipped(load, monkeypatch):
    monkeypatch.setattr(chat_files, "MAX_ROW_BYTES", 1000)
    assert load(codex([("user", "x" * 2000), *SAID]), skip_bad=True) == ("chat", 4, 0, 1)


def test_a_folder_and_a_zip(memory, other, load, tmp_path, warnings):
    files = {"a/one.jsonl": claude_code(SAID[:2]), "conversations-001.json": chatgpt(SAID), "user.json": '{"id": 1}'}
    assert load(zipped(files | {"__MACOSX/._user.json": "\0", "chat.html": "<p>"})) == ("chat", 4, 2, 0)
    assert "(1): user.json" in warnings[0]
    assert other.import_(written(tmp_path / "in", files | {"a/memory/MEMORY.md": "- x"})) == ("chat", 4, 2, 0)
    assert turns(other) == turns(memory)


def test_a_vault_that_holds_a_chat_is_still_a_vault(memory, tmp_path, warnings):
    assert memory.import_(written(tmp_path / "in", {"a.md": "x", "b.json": plain(SAID)})).format == "markdown"
    assert "--from chat" in warnings[0]


def test_a_zip_that_is_a_bomb_or_is_damaged_is_refused(load):
    good = zipped({"conversations.json": chatgpt(SAID)})
    for data, cause in (
        (zipped({"conversations.json": " " * (17 << 20)}), "100 times its size"),
        (zipped({"conversations.json": chatgpt(SAID)}, zipfile.ZIP_BZIP2), "unusual method"),
        (good[:-30], "cut short"),
        (good[:80] + b"\xff" * 9 + good[89:], "damaged"),
        (zipped({"xl/workbook.xml": "<a/>"}), "save a workbook as CSV"),
    ):
        with pytest.raises(Refused, match=cause):
            load(data)


def test_a_circle_of_parents_ends(load):
    assert load(chatgpt(SAID).replace('"parent": null', '"parent": "3"')).stored == 4


@pytest.mark.parametrize("shape", SHAPES)
def test_a_field_of_another_type_is_no_crash(load, shape):
    def changed(value):
        """Copies, each with one member replaced."""
        members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, member in members:
            for new in ([[]], {"a": 1}, 7, *changed(member)):
                yield {**value, key: new} if isinstance(value, dict) else [*value[:key], new, *value[key + 1 :]]

    text = shape(SAID[:1])
    rows = [json.loads(text)] if shape is gemini_object else [json.loads(line) for line in text.splitlines()]
    del rows[1:-2]
    outcomes = set()
    for some in changed(rows):
        try:
            outcomes.add(load(lines(*some), dry_run=True).format)
        except Refused as error:
            outcomes.add(error.code)
    assert "chat" in outcomes
