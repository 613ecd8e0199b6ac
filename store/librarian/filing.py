"""Filing a text: it is kept whole as a note, and each statement that passes its checks cites that note."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Notice, Refused, excerpt
from pail.format.hashing import hex_digest
from pail.format.records import AGENT_INFERRED, ID_BYTES, NOTE, Record, observed, short_id
from pail.format.schema import related
from pail.format.times import NEVER, Time, later
from pail.format.upgrade import was_filed
from pail.format.values import Value, text_key, value_key
from pail.store.librarian.statements import CheckedStatement, Guess, check_short_note, check_statement
from pail.store.reading.renames import current_names
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.commit import commit
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.remembering import draft_of, with_kept
from pail.store.writing.replacing import taken_from

# Each statement is folded with all before it, so the cost grows with the square.
MAX_STATEMENTS = 1000
MAX_VALUES_IN_HINT = 10

# Statements, each with its place in the input.
Numbered = Sequence[tuple[int, object]]


class Note(NamedTuple):
    record: Record
    change: str = "stated"
    # It is being said now. Any other note speaks of its own time, and corrects nothing that came later.
    is_fresh: bool = False


class Extracted(NamedTuple):
    """The note, as `remember` reports one, and what came of its statements. `ended` holds the values they ended."""

    id: str
    change: str
    ended: list[Value]
    subject: str
    predicate: str
    value: Value
    ceased: list[dict[str, Any]]
    facts: list[dict[str, Any]]
    rejected: list[dict[str, Any]]
    kept: Sequence[Belief] = ()
    write: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return with_kept(self._asdict())


def derived_id(*parts: str) -> str:
    """An id that every retry and every replica gives to the same record."""
    return hex_digest(*parts, size_bytes=ID_BYTES)


def add_note(plan: Plan, text: str, details: Mapping[str, Any], *, allow_secret: bool) -> Note:
    """`details` are the keywords of `Memory.remember`."""
    draft = draft_of(**details)
    effect = plan.add({**draft, "text": text}, allow_secret=allow_secret)
    return Note(effect.record, effect.change, effect.is_new and "observed_at" not in draft)


class Filing:
    """Adds a note's statements to a plan. One that is refused is listed, and does not stop the others."""

    def __init__(self, plan: Plan, note: Note, *, allow_secret: bool = False) -> None:
        self.plan, self.note, self.allow_secret = plan, note, allow_secret
        self.effects: list[Effect] = []
        self.rejected: list[dict[str, Any]] = []

    def add(self, given: Numbered) -> None:
        statements = self._checked(given)
        facts = [one for one in statements if not one.retracts and not one.is_short_note]
        facts.sort(key=lambda one: one.fields.get("observed_at", NEVER))
        latest = {self._place(one.fields): one for one in facts}
        retractions = [one for one in statements if one.retracts]
        for one in (*facts, *retractions, *(one for one in statements if one.is_short_note)):
            try:
                if one.retracts:
                    self._retract(one.fields)
                elif one.is_short_note:
                    self._short_note(one.fields, [other.fields["value"] for other in (*facts, *retractions)])
                else:
                    retracted = {_fact_key(other.fields) for other in retractions}
                    self._assert(one.fields, retracted, is_latest=latest[self._place(one.fields)] is one)
            except Refused as error:
                self._reject(one.number, error)
        self.rejected.sort(key=lambda rejection: rejection["statement"])

    def guess(self, number: int, guess: Guess) -> None:
        """Propose it, unless it would change nothing."""
        reason = f"a model's guess from the note {short_id(self.note.record['id'])}: {guess.doubt}"
        self.propose([(number, guess.statement)], {"reason": reason}, is_guess=True)

    def propose(self, given: Numbered, meta: dict[str, Any] | None = None, *, is_guess: bool = False) -> None:
        """As `add`, but what would hold or end something is only proposed."""
        plan = self.plan
        trial = Filing(plan.trial(), self.note, allow_secret=self.allow_secret)
        trial.note_held = self.note_held
        trial.add(given)
        self.rejected = sorted(self.rejected + trial.rejected, key=lambda rejection: rejection["statement"])
        for record, change, _, is_new in trial.effects:
            if is_new and change != "backdated" and not (is_guess and change == "confirmed"):
                fields = {name: value for name, value in record.items() if name not in ("saw", "recorded_at")}
                fields |= {"id": derived_id("proposed", record["id"]), "op": "propose", "meta": meta}
                fields |= {"proposes": "retract"} if "op" in record else {}
                fields |= {"source": AGENT_INFERRED} if is_guess else {}
                self.effects.append(plan.add(fields, allow_secret=self.allow_secret))

    def _reject(self, number: int, error: Refused) -> None:
        hint = error.hint_with({"at": "observed_at", "until": "valid_to"})
        self.rejected.append({"statement": number, "code": error.code, "message": error.message, "hint": hint})

    def _checked(self, given: Numbered) -> list[CheckedStatement]:
        statements: dict[object, CheckedStatement] = {}
        holds = self.note_held
        for number, proposed in given:
            try:
                if not holds:
                    raise Refused("its note has ended", "state the text again, with a new id or none", "note_ended")
                if len(statements) >= MAX_STATEMENTS:
                    raise Refused(f"a text takes at most {MAX_STATEMENTS:,} statements", "split it", "too_large")
                fields = check_statement(proposed, self.note.record, self.plan.now, allow_secret=self.allow_secret)
                fields |= current_names(self.plan.view, self.plan.view.schema, {**fields, "agent": self.plan.agent})
                if "op" not in fields:
                    fields["value"] = self.plan.view.schema.admit(fields["predicate"], fields["value"])
                said = (fields.get("op", ""), *_fact_key(fields), fields.get("observed_at", ""))
                fields["id"] = derived_id("extracted", self.note.record["id"], *said)
                statements.setdefault(said, CheckedStatement(number, fields))
            except Refused as error:
                self._reject(number, error)
        return list(statements.values())

    @cached_property
    def note_held(self) -> bool:
        """When the filing began. One of its own retractions may end the note."""
        return self.note_holds()

    def note_holds(self) -> bool:
        belief = self.plan.view.belief_of(self.note.record)
        return belief is not None and belief.status == ACTIVE

    def _place(self, fields: Record) -> tuple[str, ...]:
        """What two statements share when the later one takes the place of the earlier."""
        return _fact_key(fields)[: 3 if self.plan.view.schema.holds_many(fields["predicate"]) else 2]

    def _assert(self, fields: Record, retracted: set[tuple[str, ...]], *, is_latest: bool) -> None:
        """A statement that has not run out says what is true when the text is said, so it corrects what held then."""
        fields = dict(fields)
        if "observed_at" in fields:
            fields["dated"] = True
            if is_latest and fields.get("valid_to", NEVER) > observed(self.note.record):
                corrected = [
                    other
                    for other in self._earlier(fields)
                    if ("op" in other or _fact_key(other) != _fact_key(fields))
                    and (not _has_own_date(other) or _fact_key(other) in retracted)
                ]
                _move_after(fields, corrected)
        self._store(fields)

    def _retract(self, fields: Record) -> None:
        said, view = _fact_key(fields), self.plan.view
        # Retracting a value that was just replaced would take it out of its successor's `before`.
        if any(_fact_key(old.records[0]) == said for effect in self.effects for old in effect.ended):
            return
        if any(e.change == "pending" and self._place(e.record) == self._place(fields) for e in self.effects):
            return
        place = (self.plan.agent, fields["subject"], fields["predicate"])
        if not view.beliefs(*place, [fields["value"]]):
            own = {effect.record["id"] for effect in self.effects}
            held = [b.value for b in view.beliefs(*place) if own.isdisjoint(record["id"] for record in b.records)]
            if held and place[2] != NOTE and not view.beliefs(*place, [fields["value"]], past=True):
                raise Refused(
                    f"{excerpt(fields['value'])} is not a value of {excerpt(place[1])} {place[2]}",
                    "what holds is " + ", ".join(map(excerpt, held[-MAX_VALUES_IN_HINT:])),
                    "not_held",
                )
            if self.note.is_fresh:
                self.effects.append(Effect(fields, "unchanged", [], False))
                return
        fields = dict(fields)
        if "observed_at" in fields:
            _move_after(fields, self._earlier(fields))
        self._store(fields)

    def _short_note(self, fields: Record, values: list[Value]) -> None:
        if value_key(fields["value"]) == value_key(self.note.record["value"]) and self.note_holds():
            return  # The whole text is that note already.
        ended = [old.value for effect in self.effects for old in effect.ended]
        check_short_note(fields["value"], values + ended)
        self._store(dict(fields))

    def _earlier(self, fields: Record) -> list[Record]:
        """The changes that this statement bears on, among those that came before its text."""
        view, until = self.plan.before, NEVER if self.note.is_fresh else observed(self.note.record)
        unit = view.unit(self.plan.agent, fields["subject"], fields["predicate"], [fields["value"]], past=True)
        changes = (r for r in unit if r.get("was", r.get("op", "assert")) in ("assert", "retract"))
        return [record for record in related(fields, changes, view.schema) if observed(record) <= until]

    def _store(self, fields: Record) -> None:
        note = self.note.record
        purged_at = self.plan.view.snapshot.erasures.cutoff({**fields, "agent": self.plan.agent})
        # On a device whose clock is behind, even an old purge seems to follow a fresh note.
        if note["recorded_at"] <= purged_at <= (self.plan.now if self.note.is_fresh else NEVER):
            raise Refused("it was purged after the text was stored", "state it again if it holds", "purged")
        if not self.note.is_fresh:
            fields.setdefault("observed_at", observed(note))
        self.effects.append(self.plan.add(fields, allow_secret=self.allow_secret))

    def result(self, ceased: list[dict[str, Any]]) -> Extracted:
        note, facts = self.note.record, list(map(_fact, self.effects))
        ended = [value for fact in facts for value in fact["ended"]]
        about = (note["subject"], NOTE, note["value"])
        kept = tuple(self.plan.kept)
        return Extracted(
            note["id"], self.note.change, ended, *about, ceased, facts, self.rejected, kept, self.plan.write
        )


