"""The records that move statements to another name, so that a reader who knows nothing of renames agrees.

Each statement gets a copy with the same times. The original is then withdrawn: of two records with one id and one
statement only the earlier counts, so an earlier twin makes it a guess, and a verdict rejects that guess.
"""

from collections.abc import Callable, Iterable, Iterator

from pail.format.beliefs import Belief
from pail.format.hashing import hex_digest
from pail.format.records import (
    AGENT_INFERRED,
    ID_BYTES,
    NOTE,
    Record,
    agent_of,
    cited_ids,
    finish,
    fold_order,
    key_prefix,
    observed,
)
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.times import NEVER, Time, later
from pail.format.values import text_key
from pail.format.writes import as_copy, origin
from pail.store.reading.copies import copy_id, last_copy
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View

# The fields that a record has under the new name. Empty if it stays, and None if it is withdrawn without a copy.
Rename = Callable[[Record], Record | None]


def _place(record: Record) -> Record:
    return {field: record[field] for field in ("agent", "subject", "predicate") if field in record}


def _is_wide(record: Record) -> bool:
    return record.get("op") == "retract" and "value" not in record and "target" not in record


class Move:
    """`schema` is the one that will govern the copies."""

    def __init__(self, view: View, schema: Schema, rename: Rename) -> None:
        self._view, self._schema, self._rename = view, schema, rename
        self._copies: list[Record] = []
        self._withdrawals: list[Record] = []
        self._ids: dict[str, str] = {}
        self._first_starts: dict[tuple[str, str, str | None], Time] = {}
        self.beliefs: list[Belief] = []  # Those that move, ended ones too.

    def add(self, agent: str, subject: str, predicate: str | None) -> None:
        """Move what has to move in a subject, or in one predicate of it."""
        view, owner = self._view, (agent, text_key(subject))
        fold = view.fold(view.unit(agent, subject, predicate, past=True))
        own = [r for r in fold.records if "subject" in r and (agent_of(r), text_key(r["subject"])) == owner]
        done = {record["target"] for record in own if record.get("op") == "reject" and "withdraws" in record}
        wide: list[Record] = []
        for record in own:
            if predicate not in (None, record.get("predicate")) or record["id"] in done or "withdraws" in record:
                continue
            names = self._rename(record)
            is_affected = names != {} or record.get("target") in self._ids
            if not is_affected or record.get("op") == "erased":
                continue
            if _is_wide(record) and self._would_end_others(record | (names or {})):
                wide += [] if record in fold.pending else [record]
                continue
            if "op" not in record and not view.schema.fits(record["predicate"], record["value"]):
                continue  # It is not believed, and must not become so.
            if record.get("op") in (None, "propose"):
                self._withdrawals += [each | origin(record) for each in _withdrawal(record)]
            elif last_copy(view.snapshot, record) is not record:
                continue
            moved = as_copy(record) | (names or {})
            is_done = "renames_to" in record and moved["predicate"] != record["predicate"]
            if (
                names is not None
                and not is_done
                and ("op" in moved or self._schema.fits(moved["predicate"], moved["value"]))
            ):
                self._ids[record["id"]] = copy_id(record["id"])
                self._copies.append(moved | {"id": copy_id(record["id"]), "moved_from": record["id"]})
        by_time: dict[str, list[Record]] = {}
        for record in own:
            by_time.setdefault(observed(record), []).append(record)
        for belief in fold.beliefs:
            is_own = (belief.agent, text_key(belief.subject)) == owner and predicate in (None, belief.predicate)
            if is_own and (names := self._rename(belief.records[0])):
                self.beliefs.append(belief)
                # A link that only gets another value stays within reach of what ended it.
                if names.keys() != {"value"} and belief.records[-1]["id"] in self._ids:
                    self._copies += self._replacement(belief, names, by_time.get(belief.ended_at or "", []))
                    self._copies += _forgetting(belief, names, wide)

    def _would_end_others(self, retraction: Record) -> bool:
        """Whether a retraction of a whole subject or predicate would end what the new name holds of its own."""
        place = (agent_of(retraction), retraction["subject"], retraction.get("predicate"))
        if place not in self._first_starts:
            starts = (min(b.since, b.records[0]["recorded_at"]) for b in self._view.beliefs(*place, past=True))
            self._first_starts[place] = min(starts, default=NEVER)
        return self._first_starts[place] <= observed(retraction)

    def _replacement(self, belief: Belief, names: Record, then: list[Record]) -> Iterator[Record]:
        """A retraction of the copy of a replaced belief, unless a copy of one of the records of `then` ends it too."""
        successor, last = belief.successor, belief.records[-1]
        ids = {record["id"] for record in belief.records}
        replacing = (record for record in then if record.get("op") == "retract" and "replaced_by" in record)
        if belief.status != "replaced" or any(record.get("target") in ids for record in replacing):
            return
        is_followed = successor and successor.id in self._ids and successor.identity[:3] == belief.identity[:3]
        if is_followed and not self._schema.holds_many(names.get("predicate", belief.predicate)):
            return
        starts = successor.records if successor else then
        after = (record["recorded_at"] for record in starts if fold_order(record) > fold_order(last))
        ending = _retraction("replaced", belief, names) | {"observed_at": belief.ended_at}
        ending["recorded_at"] = later(next(after, None) or max(belief.ended_at or "", last["recorded_at"]))
        yield ending | (
            {"replaced_by": successor.id, "because": [successor.id]} | origin(successor.records[0]) if successor else {}
        )

    def records(self) -> list[Record]:
        copies = [self._citing_copies(record) for record in self._copies]
        for copy in copies:
            copy.pop("saw", None)  # The writers of the two names never saw each other, and that is no conflict.
            # A purge under the new name was about what that name held then.
            if (cutoff := self._view.snapshot.erasures.cutoff(copy)) >= copy["recorded_at"]:
                copy.update(observed_at=observed(copy), recorded_at=later(cutoff))
        written = [*copies, *self._withdrawals, *self._dependents()]
        return [finish(record | {"renamed_at": self._view.now}) for record in written]

    def _citing_copies(self, record: Record) -> Record:
        def moved(cited: str) -> str:
            return self._ids.get(cited, cited)

        changed = {field: moved(record[field]) for field in ("target", "replaced_by") if type(record.get(field)) is str}
        record = record | changed
        for field in ("because", "replaces"):
            if isinstance(record.get(field), list):
                record[field] = [moved(one) if isinstance(one, str) else one for one in record[field]]
        if "evidence" in record:
            record["evidence"] = record["evidence"] | {"id": moved(record["evidence"]["id"])}
        return record

    def _dependents(self) -> Iterator[Record]:
        """For each record that stays and cites one that moves, an earlier twin that cites the copy."""
        snapshot = self._view.snapshot
        seen = {record["id"] for record in self._withdrawals} | self._ids.keys()
        for agent in snapshot.agents() if snapshot.has_citations and self._ids else ():
            for _, _, record in snapshot.find([Span(terms.citing_term(agent))], key_prefix(agent)):
                if record["id"] not in seen and any(cited in self._ids for cited in cited_ids(record)):
                    seen.add(record["id"])
                    first = _earliest(twin for twin in snapshot.with_id(record["id"]) if twin["id"] == record["id"])
                    if (twin := self._citing_copies(first)) != first:
                        yield as_copy(twin) | {
                            "observed_at": observed(first),
                            "recorded_at": later(first["recorded_at"], -1),
                        }


