"""What users did, and how much of it each replica, and so each user, is known to have had."""

from dataclasses import dataclass, field
from typing import NamedTuple

NOTE = "note"
# Each is renamed from left to right.
SUBJECTS = (("ana", "anna", "annie"), ("ben", "benno", "benny"), ("cho", "choi", "chou"))
PREDICATES = ("state", "status", "standing")
NAMES_OF = {name: names for names in (*SUBJECTS, PREDICATES, (NOTE,)) for name in names}


class Known(NamedTuple):
    """Races and faults leave a gap between the deeds that someone surely had, and those that they may have had."""

    surely: frozenset = frozenset()
    maybe: frozenset = frozenset()

    def has(self, deed):
        """Each answer that may be true."""
        return {deed in self.surely, deed in self.surely or deed in self.maybe}


@dataclass(eq=False, kw_only=True, repr=False)
class Deed:
    known: Known | None = None  # To whoever did it.
    records: list = field(default_factory=list)  # As they went to storage. A retry may add another.

    def owns(self, record):
        return True

    @property
    def id(self):
        return self.records[0]["id"]

    @property
    def dates(self):
        return [record["recorded_at"] for record in self.records]


@dataclass(eq=False, repr=False)
class Write(Deed):
    """A fact or a note, under the names that its writer gave."""

    subject: str
    predicate: str
    value: str
    starts: str | None = None
    sentences: tuple = ()
    fact: "Write | None" = None  # Of a note: what was taken from its second sentence.
    corrects: tuple = ()  # Of a note: another, and the sentence of it.

    def owns(self, record):
        return record.get("value") == self.value or (bool(self.corrects) and "target" in record)

    @property
    def id(self):
        return next(record["id"] for record in self.records if "value" in record)

    @property
    def slot(self):
        return NAMES_OF[self.subject], NAMES_OF[self.predicate]

    def __repr__(self):
        return f"<{self.subject} {self.predicate} {self.value}>"


@dataclass(eq=False, repr=False)
class Purge(Deed):
    subject: str
    predicate: str | None
    value: str | None


@dataclass(eq=False, repr=False)
class Rename(Deed):
    old: str

    @property
    def new(self):
        return self.records[0]["to"]


@dataclass(eq=False, repr=False)
class Undo(Deed):
    writes: list


class Pin(Deed):
    @property
    def target(self):
        return self.records[0]["target"]


class Ledger:
    def __init__(self, replicas):
        self.deeds = []  # In the order in which they first went to storage.
        self.promised = {replica: set() for replica in replicas}  # Acknowledged there, or brought by a finished sync.
        self.flowing = []  # The source and the target of each sync that is under way.
        self._sent = {replica: set() for replica in replicas}

    def all(self, kind):
        return [deed for deed in self.deeds if isinstance(deed, kind)]

    def possible(self, replica):
        """Whatever may have reached it."""
        sources = [replica]
        for one in sources:
            sources += [source for source, target in self.flowing if target is one and source not in sources]
        return frozenset().union(*(self._sent[one] | self.promised[one] for one in sources))

    def known(self, replica, surely=None):
        """To someone who reads it now, or who began to when it had been promised `surely`."""
        return Known(frozenset(self.promised[replica] if surely is None else surely), self.possible(replica))

    def note_sent(self, replica, deeds):
        self._sent[replica].update(deeds)

    def note_stored(self, replica, deed, records, known):
        """The records of a deed are about to be stored, which may or may not succeed."""
        if own := list(filter(deed.owns, records)):
            self.deeds += [] if deed.records else [deed]
            deed.known = Known((deed.known or known).surely, known.maybe)
            deed.records += own
            self.note_sent(replica, [deed])
