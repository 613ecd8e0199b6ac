"""How each host and export writes a conversation. None of them promises its shape, so what is unknown is skipped."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pail.format.turns import speaker

Rows = Iterable[tuple[int, Any]]  # JSON values, each with the line on which it starts.

_OTHER_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
_THREAD_KEYS = ("conversation_id", "session_id", "sessionId", "thread_id", "chat_id")
_TIME_KEYS = ("timestamp", "created_at", "createdAt", "create_time", "time", "date")


class Message(NamedTuple):
    line: int
    role: str
    text: str
    time: object = None
    row: dict[str, Any] | None = None  # Of a plain list.


class Conversation(NamedTuple):
    id: object
    messages: list[Message]
    started: object = None
    title: object = None
    held_in: object = None  # A folder, or from Gemini the SHA-256 of one.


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
    return "\n".join(text for text in texts if isinstance(text, str))


def _claude_code(rows: Rows) -> Iterator[Conversation]:
    said = ((row, one) for line, row in rows if (one := _claude_code_message(line, _object(row))))
    for session, group in groupby(said, key=lambda pair: pair[0].get("sessionId")):
        pairs = list(group)
        folder = next((row["cwd"] for row, _ in pairs if row.get("cwd")), None)
        yield Conversation(session, [message for _, message in pairs], held_in=folder)


def _claude_code_message(line: int, row: dict[str, Any]) -> Message | None:
    message, queued = _object(row.get("message")), _object(row.get("attachment"))
    role, content = str(row.get("type")), message.get("content")
    # What the person types while the assistant works is saved as an attachment.
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        role, content = "user", queued.get("prompt")
    for part in (row, queued):
        # In a sidechain, the "user" is the assistant, instructing a subagent.
        if _first(part, ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")):
            return None
        if role == "user" and _object(part.get("origin")).get("kind", "human") != "human":
            return None
    if role not in ("user", "assistant") or message.get("model") == "<synthetic>":
        return None
    return Message(line, role, _text(content), row.get("timestamp"))


def _codex(rows: Rows) -> Iterator[Conversation]:
    """Events hold what was said. Response items repeat it among injected text, and serve only if there are none."""
    session: dict[str, Any] = {}
    events: list[Message] = []
    responses: list[Message] = []
    roles = {"user_message": "user", "agent_message": "assistant", "UserMessage": "user", "AgentMessage": "assistant"}
    for line, row in rows:
        kind, payload = _object(row).get("type"), _object(_object(row).get("payload"))
        said = _object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        if kind == "session_meta":
            session = session or payload
        elif kind == "event_msg" and (role := roles.get(str(said.get("type")))):
            events.append(Message(line, role, _text(_first(said, ("message", "content"))), row.get("timestamp")))
        elif kind == "response_item" and said.get("type") == "message" and not events:
            responses.append(Message(line, str(said.get("role")), _text(said.get("content")), row.get("timestamp")))
    if "subagent" not in _object(session.get("source")):
        yield Conversation(
            _first(session, ("id", "session_id")),
            events or responses,
            session.get("timestamp"),
            held_in=session.get("cwd"),
        )


def _gemini(rows: Rows) -> Iterator[Conversation]:
    """One object, or a log in which a message may be written again, or taken back by a rewind."""
    session: dict[str, Any] = {}
    messages: dict[str, Message] = {}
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
            messages[str(one.get("id", len(messages)))] = Message(
                line, str(one.get("type")), text, one.get("timestamp")
            )
    if session.get("kind") != "subagent":
        yield Conversation(
            session.get("sessionId"),
            list(messages.values()),
            session.get("startTime"),
            held_in=session.get("projectHash"),
        )


def _chatgpt(rows: Rows) -> Iterator[Conversation]:
    for line, given in rows:
        row = _object(given)
        messages = []
        for message in _shown_branch(_object(row.get("mapping")), row.get("current_node")):
            content, role = _object(message.get("content")), str(_object(message.get("author")).get("role"))
            is_hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
            is_said = content.get("content_type", "text") in ("text", "multimodal_text")
            if is_said and not is_hidden and message.get("recipient") in (None, "all"):
                # Citations stand between characters for private use.
                text = re.sub("\ue200[^\ue200\ue201]*\ue201", "", _text(content.get("parts")))
                messages.append(Message(line, role, text, message.get("create_time")))
        yield Conversation(_first(row, ("conversation_id", "id")), messages, row.get("create_time"), row.get("title"))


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
        messages = [
            Message(line, str(one.get("sender")), _text(_first(one, ("content", "text"))), one.get("created_at"))
            for one in _objects(row.get("chat_messages"))
        ]
        yield Conversation(row.get("uuid"), messages, row.get("created_at"), row.get("name"))


def _plain(rows: Rows) -> Iterator[Conversation]:
    """Messages, or conversations that are each a list of them or an object with `messages`."""

    def message(line: int, row: dict[str, Any]) -> Message:
        return Message(line, str(row.get("role")), _text(_first(row, ("content", "parts"))), _first(row, _TIME_KEYS))

    loose: dict[str, list[Message]] = {}
    for line, given in rows:
        row = {"messages": given} if isinstance(given, list) else _object(given)
        if "messages" in row:
            messages = [message(line, one) for one in _objects(row["messages"])]
            yield Conversation(_first(row, (*_THREAD_KEYS, "id")), messages, _first(row, _TIME_KEYS), row.get("title"))
        else:
            loose.setdefault(str(_first(row, _THREAD_KEYS) or ""), []).append(message(line, row)._replace(row=row))
    yield from (Conversation(thread, messages) for thread, messages in loose.items())
