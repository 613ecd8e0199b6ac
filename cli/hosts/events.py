"""What each host calls the moments of a conversation, what it sends to a hook, and what it takes back."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

START, PROMPT, REPLY, COMPACTING = "start", "prompt", "reply", "compacting"

_CLAUDE_EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "Stop": REPLY}
# Gemini and Cursor do not start again after compacting, so the next prompt brings the brief.
EVENTS = {
    "claude-code": _CLAUDE_EVENTS,
    "codex": _CLAUDE_EVENTS,
    "gemini": {"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": REPLY, "PreCompress": COMPACTING},
    "cursor": {
        "sessionStart": START, "beforeSubmitPrompt": PROMPT, "afterAgentResponse": REPLY, "preCompact": COMPACTING,
    },
    "opencode": _CLAUDE_EVENTS,  # Sent by Pail's own plugin.
}  # fmt: skip
# Claude Code says who sent a prompt. The others are its timers and notices; `sdk` is `claude -p` or an editor.
_PERSON_SOURCES = ("", "user", "sdk")
# What Gemini writes into its transcript after a summary.
_AFTER_SUMMARY = b'"text":"Got it. Thanks for the additional context!"'


class Event(NamedTuple):
    """One call of a hook. A field that the host left out is empty."""

    host: str
    name: str
    moment: str
    conversation: str
    folder: str
    text: str  # The prompt, or the reply. Empty if the host says that the person did not send it.
    is_resumed: bool  # With all that the hooks added before. Gemini leaves that out when it resumes.
    subagent: str
    transcript: str


def read_event(host: str, fields: Mapping[str, Any]) -> Event:
    def first(*names: str) -> str:
        return next((value for name in names if isinstance(value := fields.get(name), str) and value), "")

    name, roots = first("hook_event_name"), fields.get("workspace_roots")
    # Cursor also runs the hooks in Claude Code's settings, and would get everything twice.
    is_borrowed = host != "cursor" and "cursor_version" in fields
    moment = "" if is_borrowed else EVENTS[host].get(name, "")
    prompt = first("prompt") if first("source") in _PERSON_SOURCES else ""
    return Event(
        host,
        name,
        moment,
        conversation=first("conversation_id", "session_id"),
        folder=str(roots[0]) if isinstance(roots, list) and roots else first("cwd"),
        text=first("last_assistant_message", "prompt_response", "text") if moment == REPLY else prompt,
        is_resumed=first("source") == "resume" and host != "gemini",
        subagent=first("agent_id"),
        transcript=first("transcript_path"),
    )


def summaries(event: Event) -> int | None:
    """How often Gemini has compacted the conversation. When it does so by itself, no event tells."""
    if event.host == "gemini":
        with suppress(OSError, ValueError), open(event.transcript, "rb") as file:
            return sum(_AFTER_SUMMARY in line for line in file)
    return None


def answer(event: Event, context: str, notice: str) -> dict[str, Any]:
    """`context` is for the model, and `notice` for the person. With neither, the answer is empty."""
    if event.host == "cursor":
        goes_on = {"continue": True} if event.moment == PROMPT else {}
        return {**goes_on, "additional_context": context} if context else {}
    fields: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if context:
        fields["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    return fields
