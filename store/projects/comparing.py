"""A diff between two times, of the memories in use, or between two git revisions, of a team's."""

from collections.abc import Sequence

from pail.format.errors import Refused
from pail.format.times import TimeInput, parse_time
from pail.store.projects.stores import Stores
from pail.store.reading.diff import Changed, diff
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View
from pail.store.system import clock


def compare(stores: Stores, agents: Sequence[str], start: TimeInput, end: TimeInput | None) -> list[Changed]:
    if isinstance(start, str) and ".." in start:
        if end is not None:
            raise Refused("a range of revisions has both of its ends", "give only main..feature", "bad_revision")
        return _between_revisions(stores, start)
    now = clock.now()
    first, last = parse_time(start, now), now if end is None else parse_time(end, now)
    if first > last:
        raise Refused("the diff would end before it starts", "give the earlier time first", "bad_time")

    def work(snapshot: Snapshot) -> list[Changed]:
        return diff(View(snapshot, now, known_at=first), View(snapshot, now, known_at=last), agents, {})

    return [change for store in stores.to_change() for change in stores.label(store, store.read(work))]


def _between_revisions(stores: Stores, span: str) -> list[Changed]:
    from pail.store.projects.revisions import Revisions

    if stores.repository is None:
        hint = "run it in a git repository, name no store and unset PAIL_STORE"
        raise Refused("only a team's memory has revisions", hint, "no_repository")
    revisions, now = Revisions(stores.repository.top, stores.personal.warn), clock.now()
    ends = revisions.ends(span)
    before, after = (View(revisions.snapshot(commit), now) for commit in ends)
    # A reviewer must see all that would be merged, whichever agent it is for.
    agents = sorted({*before.snapshot.agents(), *after.snapshot.agents()})
    return diff(before, after, agents, revisions.authors(*ends))
