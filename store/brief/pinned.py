"""The pinned beliefs at the top of a brief."""

from collections.abc import Sequence
from typing import NamedTuple

from pail.format.beliefs import Belief
from pail.store.brief.repeats import Shown
from pail.store.reading.prompt_lines import Line, belief_line, common_limit, line_tokens

HEADING = "## Pinned"
# Before lines are cut to less than this, the last pins are left out.
MIN_LINE_TOKENS = 40


class PinnedPart(NamedTuple):
    text: str
    ids: list[str]
    left_out: int


def pinned_part(beliefs: Sequence[Belief], reader: str, room: int) -> PinnedPart:
    """As many of the first as fit, cut evenly if need be. If there is room, a last line counts the others."""
    shown, distinct = Shown(), []
    for belief in beliefs:
        if belief not in shown:
            shown.add([belief])
            distinct.append(belief)
    lines = [belief_line(belief, reader, room) for belief in distinct]
    room -= line_tokens(HEADING)
    count, notice = _fitting(lines, room), ""
    if count < len(lines) and (rest := _fitting(lines, room - line_tokens(_notice(len(lines))))):
        count, notice = rest, _notice(len(lines) - rest)
    limit = common_limit(lines[:count], room - (line_tokens(notice) if notice else 0))
    rows = [HEADING, *(line.text(limit) for line in lines[:count]), notice] if count else []
    text = "".join(row + "\n" for row in rows if row)
    return PinnedPart(text, [belief.id for belief in distinct[:count]], len(lines) - count)


def _fitting(lines: Sequence[Line], room: int) -> int:
    for count, line in enumerate(lines):
        if (line.cost(MIN_LINE_TOKENS) if count else line.least) > room:
            return count
        room -= line.cost(MIN_LINE_TOKENS)
    return len(lines)


def _notice(left_out: int) -> str:
    return f"({left_out:,} more pinned left out)"
