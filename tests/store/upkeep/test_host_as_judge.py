"""`maintain` with a host's model, played by fake_host.py."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from pail import Memory, Refused, Unavailable
from pail.store.librarian.models import configured_model
from pail.store.system.cache import cache_root
from pail.store.upkeep import open_pairs

HOST = "host:claude-code"
OLD, NEW, BESIDE = "The standup is at nine", "The standup is at ten now", "The standup is in the kitchen"
LAST = "The standup is at eleven now"
THINGS = ("alpha bravo", "charlie delta", "foxtrot hotel", "india juliet", "november oscar")


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    program, log = tmp_path / "bin" / "claude", tmp_path / "calls"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('fake_host.py').read_text()}")
    program.chmod(0o755)
    (program.parent / "sleep").symlink_to(shutil.which("sleep"))
    log.touch()
    monkeypatch.setenv("PATH", str(program.parent))  # So that no real host can be found.
    monkeypatch.setenv("FAKE_HOST_LOG", str(log))
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def notes(memory):
    return {belief.value for belief in memory.list(predicate="note")}


def say(memory, *texts, source="agent_inferred"):
    return [memory.remember(text=text, source=source) for text in texts]


def say_pairs(memory, things=THINGS):
    say(memory, *(text for thing in things for text in (thing, f"{thing} now")))


def asked(calls):
    return [[pair["older"]["note"] for pair in call["pairs"]] for call in calls()]


def assert_nothing_is_left(call):
    def runs(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    for _ in range(1000):  # A signal takes a moment to arrive.
        time.sleep(0.01 * any(map(runs, call["pids"])))
    assert not any(map(runs, call["pids"])) and not os.path.exists(call["cwd"])


@pytest.mark.parametrize(
    ("source", "apply", "change"),
    [("agent_inferred", True, "retracted"), ("agent_inferred", False, "pending"), ("user_stated", True, "pending")],
)
def test_when_a_verdict_ends_a_belief_and_when_it_waits(memory, calls, settle, source, apply, change):
    say(memory, OLD, NEW, source=source)
    settle()
    (action,) = memory.maintain(apply=apply, model=HOST)
    assert (action.code, action.value, action.change) == ("judged_pair", OLD, change)
    if change == "pending":
        assert notes(memory) == {OLD, NEW}
        memory.pending_accept(action.id)
    assert notes(memory) == {NEW}
    (call,) = calls()
    assert call["files"] == [] and OLD not in str(call["arguments"])
    assert_nothing_is_left(call)


@pytest.mark.parametrize("then", ["nothing", "undo", "reject"])
@pytest.mark.parametrize(("later", "apply"), [(NEW, False), (NEW, True), (BESIDE, False)])
def test_no_pair_is_asked_twice_even_without_the_cache(memory, calls, later, apply, then):
    say(memory, OLD, later)
    (action,) = memory.maintain(apply=apply, model=HOST)
    assert (action.change == "kept") == (later == BESIDE)
    if then == "undo":
        memory.undo(action.write)
    elif then == "reject" and action.change == "pending":
        memory.pending_reject(action.id)
    shutil.rmtree(cache_root())
    assert (memory.maintain(apply=apply or then != "nothing", model=HOST), len(calls())) == ([], 1)


def test_a_chain_ends_in_its_last_note(memory):
    say(memory, OLD, NEW, "The standup is at eleven now")
    memory.maintain(apply=True, model=HOST)
    assert notes(memory) == {"The standup is at eleven now"}


def test_the_verdicts_of_all_calls_and_agents_are_one_write(memory, store, calls, monkeypatch):
    monkeypatch.setattr(open_pairs, "PAIRS_PER_CALL", 2)
    say_pairs(memory, THINGS[:3])
    say_pairs(Memory(store, agent="scout"), THINGS[3:])
    actions = memory.maintain(apply=True, model=HOST)
    assert (len(actions), len(calls()), len({action.write for action in actions})) == (5, 3, 1)
    memory.undo(actions[0].write)
    assert set(THINGS[:3]) <= notes(memory)


@pytest.mark.parametrize("limits", [{"PAIRS_PER_CALL": 2, "MAX_CALLS": 2}, {"MAX_NOTES_SEARCHED": 8}])
def test_the_newest_go_first_and_the_rest_wait(memory, calls, warnings, monkeypatch, limits):
    for name, limit in limits.items():
        monkeypatch.setattr(open_pairs, name, limit)
    say_pairs(memory)
    assert {action.value for action in memory.maintain(model=HOST)} == set(THINGS[1:])
    assert "wait for the next" in warnings.pop()
    assert ([action.value for action in memory.maintain(model=HOST)], warnings) == ([THINGS[0]], [])


def test_a_second_run_searches_only_for_new_notes(memory, calls, monkeypatch):
    say_pairs(memory)
    memory.maintain(model=HOST)
    closest, searched = open_pairs.closest, []
    monkeypatch.setattr(open_pairs, "closest", lambda *a, **k: searched.append(a[2]["value"]) or closest(*a, **k))
    assert (memory.maintain(model=HOST), searched, len(calls())) == ([], [], 1)
    say(memory, OLD, NEW)
    memory.maintain(model=HOST)
    assert (searched, asked(calls)[1:]) == ([NEW, OLD], [[OLD]])
    kept = [path.read_bytes() for path in Path(cache_root()).glob("stores/*/upkeep/*")]
    assert kept and not any(b"standup" in data for data in kept)


def test_notes_are_data_and_credentials_stay(memory, calls):
    for text in (OLD, NEW):
        memory.remember(text=f"{text} ghp_" + "a1" * 20, allow_secret=True)
        say(memory, f'{text} "}}\n{{ @notes.txt')
    memory.maintain(model=HOST)
    (call,) = calls()
    assert "ghp_" not in call["prompt"] and "@" not in call["prompt"]
    assert asked(calls) == [[f'{OLD} "}}\n{{ @notes.txt']]


@pytest.mark.parametrize("reply", ["", "Sure!", "[1]", '{"1": "replaced"', '{"2": "replaced"}', '{"1": ["replaced"]}'])
def test_a_bad_reply_changes_nothing_and_the_pair_is_asked_again(memory, monkeypatch, reply):
    say(memory, OLD, NEW)
    monkeypatch.setenv("FAKE_HOST", f"says {reply}")
    with pytest.raises(Unavailable, match="no verdict"):
        memory.maintain(apply=True, model=HOST)
    assert (notes(memory), memory.pending_list()) == ({OLD, NEW}, [])
    monkeypatch.delenv("FAKE_HOST")
    assert len(memory.maintain(apply=True, model=HOST)) == 1


@pytest.mark.parametrize(("mode", "per_call"), [("fails later", 1), ('says {"1": "replaced", "9": "both"}', 2)])
def test_the_verdicts_that_were_given_are_kept(memory, monkeypatch, mode, per_call):
    monkeypatch.setattr(open_pairs, "PAIRS_PER_CALL", per_call)
    monkeypatch.setenv("FAKE_HOST", mode)
    say_pairs(memory, THINGS[:2])
    with pytest.raises(Unavailable):
        memory.maintain(apply=True, model=HOST)
    assert notes(memory) & set(THINGS) == {THINGS[0]}


@pytest.mark.parametrize(
    ("model", "message"),
    [(HOST, "Not logged in"), ("host:codex", "codex is not on the PATH"), ("host:cursor", "is not a host")],
)
def test_a_host_that_cannot_be_asked_is_named_and_the_rest_is_done(memory, pail, model, message):
    say(memory, OLD, NEW, "Likes tea", "likes tea!")
    assert message in pail("maintain", env={"PAIL_MODEL": model, "FAKE_HOST": "logged out"}, code=5).err
    assert len(memory.pending_list()) == 1


@pytest.fixture
def signals_not_ignored():
    """A run under nohup or in the background ignores these, and its children would too."""
    before = {n: signal.signal(n, signal.default_int_handler) for n in (signal.SIGINT, signal.SIGHUP)}
    yield
    for n, handler in before.items():
        signal.signal(n, handler)


@pytest.mark.usefixtures("signals_not_ignored")
@pytest.mark.parametrize("mode", ["hangs", *(str(int(n)) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))])
def test_no_process_outlives_a_timeout_or_a_signal(memory, pail, calls, mode):
    say(memory, OLD, NEW)
    env = {"FAKE_HOST": mode, "PAIL_MODEL_TIMEOUT": "3" if mode == "hangs" else "200", "PAIL_DEBUG": ""}
    done = pail("maintain", "--model", HOST, env=env, code=5 if mode == "hangs" else 128 + int(mode))
    assert ("gave no answer" in done.err) == (mode == "hangs")
    for call in calls():
        assert_nothing_is_left(call)


def test_a_host_only_judges(pail, calls, monkeypatch):
    assert "only judges pairs" in pail("chat", "--model", HOST, code=5).err
    monkeypatch.setenv("PAIL_MODEL", HOST)
    assert "only judges pairs" in pail("remember", "I like tea", "--extract", code=5).err
    assert (configured_model(), calls()) == (None, [])


def test_a_weak_pair_that_a_search_shows_is_judged_too(minilm, memory):
    say(memory, "Errors are reported to Sentry.", "Lunch is at noon.", "Crashes in the app go to the mobile team.")
    assert memory.recall("where are errors reported?")[0].later
    assert not memory.remember(text="Crashes in the app go to the mobile team.", dry_run=True, check=True).candidates
    memory.maintain(apply=True, model=HOST)
    assert not any(hit.later for hit in memory.recall("where are errors reported?"))


def marks(memory):
    return {hit.value: bool(hit.newer) for hit in memory.recall("standup nine")}


def test_apply_stores_the_verdicts_that_an_earlier_run_left_waiting(memory, calls):
    say(memory, OLD, NEW, LAST)
    say(memory, "alpha bravo", "alpha bravo now", source="user_stated")
    memory.maintain(model=HOST)
    assert {OLD, NEW} <= notes(memory)
    action, *_ = memory.maintain(apply=True)
    assert notes(memory) == {LAST, "alpha bravo", "alpha bravo now"} and len(calls()) == 1
    memory.undo(action.write)
    assert memory.maintain(apply=True) == [] and {OLD, NEW} <= notes(memory)


def test_a_note_is_judged_against_a_later_fact(memory, calls):
    say(memory, "Ana lives in Berlin")
    memory.maintain(apply=True, model=HOST)
    memory.remember("ana", "lives_in", "Oslo")
    assert any(hit.later for hit in memory.recall("Berlin"))
    memory.maintain(apply=True, model=HOST)
    assert asked(calls) == [["Ana lives in Berlin"]] and not any(hit.later for hit in memory.recall("Berlin"))


def test_a_waiting_verdict_follows_the_later_note_when_that_is_replaced(memory):
    _, new = say(memory, OLD, NEW, source="user_stated")
    memory.maintain(apply=True, model=HOST)
    memory.remember(text="Daily sync happens at eleven", replaces=[new.id])
    assert marks(memory) == {"Daily sync happens at eleven": False, OLD: True}
    memory.pending_accept(memory.pending_list()[0].id)
    assert notes(memory) == {"Daily sync happens at eleven"}


@pytest.mark.parametrize("order", [1, -1])
def test_the_verdicts_on_a_chain_are_accepted_in_any_order(memory, order):
    say(memory, OLD, NEW, LAST, source="user_stated")
    memory.maintain(apply=True, model=HOST)
    memory.pending_review([proposal.id for proposal in memory.pending_list()][::order], accept=True)
    assert (notes(memory), memory.pending_list()) == ({LAST}, [])


@pytest.mark.parametrize("change", ["said again", "forgotten", "purged", "undone"])
def test_a_waiting_verdict_lapses(memory, change):
    _, new = say(memory, OLD, NEW, source="user_stated")
    memory.maintain(apply=True, model=HOST)
    (proposal,) = memory.pending_list()
    if change == "said again":
        memory.remember(text=OLD)
    elif change == "undone":
        memory.undo(new.write)
    else:
        memory.forget(id=new.id, purge=change == "purged")
    assert not marks(memory)[OLD] and memory.pending_list() == [] and "review" not in memory.brief().text
    with pytest.raises(Refused, match=proposal.id[:10]):
        memory.pending_accept(proposal.id)


def test_a_pair_that_both_hold_is_not_asked_again_when_the_older_is_said_again(memory, calls):
    old, beside = say(memory, OLD, BESIDE)
    memory.settle(old.id, holds_with=beside.id)
    assert not memory.remember(text=OLD, check=True).candidates
    memory.maintain(apply=True, model=HOST)
    assert calls() == [] and not any(hit.later for hit in memory.recall("standup"))


@pytest.mark.parametrize("source", ["agent_inferred", "user_stated"])
def test_what_a_verdict_left_open_of_a_note_is_judged_once_by_the_next_run(memory, calls, source):
    flaky, rest = "test_export is flaky.", "If it fails, just rerun the job."
    say(memory, f"{flaky} {rest}", fixed := "Found and fixed the race, so test_export passes now.", source=source)
    said = []
    for _ in range(3):
        said += [action.value for action in memory.maintain(apply=True, model=HOST) if action.change == "retracted"]
        said += [proposal.value for proposal in memory.pending_list()]
        memory.pending_review([proposal.id for proposal in memory.pending_list()], accept=True)
    assert said == [flaky if source == "agent_inferred" else f"{flaky} {rest}", rest]
    assert (asked(calls), notes(memory)) == ([[f"{flaky} {rest}"], [rest]], {fixed})
