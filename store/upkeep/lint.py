"""Checking a whole store: first its files, then what its records say."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from shlex import quote

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Damaged, excerpt
from pail.format.findings import ERROR, WARNING, Finding
from pail.format.fold import Fold
from pail.format.records import Record, agent_of, changes_slot, is_replacement, key_prefix, observed, statement
from pail.format.renames import moved_at
from pail.store.backends.interface import QUARANTINE, FileInfo
from pail.store.files.erasing import MAX_FILES_NAMED, left_by_purges
from pail.store.files.repair import damaged_segments, repair
from pail.store.indexes.refresh import index_findings
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View, by_subject
from pail.store.reading.withheld import withheld, withheld_message
from pail.store.system import clock
from pail.store.upkeep.fast_clocks import FastClocks
from pail.store.upkeep.links.reading import link_findings
from pail.store.upkeep.similar_predicates import rename_command, similar_predicates


def lint(store: Store, *, fix: bool = False) -> list[Finding]:
    fixed = repair(store) if fix else []
    return fixed + store.read(lambda snapshot: list(_findings(store, snapshot)), tolerant=True)


def lint_files(store: Store, *, fix: bool) -> list[Finding]:
    """Only the damage, which tells nothing of what a store holds."""
    fixed = repair(store) if fix else []
    return fixed + store.read(lambda files: [*file_findings(files, damaged_segments(store, files))], tolerant=True)


def file_findings(snapshot: Snapshot, damaged: dict[FileInfo, Damaged]) -> Iterator[Finding]:
    remedy = "run `pail lint --fix`"
    for file, error in damaged.items():
        yield Finding("damaged_file", ERROR, f"{error.message}; {remedy}", file.key)
    for file, content in snapshot.wal.items():
        if content.damage:
            yield Finding("damaged_file", ERROR, f"{file.key} is damaged: {content.damage}; {remedy}", file.key)
        for number, cause in content.bad_lines:
            yield Finding("bad_line", ERROR, f"{cause}; {remedy}", file.key, number)


def _findings(store: Store, snapshot: Snapshot) -> Iterator[Finding]:
    damaged = damaged_segments(store, snapshot)
    yield from file_findings(snapshot, damaged)
    for file in store.backend.list(QUARANTINE):
        message = "set aside as damaged; sync with a backup to fetch what it held, check it, and delete it"
        yield Finding("quarantined", WARNING, message, file.key)
    snapshot = Snapshot(
        snapshot.wal,
        {file: s for file, s in snapshot.segments.items() if file not in damaged},
        inherited=snapshot.inherited,
    )
    yield from _purge_findings(left_by_purges(store, Snapshot(snapshot.wal, snapshot.segments, damaged)))
    for record in withheld(store, snapshot):
        yield Finding("withheld", WARNING, withheld_message(record), None, None, agent_of(record), record["subject"])
    yield from index_findings(store, snapshot)
    view = View(snapshot, clock.now())
    in_use: set[str] = set()
    yield from _record_findings(view, in_use)
    for name in sorted(in_use - view.schema.declared.keys() - view.schema.aliases.keys()):
        message = f"{name} is not declared, so it holds one value of any type; run `pail schema set {name}`"
        yield Finding("undeclared_predicate", WARNING, message, predicate=name)
    for one, other in similar_predicates(in_use | view.schema.declared.keys(), view, store):
        message = f"{one} and {other} may mean the same, and a value of one does not replace a value of the other"
        message += f"; if they do, run `{rename_command(one, other)}`"
        yield Finding("similar_predicates", WARNING, message, predicate=one)
    yield from link_findings(view)
    if snapshot.has_rules:
        from pail.store.reasoning.answers import rule_findings

        yield from rule_findings(view)


def _purge_findings(left: list[str]) -> Iterator[Finding]:
    message = "a purge is unfinished, and what it hid may remain in {}; run `pail compact`"
    for file in left[:MAX_FILES_NAMED]:
        yield Finding("unfinished_purge", ERROR, message.format("this file"), file)
    if more := left[MAX_FILES_NAMED:]:
        yield Finding("unfinished_purge", ERROR, message.format(f"{len(more):,} more files"))


def _record_findings(view: View, in_use: set[str]) -> Iterator[Finding]:
    snapshot = view.snapshot
    places = {
        entry[2]["id"]: (file.key, number)
        for file, content in snapshot.wal.items()
        for number, entry in zip(content.numbers, content.entries, strict=True)
    }
    said: dict[int, int] = {}  # Hashes of each id and its statement, which take a third of the memory.
    fast_clocks = FastClocks(view.now, snapshot.store_wide)
    replaced: dict[str, tuple[Record, Belief]] = {}  # By the id of each of its records, with what ended it.
    for agent in snapshot.agents():
        for subject, group in by_subject(snapshot.scan(key_prefix(agent))):
            records = [record for _, _, record in group]
            fold = Fold(records, view.schema, view.now, store_wide=snapshot.effective.erasure_and_rename_ids)
            fast_clocks.see(fold.records)
            in_use.update(belief.predicate for belief in fold.beliefs if not belief.forgotten)
            for record in fold.misfits:
                cause = view.schema[record["predicate"]].misfit(record["value"]).message
                message = (
                    f"{cause}, so it is not believed; run `pail forget --id {quote(record['id'])}` or change the type"
                )
                file, line = places.get(record["id"], (None, None))
                yield Finding("wrong_type", ERROR, message, file, line, agent, record["subject"], record["predicate"])
            for record in records:
                mark = hash(statement(record))
                if record.get("op") != "erased" and said.setdefault(hash(record["id"]), mark) != mark:
                    message = f"the id {excerpt(record['id'])} belongs to two different statements, and both count"
                    yield Finding("duplicate_id", ERROR, message, None, None, agent, subject, record.get("predicate"))
            yield from _conflicts(view, agent, fold)
            held = {(belief.predicate, belief.value) for belief in fold.beliefs if belief.status == ACTIVE}
            for belief in (one for one in fold.beliefs if (one.predicate, one.value) not in held):
                if belief.ended_by and is_replacement(belief.ended_by):
                    replaced.update(dict.fromkeys((r["id"] for r in belief.records), (belief.ended_by, belief)))
    yield from fast_clocks.findings()
    yield from _crossed_verdicts(replaced)


def _crossed_verdicts(replaced: dict[str, tuple[Record, Belief]]) -> Iterator[Finding]:
    for record_id, (verdict, old) in replaced.items():
        other_verdict, other = replaced.get(verdict["replaced_by"], (None, old))
        if other_verdict and other_verdict["replaced_by"] == record_id and old.id < other.id:
            message = f"{excerpt(old.value)} and {excerpt(other.value)} were each said to replace the other"
            message += ", so neither holds; state the right one again"
            yield Finding("conflict", WARNING, message, None, None, old.agent, old.subject, old.predicate)


def _conflicts(view: View, agent: str, fold: Fold) -> Iterator[Finding]:
    changes = [r for r in fold.records if "predicate" in r and (changes_slot(r) or r["op"] == "erased")]
    idle = {record["id"] for record in fold.pending}
    idle.update(r["id"] for r in changes if "op" not in r and r["id"] not in fold.holders)
    wipes = (r for r in fold.records if r.get("op") == "retract" and "predicate" not in r and r["id"] not in idle)
    wiped_at = max(map(observed, wipes), default="")
    for predicate, group in groupby(sorted(changes, key=itemgetter("predicate")), key=itemgetter("predicate")):
        slot = [record for record in group if observed(record) > wiped_at]
        if len(slot) < 2 or view.schema.holds_many(predicate) or len(_rivals(slot, idle)) < 2:
            continue
        # A writer reads only the end of a very long slot, so no write could settle a conflict from before that.
        in_sight = {record["id"] for record in view.unit(agent, slot[0]["subject"], predicate)}
        rivals = _rivals([record for record in slot if record["id"] in in_sight], idle)
        if len(rivals) > 1:
            told = " and ".join("forgotten" if "op" in r else excerpt(r["value"]) for r in rivals)
            message = f"changed to {told} by writers that did not see each other; state the right value to settle it"
            yield Finding("conflict", WARNING, message, None, None, agent, slot[0]["subject"], predicate)


def _rivals(slot: list[Record], idle: set[str]) -> list[Record]:
    """One record for each outcome among the changes that no later change saw, directly or through other records."""
    by_id = {record["id"]: record for record in slot}

    def is_backdated(record: Record) -> bool:
        return any(observed(by_id[seen]) > observed(record) for seen in record.get("saw", ()) if seen in by_id)

    # A guess that was held back, or a statement about the past, neither competes nor settles anything.
    changes = [record for record in slot if record["id"] not in idle and not is_backdated(record)]
    seen: set[str] = set()
    queue = [earlier for record in changes for earlier in record.get("saw", ())]
    for earlier in queue:
        if earlier in by_id and earlier not in seen:
            seen.add(earlier)
            queue += by_id[earlier].get("saw", ())
    blind = max((record["recorded_at"] for record in slot if "saw" not in record), default="")
    blind = max([blind, *map(moved_at, slot)])  # Whoever merged two names was told what that ended.
    unseen = [r for r in changes if "saw" in r and r["id"] not in seen and r["recorded_at"] >= blind]
    return list({None if "op" in record else statement(record).value: record for record in unseen}.values())
