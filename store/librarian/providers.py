"""The wire formats: OpenAI's chat completions, which most servers share, Anthropic's messages, and Ollama's chat."""

from typing import Any

import orjson

from pail.format.errors import Refused
from pail.format.jsonlines import parse_json
from pail.store.librarian.conversation import ModelReply, Request, ToolCall

ANTHROPIC_VERSION = "2023-06-01"

MIN_CONTEXT_TOKENS = 4096
BYTES_PER_TOKEN = 3  # Few, so that a prompt is seldom longer than it was thought to be.

# DeepSeek and OpenRouter refuse a tool call that comes back without its reasoning, and Gemini without its signature.
_SENT_BACK = ("reasoning_content", "reasoning_details", "extra_content")
_THINKING = ("thinking", "redacted_thinking")
_STOPS = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "content_filter": "refused",
    "refusal": "refused",
}


def _examples(request: Request) -> list[dict[str, str]]:
    pairs = (zip(("user", "assistant"), example, strict=True) for example in request.examples)
    return [{"role": role, "content": text} for pair in pairs for role, text in pair]


def openai_body(request: Request, limit_tokens: int) -> dict[str, Any]:
    messages: list[Any] = [{"role": "system", "content": request.system}, *_examples(request)]
    for turn in request.turns:
        if isinstance(turn, str):
            messages.append({"role": "user", "content": turn})
        elif isinstance(turn, ModelReply):
            messages.append(turn.raw)
        else:
            messages += [{"role": "tool", "tool_call_id": result.call.id, "content": result.text} for result in turn]
    body: dict[str, Any] = {"messages": messages, "max_tokens": limit_tokens}
    if request.schema:
        output = {"name": "statements", "strict": True, "schema": request.schema}
        body |= {"response_format": {"type": "json_schema", "json_schema": output}, "temperature": 0}
    if request.tools:
        functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in request.tools]
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    return body


def openai_reply(answer: Any) -> ModelReply:
    choice = answer["choices"][0]
    message = choice["message"]
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls = [
        ToolCall(str(call.get("id") or f"call_{number}"), str(call["function"]["name"]), _arguments(call["function"]))
        for number, call in enumerate(message.get("tool_calls") or ())
    ]
    raw: dict[str, Any] = {"role": "assistant", "content": text, **_sent_back(message)}
    if calls:
        raw["tool_calls"] = [
            {"id": call.id, "type": "function", "function": _function(call), **_sent_back(given)}
            for call, given in zip(calls, message["tool_calls"], strict=True)
        ]
    stop = "refused" if message.get("refusal") else _STOPS.get(choice.get("finish_reason"), "done")
    return ModelReply(text, calls, stop, raw)


def _sent_back(given: Any) -> dict[str, Any]:
    return {field: given[field] for field in _SENT_BACK if given.get(field) is not None}


def _arguments(function: Any) -> object:
    arguments = function.get("arguments") or {}
    try:
        return parse_json(arguments.encode()) if isinstance(arguments, str) else arguments
    except Refused:
        return arguments


def _function(call: ToolCall) -> dict[str, str]:
    # llama-server fails a whole request if an earlier call in it has arguments that are no JSON object.
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return {"name": call.name, "arguments": orjson.dumps(arguments).decode()}


def anthropic_body(request: Request, limit_tokens: int) -> dict[str, Any]:
    messages: list[Any] = _examples(request)
    asked_at = max(place for place, turn in enumerate(request.turns) if isinstance(turn, str))
    for place, turn in enumerate(request.turns):
        if isinstance(turn, str):
            messages.append({"role": "user", "content": turn})
        elif isinstance(turn, list):
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": result.call.id,
                    "content": result.text,
                    "is_error": result.is_error,
                }
                for result in turn
            ]
            messages.append({"role": "user", "content": results})
        else:
            # A thinking block is valid only after the very prompt that it followed, and each message of a chat has a
            # new brief. Only the blocks since the user last spoke are required.
            blocks = [block for block in turn.raw if place > asked_at or block["type"] not in _THINKING]
            if blocks:  # The API refuses a message without content.
                messages.append({"role": "assistant", "content": blocks})
    body: dict[str, Any] = {"system": request.system, "messages": messages, "max_tokens": limit_tokens}
    if request.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": _without_limits(request.schema)}}
    if request.tools:
        body["tools"] = [
            {"name": t.name, "description": t.description, "input_schema": t.schema} for t in request.tools
        ]
    return body


def _without_limits(schema: Any) -> Any:
    """Anthropic's structured output takes no limit on the length of a list."""
    if not isinstance(schema, dict):
        return schema
    return {key: _without_limits(value) for key, value in schema.items() if key != "maxItems"}


def anthropic_reply(answer: Any) -> ModelReply:
    blocks = answer["content"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = [ToolCall(str(b["id"]), str(b["name"]), b["input"]) for b in blocks if b["type"] == "tool_use"]
    return ModelReply(text, calls, _STOPS.get(answer.get("stop_reason"), "done"), blocks)


def ollama_body(request: Request, limit_tokens: int, loaded_tokens: int) -> dict[str, Any]:
    """Ollama's OpenAI route cannot set the context's length, and drops in silence what does not fit. This one can.

    A new length loads the model again, so `loaded_tokens`, the length that it has now, is kept if it is enough.
    """
    common = openai_body(request, limit_tokens)
    body: dict[str, Any] = {field: common[field] for field in ("messages", "tools") if field in common}
    needed_tokens = len(orjson.dumps(body)) // BYTES_PER_TOKEN + limit_tokens
    enough_tokens = max(MIN_CONTEXT_TOKENS, 1 << (needed_tokens - 1).bit_length())
    options = {
        "num_predict": limit_tokens,
        "num_ctx": loaded_tokens if loaded_tokens >= needed_tokens else enough_tokens,
    }
    if request.schema:
        body["format"], options["temperature"] = request.schema, 0
    return body | {"options": options, "stream": False, "truncate": False, "shift": False}


def ollama_reply(answer: Any) -> ModelReply:
    message = answer["message"]
    reply = openai_reply({"choices": [{"message": message, "finish_reason": answer.get("done_reason")}]})
    return reply._replace(raw=message)
