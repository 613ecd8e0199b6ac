import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click
import orjson

from pail.cli.call import Call
from pail.cli.options import model_options, standard, with_shared
from pail.cli.output import console
from pail.format.errors import Refused, Unavailable

MAX_RESULT_LINES = 6
MAX_LINE_CHARS = 200


@click.command("chat")
@model_options
@with_shared
@standard
def command(call: Call, model: str | None, model_url: str | None) -> None:
    """Talk to a language model that uses this memory, and see each call.

    Reads one message a line from stdin, until Ctrl-D or /quit. The conversation is not saved, but what the model
    remembers is stored at once, and the next chat starts from it.

    \b
    Example:
      pail chat --model-url http://127.0.0.1:8080/v1
      echo "Where do we deploy?" | pail chat --model anthropic:claude-haiku-4-5
    """
    from pail.cli.tools.chat import Chat
    from pail.cli.tools.toolbox import Toolbox
    from pail.store.librarian.models import configured_model, no_model

    toolbox = Toolbox(call.memory, typed=True)
    toolbox.memory.revision()  # A missing store is an error before the first message.
    if (chosen := configured_model(model, model_url)) is None:
        raise no_model()
    chosen.check()
    chat = Chat(toolbox, chosen, lambda event: _show(call, event))
    is_attended = sys.stdin is not None and sys.stdin.isatty()
    for line in _typed_lines(call) if is_attended else _piped_lines():
        if line.strip() in ("/quit", "/exit"):
            break
        try:
            if line.strip():
                chat.say(line.strip().encode(errors="replace").decode())
        except (Refused, Unavailable) as error:
            # A person can try again; a script must learn of it from the exit code.
            if not is_attended:
                raise
            console.error(error.code, error.message, error.hint, as_json=call.json)


def _piped_lines() -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace") for line in (sys.stdin.buffer if sys.stdin else ()))


def _typed_lines(call: Call) -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  Gives `input` editing and history.
    with suppress(EOFError):
        while True:
            yield input("> " if sys.stdout.isatty() and not call.json else "")


def _show(call: Call, event: dict[str, Any]) -> None:
    if event["type"] == "answer":
        lines = event["text"].splitlines() or ["(no answer)"]
    else:
        result = event["result"].splitlines()
        more = [f"... and {len(result) - MAX_RESULT_LINES} more lines"] if len(result) > MAX_RESULT_LINES else []
        lines = [f"  -> {event['tool']} {orjson.dumps(event['arguments']).decode()}"]
        lines += [f"     {console.shorten(line, MAX_LINE_CHARS)}" for line in result[:MAX_RESULT_LINES] + more]
    call.report(event, *lines)
    console.flush()
