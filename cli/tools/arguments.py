"""The arguments of each tool. These check only the shape of a call: the rules for a value are the store's."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pail.format.errors import Refused, excerpt
from pail.format.values import parse_number

MAX_PROBLEMS = 4
_NUMBERS = ("limit", "confidence", "min_confidence")

_Value = str | bool | int | float
_Source = Literal["user_stated", "agent_inferred", "tool_result"]

# Every word here is paid for in every prompt, so an argument whose name says enough has none.
Subject = Annotated[str | None, Field(description="Such as user, api or a task's name")]
Predicate = Annotated[str | None, Field(description="Such as lives_in")]
Source = _Source | None
Kind = Annotated[str | None, Field(description="Such as rule, decision or preference")]
At = Annotated[str | None, Field(description="True since: a date, or 7d ago as 7d")]
Starts = Annotated[str | None, Field(description="A later date, or +7d")]
Replaces = Annotated[list[str] | None, Field(description="Ids that this ends")]
Add = Annotated[bool | None, Field(description="Keep the other values")]
Pin = Annotated[bool | None, Field(description="Show in every conversation")]
IfAbsent = bool | None
IfValue = _Value | None
Until = Annotated[str | None, Field(description="A date, +7d or never")]
Id = Annotated[str | None, Field(description="As shown in brackets")]
Limit = Annotated[int | None, Field(ge=1)]
Since = Annotated[str | None, Field(description="A date, or an age such as 7d")]
AsOf = Annotated[str | None, Field(description="What was true on this date")]
KnownAt = Annotated[str | None, Field(description="What was believed on this date")]
Because = Annotated[list[str] | None, Field(description="Ids that this rests on")]
Personal = Annotated[bool | None, Field(description="Holds in every project")]
ReplacedBy = Annotated[str | None, Field(description="A later id that ends it")]
HoldsWith = Annotated[str | None, Field(description="A later id that is true too")]
Cite = Annotated[list[str] | None, Field(description="PATH[:NAME] to watch")]
Confirm = Annotated[bool | None, Field(description="True despite changed code")]
Atoms = list[str] | None


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these arguments, or of all, that have a value."""
        return self.model_dump(include=set(names) or None, exclude_none=True)


class MemoryQuery(Arguments):
    question: str | None = None
    subject: str | None = None
    predicate: str | None = None
    value: _Value | None = None
    since: Since = None
    as_of: AsOf = None
    limit: Limit = None


class MemoryAdd(Arguments):
    content: str | None = None
    subject: Subject = None
    predicate: Predicate = None
    value: _Value | None = None
    kind: Kind = None
    source: Source = None
    at: At = None
    starts: Starts = None
    until: Until = None
    because: Because = None
    cite: Cite = None
    replaces: Replaces = None
    add: Add = None
    pin: Pin = None
    if_absent: IfAbsent = None
    if_value: IfValue = None
    personal: Personal = None


class MemoryUpdate(Arguments):
    instruction: str | None = None
    id: Id = None
    subject: str | None = None
    predicate: str | None = None
    value: _Value | None = None
    forget: bool | None = None
    replaced_by: ReplacedBy = None
    holds_with: HoldsWith = None
    confirm: Confirm = None
    pin: bool | None = None
    unpin: bool | None = None
    undo: bool | None = Field(default=None, description="Alone: take back your last change")
    source: Source = None
    at: str | None = None
    starts: str | None = None
    until: str | None = None
    personal: bool | None = None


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
    kind: Kind = None
    source: Source = None
    confidence: float | None = Field(default=None, description="From 0 to 1. Default: 1.")
    because: Because = None
    cite: Cite = None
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
    confirm: Confirm = None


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
        first = shapes[0] | ({"description": field["description"]} if "description" in field else {})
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
