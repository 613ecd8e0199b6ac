"""Renames. Records stay under the names that they were stored with, and get today's names as they are read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pail.format.order import in_order
from pail.format.records import Record, agent_of
from pail.format.schema import Schema
from pail.format.times import Time
from pail.format.values import text_key

SAME_AS = "same_as"
# Only in memory, on a record that was moved: for each step, the field, its name before, and the rename's time and id.
_FORMERLY = "\0formerly"


class Rename(NamedTuple):
    id: str
    recorded_at: Time
    saw: list[str]
    agent: str | None  # None for a predicate, which is renamed for all.
    old: str  # A subject's key, or a predicate.
    new: str


class Renames:
    """A record that names a rename in `saw` is not moved by it: its writer meant the name as it now is."""

    def __init__(self, records: Iterable[Record], schema: Schema) -> None:
        self._schema = schema
        self.all: list[Rename] = []
        self._by_old: dict[tuple[str | None, str], list[int]] = {}
        self._by_new: dict[tuple[str | None, str], list[str]] = {}
        for record in in_order(record for record in records if record["op"] == "rename"):
            agent = agent_of(record) if "subject" in record else None
            old, saw = text_key(record["subject"]) if agent else record["predicate"], record.get("saw", [])
            # Another replica may have renamed the new name first. If that was to the old one, this is the way back.
            new = self.name(agent, record["to"], saw)
            new = record["to"] if text_key(new) == old else new
            self._by_old.setdefault((agent, old), []).append(len(self.all))
            self._by_new.setdefault((agent, text_key(new)), []).append(old)
            self.all.append(Rename(record["id"], record["recorded_at"], saw, agent, old, new))

    def __bool__(self) -> bool:
        return bool(self.all)

    def steps(self, agent: str | None, name: str, saw: Iterable[str] = ()) -> list[Rename]:
        """The renames that move an agent's subject, or with no agent a predicate."""
        steps, last = [], -1
        while numbers := self._by_old.get((agent, text_key(name))):
            if (last := next((n for n in numbers if n > last and self.all[n].id not in saw), -1)) < 0:
                break
            steps.append(self.all[last])
            name = steps[-1].new
        return steps

    def name(self, agent: str | None, name: str, saw: Iterable[str] = ()) -> str:
        return steps[-1].new if (steps := self.steps(agent, name, saw)) else name

    def stored_as(self, agent: str | None, name: str) -> list[str]:
        """The name's key, and then the others under which its records may be stored."""
        names = [text_key(name)]
        for one in names:
            names += [old for old in dict.fromkeys(self._by_new.get((agent, one), ())) if old not in names]
        return names

    def old_names(self, agent: str | None) -> list[str]:
        return [old for owner, old in self._by_old if owner == agent]

    def is_link(self, record: Record) -> bool:
        return isinstance(record.get("value"), str) and self._schema[record["predicate"]].type == "ref"

    def apply(self, record: Record) -> Record | None:
        """A record about a subject, under today's names. None if it only said that two names are the same."""
        moved, agent = record, agent_of(record)
        for field, owner in (("subject", agent), ("predicate", None), ("value", agent)):
            if field not in moved or (field == "value" and not self.is_link(moved)):
                continue
            if steps := self.steps(owner, moved[field], record.get("saw", ())):
                path = [[field, step.old, step.recorded_at, step.id] for step in steps]
                moved = moved | {field: steps[-1].new, _FORMERLY: [*moved.get(_FORMERLY, ()), *path]}
        is_same_as = moved is not record and moved.get("predicate") == SAME_AS and "value" in moved
        return None if is_same_as and text_key(moved["subject"]) == text_key(str(moved["value"])) else moved


def definitions_in(records: Sequence[Record]) -> Iterator[Record]:
    """The definitions that renames carry, as records."""
    carrying = {record["id"]: record for record in records if record["op"] == "rename" and "definition" in record}
    last: dict[str, Record] = {}
    for rename in Renames(records, Schema()).all if carrying else ():
        if record := carrying.get(rename.id):
            own: Record = record["definition"]
            if rename.new != record["to"]:  # Another replica had renamed that name, which so stays an alias.
                base = last.get(rename.new, own)
                aliases = {*base.get("aliases", ()), *own.get("aliases", ()), record["to"]} - {rename.new}
                own = base | {"predicate": rename.new, "aliases": sorted(aliases)}
            last[rename.new] = own
            yield own | {"op": "define"} | {one: record[one] for one in ("id", "recorded_at", "saw") if one in record}


def was_moved(record: Record) -> bool:
    return _FORMERLY in record


def moved_at(record: Record) -> Time:
    """When it was last renamed. Empty if never."""
    return max((time for _, _, time, _ in record.get(_FORMERLY, ())), default="")


def reaches(retraction: Record, record: Record) -> bool:
    """A retraction of a whole subject or predicate is about what that name held for its writer, and no more."""
    if _FORMERLY not in retraction and _FORMERLY not in record:
        return True
    for field in ("subject", "predicate") if "predicate" in retraction else ("subject",):
        own = next((old for name, old, _, _ in retraction.get(_FORMERLY, ()) if name == field), None)
        names = []
        for name, old, time, rename_id in record.get(_FORMERLY, ()):
            if name == field:
                names.append(old)
                if time >= retraction["recorded_at"] and rename_id not in retraction.get("saw", ()):
                    break
        else:
            names.append(text_key(record[field]))
        if (own or text_key(retraction[field])) not in names:
            return False
    return True
