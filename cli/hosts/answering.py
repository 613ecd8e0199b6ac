"""One call of a hook: the host's event on stdin, and the answer on stdout, within a deadline."""

import json
import os
import sys
from threading import Timer
from time import monotonic

from pail.cli.call import Call
from pail.cli.hosts import conversations, hooks, person
from pail.cli.hosts.events import COMPACTING, EVENTS, PROMPT, REPLY, START, Event, answer, read_event
from pail.cli.output import console
from pail.format.errors import PailError, Refused
from pail.store.system import origin

DEADLINE_S = 8
MAX_INPUT_BYTES = 16 << 20
MAX_NOTICE_CHARS = 500


def answer_if_registered(call: Call, arguments: list[str]) -> bool:
    """For `HOST [--capture] [--agent=NAME] [--store=STORE]`, as `pail setup` writes it. Any other line is click's."""
    host, *words = arguments or [""]
    are_known = all(word == "--capture" or word.startswith(("--agent=", "--store=")) for word in words)
    if host not in EVENTS or not are_known:
        return False
    flags = dict(word.partition("=")[::2] for word in words)
    call.store, call.agent = flags.get("--store"), flags.get("--agent")
    answer_host(call, host, "--capture" in flags, DEADLINE_S)
    return True


def answer_host(call: Call, host: str, capture: bool, deadline_s: float) -> None:
    timer = Timer(deadline_s, _give_up, [deadline_s])
    timer.start()
    try:
        event = _event(host)
        with origin.coming(via=f"hook:{host}", due_at=monotonic() + deadline_s / 2):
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
    context = news = ""
    try:
        folder = conversations.folder_of(event)
        os.chdir(folder or os.sep)  # The project's memory is found from there.
        memory = call.memory(troubles.append)
        if folder is None and call.may_use_projects:
            troubles.append("the repository of this conversation is gone, so its memory is neither read nor written")
        elif capture and event.moment != START:
            try:
                hooks.capture(memory, event)
            except (PailError, OSError) as error:  # A store that cannot be written may still be read.
                troubles.append(str(error))
        context = "" if event.moment == REPLY else hooks.context(memory, event)
        if event.moment == START and memory.lacks_model():
            mend = call.command_line("setup", event.host, *["--capture"] * capture)
            troubles.append(f"the model is not in the cache, so prompts are matched by keyword; `{mend}` fetches it")
        if event.moment == START and event.host != "cursor":  # It shows the person nothing that a hook says.
            news = person.news_line(memory, call.command_line)
    except (PailError, OSError) as error:
        troubles.append(str(error))
    for trouble in troubles:
        console.warn(trouble)
    # Nobody sees the stderr of a hook that succeeds, so the person is told through the host, once a conversation.
    notice = f"pail: {'; '.join(troubles)}" if troubles and event.moment == START else ""
    notice = console.shorten(console.visible(notice), MAX_NOTICE_CHARS)
    return answer(event, context, f"{notice}; {news}" if notice and news else notice or (news and f"pail: {news}"))
