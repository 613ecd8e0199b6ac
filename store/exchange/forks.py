"""A fork repeats its parent's turns in another thread, where they have other ids. This finds the ids they had."""

from collections import defaultdict
from dataclasses import dataclass, field

from pail.format.erasure import value_mark
from pail.format.errors import Refused
from pail.format.purged_sources import PurgedSources
from pail.format.records import ASSISTANT, NAMELESS_PREFIX, NOTE, TURN, Record, key_prefix, observed
from pail.format.times import Time, parse_time, seconds_between
from pail.format.turns import USER, period_of, turn_id
from pail.format.values import value_key
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store

FORKED_FROM = "forked_from"  # In a turn's meta.
MAX_THREADS_PER_TURN = 20  # A script may start thousands of conversations with one prompt at one time.

Moment = Time | int


@dataclass(eq=False)
class Chat:
    thread: str
    forked_from: tuple[str, ...]
    dated_turns: list[Record] = field(default_factory=list)  # Those that a fork would repeat with their time.


class Forks:
    """Two threads are related if one names the other, or if both have the same words at the same time."""

    def __init__(self, store: Store, agent: str) -> None:
        self._store, self._agent = store, agent
        self._chat: Chat | None = None
        self._threads: set[str] = set()  # Of that chat: its own, and the related ones.
        self._related: dict[str, set[str]] = defaultdict(set)
        self._said_in: dict[int, tuple[str, ...]] = {}
        self._purged: dict[Moment, list[Record]] = defaultdict(list)
        self._sources = PurgedSources((), agent)

    def ids(self, chat: Chat, who: str, wordings: tuple[str, ...]) -> set[str]:
        """Each id that the turn may have in the store."""
        if self._chat is None:
            self._store.read(self._load)
        if chat is not self._chat:
            self._add(chat)
        return {turn_id(thread, who, words) for thread in self._threads for words in wordings}

    def is_purged(self, turn: Record) -> bool:
        """What a purge leaves names no thread, but tells whether these were its words."""
        moments = _moments(turn) if self._purged or self._sources.has_turns else []
        stubs = (stub for moment in moments for stub in self._purged.get(moment, ()))
        if any(stub["mark"] == value_mark(stub["salt"], value_key(turn["value"])) for stub in stubs):
            return True
        return bool(moments) and self._sources.has_turn(turn, str(moments[0]))

    def _load(self, snapshot: Snapshot) -> None:
        self._sources = purged_sources(snapshot, self._agent)
        for who in (USER, ASSISTANT):
            for _, _, record in snapshot.scan(key_prefix(self._agent, who, NOTE)):
                if record.get("op") == "erased" and {"mark", "salt"} <= record.keys():
                    self._purged[_stored_moment(record)].append(record)
                elif record.get("kind") == TURN and "thread" in record and "value" in record:
                    self._note(record, _stored_moment(record))
                    if isinstance(parent := (record.get("meta") or {}).get(FORKED_FROM), str):
                        self._relate(record["thread"], parent)

    def _add(self, chat: Chat) -> None:
        for parent in chat.forked_from:
            self._relate(chat.thread, parent)
        self._chat, self._threads, waiting = chat, set(), {chat.thread}
        for turn in chat.dated_turns:
            if moments := _moments(turn):
                waiting.update(*(self._said_in.get(_key(turn, moment), ()) for moment in moments))
                self._note(turn, moments[0])
        while waiting:
            self._threads |= waiting
            waiting = {other for thread in waiting for other in self._related.get(thread, ())} - self._threads

    def _note(self, turn: Record, moment: Moment) -> None:
        threads = self._said_in.get(key := _key(turn, moment), ())
        if turn["thread"] not in threads and len(threads) < MAX_THREADS_PER_TURN:
            self._said_in[key] = (*threads, turn["thread"])

    def _relate(self, one: str, other: str) -> None:
        self._related[one].add(other)
        self._related[other].add(one)


def purged_sources(snapshot: Snapshot, agent: str) -> PurgedSources:
    stubs = snapshot.stored(NAMELESS_PREFIX, NAMELESS_PREFIX * 2) if snapshot.erasures else ()
    return PurgedSources((record for _, _, record in stubs), agent)


def _key(turn: Record, moment: Moment) -> int:
    return hash(("".join(str(turn["value"]).split()), moment))


def _stored_moment(record: Record) -> Moment:
    """An import keeps the transcript's exact time. A hook has only its own clock."""
    time = observed(record)
    return period_of(time) if abs(seconds_between(time, record["recorded_at"])) < 1 else time


def _moments(turn: Record) -> list[Moment]:
    """Its exact time, and then the periods in which a hook may have stored it."""
    try:
        time = parse_time(turn.get("observed_at"))
    except Refused:
        return []
    return [time, period_of(time), period_of(time) + 1]
