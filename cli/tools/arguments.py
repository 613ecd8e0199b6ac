"""The arguments of each tool. These check only the shape of a call: the rules for a value are the store's."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pail.format.errors import Refused, excerpt
from pail.format.values import parse_number

MAX_PROBLEMS = 4
_NUMBERS = ("limit", "confidence", "min_confidence")

_TIME = "a date (2026-03-01), an RFC 3339 time, or an age such as 7d"
_Value = str | bool | int | float
_Source = Literal["user_stated", "agent_inferred", "tool_result"]

Subject = Annotated[str | None, Field(description='Who or what it is about, such as "user" or "api".')]
Predicate = Annotated[str | None, Field(description="The topic in snake_case, such as lives_in or goal.")]
Source = Annotated[
    _Source | None, Field(description="Default: user_stated. Use agent_inferred for a guess of your own.")
]
At = Annotated[str | None, Field(description=f"When it became true, if not now: {_TIME}.")]
Starts = Annotated[str | None, Field(description="When it will become true, if later: a date or +7d.")]
Replaces = Annotated[list[str] | None, Field(description="Ids of the memories that this takes the place of. They end.")]
Add = Annotated[bool | None, Field(description="True to keep the predicate's other values too.")]
Pin = Annotated[bool | None, Field(description="True to show it at the start of every conversation. Use rarely.")]
IfAbsent = Annotated[bool | None, Field(description="Only if it has no value.")]
IfValue = Annotated[_Value | None, Field(description="Only if this value holds.")]
Until = Annotated[str | None, Field(description="When it stops being true: a date, +7d, or never.")]
Id = Annotated[str | None, Field(description="The id of a memory, as shown in square brackets.")]
Limit = Annotated[int | None, Field(ge=1, description="At most this many results.")]
Since = Annotated[str | None, Field(description=f"Only from this time on: {_TIME}.")]
AsOf = Annotated[str | None, Field(description=f"What was true at this time: {_TIME}.")]
KnownAt = Annotated[str | None, Field(description=f"What was believed at this time: {_TIME}.")]
Because = Annotated[list[str] | None, Field(description="Ids of the memories that this rests on. It ends with them.")]
Personal = Annotated[
    bool | None, Field(description="True if it is about the user in every project, not just this one.")
]
ReplacedBy = Annotated[str | None, Field(description="With id: the id of a later memory that takes its place.")]
HoldsWith = Annotated[str | None, Field(description="With id: the id of a later memory that is true as well.")]
Atoms = list[str] | None


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these arguments, or of all, that have a value."""
        return self.model_dump(include=set(names) or None, exclude_none=True)


class MemoryQuery(Arguments):
    question: str | None = Field(default=None, description="What you want to know, in plain words.")
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="Only memories with this value.")
    since: Since = None
    as_of: AsOf = None
    limit: Limit = None


class MemoryAdd(Arguments):
    content: str | None = Field(default=None, description="What to remember, as a sentence that stands alone.")
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="The value of the predicate, such as Oslo or 9000.")
    source: Source = None
    at: At = None
    starts: Starts = None
    until: Until = None
    because: Because = None
    replaces: Replaces = None
    add: Add = None
    pin: Pin = None
    if_absent: IfAbsent = None
    if_value: IfValue = None
    personal: Personal = None


class MemoryUpdate(Arguments):
    instruction: str | None = Field(default=None, description="What changed or what to forget, in plain words.")
    id: Id = None
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="The new value; with forget, the value to end.")
    forget: bool | None = Field(default=None, description="True to end the memory with no new value.")
    replaced_by: ReplacedBy = None
    holds_with: HoldsWith = None
    pin: bool | None = Field(default=None, description="True, with an id, to show it in every conversation.")
    unpin: bool | None = Field(default=None, description="True, with an id, to stop that.")
    undo: bool | None = Field(default=None, description="True, alone, to take back your own last change.")
    source: Source = None
    at: At = None
    starts: Starts = None
    until: Until = None
    personal: Personal = None


class Remember(Arguments):
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="The value, in the JSON type that the predicate holds.")
    text: str | None = Field(default=None, description="A note, in place of a predicate and a value.")
    at: At = None
    starts: Starts = None
    until: Until = None
    replaces: Replaces = None
    add: Add = None
    pin: Pin = None
    if_absent: IfAbsent = None
    if_value: IfValue = None
    kind: str | None = Field(
        default=None, description="fact (the default), preference, correction, decision or another word."
    )
    source: Source = None
    confidence: float | None = Field(default=None, description="From 0 to 1. Default: 1.")
    because: Because = None
    thread: str | None = Field(default=None, description="The conversation or document that a note is part of.")
    meta: dict[str, Any] | None = Field(default=None, description="A JSON object of your own, stored with it.")
    id: str | None = Field(default=None, description="An id of your own choice, which makes a retry harmless.")
    pending: bool | None = Field(default=None, description="True to only propose it, for the user to review.")
    personal: Personal = None


