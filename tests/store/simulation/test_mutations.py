"""Each mutation takes one safeguard away. If the simulation passed with it, its passing would prove nothing."""

import pytest

from pail.format import order
from pail.format.erasure import Erasures
from pail.format.fold import Fold
from pail.format.renames import Renames
from pail.store.backends import directory
from pail.store.backends.directory import Directory
from pail.store.files import erasing, merging, publish
from pail.store.reading import pins
from pail.store.reading.store import Store
from pail.store.upkeep import lint
from pail.store.writing.purge import Purge
from tests.store.simulation import seeds
from tests.store.simulation.directed import DIRECTED


def delete_before_writing(patch):
    replace_files = merging.replace_files

    def mutated(store, snapshot, inputs):
        for file in inputs:
            if file in snapshot.segments:
                patch.setattr(snapshot.segments[file], "checked_entries", list(snapshot.segments[file].entries()).copy)
        store.backend.delete_unchanged(inputs)
        replace_files(store, snapshot, inputs)

    patch.setattr(merging, "replace_files", mutated)
    patch.setattr(erasing, "replace_files", mutated)


def list_segments_before_the_wal(patch):
    read = Store.read

    def mutated(store, work, **options):
        early, listing = [store.backend.list("segments")], store.backend.list
        store.backend.list = lambda folder: early.pop() if folder == "segments" and early else listing(folder)
        try:
            return read(store, work, **options)
        finally:
            store.backend.list = listing

    patch.setattr(Store, "read", mutated)


def never_sync_a_folder(patch):
    patch.setattr(directory, "_sync_folder", lambda path: None)


def _change_matches(patch, change):
    matches = Erasures.matches
    patch.setattr(Erasures, "matches", lambda self, record: change(matches(self, record), record))


def erase_all_up_to_the_clock(patch):
    _change_matches(patch, lambda matches, record: (match._replace(erases=True) for match in matches))


def believe_what_a_purge_did_not_see(patch):
    _change_matches(patch, lambda matches, record: (match for match in matches if match.erases))


def spare_what_is_dated_after_a_purge(patch):
    _change_matches(patch, lambda matches, r: (m for m in matches if r["recorded_at"] <= m.erasure["recorded_at"]))


def purge_whoever_had_seen_the_purge(patch):
    matches = Erasures.matches
    patch.setattr(Erasures, "matches", lambda self, record: matches(self, record | {"saw": []}))


def purge_only_the_given_name(patch):
    patch.setattr(Purge, "_other_names", lambda self, selector: ())


def leave_a_purged_fact_in_its_note(patch):
    patch.setattr(Purge, "blank", lambda *arguments: None)


def fold_by_dates_alone(patch):
    patch.setattr(order, "_moved_back", lambda ordered: ordered)


def rename_only_what_is_dated_before(patch):
    apply = Renames.apply

    def mutated(self, record):
        return apply(self, record) if all(record["recorded_at"] < one.recorded_at for one in self.all) else record

    patch.setattr(Renames, "apply", mutated)


def end_a_whole_note_with_one_sentence(patch):
    end_part = Fold._end_part
    patch.setattr(Fold, "_end_part", lambda self, note, status, at, spans: end_part(self, note, status, at, None))


def pin_only_the_belief_itself(patch):
    def mutated(view, target, *rest):
        return [belief for belief in [view.named_belief(target)] if belief and not belief.ended_at]

    patch.setattr(pins, "_in_place_of", mutated)


def leave_the_old_marker(patch):
    patch.setattr(publish, "upgrade", lambda store: None)


def name_nothing_as_withheld(patch):
    patch.setattr(lint, "withheld", lambda store, snapshot: [])


# Each with the features that help to catch it, and the complaint.
MUTATIONS = {
    delete_before_writing: ([], "a read missed"),
    list_segments_before_the_wal: ([], "a read missed"),
    never_sync_a_folder: ([], "a read missed|there is no store"),
    erase_all_up_to_the_clock: (["purges"], "is ERASED, where the table has"),
    believe_what_a_purge_did_not_see: (["purges"], "a purged value came back"),
    spare_what_is_dated_after_a_purge: (["purges"], "a purged value (came back|is still in a file)"),
    purge_whoever_had_seen_the_purge: (["purges"], "a read missed"),
    purge_only_the_given_name: (["purges", "renames"], "a purged value (came back|is still in a file)"),
    leave_a_purged_fact_in_its_note: (["purges", "notes"], "a purged value came back in"),
    fold_by_dates_alone: ([], "holds although"),
    rename_only_what_is_dated_before: (["renames"], "missed a rename"),
    end_a_whole_note_with_one_sentence: (["notes"], "a read missed"),
    pin_only_the_belief_itself: (["pins"], "the pin of"),
    leave_the_old_marker: (["format 1"], "the marker says format 1"),
    name_nothing_as_withheld: (["purges"], "lint"),
}


@pytest.mark.parametrize("mutate", MUTATIONS)
def test_random_schedules_catch_a_mutation(mutate):
    features, complaint = MUTATIONS[mutate]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Exception, match=complaint):
        mutate(patch)
        for seed in range(300):
            seeds.run(seed, features)
    seeds.run(seed, features)  # So it was the mutation that failed.


def trust_two_listings_that_agree(patch):
    def mutated(self, folder):
        while (files := self._list_once(folder)) != self._list_once(folder):
            pass
        return files

    patch.setattr(Directory, "_list_once", _without_the_epoch(Directory._list_once))
    patch.setattr(Directory, "list", mutated)


def _without_the_epoch(list_once):
    return lambda self, folder: [file for file in list_once(self, folder) if file.name != ".epoch"]


def acknowledge_what_is_listed(patch):
    patch.setattr(Directory, "flush", lambda self: None)


def write_stubs_without_their_erasure(patch):
    patch.setattr(merging, "may_hold_erased", lambda snapshot, file: False)


def list_the_segments_only_once(patch):
    listing = Store._list

    def mutated(store, folder):
        if folder == "wal":
            store.listed = {}
        return store.listed.setdefault(folder, listing(store, folder))

    patch.setattr(Store, "_list", mutated)


@pytest.mark.parametrize(
    ("mutate", "schedule"),
    list(
        zip(
            [
                trust_two_listings_that_agree,
                *[acknowledge_what_is_listed] * 2,
                write_stubs_without_their_erasure,
                list_the_segments_only_once,
            ],
            DIRECTED,
            strict=True,
        )
    ),
)
def test_a_directed_schedule_catches_its_mutation(mutate, schedule, monkeypatch):
    mutate(monkeypatch)
    with pytest.raises(AssertionError, match=r"a read missed|holds although"):
        schedule()
