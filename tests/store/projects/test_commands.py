"""The commands that change or write out more than one memory."""

import io
import json
import re

import pytest

from pail import Memory, Refused, Unavailable
from pail.store.files import publish
from pail.store.projects import moving_out
from tests.store.traces import traces

FLAGS = ("private", "project", "personal")
ALL = [("jam", "project"), ("rye", "personal"), ("tea", "private")]


@pytest.fixture
def memory(shop, inside):
    for flag, value in zip(FLAGS, ("tea", "jam", "rye"), strict=True):
        Memory(**{flag: True}).remember("bo", "likes", value)
    return inside(shop)


def held(memory, **filters):
    return sorted((belief.value, belief.store) for belief in memory.list(**filters))


@pytest.mark.parametrize("notes", [0, 120])
def test_an_edit_changes_each_line_where_it_is_and_one_undo_takes_it_back(memory, tmp_path, notes):
    memory.remember_batch(({"subject": "bo", "text": f"Old {n}"} for n in range(notes)), personal=True)
    before = held(memory)

    def change(text):
        text = re.sub(r"(?m)^.*(jam|Old).*\n", "", text)
        return text.replace("rye", "oat") + "\n[user]\nlives_in: Oslo\n[api]\ngoal: ship\n"

    done = memory.edit(change)
    assert held(memory) == [("Oslo", "personal"), ("oat", "personal"), ("ship", "project"), ("tea", "private")]
    assert {one.store for one in done.changes} == {"personal", "project"}
    memory.undo(done.write)
    assert held(memory) == before
    assert traces("u0000layer", tmp_path) == []


def test_an_edit_keeps_a_fact_about_the_user_out_of_git(memory, shop):
    Memory(project=True).remember("user", "lives_in", "Lima")
    memory.edit(lambda text: text.replace("Lima", "Tromso"))
    assert held(memory, subject="user") == [("Tromso", "personal")] and traces("Tromso", shop / ".pail") == []


@pytest.mark.parametrize("flag", [None, *FLAGS])
def test_a_write_to_several_memories_is_undone_and_redone_whole(memory, flag):
    write = memory.forget("bo", all=True).write
    assert [entry.write for entry in memory.log(limit=3)] == [write] * 3
    undoer = Memory(**{flag: True}) if flag else memory
    assert undoer.undo(write, dry_run=True).undone == [write] and held(memory) == []
    assert len(undoer.undo(last=True).began) == 3 and held(memory) == ALL
    undoer.undo(last=True)
    assert held(memory) == held(Memory(personal=True)) == []


def test_undo_since_covers_every_memory(memory):
    done = memory.undo(since=memory.log(limit=3)[-1].recorded_at)
    assert len(done.undone) == 3 and held(memory) == []
    memory.undo(done.write)
    assert held(memory) == ALL


def test_a_personal_pin_is_undone_after_a_first_write_in_a_repository(switched_on, repository, inside):
    memory = inside(repository("api"))
    pin = memory.pin(memory.remember(text="Answer in English", personal=True).id)
    memory.remember("api", "goal", "ship")
    assert memory.undo(pin.write).store == "personal" and memory.pinned() == []


def test_rules_are_removed_wherever_they_are_or_not_at_all(memory):
    (one,), (other,) = (Memory(**{flag: True}).rules_add(f"{flag}(X, Y) :- likes(X, Y).") for flag in FLAGS[::2])
    with pytest.raises(Refused, match="nothing"):
        memory.rules_remove(one.name, "nothing")
    assert [rule.store for rule in memory.rules_remove(one.name, other.name)] == ["private", "personal"]
    assert memory.rules_list() == Memory(personal=True).rules_list() == []


def test_an_agent_is_listed_removed_and_pruned_in_every_memory(memory):
    for flag in FLAGS:
        Memory(agent="scout", **{flag: True}).remember(text=f"Seen {flag}")
    assert [(one.agent, one.records) for one in memory.agent_list()] == [("shared", 3), ("scout", 3)]
    assert memory.agent_remove("scout").write and memory.agent_list()[1].status == "orphaned"
    assert [one.store for one in memory.agent_prune()] == list(FLAGS)
    assert held(Memory(agent="scout")) == []


def test_maintain_covers_every_memory(memory):
    for flag in FLAGS:
        Memory(**{flag: True}).remember_batch({"subject": f"{flag}{gap}api", "text": f"A{gap}"} for gap in " -")
    assert {action.store for action in memory.maintain()} == set(FLAGS)


def exported(memory, to):
    memory.export(file := io.BytesIO(), to=to)
    assert b"u0000layer" not in file.getvalue() and b"\0" not in file.getvalue()
    return file.getvalue()


def test_the_page_shows_every_memory_unless_one_is_named(memory):
    Memory(personal=True).remember("api", "goal", "hidden"), Memory(private=True).remember("api", "goal", "ship")
    data = json.loads(re.search(rb'\{"beliefs":[^<]*', exported(memory, "html"))[0])
    assert sorted((row["value"], row["store"]) for row in data["beliefs"] if "status" not in row) == sorted(
        [*ALL, ("ship", "private")]
    )
    assert b'"rye"' not in exported(Memory(project=True), "html") + exported(memory, "jsonl") + exported(memory, "csv")


