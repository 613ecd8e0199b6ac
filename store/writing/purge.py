"""Purging: the erase records for what was asked, and for the copies that Pail itself made of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import islice, product

import orjson

from pail.format import upgrade
from pail.format.beliefs import ACTIVE, Belief
from pail.format.erasure import STORE_WIDE, Selector, erase_fields, selector_of, statement_mark
from pail.format.language.sentences import Span
from pail.format.language.words import names, places_of
from pail.format.leftovers import blanking, fact_spans, value_spans, what_ends
from pail.format.purged_sources import source_stubs
from pail.format.records import NOTE, Record, agent_of, finish, has_subject, key_prefix, key_range
from pail.format.renames import SAME_AS
from pail.format.segment import terms
from pail.format.times import Time
from pail.format.values import Value, text_key, value_key, value_text
from pail.store.reading import snapshot as postings
from pail.store.reading.differences import differences
from pail.store.reading.renames import current_subject
from pail.store.system import clock
from pail.store.writing.plan import Effect, Plan

# A shorter value, such as 1, turns up in any damaged file, so it is looked for only beside its subject.
MIN_TELLING_CHARS = 4
# Every command reads the erase records, so a write with more matches than this is named in place of their ids.
MAX_IDS_PER_WRITE = 100
MAX_IDS_PER_RECORD = 200_000
MAX_VALUES_NAMED = 10_000


class Purge:
    """Call `erase` and `blank`, and then `finish`. It works on stored records, whether they count or not."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._view, self._snapshot = plan, plan.view, plan.view.snapshot
        self._whole: dict[Selector, list[Record]] = {}
        self._alone: dict[Selector, list[Record]] = {}  # These go, and no other record that says the same.
        self._parts: dict[Selector, tuple[Record, set[Span], set[str]]] = {}  # Spans of its text, and keys of its meta.
        self._store_wide: list[tuple[Record, list[str]]] = []  # Rules and definitions, with the parts that they lose.
        self.matches: list[Record] = []  # Once finished: the records that lose something, as they were.

    def _stored(self, prefix: str, spans: Sequence[postings.Span] | None = None) -> Iterator[Record]:
        return self._readable(record for _, _, record in self._snapshot.stored(*key_range(prefix), spans))

    def _with_id(self, record_id: str) -> list[Record]:
        return list(self._readable(self._snapshot.stored_with_id(record_id)))

    def _readable(self, records: Iterable[Record]) -> Iterator[Record]:
        return (kept for record in records if has_subject(kept := self._snapshot.erasures.apply(record)))

    # What goes.

    def erase(self, asked: Sequence[Selector]) -> None:
        """These, under all their names, with what was copied from them. A round scans each slot once."""
        waiting, renames = list(asked), self._snapshot.effective.renames
        meant = {self._view.schema.resolve(selector[2]) for selector in asked if len(selector) > 2}
        while fresh := [selector for selector in dict.fromkeys(waiting) if selector not in self._whole]:
            waiting, places = [], dict[Selector, set[Selector]]()
            for selector in fresh:
                self._whole[selector] = []
                places.setdefault(selector[:3], set()).add(selector)
                waiting += self._other_names(selector)
            for place, own in places.items():
                is_shared = self._holds_two_predicates(place)
                for record in self._stored(key_prefix(*place)):
                    if is_shared and renames.name(None, place[2], record.get("saw", ())) not in meant:
                        continue
                    for selector in own & {place, selector_of(record)}:
                        self._whole[selector].append(record)
                        waiting += self._copies(record, len(selector))
                values = {r["value"] for selector in own for r in self._whole[selector] if "value" in r}
                if len(place) == 3 and values:
                    self._in_proposals(place, values)
                    self._in_corrections(place, values if place not in own else ())

    def _holds_two_predicates(self, selector: Selector) -> bool:
        """Whether its predicate was renamed, and the name has since been freed for another."""
        today = self._snapshot.effective.renames.name
        return len(selector) > 2 and today(None, selector[2]) not in (
            selector[2],
            self._view.schema.resolve(selector[2]),
        )

    def _other_names(self, selector: Selector) -> Iterator[Selector]:
        view, snapshot, (agent, *parts) = self._view, self._snapshot, selector

        def subjects(name: str) -> list[str]:
            markers = (record for _, _, record in snapshot.stored(*key_range(key_prefix(agent, name, SAME_AS))))
            earlier = upgrade.earlier_subjects(markers, self._with_id) if view.old_renames else ()
            return [name, *snapshot.stored_names(agent, current_subject(view, agent, name)), *earlier]

        choices = [subjects(parts[0])] if parts else []
        if len(parts) > 1:
            definition = view.schema[view.schema.resolve(parts[1])]
            aliases = (name for name in definition.aliases if name in snapshot.predicates(agent))
            choices.append([*snapshot.stored_names(None, definition.predicate), *aliases])
            if len(parts) > 2:
                is_link = definition.type == "ref" and parts[2].startswith("s")
                choices.append(["s" + name for name in subjects(parts[2][1:])] if is_link else [parts[2]])
        return ((agent, *names) for names in product(*choices))

    def _copies(self, record: Record, size: int) -> Iterator[Selector]:
        """What goes whole with a record. The note that it was taken from loses only what says the same."""
        old_renames = self._view.old_renames
        for other in (*upgrade.originals(record, self._with_id), old_renames.last_copy(record)) if old_renames else ():
            if other is not record and (size == 2 or "value" in other):
                yield selector_of(other)[: 2 if size == 2 else 4]
        if "value" not in record or size == 1 or not self._snapshot.has_citations:
            return
        if record["predicate"] == NOTE:
            yield from (selector_of(part) for part in self._taken_from(record) if upgrade.is_kept_part(part, record))
        for note in self._evidence(record):
            if size == 2:  # Any of its sentences may be about the subject, without the name.
                yield selector_of(note)
                continue
            about = self._view.schema[record["predicate"]].description
            self.blank(note, fact_spans(note["value"], record, about, everywhere=True))
            for part in self._taken_from(note):
                self.blank_value(part, record["value"])

    def _evidence(self, record: Record) -> list[Record]:
        """The agent's own note that a record was taken from."""
        notes = self._with_id(record["evidence"]["id"]) if "evidence" in record else ()
        return [note for note in notes if _is_note(note) and agent_of(note) == agent_of(record)]

    def _taken_from(self, note: Record) -> list[Record]:
        """The notes that were taken from this one, and from those in turn."""
        found = {note["id"]: note}
        for one in (queue := [note]):
            for other in self._stored(key_prefix(agent_of(note)), [postings.Span(terms.cites_term(one["id"]))]):
                if _is_note(other) and other.get("evidence", {}).get("id") == one["id"] and other["id"] not in found:
                    queue.append(found.setdefault(other["id"], other))
        return queue[1:]

    def _in_corrections(self, slot: Selector, values: Iterable[Value]) -> None:
        """A note may name a value while stating another in its place, as "We moved off Fly.io to GKE" does."""
        if values and slot[2] != NOTE and self._snapshot.has_citations:
            for member in self._view.schema.family(slot[2]):
                notes = (note for r in self._stored(key_prefix(slot[0], slot[1], member)) for note in self._evidence(r))
                for note, value in product(notes, values):
                    self.blank_value(note, value)

    def _in_proposals(self, slot: Selector, values: set[Value]) -> None:
        """Upkeep proposes a value under another predicate, and a guess keeps its sentence as its reason."""
        keys = set(map(value_key, values))
        for record in self._stored(key_prefix(*slot[:2]), [postings.Span(terms.guess_term(slot[0]))]):
            if isinstance(reason := record.get("meta", {}).get("reason"), str):
                if record.get("op") == "propose" and "value" in record and value_key(record["value"]) in keys:
                    self._alone.setdefault(selector_of(record), []).append(record)
                elif any(
                    not isinstance(value, bool) and names(reason, value) for value in islice(values, MAX_IDS_PER_WRITE)
                ):
                    self.blank(record, [], ["reason"])

    def blank(self, record: Record, spans: Iterable[Span], meta_keys: Iterable[str] = ()) -> None:
        """Erase a part of a record's text or of its meta."""
        _, known_spans, known_keys = self._parts.setdefault(selector_of(record), (record, set(), set()))
        known_spans.update(spans)
        known_keys.update(meta_keys)

    def blank_value(self, record: Record, value: Value, *, is_fact: bool = True) -> None:
        """Erase a value wherever a record's text or its meta has it. A fact takes a sentence that says no more."""
        if isinstance(value, bool):
            return
        text = record.get("value")
        places = places_of(text, value) if isinstance(text, str) else []
        keys = [key for key, held in record.get("meta", {}).items() if any(names(one, value) for one in texts_in(held))]
        if places or keys or any(names(one, value) for one in anchored_texts(record)):
            is_said = is_fact and record.get("predicate") == NOTE
            self.blank(record, value_spans(str(text), places, "") if is_said else places, keys)

    def blank_store_wide(self, record: Record, parts: list[str]) -> None:
        self._store_wide.append((record, parts))

    # The records.

    def finish(self, time: Time | None = None) -> None:
        """Add the erase records to the plan."""
        plan, snapshot = self._plan, self._snapshot
        # One salt for the whole store lets a reader hash each subject once, however many purges there were.
        salt = min(snapshot.erasures.salts, default=None) or clock.token(16)
        erasures, selected = [], dict[bytes, Record]()
        for selector, seen, details in self._targets():
            selected.update((orjson.dumps(record), record) for record in seen)
            if len(selector) < 4 and "blanks" not in details:
                details["values"] = sorted({statement_mark(salt, one) for one in self._values_under(selector)})
            erasures += [erase_fields(selector, salt) | what | details for what in _naming(seen)]
            erasures += source_stubs(seen, salt) if len(selector) <= 2 and "blanks" not in details else ()
        time = time or max(plan.now, plan.view.present)
        plan.include([finish({"id": clock.new_id(), **fields, "recorded_at": time}) for fields in erasures])
        changed = (r for r in selected.values() if plan.view.snapshot.erasures.apply(r) is not r)
        self.matches = [r for r in changed if r.get("op") != "erased" and not upgrade.is_obsolete(r)]
        plan.clues = self._clues()

    def _values_under(self, selector: Selector) -> Iterator[Selector]:
        """The values that go with a whole predicate or subject, as they would be stored under this one of its names."""
        alike = (seen for other, seen in self._whole.items() if (len(other), other[0]) == (len(selector), selector[0]))
        stated = (selector_of(record) for seen in alike for record in seen if "value" in record)
        for one in islice(stated, MAX_VALUES_NAMED):
            for predicate in {one[2], *self._snapshot.stored_names(None, self._view.schema.resolve(one[2]))}:
                yield (*selector, *(*one[:2], predicate, one[3])[len(selector) :])

    def _targets(self) -> Iterator[tuple[Selector, list[Record], Record]]:
        """Each selector, with the records that were seen, and the fields that say what they lose."""
        for selector, (record, spans, keys) in self._parts.items():
            if any(selector[:size] in self._whole for size in range(1, 5)):
                continue
            same = self._snapshot.valued(selector[0], selector[2], [record["value"]]) if len(selector) == 4 else None
            seen = [r for r in self._stored(key_prefix(*selector[:3]), same) if selector_of(r) == selector]
            yield selector, seen, blanking(record, spans, keys)
        for record, parts in self._store_wide:
            yield STORE_WIDE, [record], {"blanks": [], "drops": parts}
        for selector, seen in self._alone.items():
            yield from () if selector in self._whole else [(selector, seen, {"alone": True})]
        for selector, seen in self._whole.items():
            renames = [r for r in self._snapshot.effective.stored if r["op"] == "rename" and _is_about(r, selector)]
            blanked = next((record for record in seen if "blanks" in record and len(selector) == 4), None)
            details: Record = {"chars": len(blanked["value"])} if blanked else {}
            yield selector, seen + renames, details | ({"alone": True} if self._holds_two_predicates(selector) else {})

    def _clues(self) -> set[tuple[str, ...]]:
        """What cannot be parsed cannot be matched by hash. Only now is the text known, so it can be looked for."""
        # A damaged line about the same subject and predicate may hold most of the value.
        clues = {selector[1:3] or selector for selector in self._whole}
        values = {(selector[1], selector[3][1:]) for selector in self._whole if len(selector) > 3}
        values |= {(text_key(r["subject"]), text_key(value_text(r["value"]))) for r in self.matches if "value" in r}
        return clues | {(value,) if len(value) >= MIN_TELLING_CHARS else (subject, value) for subject, value in values}

    def values(self) -> Iterator[str]:
        """The values that go whole."""
        stated = (record["value"] for seen in self._whole.values() for record in seen if "value" in record)
        return (value_text(value) for value in stated if not isinstance(value, bool))

    def name_what_ends(self) -> None:
        """Put into the plan every belief that the purge ends, and what is left of the notes that it blanks."""
        before, after = self._view, self._plan.view
        counting = [(stored, record) for stored in self.matches if (record := before.snapshot.of(stored))]
        left: dict[str, Belief] = {}
        for stored, _ in counting:
            if (kept := after.snapshot.of(stored)) and (belief := after.belief_of(kept)) and belief.status == ACTIVE:
                left[belief.id] = belief
        ids, ended = {record["id"] for _, record in counting}, []
        for old, new in differences(before, after, (record for _, record in counting)):
            rest = old and left.get(old.id)
            now = old and after.belief_of(old.records[0]) if old and old.id not in ids else None
            if not old or new or (rest and rest.value == old.value) or (now and now.status == "unsupported"):
                continue
            ended.append(gone := copy(old))
            gone.status, gone.ended_at, gone.forgotten = "retracted", self._plan.now, True
            if rest:
                gone.value = what_ends(value_text(old.stated), old.struck, rest.struck) or old.value
                self._plan.kept.append(rest)
        self._plan.effects.append(Effect({}, "unchanged", ended, False))