def _earliest(twins: Iterable[Record]) -> Record:
    return min(twins, key=fold_order)


def _retraction(why: str, belief: Belief, names: Record) -> Record:
    last = belief.records[-1]
    # At one time, notes end first: a fact that ended before its note would leave that outdated, and not forgotten.
    own_id = ("0" if belief.predicate == NOTE else "f") + hex_digest(why, last["id"], size_bytes=ID_BYTES)[1:]
    return {"id": own_id, "op": "retract", **_place(last | names), "target": last["id"]}


def _forgetting(belief: Belief, names: Record, wide: list[Record]) -> Iterator[Record]:
    """A retraction of this belief alone, in place of one of the `wide` ones, which were not copied."""
    for record in wide if belief.forgotten else ():
        last = belief.records[-1]
        is_after = fold_order(record) > fold_order(last) or last["recorded_at"] < observed(record) < observed(last)
        if is_after and record.get("predicate") in (None, belief.predicate):
            times = {"observed_at": observed(record), "recorded_at": record["recorded_at"]}
            yield _retraction("forgotten", belief, names) | times | origin(record)
            return


def _withdrawal(record: Record) -> Iterator[Record]:
    time = min(observed(record), record["recorded_at"])
    times = {"recorded_at": record["recorded_at"], "observed_at": time}
    if "op" not in record:
        guess = {"id": record["id"], **_place(record), "value": record["value"], "source": AGENT_INFERRED}
        yield guess | {field: later(value, -1) for field, value in times.items()}
    verdict = {"id": hex_digest("withdrawn", record["id"], size_bytes=ID_BYTES), "op": "reject", **_place(record)}
    yield verdict | {"target": record["id"], **times, "withdraws": True}
