"""Every rule that a new record must meet. Single writes, batches, imports and the librarian all come through here."""

from collections.abc import Iterable, Mapping
from typing import Any

from pail.format.beliefs import ACTIVE
from pail.format.definition import Definition
from pail.format.errors import Refused, Remedy, excerpt
from pail.format.ops import OPS
from pail.format.records import (
    DEFAULT_SUBJECT,
    FIELD_CHECKS,
    NOTE,
    SHARED,
    Record,
    agent_of,
    check_fields,
    finish,
    has_subject,
    key_prefix,
    statement,
)
from pail.format.secrets import check_no_secret
from pail.format.starter import STARTER
from pail.format.times import NEVER, TIME_HINT, Time, parse_time
from pail.format.upgrade import upgraded
from pail.format.values import is_number
from pail.store.reading.renames import current_names, has_renames
from pail.store.reading.view import View, by_subject
from pail.store.system.scratch_table import ScratchTable

STATEMENT_OPS = (None, "assert", "retract", "propose")
MIN_UNIX_SECONDS = 10**8  # A smaller number is a year, a date without dashes or a spreadsheet's day.
_TIME_FIELDS = ("observed_at", "valid_to", "recorded_at")
_SHORTHAND_FIELDS = frozenset({"text", "target", *_TIME_FIELDS})


