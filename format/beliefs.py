"""What the fold gives: beliefs, and the events that made and ended them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pail.format.headings import heading_paths
from pail.format.records import LAYER, OWN_TIME, PROJECT, SHARED, TEAM, USER_STATED, Record, observed
from pail.format.times import NEVER, Time
from pail.format.values import Value, text_key

ACTIVE, SCHEDULED = "active", "scheduled"
SHADOWED = "shadowed"  # It holds in its own memory, but a nearer one has the same value, or another in its place.
MAX_DRIFT_TOLD = 3

Drift = dict[str, str]  # `name` and `change`, which is gone, changed, or moved with `to`.


def drift_text(drift: Sequence[Drift]) -> str:
    """As `setup.py is gone`."""
    words = {"gone": "is gone", "changed": "has changed"}
    told = [f"{one['name']} {words.get(one['change']) or 'moved to ' + one['to']}" for one in drift[:MAX_DRIFT_TOLD]]
    return ", ".join(told) + (f" and {len(drift) - len(told)} more" if len(drift) > len(told) else "")


class Identity(NamedTuple):
    """What tells one belief that holds from another. An id alone will not do: two statements may share one."""

    agent: str
    subject: str  # Its key.
    predicate: str
    key: str


class Belief:
    """A statement, from when it was first made until it ended. The fields of `as_dict` are public attributes."""

    __slots__ = (
        "_drift", "agent", "confidence", "derived", "ended_at", "ended_by", "ended_parts", "follows", "forgotten", "id",
        "key", "kind", "later", "match", "meta", "newer", "predicate", "records", "replaced", "score", "since",
        "source", "status", "store", "struck", "subject", "successor", "team_value", "thread", "valid_to", "value",
    )  # fmt: skip

    def __init__(self, record: Record, key: str) -> None:
        get = record.get
        self.id: str = record["id"]
        self.agent: str = get("agent", SHARED)
        self.subject: str = record["subject"]
        self.predicate: str = record["predicate"]
        self.value: Value = get("value", "")
        self.kind: str = get("kind", "fact")
        self.source: str = get("source", USER_STATED)
        self.confidence: float = get("confidence", 1)
        self.since: Time = get(OWN_TIME) or observed(record)
        self.valid_to: Time | None = None if get("valid_to") == NEVER else get("valid_to")
        self.thread: str | None = get("thread")
        self.meta: dict[str, Any] | None = get("meta")
        self.status = ACTIVE
        self.ended_at: Time | None = None
        self.score: float | None = None
        self.derived = False
        # Set by a search: the ids of later beliefs on the same matter, which may or may not change this one.
        self.later: Sequence[str] = ()
        self.newer: str | None = None  # The one of those that a definition or a waiting verdict puts in its place.
        self.follows = False  # It is among the later beliefs of another.
        self.match: dict[str, int] | None = None  # Set by a search: `start` and `end` offsets in a long value.
        # In a project: `private`, `project` or `personal`.
        self.store: str | None = PROJECT if get(LAYER) == TEAM else get(LAYER)
        self.team_value: Value | None = None  # What the team's memory, which this one hides, has said since.
        self._drift: Sequence[Drift] | Callable[[Belief], Sequence[Drift]] = ()
        # The rest is the fold's working state.
        self.key = key
        self.records = [record]
        self.replaced: list[Belief] = []
        self.successor: Belief | None = None
        self.forgotten = False
        self.ended_by: Record | None = None  # The record at whose turn it ended.
        self.struck: Sequence[tuple[int, int]] = ()  # The spans of its text that ended before it, or were erased.
        self.ended_parts: Sequence[Belief] = ()  # What those said.

    @property
    def identity(self) -> "Identity":
        return Identity(self.agent, text_key(self.subject), self.predicate, self.key)

    @property
    def drift(self) -> Sequence[Drift]:
        """How the code that it names has moved on, in the working tree where it was asked for."""
        if callable(self._drift):
            self._drift = self._drift(self)
        return self._drift or []

    @drift.setter
    def drift(self, drift: "Sequence[Drift] | Callable[[Belief], Sequence[Drift]]") -> None:
        self._drift = drift

    @property
    def stated(self) -> Value:
        """The value as its records have it. `value` is what is left of that."""
        value: Value = self.records[0].get("value", "")
        return value

    @property
    def before(self) -> list[Value]:
        """The values that this one directly replaced, unless they were since forgotten."""
        return [old.value for old in self.replaced if not old.forgotten]

    @property
    def because(self) -> list[str]:
        """Every id that one of its records cites as a reason."""
        return list(dict.fromkeys(cited for record in self.records for cited in record.get("because", ())))

    @property
    def headings(self) -> list[str]:
        """Each path of headings that a note stood under, as `People > Mira`."""
        return heading_paths(self.records)

    @property
    def via(self) -> str | None:
        """How it came: `command`, `import`, `hook:HOST`, `mcp:CLIENT` or `tools`. None from Python."""
        return self._provenance("via")

    @property
    def author(self) -> str | None:
        """In a team's memory, who stated it."""
        return self._provenance("author")

    def _provenance(self, field: str) -> str | None:
        """Of the first record that gave it its source."""
        first = self.records[0]
        if "source" in first and self.source == USER_STATED:
            first = next((record for record in self.records if "source" not in record), first)
        return given if isinstance(given := first.get(field), str) else None

    @property
    def evidence(self) -> dict[str, Any] | None:
        """The note that it was last taken from: its `id`, and `start` and `end` offsets."""
        return next((record["evidence"] for record in reversed(self.records) if "evidence" in record), None)

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "id": self.id,
            "agent": self.agent,
            "subject": self.subject,
            "predicate": self.predicate,
            "value": self.value,
            "kind": self.kind,
            "source": self.source,
            "confidence": self.confidence,
            "since": self.since,
            "status": self.status,
            "before": self.before,
        }
        for name in (
            "valid_to",
            "ended_at",
            "thread",
            "meta",
            "score",
            "evidence",
            "newer",
            "match",
            "store",
            "team_value",
        ):
            if (value := getattr(self, name)) is not None:
                fields[name] = value
        fields |= {name: given for name in ("via", "author") if (given := self._provenance(name))}
        if self.meta and (headings := self.headings):
            fields["headings"] = headings
        if self.later:
            fields["later"] = list(self.later)
        if self._drift and self.drift:
            fields["drift"] = list(self.drift)
        if because := self.because:
            fields["because"] = because
        if self.derived:
            fields["derived"] = True
        return fields

    def __eq__(self, other: object) -> bool:
        way = {"via": None}  # An imported copy is the same belief.
        return isinstance(other, Belief) and self.as_dict() | way == other.as_dict() | way

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Belief {self.subject!r} {self.predicate} {self.value!r} {self.status}>"


class Event(NamedTuple):
    """One line of a history. `cause` is the belief whose end brought this one down."""

    id: str
    agent: str
    subject: str
    predicate: str
    value: Value | None
    change: str
    at: Time
    recorded_at: Time
    ended: list[Value]
    source: str
    cause: dict[str, Any] | None = None

    def as_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        if self.cause is None:
            del fields["cause"]
        return fields
