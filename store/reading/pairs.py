"""What the records say of two beliefs: whether one could follow the other, and whether that was settled."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import (
    AGENT_INFERRED,
    ASSISTANT,
    DEFAULT_SUBJECT,
    IMPORTED_FROM,
    NOTE,
    TURN,
    USER_STATED,
    Record,
    agent_of,
    cited_ids,
    fold_order,
    is_replacement,
    key_prefix,
)
from pail.format.renames import SAME_AS
from pail.format.segment import terms
from pail.format.upgrade import is_guessed_update
from pail.format.values import text_key, value_key, value_text
from pail.store.reading.selection import Filter, select
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View

LINKS = frozenset({SAME_AS, "mentions", "links_to"})
BOTH, WAITS = "both", "waits"
IS_LEFT = "\0is left"  # Only in memory, on a record whose value is what is left of its note.
PLAINLY_RESTATING_SHARE = 1 / 2  # More than decides what ends, since asking again costs little.
MAX_ALIASES = 8
MAX_IDS = 8  # Of a belief that was said over and over, only the first and the last records are looked up.


def last_statement(belief: Belief) -> Record:
    """With what is left of it as its value."""
    record = max((record for record in belief.records if "value" in record), key=fold_order)
    return record | {"value": belief.value, IS_LEFT: True} if belief.ended_parts else record


def is_later(record: Record, than: Record) -> bool:
    return fold_order(record)[:2] > fold_order(than)[:2]


def may_have_pairs(view: View, agent: str) -> bool:
    """Facts under declared predicates replace each other as they are written, and leave nothing open."""
    return any(name == NOTE or name not in view.schema.declared for name in view.snapshot.predicates(agent))


def may_replace(view: View, older: Record, new: Record) -> bool:
    """For a write, which may also be meant to take the place of another value of a predicate that holds many."""
    is_beside = older["predicate"] == new["predicate"] not in (NOTE, *LINKS) and view.schema.holds_many(
        new["predicate"]
    )
    return text_key(older["subject"]) == text_key(new["subject"]) if is_beside else may_follow(view, older, new)


def may_follow(view: View, older: Record, later: Record) -> bool:
    """Whether, for all that the definitions say, one assertion could take the other's place."""
    predicates = {older["predicate"], later["predicate"]}
    if predicates & LINKS or _are_of_one_source(older, later):
        return False
    # What was said in passing in a chat never takes the place of what was stated.
    if later.get("kind") == TURN != older.get("kind"):
        return False
    subjects = [text_key(record["subject"]) for record in (older, later)]
    if NOTE in predicates:
        # A note that was given no subject may be about anything, but an assistant's reply is no word on it.
        about = {one for one, r in zip(subjects, (older, later), strict=True) if r["predicate"] == NOTE}
        return subjects[0] == subjects[1] or (DEFAULT_SUBJECT in about and ASSISTANT not in about)
    # A definition has settled all that is under one predicate, and whoever declared two meant two things.
    return subjects[0] == subjects[1] and len(predicates) == 2 and not predicates <= view.schema.declared.keys()


def _are_of_one_source(one: Record, other: Record) -> bool:
    """One was taken from the other or rests on it, both were taken from one note, or one import brought both."""
    notes = [record.get("evidence", record)["id"] for record in (one, other)]
    if notes[0] == notes[1] or one["id"] in cited_ids(other) or other["id"] in cited_ids(one):
        return True
    files = [record.get("meta", {}).get(IMPORTED_FROM) for record in (one, other)]
    return files[0] is not None and files[0] == files[1] and one.get("write") == other.get("write")


def naming(view: View, records: Sequence[Record]) -> list[Record]:
    """The records that have one of these, which are of one slot, as their target."""
    ids = {record["id"] for record in (*records[:MAX_IDS], *records[-MAX_IDS:])}
    prefix = key_prefix(agent_of(records[0]), records[0]["subject"], records[0]["predicate"])
    found = view.snapshot.find([Span(terms.target_term(one)) for one in sorted(ids)], prefix)
    return [record for _, _, record in found if record.get("target") in ids]


def _verdicts(view: View, older: Belief) -> Iterator[tuple[str, str, Record]]:
    """The id of a later record, what was said of the two, and the record that says so."""
    for record in naming(view, older.records):
        if record.get("op") == BOTH:
            yield record["later"], BOTH, record
        elif is_replacement(record) and (record["op"] == "propose" or _is_guess_against_user(record, older)):
            reviews = {other.get("op") for other in naming(view, [record])}
            if "reject" in reviews:
                yield record["replaced_by"], BOTH, record
            elif "accept" not in reviews and not is_guessed_update(record):
                yield record["replaced_by"], WAITS, record


def _is_guess_against_user(record: Record, older: Belief) -> bool:
    """It ends nothing, and waits for review as a proposal does."""
    return record.get("source") == AGENT_INFERRED and older.source == USER_STATED


