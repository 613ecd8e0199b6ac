"""Records: their one stored form, their identity and their order."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from pail.format.definition import Definition
from pail.format.errors import Refused, Remedy, excerpt
from pail.format.jsonlines import check_json
from pail.format.ops import OPS, STORE_WIDE_OPS
from pail.format.times import NEVER, Time, parse_time
from pail.format.values import agent_name, check_name, check_value, is_number, predicate_name, text_key, value_key

# A JSON object in stored form: checked, with fields that hold their default left out. Never changed once stored.
Record = dict[str, Any]
# A record as files hold it: its sort key, its line (with the newline) and its fields.
Entry = tuple[str, bytes, Record]

SHARED = "shared"
NOTE = "note"
TURN = "turn"  # The kind of a note that is one turn of a conversation.
DEFAULT_SUBJECT = "user"
ASSISTANT = "assistant"  # The subject of its turns in a chat.
USER_STATED, AGENT_INFERRED, TOOL_RESULT = SOURCES = "user_stated", "agent_inferred", "tool_result"
TASK_PREDICATES = ("goal", "plan", "progress", "next_step")
SIGNS_OF_A_TASK = ("goal", "progress", "next_step")  # A `plan` alone may be a customer's.
DEFAULTS: Record = {"op": "assert", "agent": SHARED, "kind": "fact", "source": USER_STATED, "confidence": 1}

# Only in memory, on a record that was put before one which saw it: the time that it gives itself.
OWN_TIME = "\0own time"
# Only in memory, where several stores are read as one: the name of the record's, unless that is the personal one.
LAYER = "\0layer"
PRIVATE, PROJECT, PERSONAL = "private", "project", "personal"
TEAM = "team"  # As a layer. To users it is the project's memory.
IMPORTED_FROM = "imported_from"  # In the meta of a record that an import read from a file: its name.

ID_BYTES = 10
SHORT_ID_CHARS = 10
MAX_LINE_BYTES = 16 << 20

# Sort keys: store-wide records first, then each agent's, then the stubs that have no subject.
STORE_WIDE_PREFIX = "\0"
NAMELESS_PREFIX = "\U0010ffff"

_CIRCUMSTANCES = ("recorded_at", "observed_at", "write", "saw", "via", "author")


def _source(source: object) -> object:
    if source not in SOURCES:
        raise Refused(f"unknown source {excerpt(source)}", "use " + ", ".join(SOURCES), "bad_source")
    return source


def _confidence(confidence: Any) -> object:
    if not is_number(confidence) or not 0 <= confidence <= 1:
        raise Refused(f"confidence cannot be {excerpt(confidence)}", "give a number from 0 to 1", "bad_confidence")
    return confidence


def _file_time(time: object) -> Time:
    return parse_time(time, local=False)


def _meta(meta: object) -> object:
    if not isinstance(meta, dict):
        raise Refused("meta must be a JSON object", 'wrap it, as in {"data": ...}', "bad_meta")
    for key, value in meta.items():
        if not (type(key) is type(value) is str and key.isascii() and value.isascii()):
            check_json(meta, "meta")
            break
    return meta


def _ids(ids: object) -> object:
    if not isinstance(ids, list | tuple):
        raise Refused("saw and because must be lists of ids", 'write them as ["ID", ...]', "bad_id")
    return [check_name(one, "id") for one in ids]


def _evidence(evidence: object) -> object:
    if not isinstance(evidence, dict) or not isinstance(evidence.get("id"), str):
        raise Refused("evidence must name a note", 'write it as {"id": ID, "start": 0, "end": 9}', "bad_evidence")
    check_json(evidence, "evidence")
    return evidence


# In stored order.
FIELD_CHECKS: dict[str, Callable[[Any], object]] = {
    "id": lambda given: check_name(given, "id"),
    "op": lambda given: check_name(given, "op"),
    "agent": agent_name,
    "subject": check_name,
    "predicate": predicate_name,
    "value": check_value,
    "kind": lambda given: text_key(check_name(given, "kind")),
    "source": _source,
    "confidence": _confidence,
    "recorded_at": _file_time,
    "observed_at": _file_time,
    "valid_to": lambda given: NEVER if given == "never" else _file_time(given),
    "thread": lambda given: check_name(given, "thread"),
    "meta": _meta,
    "saw": _ids,
    "target": lambda given: check_name(given, "id"),
    "because": _ids,
    "evidence": _evidence,
}
FIELDS = tuple(FIELD_CHECKS)
# An op from a later release may give the other fields any shape.
_CHECKS_OF_EVERY_OP = {field: FIELD_CHECKS[field] for field in ("id", "op", "agent", "recorded_at", "observed_at")}


def check_fields(given: object) -> Record:
    """Check a JSON object and return it in stored form. It may still lack its id and `recorded_at`."""
    if not isinstance(given, dict):
        raise Refused("a record must be a JSON object", 'write {"subject": ..., "predicate": ..., "value": ...}')
    op = given.get("op") or "assert"
    required = () if not isinstance(op, str) else OPS[op].required if op in OPS else None
    checks = _CHECKS_OF_EVERY_OP if required is None else FIELD_CHECKS
    record: Record = {}
    for field, value in given.items():
        if (check := checks.get(field)) is None:
            check_json(field, "a field's name")
            check_json(value, excerpt(field))
            record[field] = value
        elif value is not None and (value := check(value)) != DEFAULTS.get(field):
            record[field] = value
    for field in required or ():
        if field not in record:
            raise Refused(f"the {field} is missing", f"a record with op {op} needs " + ", ".join(required or ()))
    if op != "assert" and required is not None:
        _check_op(op, record)
    return record


def _check_op(op: str, record: Record) -> None:
    if op in ("retract", "propose") and "value" in record and "predicate" not in record:
        raise Refused("a value needs its predicate", "add the predicate")
    if op == "propose" and "value" not in record and record.get("proposes") not in ("retract", "rename"):
        raise Refused("a proposal needs a predicate and a value", 'or add "proposes": "retract"')
    for field, has_shape in OPS[op].shapes.items():
        if field in record and not has_shape(record[field]):
            raise Refused(
                f"a record with op {op} cannot have the {field} {excerpt(record[field])}", "see pail-format(5)"
            )
    if op == "define" or (op == "rename" and "definition" in record):
        Definition.from_record(record.get("definition", record) if op == "rename" else record)
    if op == "rename" or record.get("proposes") == "rename":
        is_of_subject = op == "rename" and "subject" in record
        if is_of_subject == ("predicate" in record):
            raise Refused("a rename is of either a subject or a predicate", "see pail-format(5)")
        record["to"] = (check_name if is_of_subject else predicate_name)(record.get("to"))


def finish(record: Record) -> Record:
    """Put a checked record that has its id and `recorded_at` into stored order."""
    if "recorded_at" not in record:
        raise Refused("recorded_at is missing", "add the time of writing, as RFC 3339 or Unix seconds", "bad_time")
    if "valid_to" in record:
        check_validity(record)
    ordered = _in_stored_order(*record) | record
    if "observed_at" in record and record["observed_at"] == record["recorded_at"]:
        del ordered["observed_at"]
    return ordered


@lru_cache(maxsize=256)
def _in_stored_order(*fields: str) -> Record:
    return dict.fromkeys(field for field in FIELDS if field in fields)


def check_validity(record: Record) -> None:
    if "valid_to" in record and record.get("op", "assert") in OPS and record["valid_to"] <= observed(record):
        raise Refused(
            f"it would stop being true ({record['valid_to']}) no later than it starts ({observed(record)})",
            Remedy("give a later {until}, such as +7d, or an earlier {at}"),
            "bad_time",
        )


def to_line(record: Record) -> bytes:
    line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) > MAX_LINE_BYTES:
        raise Refused("the record is over 16 MiB", "store less in meta", "too_large")
    return line


def to_entry(record: Record) -> Entry:
    return sort_key(record), to_line(record), record


def observed(record: Record) -> Time:
    time: Time = record.get("observed_at") or record["recorded_at"]
    return time


def starts_later(record: Record) -> bool:
    """Whether the record was written before the time that it is about, and so has to wait for that time."""
    return bool(record.get("observed_at", "") > record["recorded_at"])


def touched(record: Record) -> Time:
    """The later of a record's two times."""
    time: Time = max(record.get("observed_at", ""), record["recorded_at"])
    return time