def _fact_key(record: Record) -> tuple[str, ...]:
    value = value_key(record["value"]) if "value" in record else ""
    return text_key(record["subject"]), record.get("predicate", ""), value


def _has_own_date(record: Record) -> bool:
    """Whether someone said when it became true. Otherwise its date only tells when the store heard of it."""
    if "op" in record:
        return False
    return bool(record.get("dated")) if "evidence" in record else observed(record) < record["recorded_at"]


def _move_after(fields: Record, corrected: Iterable[Record]) -> None:
    last: Time = max(map(observed, corrected), default="")
    if last >= fields["observed_at"]:
        fields["observed_at"] = later(last)
        fields.pop("dated", None)


def _fact(effect: Effect) -> dict[str, Any]:
    record = effect.record
    op = "retract" if "retract" in (record.get("op"), record.get("proposes")) else "assert"
    said = {field: record[field] for field in ("subject", "predicate", "value")}
    return {"id": record["id"], "op": op, **said, "change": effect.change, "ended": [b.value for b in effect.ended]}


def keep_note(store: Store, agent: str, text: str, details: Mapping[str, Any], *, allow_secret: bool) -> Note:
    """Store the text alone, before anything that may fail or take long is done with it."""
    return commit(store, agent, lambda plan: add_note(plan, text, details, allow_secret=allow_secret)).result


