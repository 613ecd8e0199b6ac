"""Grounding: whether a text bears out what a model takes from it. What it does not is dropped, or is only a guess."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.language.words import words
from pail.format.records import NOTE, Record, agent_of, observed
from pail.format.schema import Schema
from pail.format.secrets import check_no_secret, find_secret
from pail.format.values import Value, check_value, predicate_name, text_key, value_key, value_text
from pail.store.librarian import clauses
from pail.store.librarian.clauses import SPEAKER, Clause
from pail.store.librarian.context import Context, sentences
from pail.store.librarian.cues import FUNCTION_WORDS, INTENTIONS, cue, is_english, is_only_a_cue
from pail.store.librarian.literals import Mention, Period, mentions, period, spans
from pail.store.librarian.statements import Guess, find_quote
from pail.store.reading.view import View

_FIRST_PERSON = ("i", "me", "we", "us")
_STATE_IT = "state it yourself if it is true"


class Grounded(NamedTuple):
    statement: dict[str, Any]  # As `--statements` takes one.
    doubt: str  # Why it is only a guess, or nothing.
    is_later: bool = False  # Its wording puts it after an earlier value.


class _Said(NamedTuple):
    subject: str
    definition: Definition
    value: Value
    retracts: bool


class Grounding:
    """For one passage. Of a trusted model, only the values and the subjects are checked, and not the wording."""

    def __init__(self, view: View, note: Record, passage: str, context: Context, *, is_trusted: bool) -> None:
        self.view, self.note, self.passage, self.context, self.is_trusted = view, note, passage, context, is_trusted
        try:
            self.today = datetime.fromisoformat(observed(note)).astimezone().date()
        except (OverflowError, ValueError):
            self.today = date.fromisoformat(observed(note)[:10])

    def check(self, given: object) -> Grounded | Refused:
        """The best that any mention of the value allows."""
        try:
            said = self._said(given)
            assert isinstance(given, Mapping)
            quote = self.passage
            if given.get("evidence"):  # It was not asked for, but if there is one, it must be true.
                quote = quote[slice(*find_quote(given["evidence"], quote))]
            outcomes = list(self._outcomes(said)) if self._mentions(quote, said) else []
        except Refused as error:
            return error
        if outcomes:
            return min(outcomes, key=lambda one: 2 if isinstance(one, Refused) else bool(one.doubt))
        if said.retracts and self._held(said, [said.value]) and cue(said.definition).search(self.passage):
            return Grounded(self._statement(said, said.value, self.passage), "the text does not name that value")
        return Refused(f"the value {excerpt(said.value)} is not in the text", _STATE_IT, "not_in_text")

    def _said(self, given: object) -> _Said:
        if not isinstance(given, Mapping) or not isinstance(subject := given.get("subject"), str):
            raise Refused("the model gave no subject, predicate and value", _STATE_IT, "bad_statement")
        if not find_secret(self.passage):
            check_no_secret(dict(given))  # First, because other refusals quote the input.
        if (op := given.get("op") or "assert") not in ("assert", "retract"):
            raise Refused(f"the op {excerpt(op)} is unknown", _STATE_IT, "bad_statement")
        schema = self.view.schema
        definition = schema[schema.resolve(predicate_name(given.get("predicate")))]
        value = check_value(given.get("value"))
        if definition.type == "boolean" and isinstance(value, str):
            value = definition.parse(value)
        subject = self.note["subject"] if text_key(subject) in _FIRST_PERSON else subject.strip()
        subject = next((name for name in self.context.known_subjects if words(name) == words(subject)), subject)
        said = _Said(subject, definition, value, op == "retract")
        text = f"{self.context.earlier} {self.passage}"
        is_named = any(spans(text, name) for name in self._names(subject))
        if not self._is_speaker(subject) and (not is_named or set(words(subject)) <= FUNCTION_WORDS):
            raise Refused(f"the subject {excerpt(subject)} is not in the text", _STATE_IT, "unknown_subject")
        return said

    def _is_speaker(self, subject: str) -> bool:
        return text_key(subject) == text_key(self.note["subject"])

    def _names(self, name: str) -> list[str]:
        return [name, *self.context.other_names.get(text_key(name), ())]

    def _held(self, said: _Said, values: Sequence[Value] | None = None) -> bool:
        place = (agent_of(self.note), said.subject, said.definition.predicate)
        return bool(self.view.beliefs(*place, values) if values else self.view.beliefs(*place))

    def _mentions(self, text: str, said: _Said) -> list[Mention]:
        if isinstance(said.value, bool) and said.definition.type in ("boolean", None):
            # True and false stand in no text. The predicate's own word does, and is denied or not.
            return [Mention(*found.span(), said.value) for found in cue(said.definition).finditer(text)]
        return mentions(text, said.value, said.definition, self.today, self._names(value_text(said.value))[1:])

    def _statement(self, said: _Said, value: Value, quote: str) -> dict[str, Any]:
        place = {"subject": said.subject, "predicate": said.definition.predicate}
        return {**place, "value": value, "evidence": quote, "op": "retract" if said.retracts else "assert"}

    def _outcomes(self, said: _Said) -> Iterator[Grounded | Refused]:
        earlier = self.context.earlier
        for sentence in sentences(self.passage):
            for mention in self._mentions(sentence, said):
                clause = clauses.clause_around(sentence, mention.start, mention.end, cue(said.definition))
                statement = self._statement(said, mention.value, clause.text.rstrip(".!"))
                # A date that is the value says nothing of when the fact began.
                around = f"{clause.lead} _ {clause.tail}"
                when = Period() if said.definition.predicate in INTENTIONS else period(around, self.today)
                if when.start and when.start < self.today:
                    statement["observed_at"] = when.start.isoformat()
                if when.end:
                    statement["valid_to"] = when.end.isoformat()
                try:
                    is_unchecked = self.is_trusted or said.definition.predicate == NOTE
                    doubt = "" if is_unchecked else self._doubt(said, clause, when, earlier)
                    yield Grounded(statement, doubt, clauses.marks_later(clause))
                except Refused as error:
                    yield error
            earlier = sentence

    def _doubt(self, said: _Said, clause: Clause, when: Period, earlier: str) -> str:
        """Refuses what the wording speaks against, and returns a doubt about what it does not bear out."""
        name, its_cue = said.definition.predicate, cue(said.definition)
        fact = f"{name} {excerpt(said.value)}"
        if not isinstance(said.value, bool) and _says_nothing(said):
            raise Refused(f"{excerpt(said.value)} is no value for {name}", _STATE_IT, "not_said")
        if name not in INTENTIONS and isinstance(said.value, str) and clauses.is_denial(said.value):
            raise Refused(f"{excerpt(said.value)} says what {name} is not", _STATE_IT, "not_said")
        if not is_english(clause.sentence):
            return "its wording could not be checked"
        is_to_come = bool(when.start and when.start > self.today)
        if is_to_come or clauses.is_supposed(clause, is_intention=name in INTENTIONS):
            raise Refused(f"the text only asks, supposes or plans {fact}", _STATE_IT, "not_said")
        is_over = clauses.ends(clause, its_cue) or (clauses.is_past(clause) and not (when.start and when.end))
        if is_over != (said.retracts or said.value is False):
            cause = f"the text denies {fact}, or puts it in the past" if is_over else f"the text does not end {fact}"
            raise Refused(cause, _STATE_IT, "not_said")
        about = clauses.subjects_of(clause, its_cue, earlier, self.context.known_subjects)
        mine = [*self._names(said.subject), *([SPEAKER] if self._is_speaker(said.subject) else [])]
        if not any(words(one) == words(other) for one in mine for other in about):
            return f"the text does not plainly say it of {excerpt(said.subject)}"
        if clauses.speaks_of(clause, its_cue):
            return ""
        # "We left Acme" and "we switched to Zed" have no word of their predicate, but the store has a value to go by.
        if said.retracts:
            is_borne_out = clauses.is_leaving(clause) and self._held(said, [said.value])
        else:
            is_borne_out = clauses.is_change(clause) and self._replaces_one_named(said, clause)
        return "" if is_borne_out else f"the text has no word for {name}"

    def _replaces_one_named(self, said: _Said, clause: Clause) -> bool:
        """The old value, if it is named, tells the predicate. If not, the predicate must have a value to change."""
        named = [belief for belief in self.context.beliefs if spans(clause.lead, value_text(belief.value))]
        if named:
            return any(belief.predicate == said.definition.predicate for belief in named)
        return said.definition.cardinality == "one" and self._held(said)


def _says_nothing(said: _Said) -> bool:
    """A pronoun, the subject again, or a word for the predicate itself."""
    value = words(value_text(said.value))
    is_echo = value == words(said.subject) and said.definition.predicate != "name"
    is_pronoun = set(value) <= FUNCTION_WORDS and not re.search("[A-Z]", value_text(said.value))
    name = said.definition.predicate
    return is_echo or is_pronoun or set(value) <= set(words(name)) or is_only_a_cue(value_text(said.value), name)


def settled(found: Sequence[Grounded | Refused], schema: Schema) -> list[object]:
    """The statements of a whole text, as `Filing` takes them, after those that bear on each other were compared."""
    kept = {index: one for index, one in enumerate(found) if isinstance(one, Grounded)}
    believed = {index: one for index, one in kept.items() if not one.doubt}
    used = {(one.statement["evidence"], value_key(one.statement["value"])) for one in believed.values()}
    results: dict[int, object] = {index: one for index, one in enumerate(found) if isinstance(one, Refused)}
    results |= {index: one.statement for index, one in believed.items()}
    for index, one in kept.items():
        # A second use of words that gave a fact is not worth a review.
        if one.doubt and (one.statement["evidence"], value_key(one.statement["value"])) not in used:
            results[index] = Guess(one.statement, one.doubt)
    slots: dict[tuple[str, str], dict[int, Grounded]] = {}
    for index, one in believed.items():
        if one.statement["op"] == "assert" and not schema.holds_many(one.statement["predicate"]):
            slots.setdefault((text_key(one.statement["subject"]), one.statement["predicate"]), {})[index] = one
    for rivals in slots.values():
        results |= _ordered(rivals)
    return [results[index] for index in sorted(results)]


def _ordered(rivals: Mapping[int, Grounded]) -> dict[int, object]:
    """What becomes of several values for a predicate that holds one, unless their dates order them."""
    days = {value_key(one.statement["value"]): one.statement.get("observed_at") for one in rivals.values()}
    if len(set(days.values())) == len(days):
        return {}
    name = next(iter(rivals.values())).statement["predicate"]
    later = {value_key(one.statement["value"]) for one in rivals.values() if one.is_later}
    if len(later) == 1:
        return {
            index: Refused(
                f"the text puts a later {name} in place of {excerpt(one.statement['value'])}", _STATE_IT, "not_said"
            )
            for index, one in rivals.items()
            if value_key(one.statement["value"]) not in later
        }
    doubt = f"the text gives several values for {name}, and not their order"
    return {index: Guess(one.statement, doubt) for index, one in rivals.items()}
