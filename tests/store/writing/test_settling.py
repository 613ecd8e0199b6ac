import pytest

from pail import Memory, PailError

OLD, NEW, ASKED = "My bicycle is a red Brompton.", "The Brompton was stolen.", "what bicycle do I have?"
OPEN = [(OLD, True), (NEW, False)]
SETTLED = {"replaced_by": [(NEW, False)], "holds_with": [(OLD, False)]}
each_verdict = pytest.mark.parametrize("verdict", SETTLED)


@pytest.fixture
def pair(memory):
    return memory.remember(text=OLD, at="2025-03-01").id, memory.remember(text=NEW, at="2025-03-02").id


def shown(memory):
    return [(hit.value, bool(hit.later)) for hit in memory.recall(ASKED)]


@each_verdict
def test_a_verdict_is_kept_through_compaction_and_can_be_undone(memory, pair, verdict):
    settled = memory.settle(pair[0][:10], **{verdict: pair[1][:10]})
    assert settled.change == {"replaced_by": "replaced", "holds_with": "both"}[verdict]
    assert shown(memory) == SETTLED[verdict]
    assert memory.settle(pair[0], **{verdict: pair[1]}).change == "unchanged"
    memory.compact(full=True)
    assert shown(memory) == SETTLED[verdict]
    memory.undo(settled.write)
    assert shown(memory) == OPEN


@each_verdict
@pytest.mark.parametrize("way", ["sync", "export"])
def test_a_verdict_travels(memory, pair, tmp_path, verdict, way):
    memory.settle(pair[0], **{verdict: pair[1]})
    other = Memory.init(tmp_path / "other")
    if way == "sync":
        memory.sync(tmp_path / "other")
    else:
        memory.export(tmp_path / "all.jsonl")
        other.import_(tmp_path / "all.jsonl")
    assert shown(other) == SETTLED[verdict]


@each_verdict
@pytest.mark.parametrize("purged", [0, 1])
def test_either_of_a_settled_pair_can_be_purged(memory, pair, tmp_path, verdict, purged):
    memory.settle(pair[0], **{verdict: pair[1]})
    memory.forget(id=pair[purged], purge=True)
    memory.export(tmp_path / "all.jsonl")
    assert (OLD, NEW)[purged] not in (tmp_path / "all.jsonl").read_text()
    assert not any(hit.later for hit in memory.recall("Brompton"))


def test_both_hold_in_either_order_and_when_said_again_and_the_verdict_can_change(memory, pair):
    memory.settle(pair[1], holds_with=pair[0])
    memory.remember(text=NEW)
    assert shown(memory) == SETTLED["holds_with"]
    assert memory.settle(pair[0], replaced_by=pair[1]).ended == [OLD]


def test_what_is_left_of_a_note_is_not_paired_again_with_its_correction(memory):
    old = memory.remember(text="The staging port is 5433. The staging host is db1.", at="2025-03-01").id
    memory.settle(old, replaced_by=memory.remember(text="The staging port is now 6000.").id)
    assert [bool(hit.later) for hit in memory.recall("staging")] == [False, False]


def test_bad_input_is_refused_and_writes_nothing(memory, pair):
    old, new = pair
    memory.forget(id=(gone := memory.remember(text="Lunch is at noon.").id))
    writes = len(memory.log())
    wrong = [{verdict: other} for verdict in SETTLED for other in (old, gone, "f" * 10, "", 7)]
    for arguments in ({}, {"replaced_by": new, "holds_with": new}, *wrong):
        with pytest.raises(PailError):
            memory.settle(old, **arguments)
    assert len(memory.log()) == writes


@pytest.mark.parametrize("is_compacted", [False, True])
def test_undoing_the_later_note_takes_its_verdict_along(memory, is_compacted):
    old, new = memory.remember(text=OLD), memory.remember(text=NEW)
    memory.settle(old.id, replaced_by=new.id)
    if is_compacted:
        memory.compact(full=True)
    undone = memory.undo(new.write)
    assert shown(memory) == [(OLD, False)]
    memory.undo(undone.write)
    assert shown(memory) == SETTLED["replaced_by"]


def test_a_verdict_for_a_note_that_starts_later_is_scheduled(memory):
    old, new = memory.remember(text=OLD), memory.remember(text=NEW, starts="+7d")
    assert memory.settle(old.id, replaced_by=new.id).change == "scheduled"
    assert [belief.value for belief in memory.list()] == [OLD]


def test_lint_reports_two_replicas_that_each_replaced_one_with_the_other(memory, pair, tmp_path):
    memory.sync(tmp_path / "other", create=True)
    memory.settle(pair[0], replaced_by=pair[1])
    Memory(tmp_path / "other").settle(pair[1], replaced_by=pair[0])
    memory.sync(tmp_path / "other")
    assert [finding.code for finding in memory.lint()] == ["conflict"]
    memory.remember(text=NEW)
    assert memory.lint() == []


