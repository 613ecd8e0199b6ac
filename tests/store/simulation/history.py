"""What users do to some replicas. Each action goes into the ledger, and each read is checked against that."""

from contextlib import contextmanager

from pail import Memory
from pail.format.errors import Refused, Unavailable
from pail.store.files.publish import create_store
from tests.store.simulation import checks, old_format, table
from tests.store.simulation.deeds import (
    NAMES_OF,
    NOTE,
    PREDICATES,
    SUBJECTS,
    Known,
    Ledger,
    Pin,
    Purge,
    Rename,
    Undo,
    Write,
)
from tests.store.simulation.world import Killed

TOPICS = ("kettle", "garden", "bicycle")  # One for each sentence of a note.


class History:
    def __init__(self, world, replicas, in_format_1=()):
        self.world, self.dice, self.replicas = world, world.dice, replicas
        self.ledger = Ledger(replicas)
        self.batches, self.warnings = [], []
        self.subjects = SUBJECTS  # Those that random actions are about.
        self._was_written = dict.fromkeys(in_format_1, False)  # For each replica that began in format 1.
        self._undoable = {}  # By the id of a write that was acknowledged at its first try.
        self._corrected = set()
        self._words = 0
        self._open = {}
        for replica in replicas:
            if replica in in_format_1:
                old_format.create(replica.backend())
            else:
                create_store(self.memory(replica)._store, [])

    # Processes.

    def memory(self, replica):
        """A process keeps its store open until it dies."""
        place = (self.world.current, replica)
        if place not in self._open:
            self._open[place] = Memory(replica.backend(), agent="shared", on_warning=self._warned)
        return self._open[place]

    def close(self):
        self._open.clear()

    def _warned(self, message):
        assert "is not believed:" not in message and "not clear which part" not in message, message
        self.warnings.append(str(message))

    def attempt(self, action, *replicas, **options):
        """Whether the action was acknowledged. A process that it killed starts again."""
        process = self.world.current
        process.using = replicas
        try:
            action(*replicas, **options)
            return True
        except Unavailable:
            return False
        except Killed:
            self._open = {place: memory for place, memory in self._open.items() if place[0] is not process}
            return False
        finally:
            process.using, process.alive = (), True
            self.check_markers()

    def check_markers(self):
        for replica, was_written in self._was_written.items():
            old_format.check_marker(replica, was_written=was_written)

    def _may_change(self, replica):
        if replica in self._was_written:
            self._was_written[replica] = True

    def _promise(self, replica, deeds):
        if not self.world.current.alive:
            raise Killed
        self.ledger.promised[replica].update(deeds)

    @contextmanager
    def _doing(self, replica, *deeds, refusals=(), needs=()):
        """It may be refused with one of these codes, unless the writes that it `needs` must be believed."""
        ledger, surely = self.ledger, set(self.ledger.promised[replica])

        def on_store(records):
            known = ledger.known(replica, surely)
            for deed in deeds:
                ledger.note_stored(replica, deed, records, known)

        self._may_change(replica)
        self.world.current.on_store = on_store
        try:
            yield self.memory(replica)
        except Refused as error:
            if error.code not in refusals:
                raise
            known = ledger.known(replica, surely)
            lost = [write for write in needs if table.must_count(write, known)]
            assert not needs or len(lost) < len(needs), f"a read missed {lost}: {error}"
        else:
            self._promise(replica, [deed for deed in deeds if deed.records])

    # What to do it with.

    def _word(self):
        """One that no id or other word contains."""
        self._words += 1
        return f"z{self._words:03d}z"

    def _name(self, replica, names):
        """The first, or any later one that the replica has been told of."""
        told = {deed.new for deed in table.among(self.ledger.promised[replica], Rename)}
        known = [name for name in names if name in told or name == names[0]]
        return self.dice.choice(known) if told else names[0]

    def _held(self, replica):
        return [write for write in self.ledger.all(Write) if write in self.ledger.promised[replica]]

    def facts(self):
        return [write for write in self.ledger.all(Write) if write.predicate != NOTE]

    def new_write(self, replica, subject=None, starts=None, value=None):
        subject = self._name(replica, NAMES_OF[subject] if subject else self.dice.choice(self.subjects))
        return Write(subject, self._name(replica, PREDICATES), value or f"value-{self._word()}", starts)

    # Actions.

    def write(self, replica, write=None):
        """Given a write again, this is a retry by id."""
        write = write or self.new_write(replica)
        is_first_try = not write.records  # An earlier try may still land, as a write of its own.
        with self._doing(replica, write, refusals=() if is_first_try else ["id_taken"], needs=[write]) as memory:
            done = memory.remember(
                write.subject, write.predicate, write.value, id=f"id-{write.value[7:10]}", starts=write.starts
            )
            self._undoable |= {done.write: [write]} if is_first_try else {}

    def restate(self, replica, fact=None):
        """Say a value again, perhaps where it was never heard of, or was purged."""
        fact = fact or self.dice.choice(self.facts())
        write = self.new_write(replica, fact.subject, value=fact.value)
        with self._doing(replica, write) as memory:
            self._undoable[memory.remember(write.subject, write.predicate, write.value).write] = [write]

    def batch(self, replica, size=None):
        """Two records make a WAL file, and three a segment."""
        writes = [self.new_write(replica, names[0]) for names in SUBJECTS[: size or self.dice.choice([2, 3, 3])]]
        self.batches.append(writes)
        with self._doing(replica, *writes) as memory:
            rows = ({"subject": w.subject, "predicate": w.predicate, "value": w.value} for w in writes)
            self._undoable[memory.remember_batch(rows).write] = writes

    def note(self, replica, as_evidence=None):
        fact = self.new_write(replica)
        sentences = [f"The {topic} is {self._word()}." for topic in TOPICS]
        if as_evidence is None:
            as_evidence = self.dice.random() < 0.5
        sentences[1:1] = [f"It is {fact.value}."] if as_evidence else []
        note = Write(fact.subject, NOTE, " ".join(sentences), None, tuple(sentences), fact if as_evidence else None)
        with self._doing(replica, note, fact) as memory:
            if as_evidence:
                done = memory.remember(fact.subject, fact.predicate, fact.value, evidence=note.value)
            else:
                done = memory.remember(note.subject, text=note.value)
            self._undoable[done.write] = [note, fact] if as_evidence else [note]

    def correct(self, replica):
        """One sentence of a note, that nobody else corrects."""
        notes = [write for write in self._held(replica) if len(write.sentences) > 1]
        choices = [(note, topic) for note in notes for topic in TOPICS if (note, topic) not in self._corrected]
        if not choices:
            return self.note(replica)
        self._corrected.add(choice := self.dice.choice(choices))
        note, topic = choice
        text, old = f"The {topic} is {self._word()}.", next(one for one in note.sentences if topic in one)
        write = Write(self._name(replica, NAMES_OF[note.subject]), NOTE, text, None, (text,), None, (note, old))
        with self._doing(replica, write, refusals=["unknown_id", "already_ended"], needs=[note]) as memory:
            self._undoable[memory.remember(write.subject, text=text, replaces=[note.id]).write] = [write]

    def pin(self, replica, write=None):
        if not (held := self._held(replica)):
            return
        write = write or self.dice.choice(held[-4:])
        with self._doing(replica, Pin(), refusals=["unknown_id"], needs=[write]) as memory:
            try:
                memory.pin(write.id)
            except Refused as error:
                if error.code != "already_ended":
                    raise

    def rename(self, replica, names=None):
        """Give a subject or the predicate its next name. Another replica may do the same."""
        names = names or self.dice.choice([*self.subjects, PREDICATES])
        old = table.name_reached(names[0], self.ledger.known(replica))
        if old != names[-1]:
            refusals = ["unknown_subject", "unknown_predicate", "bad_rename", "alias_taken"]
            with self._doing(replica, Rename(old), refusals=refusals) as memory:
                rename = memory.rename_predicate if names is PREDICATES else memory.rename_subject
                rename(old, names[names.index(old) + 1])

    def undo(self, replica, write=None):
        """Take back one of the writes that the replica is sure to have, or this one."""
        promised = self.ledger.promised[replica]
        choices = [one for one, own in self._undoable.items() if promised.issuperset(own) and write in (None, *own)]
        if choices:
            undo = Undo(self._undoable[chosen := self.dice.choice(choices)])
            with self._doing(replica, undo, refusals=["unknown_write"], needs=undo.writes) as memory:
                memory.undo(chosen)
                self._promise(replica, [undo])  # Also if someone else had undone it.

    def purge(self, replica, write=None, of="value"):
        """`of` a value, its predicate or its subject."""
        write = write or self.dice.choice([fact for fact in self.facts() if fact.slot[0] in self.subjects])
        predicate = None if of == "subject" else self._name(replica, NAMES_OF[write.predicate])
        purge = Purge(self._name(replica, write.slot[0]), predicate, write.value if of == "value" else None)
        with self._doing(replica, purge) as memory:
            memory.forget(purge.subject, purge.predicate, purge.value, all=of != "value", purge=True)

    def deliver_old_file(self, replica):
        """As git would, from a machine with a format 1 release that has seen nothing else."""
        subjects = self.dice.sample(SUBJECTS, self.dice.choice([1, 2]))
        writes = [Write(names[0], PREDICATES[0], f"value-{self._word()}") for names in subjects]
        records = old_format.records_of(writes, pins_first=self.dice.random() < 0.3)
        deeds = [*writes, *[Pin()] * (len(records) - len(writes))]
        for deed, record in zip(deeds, records, strict=True):
            self.ledger.note_stored(
                replica, deed, [record if deed in writes else {"target": records[0]["id"]}], Known()
            )
        self.batches.append(writes)
        old_format.put(replica.backend(), records, as_segment=self.dice.random() < 0.4)
        self._promise(replica, deeds)
        self._undoable[records[0]["write"]] = writes

    def compact(self, replica, full=False):
        self._may_change(replica)
        self.memory(replica).compact(full=full)

    def sync(self, here, there, push=True, pull=True):
        ledger, ways = self.ledger, [(here, there)] * push + [(there, here)] * pull
        offered = {target: set(ledger.promised[source]) for source, target in ways}
        ledger.flowing += ways
        for target in offered:
            self._may_change(target)
        try:
            self.memory(here).sync(there.backend(), push=push, pull=pull)
        finally:
            for target in offered:
                ledger.note_sent(target, ledger.possible(target))
            for way in ways:
                ledger.flowing.remove(way)
        for target, deeds in offered.items():
            self._promise(target, deeds)

    def _look(self, replica, *reads):
        """What the reads give, and then what their reader knew."""
        surely, memory = set(self.ledger.promised[replica]), self.memory(replica)
        results = [list(read(memory)) for read in reads]
        self._promise(replica, ())
        return *results, self.ledger.known(replica, surely)

    def read(self, replica):
        beliefs, known = self._look(replica, lambda memory: memory.list(ended=True))
        checks.check_beliefs(beliefs, known, self.batches)
        if self.ledger.all(Pin):
            checks.check_pins(*self._look(replica, Memory.pinned))
        if self.world.has_indexes:
            searches = [lambda memory: memory.recall("value", mode="keyword", limit=100)]
            checks.check_search(*self._look(replica, Memory.recall, *searches, Memory.recall))
        return beliefs