def fold_order(record: Record) -> tuple[Time, Time, str]:
    return observed(record), record["recorded_at"], record["id"]


def agent_of(record: Record) -> str:
    agent: str = record.get("agent", SHARED)
    return agent


def has_subject(record: Record) -> bool:
    """Whether the record belongs to one agent's subject, and not to the whole store."""
    op = record.get("op")
    return op is None or (op in OPS and op not in STORE_WIDE_OPS and "subject" in record)


def is_guess(record: Record) -> bool:
    """Whether it is a proposal or an inference: only these can wait for review."""
    return record.get("op") == "propose" or record.get("source") == AGENT_INFERRED


def yields_to_user(record: Record) -> bool:
    """Whether the fold holds it back where it would end or shorten what the user said."""
    return record.get("source") == AGENT_INFERRED and record.get("task_state") is not True


def key_prefix(agent: str, subject: str | None = None, predicate: str | None = None) -> str:
    """What the sort keys of an agent's, a subject's or a slot's records start with."""
    if subject is None:
        return f"{agent}\0"
    return f"{agent}\0{text_key(subject)}\0" if predicate is None else f"{agent}\0{text_key(subject)}\0{predicate}\0"


def key_range(prefix: str) -> tuple[str, str]:
    """The half-open range of the sort keys that start with `prefix`, which ends in NUL."""
    return prefix, prefix[:-1] + "\1"


