"""One brief over a project's store and the personal one."""

from collections.abc import Sequence
from typing import Any

from pail.format.beliefs import Belief
from pail.format.records import Record
from pail.store.brief.compose import Brief, brief
from pail.store.projects.labels import labelled
from pail.store.projects.rivals import rivals
from pail.store.projects.stores import PERSONAL, Stores
from pail.store.reading.prompt_lines import tokens
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock

# What the personal part is sure of, if it needs it. It also gets what the project's leaves.
PERSONAL_SHARE = 0.4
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
    seen: dict[str, Belief] = {}

    def part(store: Store, room: int, more: Sequence[Belief] = ()) -> Brief:
        name = stores.name_of(store)
        own = [*(hit for hit in hits if hit.store == name), *more]
        return store.view(lambda view: brief(_LabellingView(view, name, seen), agents, own, room))

    if stores.project is None:
        return stores.personal.view(lambda view: brief(view, agents, hits, budget))
    personal = part(stores.personal, budget)
    if stores.project not in stores.to_read():
        return personal
    if _is_empty(personal):
        return part(stores.project, budget)
    # A personal value must not stand alone where the project has another.
    shown = [seen[one] for one in personal.ids if one in seen and seen[one].store == PERSONAL]
    rivals_of = rivals(stores, shown, Filter({}, clock.now()))
    more = [rival for belief in shown for rival in rivals_of(belief)]
    is_split, room = budget >= MIN_SPLIT_TOKENS, budget - tokens(_PROJECT_HEADING) - tokens(_PERSONAL_HEADING)
    project = part(
        stores.project, room - min(personal.tokens, int(PERSONAL_SHARE * room)) if is_split else budget, more
    )
    if _is_empty(project):
        return personal
    is_exact = project.left_out_exact and personal.left_out_exact
    if not is_split:
        left_out = project.left_out + len(personal.ids) + personal.left_out
        return project._replace(left_out=left_out, left_out_exact=is_exact)
    if personal.tokens > room - project.tokens:
        personal = part(stores.personal, room - project.tokens)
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