class Checks:
    """The rules, for the records of one write. A draft is a record as a caller gives it: a line of a batch."""

    def __init__(self, view: View, agent: str) -> None:
        self.view, self.schema, self.agent = view, view.schema, agent
        # For each id given earlier in this write that the view may lack, its statement. Hashes take less memory.
        self._given = ScratchTable()
        self._has_renames = has_renames(view)
        self._checked_source: dict[str, Any] | None = None

    def record(self, draft: Mapping[str, Any], *, allow_secret: bool, is_export: bool = False) -> Record:
        """The draft in stored form, or a refusal. A record from an export keeps its type and citations as they are."""
        if not isinstance(draft, dict) or not _SHORTHAND_FIELDS.isdisjoint(draft):
            draft = self._spelled_out(draft)
        if not allow_secret:
            check_no_secret(draft)  # First, because other refusals quote the input.
        record = check_fields(draft)
        record = upgraded(record) if "op" in record else record
        if self.agent != SHARED and has_subject(record):
            if draft.get("agent") is not None and agent_of(record) != self.agent:
                cause = f"the agent {self.agent} cannot write to the memory of {agent_of(record)}"
                hint = Remedy("leave out the record's agent field, or run without {agent}")
                raise Refused(cause, hint, "wrong_agent")
            record["agent"] = self.agent
        if is_export:
            return record
        if (op := record.get("op")) == "define":
            Definition.from_record(record, is_new=True)
        elif (self._has_renames or self.schema.aliases) and has_subject(record):
            self._follow_renames(record)
        if op in (None, "propose") and "value" in record:
            record["value"] = self.schema.admit(record["predicate"], record["value"])
        return record

    def add_source(self, record: Record, source: dict[str, Any], *, allow_secret: bool) -> None:
        """Put into a record's meta what an import says of its file. The rows share that, so it is checked once."""
        if source is not self._checked_source:
            if not allow_secret:
                check_no_secret({"meta": source})
            FIELD_CHECKS["meta"](source)
            self._checked_source = source
        record["meta"] = record["meta"] | source if "meta" in record else source

    def _follow_renames(self, record: Record) -> None:
        """A record with a target belongs where that is."""
        if record.get("proposes") == "rename":
            return
        if "target" not in record:
            record.update(current_names(self.view, self.schema, record))
            return
        if target := self.view.target_of(record):
            if (moved := self.view.old_renames.last_copy(target)) is not target:
                record["target"] = moved["id"]
            place = {field: moved[field] for field in ("subject", "predicate", "value") if field in moved}
            record.update({field: value for field, value in place.items() if field in record})

    def _spelled_out(self, given: object) -> Record:
        """`text` is short for a note, a retraction needs only its target, and a time may be an age or local."""
        if not isinstance(given, Mapping):
            raise Refused("a record must be a JSON object", 'write {"subject": ..., "predicate": ..., "value": ...}')
        draft = dict(given)
        is_note = "text" in draft and "value" not in draft and draft.get("predicate", NOTE) == NOTE
        if is_note and draft.get("op") in STATEMENT_OPS:
            draft.update(predicate=NOTE, value=draft.pop("text"))
            if draft.get("subject") is None:
                draft["subject"] = DEFAULT_SUBJECT
        if draft.get("op") == "retract" and "target" in draft and "subject" not in draft:
            target = self.view.record_named(draft["target"], [draft.get("agent") or self.agent])
            draft.update(subject=target["subject"], predicate=target.get("predicate"), target=target["id"])
        for field in _TIME_FIELDS:
            if (time := draft.get(field)) is not None:
                if is_number(time) and 0 < time < MIN_UNIX_SECONDS:
                    raise Refused(f"the {field} {time} would be Unix seconds in the 1970s", TIME_HINT, "bad_time")
                draft[field] = NEVER if (field, time) == ("valid_to", "never") else parse_time(time, self.view.now)
        return draft

    def is_repeat(self, record: Record, *, is_export: bool = False) -> bool:
        """Whether a record with a caller's id was stored or given before. Refuses an id that says something else."""
        twins = [twin for twin in self.view.snapshot.with_id(record["id"]) if twin["id"] == record["id"]]
        if any(twin.get("op") == "erased" or "blanks" in twin for twin in twins):
            return True
        if is_export:
            # Clashing ids are copied as the other store had them.
            return finish(record) in self.view.snapshot.stored_with_id(record["id"])
        if self._has_renames or self.schema.aliases:  # The first try may have come before a rename.
            twins += [twin | current_names(self.view, self.schema, twin) for twin in twins if has_subject(twin)]
            moved = (twin for twin in twins if "target" in twin and self.view.old_renames.last_copy(twin) is not twin)
            twins += [record] if next(moved, None) else []
        # One that was held back for review is a try of the statement or the retraction that it proposes.
        twins += [twin | {"op": twin.get("proposes")} for twin in twins if twin.get("held") is True]
        earlier = {hash(statement(twin)) for twin in twins} | {self._given.get(hash(record["id"]))} - {None}
        if earlier and hash(statement(record)) not in earlier:
            cause = f"the id {excerpt(record['id'])} already belongs to another statement"
            raise Refused(cause, "use a new id, or none; to correct a fact, just state the new value", "id_taken")
        return bool(earlier)

    def note_given(self, record: Record) -> None:
        """A batch has accepted this record, which later lines may cite or repeat."""
        self._given.put(hash(record["id"]), hash(statement(record)))

    def _was_given(self, record_id: str) -> bool:
        return self._given.get(hash(record_id)) is not None

    def resolve_ids(self, record: Record) -> None:
        """Write out the ids in `because` and `target`, and refuse those that name nothing."""
        agent = agent_of(record)
        if "because" in record:
            cited = (one if self._was_given(one) else self._reason(agent, one) for one in record["because"])
            record["because"] = list(dict.fromkeys(cited))
        if "target" in record and has_subject(record) and not self._was_given(record["target"]):
            record["target"] = self.view.record_named(record["target"], [agent])["id"]

    def _reason(self, agent: str, given: str) -> str:
        """The newest record of the belief that an id names: a backdated statement cannot cut that one off."""
        belief = self.view.belief_of(self.view.record_named(given, (agent, SHARED)))
        if belief is None or belief.status != ACTIVE:
            raise reason_ended(given)
        return str(belief.records[-1]["id"])


def check_batch_op(record: Record) -> None:
    """Reviews, rules, settings and erasures have commands of their own. A batch may only copy such a record."""
    op = record.get("op")
    if op not in (*STATEMENT_OPS, "define", "mark") and not {"id", "recorded_at"} <= record.keys():
        cause = f"a batch cannot make a new {op} record" if op in OPS else f"unknown op {excerpt(op)}"
        raise Refused(cause, "use assert, retract or propose", "bad_op")


def check_not_future(at: object, now: Time) -> None:
    if at is not None and (time := parse_time(at, now)) > now:
        hint = Remedy("{at} says when it became true"), Remedy("for what is to become true, give {starts}")
        raise Refused(f"{time} is in the future", hint, "bad_time")


