"""How each host and export writes a conversation. None of them promises its shape, so what is unknown is skipped."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from pail.format.turns import USER, answer_text, is_notice, speaker, words_of

Rows = Iterable[tuple[int, Any]]  # JSON values, each with the line on which it starts.

_OTHER_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
_THREAD_KEYS = ("conversation_id", "session_id", "sessionId", "thread_id", "chat_id")
_CHATGPT_SPAN = "\ue200([^\ue200\ue201]*)\ue201"
_REFUSAL = r"(?s)The user doesn't want to proceed with this tool use.*? the user said:\n(.+?)(?:\n\nNote: The user|\Z)"
_TIME_KEYS = ("timestamp", "created_at", "createdAt", "create_time", "time", "date")


class Message(NamedTuple):
    line: int
    role: str
    text: str
    time: object = None
    row: dict[str, Any] | None = None  # Of a plain list.
    is_answer: bool = False  # To a question that the assistant asked in the middle of its reply.
    former_text: str = ""  # As an earlier release read it.


class Conversation(NamedTuple):
    id: object
    messages: list[Message]
    started: object = None
    title: object = None
    held_in: object = None  # A folder, or from Gemini the SHA-256 of one.
    forked_from: tuple[str, ...] = ()  # The conversations that it says it copies, the nearest first.
    can_fork: bool = True


def reader_of(row: Any) -> Callable[[Rows], Iterator[Conversation]] | None:
    """What reads a file that holds such a row."""
    if isinstance(row, list):
        return _plain if row and _is_plain_message(row[0]) else None
    if not isinstance(row, dict):
        return None
    kind = row.get("type")
    if "mapping" in row and row.keys() & {"current_node", "create_time", "conversation_id", "title"}:
        return _chatgpt
    if "chat_messages" in row:
        return _claude_export
    if kind in ("session_meta", "event_msg", "response_item") and "payload" in row:
        return _codex
    if {"sessionId", "projectHash"} <= row.keys() or (kind == "gemini" and "content" in row):
        return _gemini
    if "parentUuid" in row or (kind in ("user", "assistant") and isinstance(row.get("message"), dict)):
        return _claude_code
    if kind in ("file-history-snapshot", "queue-operation") or (kind == "summary" and "leafUuid" in row):
        return _claude_code
    return _plain if _is_plain_message(row) or any(map(_is_plain_message, _objects(row.get("messages")))) else None


def _is_plain_message(row: Any) -> bool:
    if not isinstance(row, dict) or not row.keys() & {"content", "parts"} or row.keys() & {"memory_type", "memoryType"}:
        return False
    return bool(speaker(role := str(row.get("role")))) or role in _OTHER_ROLES


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [member for member in value if isinstance(member, dict)] if isinstance(value, list) else []


def _first(row: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((row[key] for key in keys if row.get(key)), None)


def _text(content: Any) -> str:
    """What was said, without thoughts, pictures, tool calls and their results."""
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and not part.get("thought"):
            is_text = str(part.get("type") or part.get("content_type") or "text").lower() in _TEXT_PARTS
            texts.append(part.get("text") if is_text else None)
        else:
            texts.append(part)
    return "\n".join(text for text in texts if isinstance(text, str) and not is_notice(text))


def _parsed(text: Any) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _answers(line: int, time: object, pairs: Iterable[tuple[Any, Any]]) -> list[Message]:
    return [Message(line, USER, answer_text(*pair), time, is_answer=True) for pair in pairs if all(pair)]


def _kept(parents: dict[str, str]) -> set[str]:
    """The nodes that no edit or rewind left behind. They come oldest first, and at a branch the newest path wins."""
    chosen: dict[str, str] = {}
    for node in reversed(parents):
        while node in parents and parents[node] not in chosen:
            chosen[parents[node]], node = node, parents[node]
    kept = set()
    for node in chosen.keys() - parents.keys():
        while node in chosen:
            kept.add(node := chosen[node])
    return kept


def _claude_code(rows: Rows) -> Iterator[Conversation]:
    """Parallel tool calls branch too, so only two prompts that follow the same one are a rewind."""
    said: list[tuple[dict[str, Any], Message]] = []
    tools: dict[str, Any] = {}  # By the id of the call.
    under: dict[str, str] = {}  # For each row, the last prompt on the way to it, or else where that way starts.
    before: dict[str, str] = {}  # The same for each prompt, not counting itself.
    is_linked = False
    for line, given in rows:
        row = _object(given)
        one = _claude_code_message(line, row)
        if (uuid := str(row.get("uuid") or f"line {line}")) not in under:
            is_prompt = one and row.get("type") == "user" and words_of(USER, one.text)
            # A rewind to the very start gives a second prompt without a parent.
            is_first = is_prompt and "parentUuid" in row and (is_linked or not before)
            start = f"start of {row.get('sessionId')}" if is_first else f"before {uuid}"
            parent = str(_first(row, ("parentUuid", "logicalParentUuid")) or start)
            is_linked = is_linked or parent in under
            under[uuid] = under.get(parent, parent)
            if is_prompt:
                before[uuid], under[uuid] = under[uuid], uuid
        if one:
            fields = {key: row.get(key) for key in ("sessionId", "cwd", "forkedFrom")} | {"under": under[uuid]}
            said += [(fields, message) for message in (one, *_claude_code_answers(line, row, tools)) if message.text]
    rewound = before.keys() - _kept(before)
    for session, group in groupby(said, key=lambda pair: pair[0]["sessionId"]):
        pairs = [pair for pair in group if pair[0]["under"] not in rewound]
        folder = next((row["cwd"] for row, _ in pairs if row["cwd"]), None)
        origins = _names(_object(row["forkedFrom"]).get("sessionId") for row, _ in pairs)
        yield Conversation(session, [message for _, message in pairs], held_in=folder, forked_from=origins)


def _names(given: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in given if name and isinstance(name, str) and name.isprintable()))


def _claude_code_answers(line: int, row: dict[str, Any], tools: dict[str, Any]) -> Iterator[Message]:
    """They come as the result of a tool. Another tool's result is no answer, whatever it looks like."""
    result = _object(row.get("toolUseResult"))
    for part in _objects(_object(row.get("message")).get("content")):
        if part.get("type") == "tool_use":
            tools[str(part.get("id"))] = part.get("name")
        elif part.get("type") == "tool_result" and part.get("is_error"):
            if reason := re.match(_REFUSAL, _text(part.get("content"))):
                yield from _answers(line, row.get("timestamp"), [("May I use this tool?", f"No. {reason[1].strip()}")])
        elif part.get("type") == "tool_result":
            tool = tools.get(str(part.get("tool_use_id")))
            if tool == "AskUserQuestion" or (tool is None and "answers" in result):
                pairs = _object(result.get("answers")).items()
                spelled = re.findall(r'"([^"]+)"="([^"]*)"', _text(part.get("content")))
                yield from _answers(line, row.get("timestamp"), pairs or spelled)


