"""The purge table of pail-format(5), over deeds. Of a stored record it reads only the date and the names.

Each function gives every outcome that the table allows, as it may be unknown who saw what.
"""

from enum import IntEnum

from tests.store.simulation.deeds import NAMES_OF, Purge, Rename, Undo, Write


class Fate(IntEnum):
    HOLDS, WITHHELD, ERASED = range(3)


HOLDS, WITHHELD, ERASED = Fate


def among(deeds, kind):
    return [deed for deed in deeds if isinstance(deed, kind)]


def fates(write, known):
    """What becomes of a write where this much is known. Of several purges, the harshest decides."""
    each = [
        outcomes(write, purge, known) | (set() if purge in known.surely else {HOLDS})
        for purge in among(known.maybe, Purge)
    ]
    mildest = max(map(min, each), default=HOLDS)
    return {fate for allowed in each for fate in allowed if fate >= mildest} or {HOLDS}


def outcomes(write, purge, known):
    if not is_about(purge, write):
        return {HOLDS}
    names = _names(write, purge)
    knew_the_names, is_seen = are_joined(names, purge.known), write in purge.known.surely
    is_very_value = _is_very_value(write, purge)
    allowed = {
        _row(saw_it, had_seen_purge, is_dated_after, is_very)
        for saw_it in purge.known.has(write) | (set() if knew_the_names else {False})
        for had_seen_purge in write.known.has(purge)
        for is_dated_after in _is_dated_after(write, purge)
        for is_very in is_very_value
    }
    # If it is the very value only by a rename that the purger lacked, and that may yet be undone, it may be withheld.
    names_of_twins = [pair for twin in _twins(write, purge) for pair in stored_names(write, twin)]
    if ERASED in allowed and not (knew_the_names and (is_seen or are_joined(names_of_twins, purge.known))):
        allowed.add(WITHHELD)
    # Under a name that the purger did not know, the table applies once the rename has arrived.
    if not knew_the_names and not are_joined(names, known):
        allowed.add(HOLDS)
    return allowed


def _row(purger_saw_it, writer_had_seen_purge, is_dated_after, is_very_value):
    if purger_saw_it:
        return ERASED
    if writer_had_seen_purge or is_dated_after:
        return HOLDS
    return ERASED if is_very_value else WITHHELD


def is_about(purge, write):
    """Under any of their names."""
    subjects, predicates = write.slot
    return purge.subject in subjects and purge.predicate in (None, *predicates) and purge.value in (None, write.value)


def _names(write, purge):
    """Each name that the purger gave, with the one that the write is stored under."""
    fields = ("subject", "predicate") if purge.predicate else ("subject",)
    return [(getattr(purge, field), record[field]) for record in write.records for field in fields]


def _is_dated_after(deed, purge):
    """The table leaves a tie open."""
    return {answer for own in deed.dates for its in purge.dates for answer in (own > its, own >= its)}


def _is_very_value(write, purge):
    """The purge of a whole subject or predicate is of the values that it saw there."""
    twins = _twins(write, purge)
    return {True} if purge.value else {any(was_read_by(purge, twin) for twin in twins), bool(twins)}


def _twins(write, purge):
    """The other writes from which the purge of a whole subject or predicate may have learned this value."""
    others = () if purge.value else among(purge.known.maybe, Write)
    return [other for other in others if other is not write and other.value == write.value]


def stored_names(one, other):
    return [(a[field], b[field]) for a in one.records for b in other.records for field in ("subject", "predicate")]


def was_read_by(purge, write):
    """Whether the purger surely had it, with its value, and under a name that they knew to be the one they gave."""
    is_in_reach = write in purge.known.surely and is_about(purge, write)
    return is_in_reach and are_joined(_names(write, purge), purge.known) and ERASED not in fates(write, purge.known)


def may_be_undone(write, known):
    return any(write in undo.writes for undo in among(known.maybe, Undo))


def is_undone(write, known):
    return any(write in undo.writes for undo in among(known.surely, Undo))


def must_count(write, known):
    """Whether it is believed wherever it has arrived."""
    return fates(write, known) == {HOLDS} and not may_be_undone(write, known)


def must_be_believed(write, known):
    return write in known.surely and must_count(write, known)


def must_end(new, old, known):
    """Whether a correction takes effect. Erased it still does, unless its subject is erased with it."""
    if new not in known.surely or may_be_undone(new, known):
        return False
    return all(
        outcomes(new, purge, known) <= ({HOLDS, ERASED} if purge.predicate else {HOLDS})
        or HOLDS not in outcomes(old, purge, known)
        for purge in among(known.maybe, Purge)
    )


def _rename_holds(rename, known):
    """A rename names its subjects, so it is itself a match for the purge of either."""
    return all(
        _row(saw_it, had_seen_purge, is_dated_after, False) == HOLDS
        for purge in among(known.maybe, Purge)
        if not purge.predicate and purge.subject in NAMES_OF[rename.old]
        for saw_it in purge.known.has(rename)
        for had_seen_purge in rename.known.has(purge)
        for is_dated_after in _is_dated_after(rename, purge)
    )


def name_reached(name, known):
    """The last name that it has surely been given."""
    renames = [rename for rename in among(known.maybe, Rename) if rename.old == name]
    if any(rename in known.surely and _rename_holds(rename, known) for rename in renames):
        return name_reached(min((rename.new for rename in renames), key=NAMES_OF[name].index), known)
    return name


def are_joined(pairs, known):
    return all(one == other or name_reached(one, known) == name_reached(other, known) for one, other in pairs)
