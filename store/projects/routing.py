"""Which memory a write goes to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pail.format.errors import Refused, Remedy, excerpt
from pail.format.ops import STORE_WIDE_OPS
from pail.format.patterns import on_demand
from pail.format.records import DEFAULT_SUBJECT, NOTE, SHARED, TURN, Record
from pail.format.values import check_value, predicate_name, text_key
from pail.store.projects.stores import Stores
from pail.store.reading.renames import current_subject
from pail.store.reading.store import Store, listing_once
from pail.store.reading.view import View

_THE_WRITER = (DEFAULT_SUBJECT, "the user", "i", "me", "myself")
_FIRST_PERSON = on_demand(r"(?<![^\s(])(?:(?:I|[Ii]['’]\w+|my) \w|me\b)|(?:^|[.!?:] )(?:i|My) \w")


@listing_once()
def to_write(
    stores: Stores,
    agent: str,
    said: Mapping[str, Any] | None = None,
    *,
    personal: bool = False,
    ids: Sequence[str] | None = (),
    because: Sequence[str] | None = (),
) -> Store:
    """The one that the caller chose; else the one that holds what is corrected; else the one that `said` belongs in.

    `ids` name what the write changes, and `because` its reasons. All of those must be in the one that is written to.
    """
    if stores.private is None:
        return stores.personal
    chosen = stores.personal if personal else stores.chosen
    for given in _listed(ids):
        if (holders := _holders(stores, agent, given)) and chosen and chosen not in holders:
            raise _elsewhere(stores, given, holders[0], chosen, "name no memory, or change each by itself")
        if len(holders) > 1 and not chosen:
            holders[1].warn(
                f"the {stores.name_of(holders[1])} memory has the id {excerpt(given)} too, and stays as it is"
            )
        chosen = chosen or next(iter(holders), None)
    is_private = said is not None and _is_private(said)
    if said is not None and not chosen:
        chosen = stores.layers.view(lambda view: _holder_of_corrected(stores, view, agent, said))
        chosen = None if is_private and chosen is stores.team else chosen
    reasons = {given: holders for given in _listed(because) if (holders := _holders(stores, agent, given))}
    first = next((holders[0] for holders in reasons.values() if not (is_private and holders[0] is stores.team)), None)
    chosen = chosen or first or (_home_of(stores, said) if said is not None else stores.default)
    for given, holders in reasons.items():
        if chosen not in holders:
            move = f"pass --{stores.name_of(holders[0])} to store it there"
            raise _elsewhere(stores, given, holders[0], chosen, move, Remedy("or leave out {because}"))
    return chosen


def to_write_many(stores: Stores, rows: Iterable[object], *, personal: bool = False) -> Store:
    """Many rows are stored all or none, so in one memory. One row that is not for a team keeps them all private."""
    if personal or stores.chosen or not (stores.team and stores.private):
        return stores.personal if personal else stores.default
    return stores.private if any(isinstance(row, Mapping) and _is_private(row) for row in rows) else stores.team


def is_for_one_person(said: Mapping[str, Any]) -> bool:
    """A turn of a chat, or a fact about the user, who is someone else for each member of a team."""
    if str(said.get("op")) in STORE_WIDE_OPS:
        return False
    return said.get("kind") == TURN or (_is_about_user(said) and said.get("predicate") not in (None, NOTE))


def _is_private(said: Mapping[str, Any]) -> bool:
    """A note with no subject is stored under the user too, but is about them only if it says I, me or my."""
    if is_for_one_person(said):
        return True
    text = said.get("text") or said.get("value") or ""
    return _is_about_user(said) and bool(said.get("subject") or _FIRST_PERSON().search(str(text)))


def check_is_for_team(record: Record) -> None:
    """For rows that are stored as they are read, and so cannot be routed first."""
    if "value" in record and is_for_one_person(record):
        cause = "a turn of a chat or a fact about the user does not enter a team's memory unasked"
        raise Refused(cause, "pass --private or --personal, or --project to share it", "not_for_team")


def _is_about_user(said: Mapping[str, Any]) -> bool:
    return text_key(str(said.get("subject") or DEFAULT_SUBJECT)) in _THE_WRITER


def _home_of(stores: Stores, said: Mapping[str, Any]) -> Store:
    if stores.private is None or not _is_private(said):
        return stores.default
    if "predicate" in said and _is_about_user(said):
        schema = stores.layers.read(lambda snapshot: snapshot.schema)
        if schema[schema.resolve(predicate_name(said["predicate"]))].is_about_person:
            return stores.personal
    return stores.private


def _holder_of_corrected(stores: Stores, view: View, agent: str, said: Mapping[str, Any]) -> Store | None:
    """Of the value that a statement would replace, exclude or repeat."""
    value, subject = said.get("text", said.get("value")), said.get("subject") or DEFAULT_SUBJECT
    if not isinstance(subject, str) or "thread" in said:
        return None
    schema, subject = view.schema, current_subject(view, agent, subject)
    predicate = schema.resolve(predicate_name(said.get("predicate") or NOTE))
    values = [] if value is None else [check_value(schema.read(predicate, value))]
    held = [] if schema.holds_many(predicate) else view.beliefs(agent, subject, predicate)
    held += [one for name in schema.family(predicate) if values for one in view.beliefs(agent, subject, name, values)]
    return stores.named(held[0].store) if held else None


def _holders(stores: Stores, agent: str, given: str) -> list[Store]:
    def has_it(store: Store) -> bool:
        try:
            store.view(lambda view: view.record_named(given, [agent, SHARED], stored=True))
        except Refused as error:
            return error.code == "ambiguous_id"
        return True

    return list(filter(has_it, stores.existing()))


def _elsewhere(stores: Stores, given: str, holder: Store, chosen: Store, *remedies: str) -> Refused:
    there, here = stores.name_of(holder), stores.name_of(chosen)
    cause = f"{excerpt(given)} is in the {there} memory, and this write goes to the {here} one"
    return Refused(cause, remedies, "other_store")


def _listed(ids: Sequence[str] | None) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else ids or ()