def file_statements(
    store: Store,
    agent: str,
    note: Note | tuple[str, Mapping[str, Any]],
    statements: Numbered,
    *,
    pending: bool = False,
    meta: dict[str, Any] | None = None,
    allow_secret: bool = False,
    dry_run: bool = False,
    is_final: bool = False,
) -> Extracted:
    """Store the statements in one write, and with them the note if it is still only a text and its details.

    `meta` goes on proposals. With `is_final`, a note counts as read even if all its statements were refused.
    """

    def build(plan: Plan) -> Filing:
        kept = note if isinstance(note, Note) else add_note(plan, *note, allow_secret=allow_secret)
        filing = Filing(plan, kept, allow_secret=allow_secret)
        sure = [(number, one) for number, one in statements if not isinstance(one, Guess)]
        if pending:
            filing.propose(sure, meta)
        else:
            filing.add(sure)
        for number, one in statements:
            if isinstance(one, Guess):
                filing.guess(number, one)
        found_nothing = not any(effect.is_new for effect in filing.effects) and (is_final or not filing.rejected)
        if found_nothing and isinstance(note, Note) and not plan.view.snapshot.citing(kept.record["id"]):
            mark_read(plan, kept.record)
        return filing

    filing, plan, ceased = commit(store, agent, build, dry_run=dry_run)
    result = filing.result(ceased)
    if not dry_run:
        for name in sorted({fact["predicate"] for fact in result.facts} - plan.view.schema.declared.keys()):
            cause = f"{name} is undeclared, so it holds one value"
            store.warn_once(Notice(cause, f"declare it with `pail schema set {name}`"))
    return result


def _mark_id(note: Record) -> str:
    """The same on every replica."""
    return hex_digest("filed", note["id"], size_bytes=ID_BYTES)


def is_unread(view: View, note: Belief) -> bool:
    """Whether no model has been through this note, and none wrote it."""
    if note.evidence or taken_from(view, note):
        return False
    with_id = view.snapshot.with_id
    return not any(with_id(_mark_id(record)) or any(map(was_filed, with_id(record["id"]))) for record in note.records)


def mark_read(plan: Plan, note: Record) -> None:
    """Record that a model found nothing in a note."""
    with_id = plan.view.snapshot.with_id
    if not with_id(_mark_id(note)) and any("op" not in record for record in with_id(note["id"])):
        place = {"subject": note["subject"], "predicate": NOTE, "target": note["id"]}
        plan.add({"id": _mark_id(note), "op": "mark", **place, "filed": True}, allow_secret=True)
