"""Among many notes, one is read with its own corrections and reviews, and with no others."""

import random
from contextlib import suppress

import pytest

from pail import Memory, Refused
from pail.format.fold import Fold, is_erased
from pail.format.segment import writer
from pail.store.reading import recent, units
from tests.store.reading.test_read_properties import SEEDS, opened

OLD, NEW = "We deploy on Fly.io", "We moved from Fly.io to GKE"
COMMANDS = {
    "brief": lambda memory: memory.brief(),
    "search": lambda memory: memory.recall("port", mode="keyword", limit=3),
    "pins": lambda memory: memory.pinned(),
    "correct": lambda memory: memory.correct("last", text="The last port is closed"),
}


@pytest.fixture(params=["in the WAL", "in a few blocks", "in many blocks"])
def corrected(request, tmp_path, monkeypatch):
    """Makes a store in which this many notes were each replaced by another."""
    monkeypatch.setattr(recent, "RECORDS_PER_BLOCK", 5)
    monkeypatch.setattr(writer, "BLOCK_BYTES", 4000 if request.param == "in a few blocks" else 400)

    def make(count):
        memory = Memory.init(tmp_path / str(count))
        memory._store.is_plain = request.param == "in the WAL"
        memory.remember_batch({"text": f"Filler {n}"} for n in range(200))
        memory.remember_batch({"id": f"old{n}", "text": f"Port {n} is open"} for n in range(count))
        for n in range(count):
            memory.remember(text=f"Port {n} is shut", replaces=[f"old{n}"])
        memory.remember(text="The last port is open", id="last", pin=True)
        if request.param != "in the WAL":
            memory.compact(vectors=False)
        return tmp_path / str(count)

    return make


def test_no_fold_grows_with_the_corrections_of_other_notes(corrected, monkeypatch):
    memory, sizes, fold = opened(corrected(20)), [], Fold.__init__

    def counted(self, records, *more):
        sizes.append(sum(record.get("op") == "retract" for record in records))
        fold(self, records, *more)

    monkeypatch.setattr(Fold, "__init__", counted)
    for name, command in COMMANDS.items():
        sizes.clear()
        assert command(memory)
        assert sum(sizes) <= 4 * 20, name


def test_a_rejected_proposal_stays_rejected(corrected):
    memory = opened(corrected(20))
    memory.settle(memory.remember(text=OLD).id, replaced_by=memory.remember(text=NEW, source="agent_inferred").id)
    waiting = memory.pending_list()
    assert [OLD] in [proposal.would_end for proposal in waiting]
    for proposal in waiting:
        memory.pending_reject(proposal.id)
    for _ in ("as written", "compacted"):
        assert [bool(hit.later) for hit in memory.recall("deploy", mode="keyword") if hit.value == OLD] == [False]
        assert "newer value" not in memory.brief().text
        assert "review" not in memory.brief().text
        memory.compact(vectors=False)


def live(memory, dice):
    """Sixty calls that state, correct, propose, review, forget and undo a few notes and tastes."""
    ids = []
    for _ in range(60):
        source, some = dice.choice(["user_stated", "agent_inferred"]), dice.choice(ids or [None])
        value = f"thing {dice.randrange(12)}"
        said = dice.choice([{"text": value}, {"subject": "user", "predicate": "likes", "value": value}])
        said = dice.choice([said, said, said, {"subject": "user", "predicate": "dislikes", "value": value}])
        how = dice.choice([{}, {"replaces": [some]}, {"replaces": [some], "pending": True}, {"because": [some]}])
        with suppress(Refused):
            if not ids or (roll := dice.random()) < 0.6:
                ids.append(memory.remember(**said, **(how if ids else {}), source=source).id)
            elif roll < 0.7:
                memory.forget(id=some, source=source)
            elif roll < 0.75:
                memory.forget(id=some, purge=True)
            elif roll < 0.8:
                memory.undo(last=True)
            elif roll < 0.85:
                memory.compact(vectors=False)
            elif waiting := memory.pending_list():
                dice.choice([memory.pending_accept, memory.pending_reject])(dice.choice(waiting).id)


def outline(belief):
    """A fold does not look for a purged successor under another predicate."""
    successor = belief and belief.successor and not is_erased(belief.successor) and belief.successor.id
    return belief and (belief.id, belief.status, belief.ended_at, belief.before, successor or None)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_part_of_a_slot_is_folded_as_the_whole_store_is(tmp_path, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(writer, "BLOCK_BYTES", dice.choice([300, 900]))
    monkeypatch.setattr(recent, "RECORDS_PER_BLOCK", 2)
    monkeypatch.setattr(units, "MAX_WHOLE_SLOT_BLOCKS", dice.choice([1, 3]))
    Memory.init(tmp_path)
    live(memory := opened(tmp_path), dice)

    def compare(view):
        records = [record for _, _, record in view.snapshot.scan("shared\0")]
        whole = Fold(records, view.schema, view.now)
        for record in (record for record in records if "op" not in record):
            assert outline(view.belief_of(record)) == outline(whole.belief_of(record)), record
        return sorted(record["id"] for record in whole.pending)

    waiting = memory._read(compare)
    assert sorted(proposal.id for proposal in memory.pending_list()) == waiting
    assert ("review" in memory.brief().text) == bool(waiting)
