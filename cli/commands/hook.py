import json
import os
import sys
from threading import Timer

import click

from pail.cli.hosts import conversations, hooks
from pail.cli.hosts.events import COMPACTING, EVENTS, PROMPT, REPLY, START, Event, answer, read_event
from pail.cli.options import Call, standard, with_shared
from pail.cli.output import console
from pail.format.errors import PailError, Refused

MAX_INPUT_BYTES = 16 << 20
MAX_NOTICE_CHARS = 500


@click.command("hook")
@click.argument("host", metavar="HOST", type=click.Choice(list(EVENTS)))
@click.option("--capture", is_flag=True, help="Store each prompt and reply as a turn.")
@click.option(
    "--deadline",
    "deadline_s",
    type=click.FloatRange(0.1, 600),
    default=8,
    metavar="SECONDS",
    help="Give up after this long. Default: 8.",
)
@with_shared
@standard
def command(call: Call, host: str, capture: bool, deadline_s: float) -> None:
    """Answer a hook of an agent's host; `pail setup` registers it.

    It reads the host's event on stdin. At the start of a conversation it prints the brief, and on a prompt the few
    memories that clearly bear on it and were not shown yet, or nothing. It never downloads, and always exits with 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | pail hook claude-code
    """
    timer = Timer(deadline_s, _give_up, [deadline_s])
    timer.start()
    try:
        event = _event(host)
        fields = _answer(call, event, capture)
    finally:
        timer.cancel()
        timer.join()
    if fields:
        console.print_json(fields)


def _give_up(deadline_s: float) -> None:
    console.tell(f"the hook gave up after {deadline_s:g} s")
    os._exit(0)  # Safe, as every write is atomic.


def _event(host: str) -> Event:
    try:
        # Not orjson, which refuses the half of an emoji that a host leaves when it cuts a text.
        fields = json.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Refused("stdin is not a host's event", "give one JSON object with hook_event_name", "bad_event")
    return read_event(host, fields)


def _answer(call: Call, event: Event, capture: bool) -> dict[str, object]:
    if event.moment == COMPACTING:
        conversations.save(event, conversations.Conversation(is_compacted=True))
    if event.moment not in (START, PROMPT) and not (capture and event.moment == REPLY):
        return {}
    troubles: list[str] = []
    context = ""
    try:
        if event.folder:
            os.chdir(event.folder)  # The project's memory is found from there.
        memory = call.memory(troubles.append)
        if capture and event.moment != START:
            try:
                hooks.capture(memory, event)
            except (PailError, OSError) as error:  # A store that cannot be written may still be read.
                troubles.append(str(error))
        context = "" if event.moment == REPLY else hooks.context(memory, event)
    except (PailError, OSError) as error:
        troubles.append(str(error))
    for trouble in troubles:
        console.warn(trouble)
    # Nobody sees the stderr of a hook that succeeds, so the person is told through the host, once a conversation.
    notice = f"pail: {'; '.join(troubles)}" if troubles and event.moment == START else ""
    return answer(event, context, console.shorten(console.visible(notice), MAX_NOTICE_CHARS))
