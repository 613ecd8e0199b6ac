"""Statements: what a model or a caller proposes to take from a text, checked against that text."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pail.format.errors import Refused, excerpt
from pail.format.language.words import names, words
from pail.format.records import NOTE, Record, check_fields, observed
from pail.format.secrets import check_no_secret
from pail.format.times import NEVER, Time, parse_time
from pail.format.values import Value, check_value, value_text

MAX_SHORT_NOTE_CHARS = 500

_REQUIRED = ("subject", "predicate", "value", "evidence")
_OPTIONAL = ("op", "observed_at", "valid_to", "kind", "confidence")
_SHAPE = f"give {', '.join(_REQUIRED)}, and optionally {', '.join(_OPTIONAL)}"
_QUOTE_MARKS = "'\"‘’“”"


class Guess(NamedTuple):
    """A model's statement that its text does not bear out. It can only wait for review."""

    statement: Mapping[str, object]
    doubt: str


class CheckedStatement(NamedTuple):
    number: int  # Its place in the input.
    fields: Record  # In stored form, with the offsets of its quote as `evidence`.

    @property
    def retracts(self) -> bool:
        return "op" in self.fields

    @property
    def is_short_note(self) -> bool:
        return self.fields["predicate"] == NOTE and not self.retracts


def check_statement(given: object, note: Record, now: Time, *, allow_secret: bool) -> Record:
    """The checks that need only the note. `given` may be the refusal of a line that is no JSON."""
    if isinstance(given, Refused):
        raise given
    if not isinstance(given, Mapping):
        raise Refused("a statement must be a JSON object", _SHAPE, "bad_statement")
    if not allow_secret:
        check_no_secret(dict(given))
    # Schemas for strict output have no optional fields, so models write null or nothing in them.
    given = {field: value for field, value in given.items() if value is not None and value != ""}
    if missing := [field for field in _REQUIRED if field not in given]:
        raise Refused(f"the {missing[0]} is missing", _SHAPE, "bad_statement")
    # A statement has no say in its source: that is the note's.
    if unknown := [field for field in given if field not in (*_REQUIRED, *_OPTIONAL, "source")]:
        raise Refused(f"{excerpt(unknown[0])} is no field of a statement", _SHAPE, "bad_statement")
    if given.get("op", "assert") not in ("assert", "retract"):
        raise Refused(f"the op {excerpt(given['op'])} is unknown", "use assert or retract", "bad_statement")
    start, end = find_quote(given["evidence"], note["value"])
    inherited = {field: note[field] for field in ("kind", "confidence", "valid_to", "because") if field in note}
    fields = {**inherited, **given, "source": note.get("source")}
    fields["evidence"] = {"id": note["id"], "start": start, "end": end}
    for field in ("observed_at", "valid_to"):
        if field in given:
            never = (field, given[field]) == ("valid_to", "never")
            fields[field] = NEVER if never else parse_time(given[field], observed(note), words="none")
    if fields.get("observed_at", "") > max(now, observed(note)):
        raise Refused(
            f"observed_at ({fields['observed_at']}) is in the future",
            "it says when this became true; keep a plan as a note",
            "bad_time",
        )
    if fields.get("op") == "retract":
        fields = {field: value for field, value in fields.items() if field not in ("valid_to", "because")}
    return check_fields(fields)


def find_quote(quote: object, text: str) -> tuple[int, int]:
    """Where the text says this. Models tidy up case, spacing and quotation marks, so those may differ."""
    if isinstance(quote, str) and words(quote):
        quote = quote.strip()
        if (start := text.find(quote)) >= 0:
            return start, start + len(quote)
        if len(quote) <= 2 * len(text):
            pattern = re.sub(f"[{_QUOTE_MARKS}]", f"[{_QUOTE_MARKS}]", r"\s+".join(map(re.escape, quote.split())))
            if found := re.search(pattern, text, re.IGNORECASE):
                return found.span()
    raise Refused(
        f"the evidence {excerpt(quote)} is not a quote from the text",
        "copy the words that say it exactly, or leave the statement out",
        "bad_evidence",
    )


def check_short_note(text: object, values: list[Value]) -> None:
    """A short note outlives the facts of its text, so it must not repeat what they say or end."""
    text = value_text(check_value(text))
    if len(text) > MAX_SHORT_NOTE_CHARS:
        raise Refused(
            f"the note is longer than {MAX_SHORT_NOTE_CHARS} characters", "make several short ones", "bad_statement"
        )
    for value in values:
        if not isinstance(value, bool) and names(text, value):
            raise Refused(
                f"the note repeats {excerpt(value)}, and would keep it after that fact ends",
                "leave that value out of the note, or leave the note out",
                "repeats_fact",
            )
