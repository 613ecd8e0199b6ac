"""What is in a team's memory and belongs to one person: finding it, and moving it to the private memory."""

from collections import Counter
from collections.abc import Iterator

from pail.format.erasure import selector_of
from pail.format.errors import Damaged, Refused, excerpt
from pail.format.findings import WARNING, Finding
from pail.format.hashing import hex_digest
from pail.format.records import DEFAULT_SUBJECT, PROJECT, SHARED, TURN, Record, agent_of, key_prefix, observed, to_entry
from pail.store.files.erasing import finish_erasure
from pail.store.files.publish import publish
from pail.store.projects.routing import is_for_one_person
from pail.store.projects.stores import Stores
from pail.store.reading.selection import Filter, select
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.purge import Purge

_FOUND = "everyone who has the repository can read {}; `pail lint --move-out` moves it to your private memory"
_MOVED = "moved {} to your private memory; commit .pail/, and mind that git's history still has it"


def _records(snapshot: Snapshot) -> Iterator[Record]:
    return (record for agent in snapshot.agents() for _, _, record in snapshot.scan(key_prefix(agent)))


def _misplaced(snapshot: Snapshot) -> list[Record]:
    """Also what was forgotten or undone, since the files still say it."""
    return [record for record in _records(snapshot.with_undone()) if "value" in record and is_for_one_person(record)]


def _findings(records: list[Record], message: str, fixed: bool | None = None) -> list[Finding]:
    counts = Counter((r.get("kind") == TURN, agent_of(r), r["subject"], r["predicate"]) for r in records)
    found = []
    for (is_turn, agent, subject, predicate), count in counts.items():
        what = f"{'a chat' if is_turn else 'a fact about the user'} (records: {count:,})"
        found.append(
            Finding("not_for_team", WARNING, message.format(what), None, None, agent, subject, predicate, fixed)
        )
    return found


def findings(stores: Stores) -> list[Finding]:
    if stores.team not in stores.to_read() or stores.team is None:
        return []
    try:
        return stores.label(stores.team, _findings(stores.team.read(_misplaced, tolerant=True), _FOUND))
    except Damaged:  # Lint reports that by itself.
        return []


def move_out(stores: Stores) -> list[Finding]:
    """The copies are durable before the purge is stored, and copying again adds nothing. So it can be run again."""
    team, private = stores.team, stores.private
    if team is None or private is None or team not in stores.to_read():
        raise Refused("no team's memory is in use here", "run it in a repository with a .pail/", "bad_store")

    def build(plan: Plan) -> list[Record]:
        snapshot, purge = plan.view.snapshot, Purge(plan)
        if misplaced := _misplaced(snapshot):
            purge.erase([selector_of(record)[: 4 if record.get("kind") == TURN else 3] for record in misplaced])
            purge.finish()
            entries = sorted(map(to_entry, _copies(snapshot, purge.matches)), key=lambda entry: entry[:2])
            private.read(lambda own: publish(private, entries, own.erasures), to_write=True)
        return misplaced

    def facts(view: View) -> dict[str, str]:
        found = select(view, view.snapshot.agents(), Filter({"subject": DEFAULT_SUBJECT}, view.now))
        return {one.id: f"{one.predicate} {excerpt(one.value)}" for one in found if one.store != PROJECT}

    before = stores.layers.view(facts)
    moved = commit(team, SHARED, build).result
    if not moved:
        finish_erasure(team)  # An interrupted run has hidden the records, and may not have rewritten their files.
    for lost in sorted(before.keys() - stores.layers.view(facts).keys()):
        team.warn(f"a moved fact, perhaps a teammate's, now stands in place of your own {before[lost]}")
    return stores.label(team, _findings(moved, _MOVED, fixed=True))


def _copies(snapshot: Snapshot, erased: list[Record]) -> Iterator[Record]:
    """All that the purge touches, as it counts, and what had ended any of that."""
    copies = {record["id"]: record for record in filter(None, map(snapshot.of, erased))}
    endings = []
    for record in _records(snapshot):
        if record.get("target") in copies and record["id"] not in copies:
            endings.append(record)
        elif record.get("op") == "retract" and "value" not in record and "target" not in record:
            # It ends a whole subject or predicate, and must not end what the private memory says of that.
            scope = selector_of(record)
            copies.pop(record["id"], None)
            endings += [
                record | {"id": hex_digest(record["id"], one["id"]), "predicate": one["predicate"], "target": one["id"]}
                for one in copies.values()
                if "op" not in one and selector_of(one)[: len(scope)] == scope and observed(one) <= observed(record)
            ]
    for record in (*copies.values(), *endings):
        yield {field: value for field, value in record.items() if not field.startswith("\0")}