def sort_key(record: Record) -> str:
    recorded = record["recorded_at"]
    order = f"{record.get('observed_at', recorded)}{recorded}{record['id']}"
    if "op" in record and not has_subject(record):
        return (NAMELESS_PREFIX if record["op"] == "erased" else STORE_WIDE_PREFIX) + order
    return f"{record.get('agent', SHARED)}\0{text_key(record['subject'])}\0{record.get('predicate', '')}\0{order}"


class Statement(NamedTuple):
    """What a record says. Two records with one id and one statement are the same record."""

    op: str | None
    agent: str
    subject: str  # Its key.
    predicate: str | None
    value: object  # Its key; or all the fields of a store-wide record.
    target: str | None

    @property
    def slot(self) -> tuple[str, str, str | None]:
        return self.agent, self.subject, self.predicate

    @property
    def fact(self) -> tuple[str, str, str | None, object]:
        return *self.slot, self.value


def statement(record: Record) -> Statement:
    if not has_subject(record):
        fields = {field: value for field, value in record.items() if field not in _CIRCUMSTANCES}
        return Statement(record["op"], "", "", None, orjson.dumps(fields, option=orjson.OPT_SORT_KEYS), None)
    value = value_key(record["value"]) if "value" in record else None
    subject = text_key(record["subject"])
    return Statement(record.get("op"), agent_of(record), subject, record.get("predicate"), value, record.get("target"))


def changes_slot(record: Record) -> bool:
    return record.get("op", "assert") in ("assert", "retract") and "predicate" in record


def cited_ids(record: Record) -> list[str]:
    """The ids of what a record rests on, of the note that it was taken from, and of what replaces its target."""
    ids: list[str] = record.get("because", [])
    ids = [*ids, record["replaced_by"]] if is_replacement(record) else ids
    return [*ids, record["evidence"]["id"]] if "evidence" in record else ids


def is_replacement(record: Record) -> bool:
    """Whether it ends its target in favour of another belief, or proposes that."""
    return isinstance(record.get("replaced_by"), str) and record.get("op") in ("retract", "propose")


def short_id(record_id: str) -> str:
    """The form that tables print. Only ids of Pail's own shape are random enough to be cut."""
    if len(record_id) == 2 * ID_BYTES and not record_id.strip("0123456789abcdef"):
        return record_id[:SHORT_ID_CHARS]
    return record_id
