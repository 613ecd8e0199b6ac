"""What users do to some replicas, what each was promised, and the checks that every promise is kept."""

from collections import Counter
from typing import NamedTuple

from pail import Memory
from pail.format.errors import Refused, Unavailable
from pail.format.segment.reader import salvage_lines
from pail.store.files.publish import create_store
from tests.store.simulation.world import YEAR_US, Killed

SUBJECTS = ("ana", "ben", "cho")


class Write(NamedTuple):
    subject: str
    value: str  # No two writes have the same.
    after: frozenset  # The names of the writes and purges that its replica was sure to have when it began.
    outlasts: frozenset  # The purges that were done anywhere before it began, if its clock is right.
    starts: str | None


class Purge(NamedTuple):
    subject: str
    value: str | None
    after: frozenset

    def selects(self, write):
        return write.subject == self.subject and self.value in (None, write.value)


class History:
    def __init__(self, world, replicas):
        self.world, self.replicas = world, replicas
        self.writes, self.purges, self.batches = {}, {}, []
        self.promised = {replica: set() for replica in replicas}  # Acknowledged there, or brought by a finished sync.
        self.undos = {}  # The values that each takes back.
        self._undoable = {}  # For each write that was acknowledged at its first try, its values.
        self._tries = Counter()
        self._done_purges = set()
        self._open = {}
        for replica in replicas:
            create_store(self._memory(replica)._store, [])

    def _memory(self, replica):
        """A process keeps its store open until it dies."""
        place = (self.world.current, replica)
        if place not in self._open:
            self._open[place] = Memory(replica.backend(), agent="shared", on_warning=self._warned)
        return self._open[place]

    def close(self):
        self._open.clear()

    def _warned(self, message):
        assert "not believed" not in message, message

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

    def _promise(self, replica, names):
        if not self.world.current.alive:
            raise Killed
        self.promised[replica].update(names)

    def new_write(self, replica, subject=None, starts=None):
        value = f"value-{len(self.writes):03d}"
        subject = subject or self.world.dice.choice(SUBJECTS)
        outlasts = frozenset(self._done_purges if self.world.current.skew_us == 0 else ())
        self.writes[value] = Write(subject, value, frozenset(self.promised[replica]), outlasts, starts)
        return self.writes[value]

    def write(self, replica, write=None):
        """Given a write again, this is a retry by id."""
        write = write or self.new_write(replica)
        self._tries[write.value] += 1
        try:
            done = self._memory(replica).remember(
                write.subject, "state", write.value, id=write.value.replace("value", "id"), starts=write.starts
            )
        except Refused as error:
            assert error.code == "id_taken" and self._may_be_erased(write), error
        else:
            self._promise(replica, [write.value])
            if self._tries[write.value] == 1:  # An earlier try may still land, as a write of its own.
                self._undoable[done.write] = {write.value}

    def batch(self, replica, size=None):
        """Two records make a WAL file, and three a segment."""
        writes = [self.new_write(replica, subject) for subject in SUBJECTS[: size or self.world.dice.choice([2, 3, 3])]]
        self.batches.append(writes)
        done = self._memory(replica).remember_batch(
            {"subject": w.subject, "predicate": "state", "value": w.value} for w in writes
        )
        self._promise(replica, [write.value for write in writes])
        self._undoable[done.write] = {write.value for write in writes}

    def undo(self, replica, value=None):
        """Take back one of the writes that the replica is sure to have, or the one with this value."""
        known = [w for w, values in self._undoable.items() if values <= self.promised[replica]]
        if not (known := [write for write in known if value is None or value in self._undoable[write]]):
            return
        write, name = self.world.dice.choice(known), f"undo-{len(self.undos)}"
        self.undos[name] = self._undoable[write]
        try:
            self._memory(replica).undo(write)
        except Refused as error:
            lost = [value for value in self.undos[name] if not self._may_be_erased(self.writes[value])]
            assert error.code == "unknown_write" and not lost, f"a read missed {sorted(lost)}: {error}"
        else:
            self._promise(replica, [name])

    def compact(self, replica, full=False):
        self._memory(replica).compact(full=full)

    def purge(self, replica, write=None, whole_subject=False):
        write = write or self.world.dice.choice(list(self.writes.values()))
        name = f"purge-{len(self.purges)}"
        value = None if whole_subject else write.value
        self.purges[name] = Purge(write.subject, value, frozenset(self.promised[replica]))
        self._memory(replica).forget(write.subject, value and "state", value, all=whole_subject, purge=True)
        self._promise(replica, [name])
        # A clock that is only a little fast cannot be told from a right one, and its purge reaches that far ahead.
        if not 0 < self.world.current.skew_us < YEAR_US:
            self._done_purges.add(name)

    def sync(self, here, there, push=True, pull=True):
        offered, wanted = set(self.promised[here]), set(self.promised[there])
        self._memory(here).sync(there.backend(), push=push, pull=pull)
        self._promise(there, offered if push else ())
        self._promise(here, wanted if pull else ())

    def _may_be_erased(self, write):
        return any(
            purge.selects(write) and name not in write.after | write.outlasts for name, purge in self.purges.items()
        )

    def _may_be_undone(self, write):
        return any(write.value in values for values in self.undos.values())

    def _undone(self, promised):
        return {value for name in promised & self.undos.keys() for value in self.undos[name]}

    def _may_miss(self, old, correction):
        """A purge that never saw a value misses it if clocks are years apart, and may still erase its correction."""
        is_far_apart = any(abs(process.skew_us) > YEAR_US for process in self.world.processes)
        blind = (p for p in self.purges.values() if p.value is None and old.value not in p.after)
        return is_far_apart and any(purge.selects(correction) for purge in blind) and self._may_be_erased(correction)

    def _erased(self, promised):
        purges = [self.purges[name] for name in promised & self.purges.keys()]
        return {w.value for w in self.writes.values() for p in purges if p.selects(w) and w.value in p.after}

    def read(self, replica):
        promised = set(self.promised[replica])
        beliefs = list(self._memory(replica).list(ended=True))
        self._promise(replica, ())
        seen = {belief.value for belief in beliefs}
        writes = [self.writes[name] for name in promised & self.writes.keys()]
        writes = [write for write in writes if not self._may_be_undone(write)]
        lost = {write.value for write in writes if not self._may_be_erased(write)} - seen
        assert not lost, f"a read missed {sorted(lost)}"
        assert not seen & self._erased(promised), "a purged value came back"
        assert not seen & self._undone(promised), "an undone value came back"
        # A record that was given a right time was stored again, and that copy may reach a replica before its batch.
        copied = {belief.value for belief in beliefs if "redates" in belief.records[0]}
        for batch in self.batches:
            rows = [w for w in batch if not self._may_be_erased(w) and w.value not in copied]
            assert len({w.value in seen for w in rows}) < 2, "a batch is half visible"
        for belief in beliefs:
            if belief.status == "active" and not self.writes[belief.value].starts:
                corrections = [w for w in writes if w.subject == belief.subject and belief.value in w.after]
                corrections = [w for w in corrections if not (w.starts or self._may_miss(self.writes[belief.value], w))]
                assert not corrections, f"{belief.value} holds although {corrections[0].value} corrected it"
        if self.world.has_indexes:
            self._search(replica, promised)
        return beliefs

    def _search(self, replica, promised):
        """What holds both before and after a search is found by it, and what was purged is not."""
        memory = self._memory(replica)
        before, found, after = (
            {b.value for b in memory.recall(query, mode="keyword")} for query in (None, "value", None)
        )
        self._promise(replica, ())
        # The search may fall between a correction and its undo, and then rightly finds the correction.
        brief = {self.writes[value].subject for value in found - after if self._may_be_undone(self.writes[value])}
        held = {value for value in before & after if self.writes[value].subject not in brief}
        assert held <= found, "a search missed what holds"
        assert not found & self._erased(promised), "a search found a purged value"
        assert not found & self._undone(promised), "a search found an undone value"

    def settle(self):
        """With no more faults: every promise has outlasted a power cut, replicas converge, and purges finish."""
        self.world.fault, self.world.switch_chance = lambda call, key: None, 0
        self.world.land_late_requests()
        self.close()
        for replica in self.replicas:
            replica.cut_power()
            self.read(replica)
        first, *others = self.replicas
        for other in [*others, *others[:-1]]:
            self.sync(first, other)
        contents = []
        for replica in self.replicas:
            if self.purges:
                self.compact(replica)
            self.read(replica)
            contents.append(self._memory(replica)._store.read(lambda snapshot: [e[1] for e in snapshot.everything()]))
            if erased := self._erased(self.promised[replica]):
                indexed, live = (
                    {f.name.split(".")[0] for f in replica.backend().list(name)} for name in ("indexes", "segments")
                )
                assert indexed <= {"", *live}, "the index of a rewritten segment is still there"
                text = b"".join(data + b"".join(salvage_lines(data)) for data in replica.files())
                assert not [value for value in erased if value.encode() in text], "a purged value is still in a file"
        assert all(content == contents[0] for content in contents), "the replicas differ"
