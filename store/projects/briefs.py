"""The whole brief: the pins of every store, then a part for the project's store and one for the personal."""

from collections.abc import Sequence
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import TURN, Record
from pail.store.brief.compose import EMPTY, SHORT_FOOTER, Brief, brief
from pail.store.brief.overview import MIN_LINE_TOKENS
from pail.store.brief.pinned import PinnedPart, pinned_part
from pail.store.brief.repeats import Shown
from pail.store.brief.waiting import waiting, waiting_line
from pail.store.projects.labels import labelled
from pail.store.projects.rivals import rivals
from pail.store.projects.stores import PERSONAL, Stores
from pail.store.reading.pins import pinned
from pail.store.reading.prompt_lines import CUT_MARK, line_tokens, tokens
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock

# What the pins are sure of, if they need it. They also get what the rest leaves.
PINNED_SHARE = 0.7
# The same for the personal part, of what the pins leave.
PERSONAL_SHARE = 0.4
MAX_WAITING_SHARE = 0.25
# A smaller budget is not worth splitting, and goes to the project.
MIN_SPLIT_TOKENS = 100
_PROJECT_HEADING, _PERSONAL_HEADING = "# This project\n", "# Personal\n"


class _LabellingView(View):
    """Each belief that it hands out says which store it is from, and is noted in `seen`."""

    def __init__(self, view: View, store: str, seen: dict[str, Belief]) -> None:
        super().__init__(view.snapshot, view.now, warn=view.warn)
        self._store_name, self._seen = store, seen

    def _noted(self, belief: Belief) -> Belief:
        self._seen[belief.id] = labelled(belief, self._store_name)
        return belief

    def beliefs(self, *place: Any, **options: Any) -> list[Belief]:
        return list(map(self._noted, super().beliefs(*place, **options)))

    def belief_of(self, record: Record) -> Belief | None:
        return (belief := super().belief_of(record)) and self._noted(belief)


def joint_brief(stores: Stores, agents: Sequence[str], hits: Sequence[Belief], budget: int) -> Brief:
    found = stores.gather(lambda store: store.view(lambda view: pinned(view, agents)))
    pins = [belief for belief in found if belief.status == ACTIVE]
    last_line = waiting_line(store.view(lambda view: waiting(view, agents[0])) for store in stores.to_read())
    last_line = last_line if tokens(last_line) <= MAX_WAITING_SHARE * budget else ""
    room = budget - tokens(last_line)
    hits = [hit for hit in hits if hit.kind != TURN]
    top = _top(pins, agents[0], room)
    rest = _parts(stores, agents, hits, pins, room - tokens(top.text))
    # Laying out the rest may have marked a pin, which then needs more room.
    if any(belief.later or belief.follows for belief in pins):
        top = _top(pins, agents[0], room)
        rest = _parts(stores, agents, hits, pins, room - tokens(top.text))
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


def _parts(stores: Stores, agents: Sequence[str], hits: Sequence[Belief], pins: Sequence[Belief], budget: int) -> Brief:
    seen = {hit.id: hit for hit in hits}

    def part(store: Store, room: int, more: Sequence[Belief] = (), above: Sequence[Belief] = ()) -> Brief:
        name = stores.name_of(store)
        own = [*(hit for hit in hits if hit.store == name), *more]
        return store.view(lambda view: brief(_LabellingView(view, name, seen), agents, own, room, [*pins, *above]))

    def shown_in(part: Brief) -> list[Belief]:
        return [seen[one] for one in part.ids if one in seen]

    if stores.project is None:
        return stores.personal.view(lambda view: brief(view, agents, hits, budget, pins))
    if stores.project not in stores.to_read():
        return part(stores.personal, budget)
    is_split, room = budget >= MIN_SPLIT_TOKENS, budget - tokens(_PROJECT_HEADING) - tokens(_PERSONAL_HEADING)
    first_room = room - int(PERSONAL_SHARE * room) if is_split else budget
    project = part(stores.project, first_room)
    if _is_empty(project):
        return part(stores.personal, budget)
    personal = part(stores.personal, room - project.tokens if is_split else budget, above=shown_in(project))
    is_alone = _is_empty(personal) or not is_split
    beside = [] if is_alone else shown_in(personal)
    # A personal value must not stand alone where the project has another.
    shown = [belief for belief in (*pins, *beside) if belief.store == PERSONAL]
    rivals_of, said = rivals(stores, shown, Filter({}, clock.now())), Shown([*pins, *shown_in(project)])
    more = [rival for belief in shown for rival in rivals_of(belief)]
    last_room = budget if is_alone else room - personal.tokens
    if any(rival not in said for rival in more) or (last_room >= first_room + MIN_LINE_TOKENS and _is_cut(project)):
        project = part(stores.project, last_room, more, beside)
    if is_alone:
        left_out = project.left_out + len(personal.ids) + personal.left_out
        return project._replace(left_out=left_out, left_out_exact=project.left_out_exact and personal.left_out_exact)
    text = _PROJECT_HEADING + project.text + _PERSONAL_HEADING + personal.text
    return project._replace(
        text=text,
        tokens=tokens(text),
        ids=project.ids + personal.ids,
        left_out=project.left_out + personal.left_out,
        left_out_exact=project.left_out_exact and personal.left_out_exact,
    )


def _is_empty(part: Brief) -> bool:
    return not part.ids and not part.left_out and part.left_out_exact


def _is_cut(part: Brief) -> bool:
    return bool(part.left_out) or not part.left_out_exact or CUT_MARK in part.text