class Recall(Arguments):
    query: str | None = Field(default=None, description="Plain words to search for. Without them, the filters decide.")
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="Only this value.")
    min: str | int | float | None = Field(default=None, description="Only numbers or dates from this one up.")
    max: str | int | float | None = Field(default=None, description="Only numbers or dates up to this one.")
    kind: str | None = Field(default=None, description="Only this kind, such as preference.")
    source: _Source | None = Field(default=None, description="Only this source.")
    min_confidence: float | None = Field(default=None, description="Only this confidence or more.")
    since: Since = None
    as_of: AsOf = None
    known_at: KnownAt = None
    mode: Literal["hybrid", "keyword", "vector"] | None = Field(
        default=None, description="How to search. Default: hybrid."
    )
    limit: Limit = None


class History(Arguments):
    subject: Subject = None
    predicate: Predicate = None
    query: str | None = Field(default=None, description="Plain words; finds timelines by their ended values too.")
    since: Since = None


class Forget(Arguments):
    id: Id = None
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = Field(default=None, description="The value to end.")
    all: bool | None = Field(default=None, description="True to end every value of the predicate, or of the subject.")
    source: Source = None
    personal: Personal = None


class PinMemory(Arguments):
    id: str = Field(description="The id of a memory, as shown in square brackets.")
    remove: bool | None = Field(default=None, description="True to unpin it.")


class Settle(Arguments):
    id: str = Field(description="The id of the older memory.")
    replaced_by: ReplacedBy = None
    holds_with: HoldsWith = None


class Undo(Arguments):
    pass


class Query(Arguments):
    goal: str = Field(description="Datalog, such as works_at(Who, acme). Capitalised words are variables.")
    assume: Atoms = Field(default=None, description="Atoms to take as true for this question. Nothing is stored.")
    without: Atoms = Field(default=None, description="Atoms to take as false for this question.")
    as_of: AsOf = None
    known_at: KnownAt = None


class Why(Arguments):
    atom: str | None = Field(default=None, description="A statement without variables, such as lives_in(user, oslo).")
    id: Id = None
    as_of: AsOf = None
    known_at: KnownAt = None


_A = TypeVar("_A", bound=Arguments)


def json_schema(model: type[Arguments]) -> dict[str, Any]:
    """As plain as can be: it is paid for in every prompt, and some hosts take no null type."""
    full = model.model_json_schema()
    properties = {}
    for name, field in full["properties"].items():
        shapes = [shape for shape in field.get("anyOf", [field]) if shape.get("type") != "null"]
        shapes = [shape for shape in shapes if shape != {"type": "integer"} or {"type": "number"} not in shapes]
        first = {**shapes[0], "description": field["description"]}
        # Vertex refuses a schema that has any other key beside anyOf.
        properties[name] = first if len(shapes) == 1 else {"anyOf": [first, *shapes[1:]]}
        properties[name].pop("title", None)
    required = {"required": full["required"]} if "required" in full else {}
    return {"type": "object", "properties": properties, **required, "additionalProperties": False}


def _wanted(shape: Mapping[str, Any]) -> str:
    if "anyOf" in shape:
        return " or ".join(map(_wanted, shape["anyOf"]))
    if "enum" in shape:
        return "one of " + ", ".join(shape["enum"])
    least = f" from {shape['minimum']} up" if "minimum" in shape else ""
    names = {"array": "a list of strings", "integer": "a whole number", "object": "an object"}
    return names.get(shape["type"], f"a {shape['type']}") + least


def _as_meant(model: type[Arguments], given: dict[str, Any]) -> dict[str, Any]:
    """Models fill an argument that they do not need with "", put a number in quotes, and give one id for a list."""
    meant = {}
    for name, value in given.items():
        if name in model.model_fields and isinstance(value, str):
            if not value and name != "value" and not model.model_fields[name].is_required():
                continue
            if name in _NUMBERS and (number := parse_number(value)) is not None:
                value = number
            elif name == "replaces":
                value = [value]
        meant[name] = value
    return meant


def parse(model: type[_A], given: object) -> _A:
    """A refusal never quotes a value, which may be a secret."""
    if not isinstance(given, dict):
        raise Refused("the arguments are not a JSON object", 'send them as {"name": value}', "bad_arguments")
    try:
        return model.model_validate(_as_meant(model, given))
    except ValidationError as error:
        faults = {str(fault["loc"][0]) if fault["loc"] else "": fault["type"] for fault in error.errors()}
    properties = json_schema(model)["properties"]
    problems = []
    for name, fault in list(faults.items())[:MAX_PROBLEMS]:
        if name not in properties:
            guess = "".join(f" (did you mean {close}?)" for close in get_close_matches(name[:80], properties, 1))
            problems.append(f"unknown argument {excerpt(name, 30)}{guess}")
        else:
            problems.append(
                f"{name} is missing" if fault == "missing" else f"{name} must be {_wanted(properties[name])}"
            )
    raise Refused("; ".join(problems), f"call again; the arguments are {', '.join(properties)}", "bad_arguments")
