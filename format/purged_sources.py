"""What the purge of a whole subject keeps of its imported pages and chats, so that no import brings them back.

The stub of a row names its id, which a renamed page or a forked chat changes. So each source gets a stub of its own,
with a salted mark of each of its rows.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

from pail.format.erasure import value_mark
from pail.format.hashing import hex_digest
from pail.format.records import ASSISTANT, IMPORTED_FROM, NOTE, TURN, Record, agent_of, observed
from pail.format.times import Time
from pail.format.turns import USER, period_of
from pail.format.values import text_key, value_key, value_text

MAX_MARKS_PER_STUB = 200_000


def _mark(salt: str, record: Record) -> str:
    return value_mark(salt, value_key(record["value"])) if "value" in record else str(record["mark"])


def _unspaced(turn: Record) -> Record:
    """A hook and a transcript may space the same words differently."""
    return turn | {"value": "".join(value_text(turn["value"]).split())} if "value" in turn else turn


def _turn_mark(salt: str, turn: Record, period: int) -> str:
    return hex_digest(_mark(salt, turn), str(period), size_bytes=6)


def source_stubs(erased: Iterable[Record], salt: str) -> Iterator[Record]:
    """For the records of one subject or agent. The stubs lack their ids and times."""
    turns, pages = defaultdict(set), defaultdict[tuple[str, str, str], list[Record]](list)
    purged_before = defaultdict(list)  # These no longer say where they came from.
    for record in erased:
        agent, subject = agent_of(record), text_key(record.get("subject", ""))
        is_stub = record.get("was") == "assert" and record.get("salt") == salt and "mark" in record
        if "op" in record and not is_stub:
            continue
        if record.get("kind") == TURN or (is_stub and subject in (USER, ASSISTANT) and record["predicate"] == NOTE):
            turns[agent].add(_turn_mark(salt, _unspaced(record), period_of(observed(record))))
        if is_stub:
            purged_before[agent, subject].append(record)
        elif record.get("kind") != TURN and isinstance(file := record.get("meta", {}).get(IMPORTED_FROM), str):
            pages[agent, subject, file].append(record)

    def stub(agent: str, **marks: Iterable[str]) -> Record:
        listed = {field: sorted(set(some)) for field, some in marks.items()}
        return {"op": "erased", "salt": salt, "scope": hex_digest(salt, agent), **listed}

    for agent, marks in turns.items():
        waiting = iter(marks)
        while some := list(islice(waiting, MAX_MARKS_PER_STUB)):
            yield stub(agent, turns=some)
    for (agent, subject, _), lines in pages.items():
        lines = (lines + purged_before[agent, subject])[:MAX_MARKS_PER_STUB]
        notes = (_mark(salt, line) for line in lines if line["predicate"] == NOTE)
        yield stub(agent, notes=notes, facts=(_mark(salt, line) for line in lines if line["predicate"] != NOTE))


class PurgedSources:
    """One agent's, among some stubs."""

    def __init__(self, stubs: Iterable[Record], agent: str) -> None:
        self._turns: dict[str, set[str]] = defaultdict(set)  # By salt.
        self._pages: dict[str, dict[str, list[Record]]] = {}  # By salt, and by the mark of any of their lines.
        for stub in stubs:
            if "scope" in stub and stub["scope"] == hex_digest(salt := stub.get("salt", ""), agent):
                self._turns[salt].update(stub.get("turns", ()))
                for mark in {*stub.get("notes", ()), *stub.get("facts", ())}:
                    self._pages.setdefault(salt, {}).setdefault(mark, []).append(stub)
        self.has_turns, self.has_pages = any(self._turns.values()), bool(self._pages)

    def has_turn(self, turn: Record, time: Time) -> bool:
        """Whether these words were purged from about that time. A hook dates them a little later."""
        return any(
            _turn_mark(salt, spelling, period_of(time) + later) in marks
            for salt, marks in self._turns.items()
            for spelling in (_unspaced(turn), turn)
            for later in (0, 1)
        )

    def marks(self, lines: Iterable[Record]) -> set[str]:
        return {_mark(salt, line) for line in lines for salt in self._pages}

    def of_page(self, lines: Collection[Record], is_own: Callable[[str], bool]) -> set[str]:
        """The marks of the purged pages that these lines are a version of: one has most of the other's notes.

        Facts count where there are no notes. A mark `is_own` unless other pages have it too, as from a template.
        """

        def telling(marks: Iterable[str]) -> set[str]:
            return set(filter(is_own, marks))

        notes = telling(self.marks(line for line in lines if line["predicate"] == NOTE))
        facts = telling(self.marks(line for line in lines if line["predicate"] != NOTE))
        pages = (page for by_mark in self._pages.values() for mark in notes | facts for page in by_mark.get(mark, ()))
        found: set[str] = set()
        for page in {id(page): page for page in pages}.values():
            old_notes, old_facts = page.get("notes", ()), page.get("facts", ())
            old, new = (telling(old_notes), notes) if telling(old_notes) else (telling(old_facts), facts)
            # Each line has a mark for each salt.
            if 2 * len(old & new) > min(len(old), len(new) // len(self._pages)):
                found.update(old_notes, old_facts)
        return found