def _claude_code_message(line: int, row: dict[str, Any]) -> Message | None:
    message, queued = _object(row.get("message")), _object(row.get("attachment"))
    role, content = str(row.get("type")), message.get("content")
    # What the person types while the assistant works is saved as an attachment.
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        role, content = "user", queued.get("prompt")
    if row.get("subtype") == "local_command" and str(row.get("content")).startswith("<command-"):
        role, content = "user", row["content"]
    for part in (row, queued):
        # In a sidechain, the "user" is the assistant, instructing a subagent.
        if _first(part, ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")):
            return None
        is_sent = part.get("promptSource") == "system" or "scheduledTaskId" in part
        if role == "user" and (is_sent or _object(part.get("origin")).get("kind", "human") != "human"):
            return None
    if role not in ("user", "assistant") or message.get("model") == "<synthetic>":
        return None
    return Message(line, role, _text(content), row.get("timestamp"))


def _codex(rows: Rows) -> Iterator[Conversation]:
    """Events hold what was said. Response items repeat it among injected text, and serve only if there are none."""
    session: dict[str, Any] = {}
    events: list[Message] = []
    answers: list[Message] = []
    origins: list[Any] = []
    asked: dict[str, list[dict[str, Any]]] = {}
    responses: list[Message] = []
    roles = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}
    for line, row in rows:
        kind, payload = _object(row).get("type"), _object(_object(row).get("payload"))
        said = _object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        if kind == "session_meta":
            origins += [payload.get("id") if session else None, payload.get("forked_from_id")]
            session = session or payload
        elif said.get("type") == "thread_rolled_back" and isinstance(count := said.get("num_turns"), int) and count > 0:
            prompts = [one.line for one in events or responses if one.role == "user"][-count:]
            for messages in (events, responses, answers):
                messages[:] = [one for one in messages if not prompts or one.line < prompts[0]]
        elif said.get("name") == "request_user_input":
            asked[str(said.get("call_id"))] = _objects(_object(_parsed(said.get("arguments"))).get("questions"))
        elif said.get("type") == "function_call_output" and (questions := asked.get(str(said.get("call_id")))):
            given = _object(_object(_parsed(said.get("output"))).get("answers"))
            shown = (one for one in questions if not one.get("isSecret"))
            pairs = ((one.get("question"), _object(given.get(str(one.get("id")))).get("answers")) for one in shown)
            answers += _answers(line, row.get("timestamp"), pairs)
        elif kind == "event_msg" and (role := roles.get(str(said.get("type")))):
            events.append(Message(line, role, _text(_first(said, ("message", "content"))), row.get("timestamp")))
        elif kind == "response_item" and said.get("type") == "message" and not events:
            responses.append(Message(line, str(said.get("role")), _text(said.get("content")), row.get("timestamp")))
    if "subagent" not in _object(session.get("source")):
        yield Conversation(
            _first(session, ("id", "session_id")),
            sorted((events or responses) + answers, key=lambda one: one.line),
            session.get("timestamp"),
            held_in=session.get("cwd"),
            forked_from=_names(origins),
        )


