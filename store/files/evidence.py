"""The notes that say a purged fact, where the purge saw neither the note nor that copy of the fact."""

from collections.abc import Iterator

from pail.format.erasure import Erasures, erase_fields, selector_of
from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, NOTE, Entry, Record, agent_of, finish, key_prefix, key_range, to_entry
from pail.format.segment import terms
from pail.store.reading.snapshot import Snapshot, Span


def evidence_erasures(snapshot: Snapshot, erasures: Erasures) -> list[Entry]:
    """The erase records that the purge would have added, had it seen these facts. The same on every replica.

    They must be stored before the facts become stubs, which no longer say what to look for.
    """
    if not (erasures and snapshot.has_citations):
        return []
    stored, found = {record["id"] for record in erasures.records}, []
    for fact in _facts_with_evidence(snapshot):
        causes = [match.erasure for match in erasures.matches(fact) if match.erases and "blanks" not in match.erasure]
        if not causes or any(erasures.has_seen(cause, fact) for cause in causes):
            continue
        by_id = {hex_digest("evidence", cause["id"], fact["id"], size_bytes=ID_BYTES): cause for cause in causes}
        if stored.isdisjoint(by_id):
            cause = by_id[own_id := min(by_id)]
            dated = {"id": own_id} | {field: cause[field] for field in ("recorded_at", "write") if field in cause}
            found += [finish(dated | fields) for fields in _of_notes(snapshot, fact, cause["salt"])]
    return sorted(map(to_entry, found), key=lambda entry: entry[:2])


def _facts_with_evidence(snapshot: Snapshot) -> Iterator[Record]:
    for agent in snapshot.agents():
        citing = snapshot.stored(*key_range(key_prefix(agent)), [Span(terms.citing_term(agent))])
        yield from (record for _, _, record in citing if "evidence" in record and "value" in record)


def _of_notes(snapshot: Snapshot, fact: Record, salt: str) -> Iterator[Record]:
    from pail.format.language.words import names
    from pail.format.leftovers import blanking, fact_spans

    for note in snapshot.stored_with_id(fact["evidence"]["id"]):
        if note.get("predicate") == NOTE and isinstance(note.get("value"), str) and agent_of(note) == agent_of(fact):
            if "blanks" in note and not names(note["value"], fact["value"]):
                continue  # Another purge has taken it.
            lost = blanking(note, fact_spans(note["value"], fact, everywhere=True))
            yield erase_fields(selector_of(note), salt) | {"ids": [note["id"]], "alone": True} | lost