def verdicts(view: View, older: Belief) -> dict[str, str]:
    """By the id of a later record: that both hold, or that its replacing this one waits for review."""
    return {later: verdict for later, verdict, _ in sorted(_verdicts(view, older), key=lambda each: each[1] == BOTH)}


def verdict_on(view: View, older: Belief, later: Belief, said: Mapping[str, str] | None = None) -> str | None:
    """`said` is the `verdicts` of the older, if the caller has them."""
    # That both hold is kept with the one that was the older then, and saying it again makes that the later.
    if len(later.records) > 1 and _said_of(verdicts(view, later), older) == BOTH:
        return BOTH
    return _said_of(verdicts(view, older) if said is None else said, later)


def _said_of(said: Mapping[str, str], other: Belief) -> str | None:
    return next((said[record["id"]] for record in other.records if record["id"] in said), None)


def successor(view: View, verdict: Record) -> Belief | None:
    """What a verdict that waits would put in the place of its target: the belief that it names, or what replaced that.

    None if it has lapsed, since one of the two is gone or the target was stated again.
    """

    def named(field: str) -> Belief | None:
        own = (r for r in view.snapshot.with_id(verdict.get(field, "")) if agent_of(r) == agent_of(verdict))
        return next(filter(None, map(view.belief_of, own)), None)

    old, new = named("target"), named("replaced_by")
    if not old or old.ended_at:
        return None
    if (last := old.records[-1])["id"] != verdict["target"] and last["recorded_at"] > verdict["recorded_at"]:
        return None
    new = view.last_of(new) if new and new.ended_at else new
    return new if new and new.id != old.id else None


def has_lapsed(view: View, guess: Record) -> bool:
    return is_replacement(guess) and successor(view, guess) is None


def has_corrected(view: View, note: Belief, later: Belief) -> bool:
    """Whether it took the place of a part of the note, or of a fact from that part. The rest is not asked about."""
    if not note.ended_parts:
        return False
    sources = {record.get("evidence", {}).get("id") for fact in later.replaced for record in fact.records}
    corrections = filter(None, map(view.last_of, note.ended_parts))
    return any(record["id"] in sources for record in note.records) or any(one.id == later.id for one in corrections)


def open_corrections(view: View, note: Belief) -> list[Belief]:
    """The notes that ended a part of this one without saying that part anew, and so may end the rest too."""
    found = []
    for part in note.ended_parts[-MAX_IDS:]:
        from pail.format.leftovers import restates

        if part.successor and part.successor.predicate == NOTE:
            is_plain = restates(value_text(part.successor.stated), value_text(part.value), PLAINLY_RESTATING_SHARE)
            found += [] if is_plain else [view.last_of(part)]
    return [later for later in found if later and later.id != note.id and verdict_on(view, note, later) != BOTH]


def waiting_verdicts(view: View, older: Belief, later: Belief) -> list[Record]:
    ids = {record["id"] for record in later.records}
    return [record for one, verdict, record in _verdicts(view, older) if verdict == WAITS and one in ids]


def known_newer(view: View, older: Belief) -> Belief | None:
    """What would replace a belief by its definition if two names were merged, or by a verdict that waits."""
    found = list(_under_other_names(view, older))
    said = list(_verdicts(view, older)) if view.snapshot.has_citations else []
    both = {later for later, verdict, _ in said if verdict == BOTH}
    waiting = (successor(view, record) for later, _, record in said if later not in both)
    found += [belief for belief in waiting if belief and belief.status == ACTIVE]
    return max(found, key=lambda belief: fold_order(last_statement(belief)), default=None)


def _under_other_names(view: View, older: Belief) -> Iterator[Belief]:
    schema, own = view.schema, last_statement(older)
    if older.status != ACTIVE or schema.holds_many(name := schema.resolve(older.predicate)):
        return
    for subject in _names_of(view, older.agent, older.subject):
        for predicate in (name, *schema[name].aliases):
            if (subject, predicate) != (text_key(older.subject), older.predicate):
                for other in view.beliefs(older.agent, subject, predicate):
                    if value_key(other.value) != value_key(older.value) and is_later(last_statement(other), own):
                        yield other


def _names_of(view: View, agent: str, subject: str) -> list[str]:
    """Its key, and then those of the subjects that `same_as` ties it to."""
    names = [text_key(subject)]
    for name in islice(names, MAX_ALIASES) if SAME_AS in view.snapshot.predicates(agent) else ():
        pointing = select(view, [agent], Filter({"predicate": SAME_AS, "value": name}, view.now))
        others = [value_text(belief.value) for belief in view.beliefs(agent, name, SAME_AS)]
        others += [belief.subject for belief in islice(pointing, MAX_ALIASES)]
        names += [key for key in dict.fromkeys(map(text_key, others)) if key not in names]
    return names
