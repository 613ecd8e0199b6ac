"""What a tool says back: plain lines within a budget of tokens."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pail.cli.output.console import counted
from pail.cli.output.wording import statement_text, store_mark
from pail.format.beliefs import Belief
from pail.format.values import Value
from pail.store.reading.prompt_lines import MAX_BEFORE_TOKENS, Line, belief_line, common_limit, line_head, one_line

# Results past the budget are counted, up to this many.
MAX_COUNTED = 10_000
# Where results compete for room, a long one is cut to this before a later one is dropped.
CROWDED_LINE_TOKENS = 100
ECHO_TOKENS = 60
MAX_LISTED = 8
_FOOTER_TOKENS = 45


class Reply(NamedTuple):
    text: str
    is_error: bool = False


def within(lines: Iterable[Line], room: int, remedy: str) -> list[str]:
    """The first lines that fit, and then what was left out and how to get it."""
    remaining, taken = iter(lines), list[Line]()
    free = room = room - _FOOTER_TOKENS
    left_out = 0
    for line in remaining:
        if (line.least if all(one.needs_next for one in taken) else line.cost(CROWDED_LINE_TOKENS)) > free:
            left_out = 1 + sum(1 for _ in islice(remaining, MAX_COUNTED))
            while taken and taken[-1].needs_next:
                left_out += bool(taken.pop())
            break
        taken.append(line)
        free -= line.cost(CROWDED_LINE_TOKENS)
    limit = common_limit(taken, room)
    missing = []
    if left_out:
        missing.append(f"over {MAX_COUNTED:,} more" if left_out > MAX_COUNTED else f"{left_out:,} more")
    if cut := sum(line.is_cut(limit) for line in taken):
        missing.append(f"the end of {counted(cut, 'long line')}")
    footer = [f"Left out: {' and '.join(missing)}. {remedy}"] if missing else []
    return [line.text(limit) for line in taken] + footer


def belief_lines(beliefs: Iterable[Belief], reader: str, room: int, remedy: str = "Ask more narrowly.") -> list[str]:
    """The room never ends between a belief and its later ones."""
    known = {belief.id for belief in beliefs} if isinstance(beliefs, list) else set()

    def lines() -> Iterator[Line]:
        owed = set[str]()
        for belief in beliefs:
            owed = (owed | known.intersection(belief.later)) - {belief.id}
            known.discard(belief.id)
            yield (line := belief_line(belief, reader, room, dated=True))
            line.needs_next = bool(owed)

    return within(lines(), room, remedy)


def values_text(values: Sequence[Value]) -> str:
    more = f" and {len(values) - MAX_LISTED:,} more" if len(values) > MAX_LISTED else ""
    return ", ".join(one_line(value, MAX_BEFORE_TOKENS) for value in values[:MAX_LISTED]) + more


def statement_line(record_id: str, subject: str, predicate: str, value: Value) -> str:
    return f"{line_head(record_id, subject, predicate)} {one_line(value, ECHO_TOKENS)}"


def change_text(change: str, statement: str, ended: Sequence[Value]) -> str:
    """What a statement did, for a model that must not think it did more."""
    if change == "pending":
        return f"Not applied: {statement} waits for the user to review it. What held before still holds."
    if change == "backdated":
        return f"Stored as history only: {statement} does not hold now."
    if change == "scheduled":
        return f"Scheduled: {statement} does not hold until it starts. What held before still holds."
    if change == "confirmed":
        return f"Already known, and confirmed: {statement}"
    return f"Stored {statement}" + (f" (replaced {values_text(ended)})" if ended else "")


def ceased_text(ceased: Sequence[Mapping[str, Any]]) -> list[str]:
    return ["No longer follows: " + values_text([statement_text(each) for each in ceased])] if ceased else []


def kept_text(kept: Sequence[Belief]) -> list[str]:
    lines = [
        f"Kept from the old note: {statement_line(b.id, b.subject, b.predicate, b.value)}" for b in kept[:MAX_LISTED]
    ]
    return lines + ([f"and {len(kept) - MAX_LISTED:,} more"] if len(kept) > MAX_LISTED else [])


def call_text(tool: str, arguments: Mapping[str, Any]) -> str:
    """A call for the model to copy."""
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


def forgotten_text(ended: Sequence[Belief]) -> list[str]:
    lines = [
        f"Forgot {statement_line(b.id, b.subject, b.predicate, b.value)}{store_mark(b.as_dict())}"
        for b in ended[:MAX_LISTED]
    ]
    return lines + ([f"and {len(ended) - MAX_LISTED:,} more"] if len(ended) > MAX_LISTED else [])