def reason_ended(cited: str) -> Refused:
    cause = f"{excerpt(cited)} names no belief that holds now, so nothing can rest on it"
    return Refused(cause, "cite an id from `pail recall`", "reason_ended")


def lost_reason(view: View, record: Record) -> str | None:
    """An id that an assertion cites, and that names no belief which holds in this view."""
    for cited in record.get("because", ()) if "op" not in record else ():
        named = (r for r in view.snapshot.with_id(cited) if r["id"] == cited and has_subject(r))
        beliefs = (view.belief_of(reason) for reason in named if agent_of(reason) in (agent_of(record), SHARED))
        if not any(belief and belief.status == ACTIVE for belief in beliefs):
            return str(cited)
    return None


def check_reasons(before: View, after: View, record: Record) -> None:
    """The reasons of an assertion must hold, both without it and with it."""
    if lost_reason(after, record):
        if cited := lost_reason(before, record):
            raise reason_ended(cited)
        hint = ("cite a belief that it does not replace", Remedy("or state it without {because}"))
        raise Refused("this statement would end its own reason", hint, "ends_own_reason")


def _check_aliases(view: View, definition: Definition) -> None:
    """An alias moves nothing, so it must be a name that means nothing yet."""
    name, schema = definition.predicate, view.schema
    if name in schema.aliases:
        owner = schema.aliases[name]
        hint = f"change {owner}, or free the name with `pail schema set {owner} --no-aliases`"
        raise Refused(f"{name} is an alias of {owner}", hint, "alias_taken", predicate=name)
    for alias in sorted(set(definition.aliases) - set(schema[name].aliases)):
        hint = f"to merge the two, run `pail rename predicate {schema.resolve(alias)} {name}`"
        if alias in schema.aliases:
            raise Refused(f"{alias} is an alias of {schema.aliases[alias]}", hint, "alias_taken", predicate=alias)
        # An unused starter predicate gives way, or the dump of a store that renamed one would load into no other.
        is_declared = alias == NOTE or (alias in schema.declared and schema[alias] not in STARTER)
        if is_declared or has_values(view, alias):
            cause = f"{alias} is a declared predicate" if is_declared else f"{alias} has stored values"
            raise Refused(cause, hint, "alias_taken", predicate=alias)


def has_values(view: View, predicate: str, agents: Iterable[str] | None = None) -> bool:
    """Whether one of the agents, or of all, has a belief under this very name that was not forgotten."""
    if agents is None:
        agents = (agent for agent, counts in view.snapshot.predicate_counts().items() if predicate in counts)
    for agent in agents:
        for subject, _ in by_subject(view.snapshot.find(view.snapshot.column(agent, predicate), key_prefix(agent))):
            if not all(belief.forgotten for belief in view.beliefs(agent, subject, predicate, past=True)):
                return True
    return False


def check_definition(before: View, after: View, definition: Definition, *, force: bool = False) -> None:
    """Definitions govern old records too, so a new one must not make notes replace each other, or hide values."""
    name, old = definition.predicate, before.schema[definition.predicate]
    if name == NOTE and (definition.type, definition.cardinality) != ("string", "many"):
        raise Refused("notes always hold many strings", "declare a predicate of your own", "bad_definition")
    _check_aliases(before, definition)
    if force or definition.type is None or (old.type, old.allowed) == (definition.type, definition.allowed):
        return
    quiet = View(after.snapshot, after.now)
    for agent in before.snapshot.agents():
        for _, _, record in before.snapshot.find(before.snapshot.column(agent, name), key_prefix(agent)):
            is_value = "op" not in record and record["predicate"] == name
            if is_value and old.fits(record["value"]) and not definition.fits(record["value"]):
                unit = quiet.unit(agent, record["subject"], name, [record["value"]], past=True)
                if record in quiet.fold(unit).misfits:
                    cause = f"the new type of {name} would hide stored values, such as {excerpt(record['value'])}"
                    hint = "forget them first, or run `pail schema set --force` to hide them while the type stands"
                    raise Refused(cause, hint, "hides_values", predicate=name)