def _gemini(rows: Rows) -> Iterator[Conversation]:
    """One object, or a log in which a message may be written again, or taken back by a rewind."""
    session: dict[str, Any] = {}
    messages: dict[str, list[Message]] = {}
    for line, given in rows:
        row = _object(given)
        if "sessionId" in row and "type" not in row:
            session = session or row
        if "$rewindTo" in row and (target := str(row["$rewindTo"])) in messages:
            while messages.popitem()[0] != target:
                pass
        for one in [row] if "type" in row else _objects(_object(row.get("$set", row)).get("messages")):
            # With a file that the person named, `content` holds the file, and `displayContent` what they typed.
            text = _text(_first(one, ("displayContent", "content")))
            message = Message(line, str(one.get("type")), text, one.get("timestamp"))
            messages[str(one.get("id", len(messages)))] = [message, *_gemini_answers(line, one)]
    if session.get("kind") != "subagent":
        yield Conversation(
            session.get("sessionId"),
            [one for some in messages.values() for one in some],
            session.get("startTime"),
            held_in=session.get("projectHash"),
        )


def _gemini_answers(line: int, message: dict[str, Any]) -> Iterator[Message]:
    for call in _objects(message.get("toolCalls")):
        for part in _objects(call.get("result")) if call.get("name") == "ask_user" else ():
            response = _object(part.get("functionResponse"))
            if response.get("name", "ask_user") == "ask_user":  # A result may hold those of the calls beside it.
                given = _object(_object(_parsed(_object(response.get("response")).get("output"))).get("answers"))
                questions = enumerate(_objects(_object(call.get("args")).get("questions")))
                pairs = ((one.get("question"), given.get(str(index))) for index, one in questions)
                yield from _answers(line, call.get("timestamp"), pairs)


