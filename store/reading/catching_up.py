"""What has become of the beliefs that a reader was shown, who would otherwise go on believing them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import TASK_PREDICATES
from pail.format.times import Time
from pail.store.reading.view import View


class CaughtUp(NamedTuple):
    """`news` has what ended with nothing in its place, what took the place of the rest, and what holds again."""

    news: list[Belief]
    ended_ids: list[str]  # Of all that were shown. An erased one is here too, but nothing can be said of it.


def catch_up(view: View, shown_ids: Iterable[str], ended_ids: Collection[str], since: Time) -> CaughtUp:
    """`ended_ids` is what the last call gave, at the time `since`."""
    now = {one: view.named_belief(one) or _undone(view, one) for one in shown_ids}
    news: dict[str, Belief] = {}
    for shown_id, belief in now.items():
        if belief is None or belief.predicate in TASK_PREDICATES:  # A task changes at each of the reader's own steps.
            continue
        if belief.status == ACTIVE:
            lost = [part for part in belief.ended_parts if (part.ended_at or "") > since]
            changed = [belief] if lost or shown_id in ended_ids else []
            changed += filter(None, map(view.last_of, lost))
        elif shown_id in ended_ids:
            continue
        else:
            said_again = view.beliefs(belief.agent, belief.subject, belief.predicate, [belief.value])
            changed = [view.last_of(belief) or next(iter(said_again), belief)]
        news.update((one.id, one) for one in changed)
    return CaughtUp([*news.values()], [one for one, belief in now.items() if not belief or belief.status != ACTIVE])


def _undone(view: View, record_id: str) -> Belief | None:
    for record in map(view.snapshot.erasures.apply, view.snapshot.stored_with_id(record_id)):
        if "op" not in record and view.snapshot.effective.is_undone(record):
            belief = Belief(record, record_id)
            belief.status, belief.ended_at = "undone", view.now
            return None if "blanks" in record else belief
    return None