def test_the_export_of_a_private_memory_has_the_definitions_that_it_inherits(memory, tmp_path):
    Memory(personal=True).schema_set("ports", cardinality="many")
    Memory(personal=True).rename_predicate("ports", "port")
    (private := Memory(private=True)).remember_batch(
        {"subject": "api", "predicate": "port", "value": n} for n in (1, 2)
    )
    (copy := Memory.init(tmp_path / "copy")).import_(io.BytesIO(exported(private, "jsonl")))
    assert [belief.value for belief in copy.list(subject="api")] == [1, 2]


def test_an_import_brings_no_fact_about_the_user_into_git_unasked(memory, shop, tmp_path):
    (file := tmp_path / "facts.csv").write_text("subject,predicate,value\napi,goal,ship\nuser,diet,vegan\n")
    with pytest.raises(Refused, match="team's memory unasked"):
        memory.import_(file)
    assert traces("vegan", shop / ".pail") == [] and Memory(project=True).import_(file).stored == 2
    assert memory.remember_batch([{"op": "define", "predicate": "port"}]).store == "project"


@pytest.mark.parametrize("is_cut", [False, True])
def test_lint_moves_chats_and_facts_about_the_user_out_of_git(memory, shop, monkeypatch, warnings, is_cut):
    team = Memory(project=True)
    Memory(private=True).remember("user", "likes", "chess")
    team.remember("user", "likes", "poker"), team.forget("user", all=True)
    team.remember("user", "lives_in", "Lima"), team.remember("user", "lives_in", "Quito")
    team.remember("user", "medication", "sertraline", evidence="I take sertraline.")
    team.undo(team.remember("user", "diet", "paleo").write)
    team.remember(text="User: fix the build", kind="turn", thread="t"), team.remember(text="Deploys run from main")
    team.forget(id=team.remember(text="User: never mind", kind="turn", thread="t").id)
    before = [value for value, _ in held(memory)]
    assert len([one for one in memory.lint() if one.code == "not_for_team"]) == 5
    if is_cut:
        publish = moving_out.publish
        with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
            patched.setattr(moving_out, "publish", lambda *given: (publish(*given), 1 / 0))
            memory.lint(move_out=True)
    assert [one.fixed for one in memory.lint(move_out=True) if one.code == "not_for_team"] == [True] * 5
    assert [value for value, _ in held(memory)] == before and ("Deploys run from main", "project") in held(memory)
    assert [event.value for event in memory.history("user", "lives_in") if event.store == "private"] == [
        "Lima",
        "Quito",
    ]
    assert not any(traces(text, shop / ".pail") for text in ("poker", "Lima", "Quito", "sertraline", "paleo", "User:"))
    assert not [one for one in memory.lint() if one.severity == "error"]
    (quito,) = memory.list(predicate="lives_in")
    assert memory.why(id=quito.id).store == memory.forget(id=quito.id).store == "private"


def test_moving_out_says_when_it_hides_the_users_own_value(memory, warnings):
    memory.remember("user", "lives_in", "Oslo"), Memory(project=True).remember("user", "lives_in", "Lima")
    memory.lint(move_out=True)
    assert any("Oslo" in warning for warning in warnings)


@pytest.mark.parametrize("command", ["edit", "forget", "undo"])
def test_a_write_that_one_memory_fails_says_which_took_their_part_and_can_be_finished(memory, monkeypatch, command):
    write = memory.forget("bo", all=True).write if command == "undo" else None
    run = {
        "edit": lambda: memory.edit(lambda text: re.sub(r"(?m)^likes.*\n", "", text)),
        "forget": lambda: memory.forget("bo", all=True),
        "undo": lambda: memory.undo(write),
    }[command]
    puts = []

    def put_once(store, lines, put=publish.put_wal):
        if puts:
            raise Unavailable("the disk is full", landed=False)
        puts.append(put(store, lines))

    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="memory took its part as the write"):
        patch.setattr(publish, "put_wal", put_once)
        run()
    run()
    assert held(memory) == (ALL if command == "undo" else [])


def test_a_note_that_names_the_user_stays_out_of_git(memory, shop, tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent" / "USER.md").write_text("- Has insomnia\n")
    (tmp_path / "agent" / "TOOLS.md").write_text("- Use ripgrep\n")
    memory.import_(tmp_path / "agent", sync=True)
    memory.import_(tmp_path / "agent" / "USER.md")
    memory.remember("user", text="Takes sertraline")
    memory.remember_batch([{"subject": "User", "text": "Sees a therapist"}])
    memory.remember(text="Never push to main")
    notes = dict(held(memory, predicate="note"))
    assert [note for note in notes if notes[note] == "project"] == ["Never push to main", "Use ripgrep"]
    assert len(held(memory, predicate="note")) == 5