def _chatgpt(rows: Rows) -> Iterator[Conversation]:
    for line, given in rows:
        row = _object(given)
        messages = []
        for message in _shown_branch(_object(row.get("mapping")), row.get("current_node")):
            content, role = _object(message.get("content")), str(_object(message.get("author")).get("role"))
            is_hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
            is_said = content.get("content_type", "text") in ("text", "multimodal_text")
            if is_said and not is_hidden and message.get("recipient") in (None, "all"):
                text = _text(content.get("parts"))
                shown, bare = re.sub(_CHATGPT_SPAN, _shown_words, text), re.sub(_CHATGPT_SPAN, "", text)
                messages.append(Message(line, role, shown, message.get("create_time"), former_text=bare))
        yield Conversation(_first(row, ("conversation_id", "id")), messages, row.get("create_time"), row.get("title"))


def _shown_words(span: re.Match[str]) -> str:
    """A span is its kind and its fields. Names and links are part of the sentence; citations and widgets are not."""
    kind, *fields = span[1].split("\ue202")
    if kind in ("url", "link_title", "video") and fields:
        return fields[0] + "".join(f" ({one})" for one in fields[1:] if one.startswith("http") and one != fields[0])
    if kind in ("entity", "product", "product_entity") and fields:
        named = _parsed(fields[-1])  # Its category, its name, and what tells it from others of that name.
        return "".join(map(str, named[1:2] or named)) if isinstance(named, list) else fields[-1]
    return ""


def _shown_branch(nodes: dict[str, Any], last: object) -> list[dict[str, Any]]:
    """Edited prompts and regenerated replies make a tree. This is the path to the node that was last on screen."""
    if str(last) not in nodes:
        parents = {str(_object(node).get("parent")) for node in nodes.values()}
        last = next((name for name in reversed(nodes) if name not in parents), None)
    branch = []
    while node := _object(nodes.pop(str(last), None)):  # Taken out, so that a circle ends.
        branch.append(_object(node.get("message")))
        last = node.get("parent")
    return branch[::-1]


def _claude_export(rows: Rows) -> Iterator[Conversation]:
    for line, given in rows:
        row = _object(given)
        given = _objects(row.get("chat_messages"))
        parents = {
            str(one["uuid"]): str(one["parent_message_uuid"])
            for one in sorted(given, key=lambda one: _recency(one, row.get("current_leaf_message_uuid")))
            if one.get("uuid") and one.get("parent_message_uuid")
        }
        replaced = parents.keys() - _kept(parents)
        messages = [
            Message(line, str(one.get("sender")), _text(_first(one, ("content", "text"))), one.get("created_at"))
            for one in given
            if str(one.get("uuid")) not in replaced
        ]
        yield Conversation(row.get("uuid"), messages, row.get("created_at"), row.get("name"))


def _recency(message: dict[str, Any], last_shown: object) -> tuple[bool, str]:
    return message.get("uuid") == last_shown, str(message.get("created_at") or "")


def _plain(rows: Rows) -> Iterator[Conversation]:
    """Messages, or conversations that are each a list of them or an object with `messages`."""

    def message(line: int, row: dict[str, Any]) -> Message:
        return Message(line, str(row.get("role")), _text(_first(row, ("content", "parts"))), _first(row, _TIME_KEYS))

    loose: dict[str, list[Message]] = {}
    for line, given in rows:
        row = {"messages": given} if isinstance(given, list) else _object(given)
        if "messages" in row:
            messages = [message(line, one) for one in _objects(row["messages"])]
            thread = _first(row, (*_THREAD_KEYS, "id"))
            yield Conversation(thread, messages, _first(row, _TIME_KEYS), row.get("title"), can_fork=False)
        else:
            loose.setdefault(str(_first(row, _THREAD_KEYS) or ""), []).append(message(line, row)._replace(row=row))
    yield from (Conversation(thread, messages, can_fork=False) for thread, messages in loose.items())
