"""The end of a schedule, with no more faults: promises outlast a power cut, replicas converge, and purges finish."""

import re

import orjson

from pail.format.segment.reader import salvage_lines
from pail.store.files.sync import MAX_WITHHELD_NAMED
from tests.store.simulation import checks, table
from tests.store.simulation.deeds import NOTE, Purge, Rename, Write
from tests.store.simulation.table import ERASED, HOLDS, WITHHELD

_NAMED = re.compile(r"the record (\S+) .* is not believed, since it matches a purge")


def settle(history):
    world, ledger, (first, *others) = history.world, history.ledger, history.replicas
    world.fault, world.switch_chance = lambda call, key: None, 0
    world.land_late_requests()
    history.close()
    for replica in history.replicas:
        replica.cut_power()
        history.read(replica)
    history.check_markers()
    for other in [*others, *others[:-1]]:
        history.warnings.clear()
        history.sync(first, other)
    named_by_sync = _named(history.warnings)
    contents = []
    for replica in history.replicas:
        if ledger.all(Purge):
            history.compact(replica)
            _check_files(replica, ledger.known(replica))
        beliefs = history.read(replica)
        records = history.memory(replica)._store.read(lambda snapshot: [entry[1] for entry in snapshot.everything()])
        contents.append((sorted(records), [belief.as_dict() for belief in beliefs]))
    assert all(content == contents[0] for content in contents), "the replicas differ"
    history.check_markers()
    if any(purge.value is None or ledger.all(Rename) for purge in ledger.all(Purge)):
        _check_withheld(history, history.replicas[-1], beliefs, named_by_sync)


def _named(messages):
    return {found[1] for message in messages if (found := _NAMED.search(message))}


def _text_of(replica):
    return b"".join(data + b"".join(salvage_lines(data)) for data in replica.files().values())


def _check_files(replica, known):
    """No file has a value that is erased, and the note that a fact was taken from has lost it too."""
    writes = table.among(known.maybe, Write)
    erased = [write for write in writes if table.fates(write, known) == {ERASED}]
    if not erased:
        return
    indexed, live = ({f.name.split(".")[0] for f in replica.backend().list(name)} for name in ("indexes", "segments"))
    assert indexed <= {"", *live}, "the index of a rewritten segment is still there"
    others = [one for one in writes if one not in erased and not (one.fact and checks.is_purged_from(one, known))]
    text = _text_of(replica)
    left = [w for w in erased if w.value.encode() in text and not any(w.value in other.value for other in others)]
    assert not left, f"a purged value is still in a file: {left}"


def _ids_with_values(replica):
    found = set()
    for key, data in replica.files().items():
        if key.startswith(("wal/", "segments/")) and "/." not in key:
            lines = data.splitlines() if key.startswith("wal/") else salvage_lines(data)
            found |= {orjson.loads(line)["id"] for line in lines if line.startswith(b'{"id"') and b'"value":' in line}
    return found


def _check_withheld(history, replica, beliefs, named_by_sync):
    """What is neither believed nor erased is named, until the user keeps it or purges again."""
    known, memory = history.ledger.known(replica), history.memory(replica)
    named = _named(finding.message for finding in memory.lint() if finding.code == "withheld")
    assert named_by_sync == named or len(named) > MAX_WITHHELD_NAMED, f"sync names {named_by_sync}, and lint {named}"
    shown, stored, withheld = checks.writes_in(beliefs, known), _ids_with_values(replica), []
    for write in history.ledger.all(Write):
        if table.may_be_undone(write, known) or not (write in known.surely or write.id in stored):
            continue
        fate = HOLDS if write in shown else WITHHELD if write.id in stored else ERASED
        allowed = table.fates(write, known)
        assert fate in allowed, f"{write} is {fate.name}, where the table has {[one.name for one in allowed]}"
        is_retry = len(write.records) > 1  # One try may hold while another is withheld.
        assert (write.id in named) == (fate == WITHHELD) or (is_retry and fate == HOLDS), f"lint is wrong on {write}"
        withheld += [write] * (fate == WITHHELD)
    if not withheld:
        return
    write = history.dice.choice(withheld)
    if write.predicate == NOTE or history.dice.random() < 0.7:
        memory.pending_accept(write.id)
        assert write in checks.writes_in(memory.list(ended=True), known), f"{write} was kept, and is not believed"
    else:
        for subject, predicate in dict.fromkeys((record["subject"], record["predicate"]) for record in write.records):
            memory.forget(subject, predicate, all=True, purge=True)
        assert write.id not in _ids_with_values(replica), f"{write} was purged again, and is still in a file"
