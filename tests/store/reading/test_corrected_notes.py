"""Among many notes, one is read with its own corrections and reviews, and with no others."""

import pytest

from pail import Memory
from pail.format.fold import Fold
from pail.format.segment import writer
from pail.store.reading import recent
from tests.store.reading.test_read_properties import opened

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
    memory.remember(text=OLD)
    memory.remember(text=NEW)
    memory.maintain()
    waiting = memory.pending_list()
    assert [OLD] in [proposal.would_end for proposal in waiting]
    for proposal in waiting:
        memory.pending_reject(proposal.id)
    for _ in ("as written", "compacted"):
        assert [hit.newer for hit in memory.recall("deploy", mode="keyword") if hit.value == OLD] == [None]
        assert "outdated" not in memory.brief().text
        assert "review" not in memory.brief().text
        memory.compact(vectors=False)
