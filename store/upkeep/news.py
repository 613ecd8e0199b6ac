"""Whether anything has happened since the last survey that could call for a mend, found without reading the rest."""

from collections.abc import Collection, Iterator
from functools import partial

from pail.format.language.words import words
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record, agent_of, cited_ids
from pail.format.times import NEVER
from pail.format.values import text_key, value_text
from pail.store.anchors.spotting import mentions
from pail.store.indexes.settings import chosen_embedder
from pail.store.reading.pairs import BOTH
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.upkeep.links.graph import note_gist
from pail.store.upkeep.links.mends import MAX_NAME_WORDS
from pail.store.upkeep.seen import Seen


class News:
    """Unless `calls_for_survey`, a survey would find only what the last one did."""

    def __init__(self, store: Store, agent: str, apply: bool, top: str | None) -> None:
        self._store, self._top, self._name = store, top, ("surveyed", agent, apply, top)
        self.calls_for_survey = store.view(self._start)

    def _start(self, view: View) -> bool:
        self._seen = seen = Seen(self._store.cache, *self._name, chosen_embedder(view.snapshot))
        if view.now < seen.good_until and self._is_quiet((), view):
            return False
        # From the start, since a rename or an undo changes how the old records count.
        seen.clear()
        for record in self._unseen(view):
            self._take_in(view, record)
        return True

    def finish(self, own_writes: Collection[str | None]) -> None:
        """After the mends and compaction. If someone else wrote meanwhile, the next run must look at that."""
        if self._store.view(partial(self._is_quiet, own_writes)):
            self._seen.save()

    def _is_quiet(self, own_writes: Collection[str | None], view: View) -> bool:
        for record in self._unseen(view):
            if record.get("write", "") not in own_writes and self._may_matter(record):
                return False
            self._take_in(view, record)
        return True

    def _unseen(self, view: View) -> Iterator[Record]:
        """A record counts as seen once the next is asked for. Of segments, only those that are new are read."""
        snapshot, seen = view.snapshot, self._seen
        runs = {file: segment.entries() for file, segment in snapshot.segments.items() if ("file", file) not in seen}
        for entries in (snapshot.recent, *runs.values()):
            for _, line, record in entries:
                if ("line", line) not in seen:
                    yield snapshot.of(record) or record
                    seen.add("line", line)
        for file in runs:
            seen.add("file", file)

    def _may_matter(self, record: Record) -> bool:
        """Not a plain note on a known subject that repeats no note, names no other subject and lacks no anchor."""
        if record.get("op") in (BOTH, "mark", "anchor"):
            return False
        if "op" in record or record["predicate"] != NOTE or cited_ids(record):
            return True
        seen, agent, subject = self._seen, agent_of(record), text_key(record["subject"])
        text = value_text(record["value"])
        if ("subject", agent, subject) not in seen or ("note", agent, subject, note_gist(text)) in seen:
            return True
        if self._top and "anchors" not in record and mentions(text, self._top):
            return True
        said = words(text)
        starts = (at for at, word in enumerate(said) if ("name starts", word) in seen)
        phrases = (said[at : at + length] for at in starts for length in range(1, MAX_NAME_WORDS + 1))
        return any(("name", agent, *phrase) in seen for phrase in phrases if phrase != words(subject))

    def _take_in(self, view: View, record: Record) -> None:
        seen = self._seen
        # A belief may start or end with no new record.
        times = (record.get(field) or NEVER for field in ("recorded_at", "observed_at", "valid_to"))
        seen.good_until = min([seen.good_until, *(time for time in times if time > view.now)])
        if "subject" in record and "value" in record and "op" not in record:
            agent, subject = agent_of(record), text_key(record["subject"])
            if seen.add("subject", agent, subject) and subject != DEFAULT_SUBJECT and (name := words(subject)):
                seen.add("name starts", name[0])
                seen.add("name", agent, *name)
            if record["predicate"] == NOTE:
                seen.add("note", agent, subject, note_gist(value_text(record["value"])))
