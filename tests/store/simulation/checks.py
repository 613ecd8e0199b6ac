"""What a read must and must not give, for a reader who knew so much."""

from tests.store.simulation import table
from tests.store.simulation.deeds import NAMES_OF, NOTE, Pin, Purge, Rename, Write
from tests.store.simulation.table import HOLDS, among


def writes_in(beliefs, known):
    """Each write that is shown, with its beliefs. A note has one for each part that ended, and one for the rest."""
    by_id, shown = {write.id: write for write in among(known.maybe, Write)}, {}
    for belief in beliefs:
        for record in belief.records:
            assert record["id"] in by_id, f"nobody wrote {belief} here, or its id has changed"
            shown.setdefault(by_id[record["id"]], []).append(belief)
    return shown


def check_beliefs(beliefs, known, batches):
    """`beliefs` are all of a replica's, the ended ones too."""
    shown = _check_each(beliefs, known)
    lost = [write for write in among(known.surely, Write) if write not in shown and table.must_count(write, known)]
    assert not lost, f"a read missed {lost}"
    for batch in batches:
        rows = [write for write in batch if write.records and table.must_count(write, known)]
        assert len({write in shown for write in rows}) < 2, "a batch is half visible"
    for write, own in shown.items():
        if write.predicate == NOTE:
            _check_note(write, own, shown, known)


def _check_each(beliefs, known):
    """What goes for any answer, whole or not."""
    shown = writes_in(beliefs, known)
    for write, own in shown.items():
        assert HOLDS in table.fates(write, known), f"a purged value came back: {write}"
        assert not table.is_undone(write, known), f"an undone value came back: {write}"
        for belief in own:
            _check_names(write, belief, known)
            if write.predicate == NOTE:
                is_purged = write.fact and is_purged_from(write, known)
                assert not (is_purged and write.fact.value in belief.value), f"a purged value came back in {write}"
            else:
                assert belief.value == write.value, f"{write} became {belief}"
                if belief.status == "active":
                    _check_uncorrected([one for one in shown if any(b is belief for b in shown[one])], known)
    return shown


def _check_names(write, belief, known):
    for field in ("subject", "predicate"):
        given, name = getattr(write, field), getattr(belief, field)
        names = NAMES_OF[given]
        allowed = names[names.index(table.name_reached(given, known)) :]
        assert name in allowed, f"{write} missed a rename, and is under {name}"
        assert name == given or name in [one.new for one in among(known.maybe, Rename)], f"nobody renamed {write}"


def _corrects(new, old, known):
    """Whether `new` was written over `old`, by someone who saw that."""
    if new.slot != old.slot or new.value == old.value or new.starts or old.starts:
        return False
    names = table.stored_names(new, old)
    is_seen = table.must_be_believed(old, new.known) and table.are_joined(names, new.known)
    return is_seen and table.are_joined(names, known) and table.must_end(new, old, known)


def _check_uncorrected(writes, known):
    """`writes` all state one belief that holds."""
    corrections = [[new for new in among(known.surely, Write) if _corrects(new, old, known)] for old in writes]
    assert not all(corrections), f"{writes} holds although {corrections[0][0]} corrected it"


def is_purged_from(note, known):
    """A purge that reads a fact also takes it out of the note that it was taken from."""
    return any(table.was_read_by(purge, note.fact) for purge in among(known.surely, Purge))


def _check_note(note, beliefs, shown, known):
    holding = [belief.value for belief in beliefs if belief.status == "active"]
    left = [sentence for sentence in note.sentences if any(sentence in text for text in holding)]
    assert holding == [" ".join(left)] * bool(left), f"what is left of {note} is {holding}"
    for sentence in note.sentences:
        if note.fact and note.fact.value in sentence:
            if note.fact in shown:
                holds = any(belief.status == "active" for belief in shown[note.fact])
                assert holds == (sentence in left), f"{note} and its fact disagree: {holding}, {shown[note.fact]}"
            continue
        correction = next((one for one in among(known.maybe, Write) if one.corrects == (note, sentence)), None)
        if correction is None or table.is_undone(correction, known):
            assert sentence in left, f"a read missed {sentence!r} of {note}"
        elif table.must_be_believed(correction, known):
            assert sentence not in left, f"{sentence!r} holds although {correction} corrected it"


def check_pins(beliefs, known):
    """A pin stands for what holds in the place of its target, and nothing else is pinned."""
    shown, writes = _check_each(beliefs, known), among(known.maybe, Write)
    targets = {pin: write for pin in among(known.maybe, Pin) for write in writes if write.id == pin.target}
    for write in shown:
        assert any(_may_follow(write, target) for target in targets.values()), f"nobody pinned {write}"
    for target in (target for pin, target in targets.items() if pin in known.surely):
        if not table.must_be_believed(target, known):
            continue
        if target.predicate == NOTE:
            wanted = [one for one in writes if one.corrects[:1] == (target,)]
            wanted += [target] if len(wanted) < len(target.sentences) - bool(target.fact) else []
            lost = [one for one in wanted if table.must_be_believed(one, known) and one not in shown]
            assert not lost, f"the pin of {target} does not stand for {lost}"
        # A pin ends with a value that is purged while it holds.
        elif all(table.ERASED not in table.fates(one, known) for one in writes if one.slot == target.slot):
            assert any(one.slot == target.slot for one in shown), f"the pin of {target} stands for nothing"


def _may_follow(write, target):
    return write is target or write.corrects[:1] == (target,) or (write.predicate != NOTE and write.slot == target.slot)


def check_search(before, found, after, known):
    """A fact that holds both before and after a search is found by it, and what was purged is not."""
    before, found, after = (_check_each(beliefs, known) for beliefs in (before, found, after))
    # The search may fall between a correction and what takes that back, and then rightly misses the older value.
    is_racing = known.surely != known.maybe
    unsteady = {one.slot for one in among(known.maybe, Write) if is_racing and not table.must_count(one, known)}
    held = {write for write in before.keys() & after.keys() if write.predicate != NOTE and write.slot not in unsteady}
    assert held <= found.keys(), f"a search missed {held - found.keys()}"
