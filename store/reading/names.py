"""The subjects, predicates and agents that start with some text, at a cost that does not grow with the store."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pail.format.errors import Refused, excerpt
from pail.format.records import SHARED, key_prefix
from pail.format.values import text_key
from pail.store.reading.snapshot import Snapshot

MAX_SUBJECTS = 200
# After this many records of one subject, the scan jumps to the next.
MAX_RECORDS_PASSED = 200
_HIGHEST = "\U0010ffff"


def names(snapshot: Snapshot, agents: Sequence[str], of: str, prefix: str) -> list[str]:
    if of == "subjects":
        return [name for agent in agents for name in _subjects(snapshot, agent, prefix)]
    if of == "predicates":
        every = [*snapshot.schema.declared, *(name for agent in agents for name in snapshot.predicates(agent))]
    elif of == "agents":
        every = [SHARED, *snapshot.agents()]
    else:
        raise Refused(f"there are no names of {excerpt(of)}", "use subjects, predicates or agents", "bad_selector")
    return [name for name in every if text_key(name).startswith(text_key(prefix))]


def _subjects(snapshot: Snapshot, agent: str, prefix: str) -> list[str]:
    """Of very many, the first and then the last, so that together they have only the start that all have."""
    low = key_prefix(agent) + text_key(prefix + "x")[:-1]  # With the x, a space at the end is kept.
    found = list(islice(_subjects_between(snapshot, low, low + _HIGHEST), MAX_SUBJECTS))
    if len(found) == MAX_SUBJECTS:
        last = islice(snapshot.scan_backwards(low, low + _HIGHEST), MAX_RECORDS_PASSED)
        found += islice((record["subject"] for _, _, record in last if "op" not in record), 1)
    return found


def _subjects_between(snapshot: Snapshot, low: str, high: str) -> Iterator[str]:
    current, is_named = "", False
    while low < high:
        passed = 0
        for key, _, record in snapshot.between(low, high):
            if (subject := "\0".join(key.split("\0", 2)[:2])) != current:
                current, is_named, passed = subject, False, 0
            if not is_named and "op" not in record:
                is_named = True
                yield record["subject"]
            if (passed := passed + 1) > MAX_RECORDS_PASSED:
                low = subject + "\1"
                break
        else:
            return
