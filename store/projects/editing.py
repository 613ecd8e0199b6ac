"""Storing an edited list, whose lines may be from several memories."""

from collections import defaultdict
from functools import partial

from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.format.values import text_key
from pail.store.exchange.edit_list import Entry
from pail.store.exchange.editing import Drafts, Edited, Step, apply
from pail.store.exchange.kept_edits import Session
from pail.store.projects.changing import as_one, in_turn
from pail.store.projects.routing import is_for_one_person, to_write
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store, listing_once
from pail.store.writing.plan import one_write


def _routed(stores: Stores, agent: str, steps: list[Step]) -> dict[Store, list[Step]]:
    """A line changes in the memory that holds it, and a new one goes where `remember` would put it.

    A new line beside a deleted one may be that one rewritten, so it stays out of the project's if that one was.
    """
    deleted = {
        (text_key(old.entry.subject), old.entry.predicate): stores.named(old.store)
        for old, new in steps
        if old and not new and stores.named(old.store) is not stores.project and not stores.chosen
    }
    routed: dict[Store, list[Step]] = defaultdict(list)
    for old, new in steps:
        holder = stores.named(old.store) if old else None
        said = {"subject": new.subject, "predicate": new.predicate, "value": new.value} if new else {}
        if holder and not (new and holder is stores.team and holder is not stores.chosen and is_for_one_person(said)):
            routed[holder].append(Step(old, new))
            continue
        if holder:
            routed[holder].append(Step(old, None))
        if new:
            beside = deleted.get((text_key(new.subject), new.predicate))
            if new.predicate == NOTE and text_key(new.subject) == DEFAULT_SUBJECT:
                del said["subject"]  # The list has every plain note under the user.
            routed[beside or to_write(stores, agent, said)].append(Step(None, new))
    return routed


def save(stores: Stores, agent: str, session: Session, entries: list[Entry], steps: list[Step]) -> Edited:
    """It is tried in all the memories first, so that a refusal by one changes none. The writes share an id."""
    if stores.project is None or not steps:
        return apply(stores.default, agent, session, entries, steps)
    with listing_once():
        stores.layers.view(lambda view: Drafts(view, agent, session, entries, steps))
        routed = _routed(stores, agent, steps)
    for store, own in routed.items() if len(routed) > 1 else ():
        apply(store.quiet(), agent, session, entries, own, dry_run=True)
    with one_write() as begun:

        def store_part(store: Store) -> Edited:
            return apply(store, agent, session, entries, routed[store], part_of=next(iter(begun), None))

        parts = in_turn(stores, [(store, partial(store_part, store)) for store in routed])
    done: Edited = as_one(parts)
    return done
