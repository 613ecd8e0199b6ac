"""The whole brief: the pins, the rest, and how many proposals wait."""

from collections.abc import Sequence

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import TURN
from pail.store.brief.compose import EMPTY, SHORT_FOOTER, Brief, brief
from pail.store.brief.pinned import PinnedPart, pinned_part
from pail.store.brief.waiting import waiting, waiting_line
from pail.store.reading.pins import pinned
from pail.store.reading.prompt_lines import CUT_MARK, line_tokens, tokens
from pail.store.reading.view import View

# What the pins are sure of, if they need it. They also get what the rest leaves.
PINNED_SHARE = 0.7
MAX_WAITING_SHARE = 0.25


def whole_brief(view: View, agents: Sequence[str], hits: Sequence[Belief], budget: int) -> Brief:
    pins = [belief for belief in pinned(view, agents) if belief.status == ACTIVE]
    last_line = waiting_line([waiting(view, agents[0])])
    last_line = last_line if tokens(last_line) <= MAX_WAITING_SHARE * budget else ""
    room = budget - tokens(last_line)
    hits = [hit for hit in hits if hit.kind != TURN]
    top = _top(pins, agents[0], room)
    rest = brief(view, agents, hits, room - tokens(top.text), pins)
    if any(belief.later or belief.follows for belief in pins):  # Laying out the rest has given a pin more to say.
        top = _top(pins, agents[0], room)
        rest = brief(view, agents, hits, room - tokens(top.text), pins)
    if top.left_out or CUT_MARK in top.text:
        top = pinned_part(pins, agents[0], room - rest.tokens)
    text = top.text + rest.text + last_line
    if not (text or pins or rest.left_out) and rest.left_out_exact and tokens(EMPTY) <= budget:
        text = EMPTY
    return Brief(text, tokens(text), top.ids + rest.ids, top.left_out + rest.left_out, rest.left_out_exact)


def _top(pins: Sequence[Belief], reader: str, room: int) -> PinnedPart:
    """If their share would not hold even one, the pins may have all the room but that for a footer."""
    top = pinned_part(pins, reader, int(PINNED_SHARE * room))
    return top if top.ids else pinned_part(pins, reader, room - line_tokens(SHORT_FOOTER))
