"""The person's side of a hook: noting what they typed, and telling them what changed behind their back."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pail.cli.hosts.events import PROMPT, Event
from pail.cli.output.console import counted, shorten, visible
from pail.cli.output.wording import statement_text
from pail.format.records import NOTE, USER_STATED, Record, short_id
from pail.format.values import value_text
from pail.store.system import typed

if TYPE_CHECKING:
    from pail import Memory
    from pail.store.projects.news import PinChange

MAX_PINS_TOLD = 2
MAX_PIN_CHARS = 60


def note_typed(event: Event, turn: Record | None) -> None:
    """`turn` is the event as capture would store it: without what the host put in, and with who spoke."""
    is_typed = turn and event.moment == PROMPT and not event.subagent and turn["source"] == USER_STATED
    with suppress(OSError):  # The brief must still be given.
        typed.note(turn["value"].partition(": ")[2] if turn and is_typed else "")


def news_line(memory: "Memory", command_line: Callable[..., str]) -> str:
    """Empty if there is nothing to tell."""
    news = memory.news()
    parts = [_pin_text(change, command_line) for change in news.pins[:MAX_PINS_TOLD]]
    if more := len(news.pins[MAX_PINS_TOLD:]):
        parts.append(f"{counted(more, 'more pin')} changed (see: {command_line('pin')}, {command_line('log')})")
    if news.waiting:
        parts.append(f"waiting for your review: {news.waiting:,} (see: {command_line('pending', 'list')})")
    return visible("; ".join(parts))


def _pin_text(change: "PinChange", command_line: Callable[..., str]) -> str:
    if (belief := change.belief) is None:
        return f"a pinned memory is gone (see: {command_line('log')})"
    said = value_text(belief.value) if belief.predicate == NOTE else statement_text(belief.as_dict())
    text = f"{'changed the pin to' if change.change == 'changed' else change.change} "
    text += repr(shorten(said, MAX_PIN_CHARS))
    text += f" by {shorten(belief.author, MAX_PIN_CHARS)}" if belief.author and change.change == "changed" else ""
    if change.change == "pinned":
        return f"{text} (undo: {command_line('pin', '--remove', '--', short_id(belief.id))})"
    return f"{text} (undo: {command_line('undo', change.write)})" if change.write else text