def anchored_texts(record: Record) -> list[str]:
    """The paths and names in its anchors. A record loses all of those with any part of it that is erased."""
    match record.get("anchors"):
        case {"to": list(items)}:
            return list(texts_in([[one.get("name"), one.get("path")] for one in items if isinstance(one, dict)]))
    return []


def texts_in(given: object) -> Iterator[str]:
    """The strings and numbers anywhere in some JSON."""
    if isinstance(given, dict | list):
        yield from (text for one in (given.values() if isinstance(given, dict) else given) for text in texts_in(one))
    elif isinstance(given, str | int | float) and not isinstance(given, bool):
        yield value_text(given)


def _is_note(record: Record) -> bool:
    return record.get("predicate") == NOTE and isinstance(record.get("value"), str)


def _is_about(rename: Record, selector: Selector) -> bool:
    named = {(agent_of(rename), text_key(rename[field])) for field in ("subject", "to") if "subject" in rename}
    return len(selector) <= 2 and any(each[: len(selector)] == selector for each in named)


def _naming(seen: Sequence[Record]) -> Iterator[Record]:
    """The fields by which one erase record, or for very many a few, say that these records were seen."""
    sizes = Counter(record["write"] for record in seen if isinstance(record.get("write"), str))
    large = {write for write, size in sizes.items() if size > MAX_IDS_PER_WRITE}
    ids = sorted({record["id"] for record in seen if str(record.get("write")) not in large})
    for start in range(0, len(ids) or 1, MAX_IDS_PER_RECORD):
        yield {"ids": ids[start : start + MAX_IDS_PER_RECORD]} | ({"writes": sorted(large)} if large else {})
