"""`import --sync`: the records that make memory follow a file or a folder. docs/import-export.md has the rules."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pail.format.beliefs import Belief
from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE, Record, agent_of, observed, short_id, statement
from pail.format.times import NEVER, Time
from pail.format.values import text_key
from pail.store.exchange.changes import Change, ending, paired, removed, stated
from pail.store.exchange.formats import okf_ids
from pail.store.exchange.row_ids import ReadRow
from pail.store.exchange.source import Source
from pail.store.exchange.source_lines import Line, Lines, Place, assertion, holds
from pail.store.exchange.source_names import folder_names, source_name, source_names
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View
from pail.store.system.whole_files import on_disk
from pail.store.writing.batch import FreshId, Row
from pail.store.writing.checks import Checks

_IS_EXPORTED = "exported"  # In the meta of a mark: the line was written from its belief.
_HEADINGS = ("section", "outer_sections")


@dataclass
class _Present:
    """A line that the source has now."""

    row: ReadRow
    record: Record  # As it would be stored.
    place: Place
    last: Line | None  # The last word on it.
    record_id: str | None = None  # Of the stored assertion that says it. None if it is to be stated.
    belief: Belief | None = None
    replaces: Belief | None = None


@dataclass
class _Gone:
    """A line that the source had, and has no longer."""

    line: Line
    about: Record  # Its assertion, or if that was purged, some record of its subject.
    belief: Belief | None
    ends: bool = False
    successor: _Present | None = None


class Following:
    """Compares the rows with what the store knows of their source. `rows` is then the batch to store."""

    def __init__(
        self, snapshot: Snapshot, now: Time, agent: str, source: Source, read: Sequence[ReadRow], allow_secret: bool
    ) -> None:
        self.rows: list[Row] = []
        self.changes: list[Change] = []
        self.remarks: list[str] = []
        self.marks = self.restated = 0
        self._view, self._agent, self._source = View(snapshot, now), agent, source
        self._checks = Checks(self._view, agent)
        self._folders = folder_names(source.name) if source.is_folder else []
        self._folder = next(iter(self._folders), None)
        self._known = Lines(filter(None, (snapshot.of(record) for _, _, record in snapshot.everything())))
        self._versions: dict[str, list[Line]] = defaultdict(list)  # By line, the last word of each file on it.
        self._exported: set[Place] = set()  # Lines that were written from a belief, and are that belief.
        self._bad_files: set[str | None] = set()
        self._present: list[_Present] = []
        self._files = {file for row in read for file in (row.file, *row.item.former_files)}
        self._files.update([None] if self._folder else source_names(source.name))
        self._add_exported(read)
        for line in self._known.last.values():
            self._versions[line.place.line].append(line)
        self._places = {Place(agent, row.file, row.line) for row in read if row.line and row.file}
        for row in read:
            self._take(row, allow_secret)
        self._gone = list(self._find_gone())
        self._keep_last_values()
        self._choose_what_ends()
        if not read and any(gone.ends for gone in self._gone):
            hint = "check the path and what writes it", "to end it all, use `pail edit` or `pail forget`"
            raise Refused(f"{source.name} is empty now, so nothing was ended", hint, "empty_source")
        # A line that only lost its expiry confirms its belief, which would keep the old one.
        self._expiring = {statement(g.about).fact for g in self._gone if g.belief and g.belief.valid_to and not g.ends}
        self._pair()
        self._write()
        self._name_what_falls()

    def _belief(self, record_id: str) -> Belief | None:
        record = assertion(self._view, record_id)
        return self._view.belief_of(record) if record else None

    def _is_ours(self, place: Place) -> bool:
        is_read = place.file in self._files or self._known.is_in(place.file, self._folders)
        return is_read and place.importer == self._agent

    def _is_left(self, place: Place) -> bool:
        return place not in self._places and self._is_ours(place)

    def _add_exported(self, read: Sequence[ReadRow]) -> None:
        """Pail's own export has the lines that it was written with, though no import ever saw them."""
        edited = [(r.file, r.item.wanted_id) for r in read if r.line and r.item.wanted_id not in (None, r.line)]
        for file, record_id in [*_listed_beliefs(self._source), *edited]:
            place = Place(self._agent, file or "", record_id or "")
            self._files.add(file)
            if place not in self._known.last and place.line.isprintable():
                record = assertion(self._view, place.line)
                if record and agent_of(record) == self._agent:
                    self._known.last[place], self._known.said_by[place] = Line(place, None, place.line), record
                    self._exported.add(place)

    def _take(self, row: ReadRow, allow_secret: bool) -> None:
        if row.stored and (not row.line or row.stored.get("op") == "erased"):
            return
        try:
            if isinstance(row.record, Refused):
                raise row.record
            if row.new_id:
                row.record["id"] = FreshId(row.new_id)
            record = self._checks.record(row.record, allow_secret=allow_secret or row.stored is not None)
            is_repeat = not row.line and "id" in record and self._checks.is_repeat(record)
        except Refused as error:
            self._bad_files.add(row.file)
            self.rows.append((row.item.place, error))
            return
        if record.get("op") == "define":
            self._checks.schema = self._checks.schema.plus(Definition.from_record(record))
        if not (row.line and row.file):
            self.rows += [] if is_repeat else [(row.item.place, row.record)]
            return
        place = Place(self._agent, row.file, row.line)
        present = _Present(row, record, place, self._known.last.get(place))
        self._present.append(present)
        if row.stored:
            self._find_belief(present)

    def _find_belief(self, present: _Present) -> None:
        """Of a line that was stored before. It is stated again only if it went away, and has come back."""
        last, versions = present.last, self._versions[present.place.line]
        own = [last.record_id] if last else []
        record_ids = list(dict.fromkeys([*own, *(line.record_id for line in versions)])) or [present.place.line]
        for record_id in record_ids:
            if holds(belief := self._belief(record_id)):
                present.record_id, present.belief = record_id, belief
                if belief and (self._has_moved(present, belief) or self._is_restyled(present, belief)):
                    present.record_id, present.replaces = None, belief
                return
        moved = [line for line in versions if line.is_there and self._is_left(line.place)]
        if moved:  # With its page, so what was forgotten stays so.
            present.record_id = moved[0].record_id
        elif last is None:  # What ended with another file's line was not forgotten.
            present.record_id = next((one for one in record_ids if one not in self._known.ended_ids), None)
        elif last.is_there:
            present.record_id = last.record_id
        present.belief = self._belief(present.record_id) if present.record_id else None

    def _has_moved(self, present: _Present, belief: Belief) -> bool:
        """The line of a renamed page goes to the page's new subject, unless something else says it too."""
        item = present.row.item
        if item.dated or item.wanted_id or (item.formerly and not item.is_traced):
            return False
        # `shop/CLAUDE` is `shop-2/CLAUDE` in another clone.
        old, new = (text_key(name).rpartition("/")[2] for name in (belief.subject, present.record["subject"]))
        others = [line.place for line in self._versions[present.place.line] if line.is_there]
        return (
            old != new
            and all(self._is_left(one) for one in others if one != present.place)
            and all(record["id"] in self._known.record_ids for record in belief.records)
        )

    def _is_restyled(self, present: _Present, belief: Belief) -> bool:
        """A line keeps its id when it moves from under `Likes` to under `Dislikes`, or only its capitals change."""
        last, new = present.last, present.record
        is_own = last and "op" not in self._known.said_by[last.place] and last.place not in self._exported
        if not is_own or belief.predicate != NOTE or not belief.thread or present.row.item.wanted_id:
            return False
        if any(line.is_there and line.place != present.place for line in self._versions[present.place.line]):
            return False
        if text_key(str(belief.stated)) != text_key(str(new["value"])):  # The first release read it in other words.
            return False
        headings = ([(meta or {}).get(key) for key in _HEADINGS] for meta in (belief.meta, new.get("meta")))
        return next(headings) != next(headings) or (belief.stated, belief.kind) != (
            new["value"],
            new.get("kind", "fact"),
        )

    def _find_gone(self) -> Iterator[_Gone]:
        spared = set()
        for place, line in self._known.last.items():
            if line.is_there and self._is_left(place):
                if place.file in self._bad_files or None in self._bad_files:
                    spared.add(place.file.rpartition("#")[0])
                    continue
                record = assertion(self._view, line.record_id)
                yield _Gone(
                    line, record or self._known.said_by[place], self._view.belief_of(record) if record else None
                )
        self.remarks += [f"no line of {file} ends until its bad rows are mended" for file in sorted(spared)]

    def _keep_last_values(self) -> None:
        """Of several lines for a one-valued slot the last holds, also if it is an old one and the others changed."""
        slots: dict[object, list[_Present]] = defaultdict(list)
        for present in self._present:
            record = present.record
            if not self._checks.schema.holds_many(record["predicate"]) and self._start(record) <= self._view.now:
                slots[statement(record).slot].append(present)
        ours = {gone.belief.id for gone in self._gone if gone.belief}
        ours.update(present.belief.id for present in self._present if present.belief)
        for lines in slots.values():
            last = max(reversed(lines), key=lambda present: self._start(present.record))
            if not (belief := last.belief) or belief.forgotten or last.record.get("valid_to", NEVER) <= self._view.now:
                continue
            if holds(belief):
                is_displaced = any(p.record_id is None and "observed_at" not in p.record for p in lines)
            else:
                held = self._view.beliefs(belief.agent, belief.subject, belief.predicate)
                is_displaced = belief.status == "replaced" and any(other.id in ours for other in held)
            if is_displaced:
                last.record_id = None

    def _start(self, record: Record) -> Time:
        start: Time = record.get("observed_at", self._view.now)
        return start

    def _choose_what_ends(self) -> None:
        """A belief stays while any line of any file says it, or if someone also stated it directly."""
        gone_places, moved = {gone.line.place for gone in self._gone}, self._view.old_renames
        others = [line for line in self._known.last.values() if line.is_there and line.place not in gone_places]
        said_by_others = {line.record_id: line.place.file for line in others}
        imported = set(self._known.record_ids)
        if self._gone and moved:  # Some of these records have new ids.
            imported = {moved.last_copy({"id": one})["id"] for one in imported}
            said_by_others = {moved.last_copy({"id": one})["id"]: file for one, file in said_by_others.items()}
        facts = {statement(p.record).fact for p in self._present if not _stands_alone(p.record)}
        taken = {present.belief.id for present in self._present if present.belief}
        shared: dict[str, int] = defaultdict(int)
        for gone in self._gone:
            if (belief := gone.belief) is None or not holds(belief):
                continue
            ids = {record["id"] for record in belief.records}
            is_said = statement(belief.records[0]).fact in facts and not _stands_alone(belief.records[0])
            if is_said or belief.id in taken:
                continue
            said_by = self._known.said_by[gone.line.place]
            is_exported = gone.line.place in self._exported or said_by["meta"].get(_IS_EXPORTED)
            elsewhere = next((said_by_others[one] for one in ids if one in said_by_others), None)
            if is_exported or (elsewhere is None and ids <= imported):
                gone.ends = True
                taken.add(belief.id)
            else:
                shared[
                    f"{elsewhere.rpartition('#')[0]} has them too" if elsewhere else "they were also stated directly"
                ] += 1
        self.remarks += [f"removed lines still hold, because {why}: {count:,}" for why, count in shared.items()]

    def _pair(self) -> None:
        """Find each ending line's next version: the row with its id, or else a like one at its place."""
        new = [present for present in self._present if present.record_id is None and present.replaces is None]
        by_id = {_row_id(p.row.item.wanted_id, p.record): p for p in new}
        by_id.pop(None, None)
        places: dict[object, tuple[list[_Gone], list[_Present]]] = defaultdict(lambda: ([], []))
        for gone in self._gone:
            if gone.ends and (belief := gone.belief):
                if present := by_id.pop(gone.line.place.line, None) or by_id.pop(_row_id(None, gone.about), None):
                    gone.successor, present.replaces = present, belief
                else:
                    places[_position(gone.line.place, gone.about)][0].append(gone)
        for present in new:
            if present.replaces is None:
                places[_position(present.place, present.record)][1].append(present)
        for went, came in places.values():
            if went and came:
                old_values, new_values = [g.about["value"] for g in went], [p.record["value"] for p in came]
                is_prose = came[0].record["predicate"] == NOTE
                for index, other in paired(old_values, new_values, is_prose=is_prose).items():
                    went[other].successor, came[index].replaces = came[index], went[other].belief

    def _next(self, place: Place, record_id: str) -> Line:
        last = self._known.last.get(place)
        return Line(place, self._folder, record_id, last.number + 1 if last else 0)

    def _write(self) -> None:
        too_early = self._times_to_follow() if any(present.record_id is None for present in self._present) else {}
        in_folder = set()
        for present in self._present:
            file, last = present.place.file, present.last
            # A page that was only ever read alone must be known as the folder's, for the day that it is deleted.
            lacks_folder = self._folder and not self._known.is_in(file, self._folders) and file not in in_folder
            if present.record_id is None:
                self._state(present, too_early)
            elif present.place in self._exported:
                continue
            elif last is None or not last.is_there or last.record_id != present.record_id or lacks_folder:
                mark = self._next(present.place, present.record_id).mark(present.record)
                if present.row.item.wanted_id:
                    mark["meta"][_IS_EXPORTED] = True
                self._mark(present.row.item.place, mark)
            in_folder.add(file)
        for gone in self._gone:
            line = self._next(gone.line.place, gone.line.record_id)._replace(is_there=False, ended_it=gone.ends)
            label = line.place.file.rpartition("#")[0]
            if not (gone.ends and gone.belief):
                if gone.line.place not in self._exported:
                    self._mark(label, line.mark(gone.about))
                continue
            draft = ending(gone.belief, gone.successor.record["id"] if gone.successor else None)
            self.rows.append((label, {**draft, "id": line.word_id, "meta": line.meta(gone.belief.agent)}))
            self.changes += [] if gone.successor else [removed(gone.belief)]

    def _name_what_falls(self) -> None:
        replaced = [present.replaces for present in self._present if present.replaces]
        ending = [*replaced, *(gone.belief for gone in self._gone if gone.ends and gone.belief)]
        ids = {record["id"] for belief in ending for record in belief.records}
        citing = (r for one in sorted(ids) for r in self._view.citing(one) if one in r.get("because", ()))
        for belief in {b.id: b for b in map(self._view.holding, citing) if b}.values():
            named = f"{excerpt(belief.value)} [{short_id(belief.id)}]"
            self.remarks.append(f"{named} rested on a line that has changed; state it again if it still holds")

    def _mark(self, place: int | str, mark: Record) -> None:
        self.rows.append((place, mark))
        self.marks += 1

    def _state(self, present: _Present, too_early: dict[object, Time]) -> None:
        row, record, old = present.row, present.record, present.replaces
        line = self._next(present.place, present.place.line)
        if row.stored:
            line = line._replace(record_id=line.word_id)
            self.restated += 1
        record["id"] = str(line.record_id)  # A plain string, which the batch lets a later row cite.
        record["meta"] = line.meta(agent_of(record), record.get("meta"), is_first=not row.stored)
        if old and old is present.belief and not self._source.said_by:  # The same words, in another place.
            record["source"] = old.source
        said = statement(record)
        is_edited_export = bool(row.item.wanted_id and (row.stored or assertion(self._view, row.item.wanted_id)))
        if is_edited_export:  # The words are now the person's own.
            if not self._source.said_by:
                record.pop("source", None)
            record.pop("confidence", None)
        is_changed = row.stored is not None or (old and (not row.item.dated or old.since == record.get("observed_at")))
        is_too_early = self._start(record) <= max(too_early.get(said.fact, ""), too_early.get(said.slot, ""))
        is_current = self._start(record) <= self._view.now < record.get("valid_to", NEVER)
        if is_current and (is_edited_export or (not _stands_alone(record) and (is_changed or is_too_early))):
            record.pop("observed_at", None)
        if said.fact in self._expiring:
            record.setdefault("valid_to", "never")
        self.rows.append((row.item.place, record))
        if old and old is present.belief:
            self.rows.append((row.item.place, ending(old, record["id"])))
        self.changes.append(stated(record, old))

    def _times_to_follow(self) -> dict[object, Time]:
        """By fact and by one-valued slot, the time up to which a new line would be lost behind one that went."""
        times: dict[object, Time] = defaultdict(str)
        ended = [(gone.about, self._view.now) for gone in self._gone if gone.ends]
        for place, line in self._known.last.items():
            if line.ended_it and (record := assertion(self._view, line.record_id)):
                ended.append((record, observed(self._known.said_by[place])))
        for record, time in ended:
            said = statement(record)
            times[said.fact] = max(times[said.fact], time)
            if not self._checks.schema.holds_many(record["predicate"]):
                times[said.slot] = max(times[said.slot], observed(record))
        return times


def _stands_alone(record: Record) -> bool:
    """A note in a thread is a belief of its own, even beside one with the same words."""
    return record["predicate"] == NOTE and "thread" in record


def _row_id(wanted_id: str | None, record: Record) -> object:
    """The id that a row has in its own file."""
    given = (record.get("meta") or {}).get("id")
    return wanted_id or (("id", given) if isinstance(given, str | int) else None)


def _position(place: Place, record: Record) -> object:
    return place.file, statement(record).slot, str((record.get("meta") or {}).get("section"))


def _listed_beliefs(source: Source) -> Iterator[tuple[str, str]]:
    """The file's name and the id of each belief that an export wrote to this bundle, or to this part of one."""
    path = os.path.realpath(source.name)
    names: dict[str, str | None] = {}
    for bundle in dict.fromkeys((path, os.path.dirname(path), os.path.dirname(os.path.dirname(path)))):
        for page, record_id in okf_ids.listed_in(bundle):
            if (file := os.path.normpath(on_disk(bundle, page))) not in names:
                names[file] = source_name(file) if (file + os.sep).startswith(path + os.sep) else None
            if name := names[file]:
                yield name, record_id