def test_swapped_ids_get_a_warning(memory, pair, warnings):
    memory.undo(memory.settle(pair[0], replaced_by=pair[1]).write)
    assert not warnings
    memory.settle(pair[1], replaced_by=pair[0])
    assert "if the ids were swapped" in warnings[-1]


FLAKY = "test_export is flaky. If it fails, just rerun the job."
FIXED = "Found and fixed the race behind test_export, so a red result there is a real bug."


@each_verdict
def test_what_a_story_of_a_change_leaves_is_shown_with_it_until_that_is_settled_too(memory, verdict):
    old, new = (memory.remember(text=text).id for text in (FLAKY, FIXED))
    (left,) = memory.settle(old, replaced_by=new).kept
    assert (left.value, left.later) == ("If it fails, just rerun the job.", [new])
    assert {hit.id: list(hit.later) for hit in memory.recall("rerun the job")} == {old: [new], new: []}
    assert f"see the later [{new[:10]}]" in memory.brief().text
    memory.settle(old, **{verdict: new})
    assert len([*memory.list()]) == {"replaced_by": 1, "holds_with": 2}[verdict]
    assert "see the later" not in memory.brief().text and memory.settle(old, **{verdict: new}).change == "unchanged"


def test_a_retried_correction_ends_no_more(memory):
    old = memory.remember(text=FLAKY).id
    for _ in range(2):
        memory.remember(text=FIXED, replaces=[old], id="fix")
    assert len([*memory.list()]) == 2


@pytest.mark.parametrize(
    ("text", "correction", "left"),
    [
        ("SMS go through Twilio; the adapter is in app/sms.", "Finished moving texts off Twilio, to Sinch.", []),
        ("Soup is served from 11:30, October to April.", "We stopped doing soup, as it tied up the only burner.", []),
        ("We deploy to Fly; alerts go to #ops.", "We deploy to GKE.", ["alerts go to #ops."]),
        (
            "Stack: Python 3.11; Postgres 15; Redis 7",
            "Upgraded to Postgres 16 last night after the load test.",
            ["Stack: Python 3.11; Redis 7"],
        ),
        (
            "Ana lives in Oslo and is allergic to peanuts.",
            "Ana finished her move last week, found a flat in Lima.",
            ["Ana […] and is allergic to peanuts."],
        ),
    ],
)
def test_a_sentence_ends_whole_unless_it_joins_two_matters(memory, text, correction, left):
    old, new = (memory.remember(text=one).id for one in (text, correction))
    assert [one.value for one in memory.settle(old, replaced_by=new).kept] == left


THREE = "We deploy to Fly.io. Alerts go to #ops-alerts. Standup is at 9:30."
STORY = "After the outage we spent two weeks migrating, and all now runs on GKE; the Fly.io account is closed."


def notes(memory):
    return {belief.value for belief in memory.list()}


def test_a_name_that_each_sentence_has_does_not_end_them_all(minilm, memory):
    old = memory.remember(text="Ana lives in Oslo. Ana is allergic to peanuts. Ana works at Acme.").id
    (left,) = memory.remember(text="Ana moved to Bergen.", replaces=[old]).kept
    assert "peanuts" in left.value and "Oslo" not in left.value


def test_without_a_model_such_a_note_ends_with_a_warning(memory, warnings):
    old = memory.remember(text="Ana lives in Oslo. Ana is allergic to peanuts.").id
    memory.remember(text="Ana moved to Bergen.", replaces=[old])
    assert "all of it ends" in warnings[-1]


def test_a_second_correction_of_an_ended_sentence_ends_no_other(minilm, memory, warnings):
    old = memory.remember(text=THREE).id
    for text in ("We deploy to GKE now.", "Our deploys run on GKE, not Fly.io."):
        memory.settle(old, replaced_by=memory.remember(text=text).id)
    assert "Alerts go to #ops-alerts. Standup is at 9:30." in notes(memory) and "the rest holds" in warnings[-1]


def test_a_pair_stays_open_when_another_sentence_is_corrected_and_each_verdict_can_be_undone(memory):
    old, new = (memory.remember(text=text).id for text in (THREE, STORY))
    first = memory.settle(old, replaced_by=new)
    memory.remember(text="Standup is at 10:00.", replaces=[old])
    assert [hit.later[0] for hit in memory.recall("alerts") if hit.id == old] == [new]
    assert memory.settle(old, replaced_by=new).ended == ["Alerts go to #ops-alerts."]
    memory.undo(first.write)
    assert notes(memory) == {"We deploy to Fly.io.", STORY, "Standup is at 10:00."}
