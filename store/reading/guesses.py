"""The records that tell whether proposals and guesses still wait for review."""

from collections.abc import Iterable, Sequence

from pail.format.records import Record, agent_of, statement
from pail.format.times import Time
from pail.store.reading.view import View, values_named


def grouped_by_slot(records: Iterable[Record]) -> list[list[Record]]:
    groups: dict[object, list[Record]] = {}
    for record in records:
        groups.setdefault(statement(record).slot, []).append(record)
    return list(groups.values())


def unit_of_guesses(view: View, guesses: Sequence[Record], since: Time) -> list[Record]:
    """For guesses in one slot, from `since` on. Of many values, such as notes, only those that they name are read."""
    place = agent_of(guesses[0]), guesses[0]["subject"], guesses[0].get("predicate")
    named = [values_named([view], guess) for guess in guesses]
    if all(named):
        records = view.unit(*place, [value for values in named for value in values], since=since)
        # A target may lie in another slot, and then its value does not lead to the guess.
        if {guess["id"] for guess in guesses if "target" in guess} <= {record["id"] for record in records}:
            return records
    return view.unit(*place, since=since)
