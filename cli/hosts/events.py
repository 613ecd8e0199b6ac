"""What each host calls the moments of a conversation, what it sends to a hook, and what it takes back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

START, PROMPT, REPLY, COMPACTING = "start", "prompt", "reply", "compacting"

_CLAUDE_EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "Stop": REPLY}
# Gemini and Cursor do not start again after compacting, so they say when they are about to.
EVENTS = {
    "claude-code": _CLAUDE_EVENTS,
    "codex": _CLAUDE_EVENTS,
    "gemini": {"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": REPLY, "PreCompress": COMPACTING},
    "cursor": {
        "sessionStart": START, "beforeSubmitPrompt": PROMPT, "afterAgentResponse": REPLY, "preCompact": COMPACTING,
    },
    "opencode": _CLAUDE_EVENTS,  # Sent by Pail's own plugin.
}  # fmt: skip


class Event(NamedTuple):
    """One call of a hook. A field that the host left out is empty."""

    host: str
    name: str
    moment: str
    conversation: str
    folder: str
    text: str  # The prompt, or the reply.
    is_resumed: bool
    is_subagent: bool


def read_event(host: str, fields: Mapping[str, Any]) -> Event:
    def first(*names: str) -> str:
        return next((value for name in names if isinstance(value := fields.get(name), str) and value), "")

    name, roots = first("hook_event_name"), fields.get("workspace_roots")
    # Cursor also runs the hooks in Claude Code's settings, and would get everything twice.
    is_borrowed = host != "cursor" and "cursor_version" in fields
    moment = "" if is_borrowed else EVENTS[host].get(name, "")
    return Event(
        host,
        name,
        moment,
        conversation=first("conversation_id", "session_id"),
        folder=str(roots[0]) if isinstance(roots, list) and roots else first("cwd"),
        text=first("last_assistant_message", "prompt_response", "text") if moment == REPLY else first("prompt"),
        is_resumed=first("source") == "resume",
        is_subagent=bool(first("agent_id")),
    )


def answer(event: Event, context: str, notice: str) -> dict[str, Any]:
    """`context` is for the model, and `notice` for the person. With neither, the answer is empty."""
    if event.host == "cursor":
        goes_on = {"continue": True} if event.moment == PROMPT else {}
        return {**goes_on, "additional_context": context} if context else {}
    fields: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if context:
        fields["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    return fields
