"""Editing current beliefs as a list: what was changed in the text becomes one write."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pail.format.beliefs import Belief, drift_text
from pail.format.errors import PailError, Refused, Remedy, excerpt
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record, statement
from pail.format.values import text_key, value_key, value_text
from pail.store.exchange import edit_list, kept_edits
from pail.store.exchange.changes import Change, ending, paired, removed, stated
from pail.store.exchange.edit_list import Entry
from pail.store.exchange.kept_edits import Session, Shown
from pail.store.exchange.source_lines import IMPORT_KEYS, assertion, holds
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.batch import Batch
from pail.store.writing.checks import Checks
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan, note_stored

MAX_PLANNED = 200  # More records than this are stored as a batch.
MAX_CONFLICTS_NAMED = 5


class Edited(NamedTuple):
    changes: list[Change]
    ceased: Sequence[dict[str, Any]] = ()
    kept: Sequence[Belief] = ()  # What is left of the notes that it ended a part of.
    write: str | None = None  # None if nothing changed.

    def as_dict(self) -> dict[str, Any]:
        changes, kept = [one.as_dict() for one in self.changes], [one.as_dict() for one in self.kept]
        return {**self._asdict(), "changes": changes, "ceased": list(self.ceased), "kept": kept}


class Step(NamedTuple):
    old: Shown | None
    new: Entry | None


def edit(
    shown: Store,
    location: str,
    agent: str,
    change: Callable[[str], str],
    subject: str | None,
    resume: str | None,
    save: Callable[[Session, list[Entry], list[Step]], Edited],
    watched: Callable[[View], View],
) -> Edited:
    """The list is made from `shown`, and `save` stores its changes. A kept edit belongs to the `location`."""
    if resume is None:
        session, text = shown.view(lambda view: _begin(watched(view), location, agent, subject))
    elif subject is not None:
        raise Refused("a kept edit has its own subject", "leave the subject out", "bad_selector")
    else:
        session, text = kept_edits.read(resume)
        if (session.location, session.agent) != (location, agent):
            hint = "use the store and the agent that it began with"
            raise Refused(f"{resume} is an edit of another memory", hint, "bad_file")
    edited = text
    try:
        edited = change(text)
        if not isinstance(edited, str):
            raise TypeError(f"the function must return the edited text, not {type(edited).__name__}")
        if edit_list.is_blank(edited) or (edited == text and resume is None):
            return Edited([])
        entries = edit_list.parse(edited, session.subject)
        result = save(session, entries, _steps(session.shown, entries))
    except PailError as error:
        edited = error.facts.pop("edited", edited)
        if edited == text and resume is None:
            raise
        file = kept_edits.keep(session._replace(told=[*session.told, *error.facts.pop("told", ())]), edited, resume)
        raise error.also(Remedy("your text is kept: to go on, edit with {resume} {file}"), file=file) from None
    if resume is not None:
        with suppress(FileNotFoundError):
            os.unlink(resume)
    return result


def _begin(view: View, location: str, agent: str, subject: str | None) -> tuple[Session, str]:
    beliefs = [b for b in select(view, [agent], Filter({"subject": subject}, view.now)) if b.kind != "turn"]
    shown = [Shown(b.id, Entry(b.subject, b.predicate, b.value), b.store) for b in beliefs]
    remarks = {one.entry: drift_text(b.drift) for one, b in zip(shown, beliefs, strict=True) if b.drift}
    text = edit_list.render((one.entry for one in shown), view.schema, subject or DEFAULT_SUBJECT, remarks)
    return Session(location, agent, view.now, subject, shown, []), text


def _steps(shown: list[Shown], entries: list[Entry]) -> list[Step]:
    """A line that is as it was is left alone, wherever it now stands under its subject."""
    left: dict[tuple[str, str, str], list[Shown]] = defaultdict(list)
    for one in shown:
        left[text_key(one.entry.subject), one.entry.predicate, value_text(one.entry.value)].append(one)
    slots: dict[tuple[str, str], tuple[list[Shown], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry in entries:
        alike = left[text_key(entry.subject), entry.predicate, value_text(entry.value)]
        fitting = [one for one in alike if isinstance(one.entry.value, str)] if type(entry.value) is str else alike
        # Of the number 1 and the text "1", a line without quotes is the number.
        if same := min(fitting, key=lambda one: isinstance(one.entry.value, str), default=None):
            alike.remove(same)
        else:
            slots[text_key(entry.subject), entry.predicate][1].append(entry)
    for key, gone in left.items():
        if gone:
            slots[key[:2]][0].extend(gone)
    steps = []
    # Notes come first, so that one which the person has rewritten ends whole, and not in part with its fact.
    for (_, predicate), (went, came) in sorted(slots.items(), key=lambda slot: (slot[0][1] != NOTE, slot[0])):
        pairs = paired([one.entry.value for one in went], [one.value for one in came], is_prose=predicate == NOTE)
        replaced = set(pairs.values())
        steps += [Step(old, None) for index, old in enumerate(went) if index not in replaced]
        steps += [Step(went[pairs[index]] if index in pairs else None, new) for index, new in enumerate(came)]
    return steps


class Drafts:
    """The records for the steps, checked against the store as it is now."""

    def __init__(self, view: View, agent: str, session: Session, entries: list[Entry], steps: list[Step]) -> None:
        self.drafts: list[Record] = []
        self.changes: list[Change] = []
        self._view, self._agent, self._checks = view, agent, Checks(view, agent)
        self._seen = {*session.told, *(one.id for one in session.shown)}
        self._told, self._conflicts = set(session.told), dict[str, str]()
        self._check_one_value(entries, {step.new.line for step in steps if step.new})
        for step in steps:
            try:
                self._add(step)
            except Refused as error:
                raise (error.at(f"line {step.new.line}") if step.new else error) from None
        if self._conflicts:
            named = list(dict.fromkeys(self._conflicts.values()))
            more = f"; and {len(named) - MAX_CONFLICTS_NAMED:,} more" if len(named) > MAX_CONFLICTS_NAMED else ""
            cause = "memory has what the list did not show: " + "; ".join(named[:MAX_CONFLICTS_NAMED]) + more
            hint = "nothing was changed, and saving the same text again overrules that"
            raise Refused(cause, hint, "changed_meanwhile", told=list(self._conflicts))

    def _check_one_value(self, entries: list[Entry], new_lines: set[int]) -> None:
        schema, first = self._view.schema, dict[tuple[str, str], Entry]()
        for entry in entries:
            predicate = schema.resolve(entry.predicate)
            other = first.setdefault((text_key(entry.subject), predicate), entry)
            is_new = new_lines & {entry.line, other.line} and text_key(str(other.value)) != text_key(str(entry.value))
            if is_new and not schema.holds_many(predicate):
                cause = f"lines {other.line} and {entry.line} give {predicate} two values, and it holds one"
                raise Refused(cause, f"delete one, or run `pail schema set {predicate} --many`", "two_values")

    def _add(self, step: Step) -> None:
        old = self._holding(step.old, step) if step.old else None
        if step.new is None:
            self.drafts += [ending(old)] if old else []
            self.changes += [removed(old)] if old else []
            return
        draft: Record = {"id": clock.new_id(), "subject": step.new.subject, "predicate": step.new.predicate}
        if old:
            meta = {key: value for key, value in (old.meta or {}).items() if key not in IMPORT_KEYS}
            draft |= {"kind": old.kind, "thread": old.thread, "valid_to": old.valid_to, "meta": meta or None}
        record = self._checks.record({**draft, "value": step.new.value}, allow_secret=False)
        self._check_rivals(record)
        if old and statement(record).fact == statement(old.records[0]).fact and "thread" not in record:
            self.drafts += [ending(old), record]  # Only its capitals differ, and stating it would just confirm it.
        else:
            self.drafts += [record, *([ending(old, record["id"])] if old else [])]
        self.changes.append(stated(record, old))

    def _holding(self, shown: Shown, step: Step) -> Belief | None:
        """The belief of a line that was changed or deleted, unless it has ended since."""
        record = assertion(self._view, shown.id)
        belief = self._view.belief_of(record) if record else None
        if holds(belief):
            return belief
        successor = self._view.holding_in_place_of(record) if record else None
        about = f"{shown.entry.subject} {shown.entry.predicate}"
        if successor and successor.id in self._told:
            return successor
        if successor:
            self._conflicts[successor.id] = f"{about} is now {excerpt(successor.value)}"
        elif step.new and shown.id not in self._told:
            self._conflicts[shown.id] = f"the {about} of line {step.new.line} has ended"
        return None

    def _check_rivals(self, record: Record) -> None:
        if self._view.schema.holds_many(record["predicate"]):
            return
        for rival in self._view.beliefs(self._agent, record["subject"], record["predicate"]):
            if rival.id not in self._seen and value_key(rival.value) != value_key(record["value"]):
                self._conflicts[rival.id] = f"{rival.subject} {rival.predicate} is now {excerpt(rival.value)}"


def apply(
    store: Store,
    agent: str,
    session: Session,
    entries: list[Entry],
    steps: list[Step],
    *,
    dry_run: bool = False,
    part_of: str | None = None,
) -> Edited:
    if 2 * len(steps) > MAX_PLANNED:
        made = store.view(lambda view: Drafts(view, agent, session, entries, steps))
        rows = (("the list", draft) for draft in made.drafts)
        loaded = Batch(store, agent, allow_secret=True).load(rows, dry_run=dry_run, part_of=part_of)
        if loaded.write:
            note_stored(loaded.write)
        return Edited(made.changes, write=loaded.write)

    def build(plan: Plan) -> list[Change]:
        made = Drafts(plan.view, agent, session, entries, steps)
        for draft in made.drafts:
            plan.add(draft, allow_secret=True)
        # Such as the value of a predicate that a new line excludes.
        named = {draft.get("target") for draft in made.drafts}
        return made.changes + [removed(belief) for belief in plan.ended if belief.records[-1]["id"] not in named]

    done = commit(store, agent, build, dry_run=dry_run)
    return Edited(done.result, done.ceased, tuple(done.plan.kept), done.plan.write)
