"""What goes into the HTML export, and what its limits keep out."""

import io
import json
import re

import pytest

from pail import Memory
from pail.store.exchange.formats.html import choosing, conclusions, page, rows
from pail.store.exchange.formats.html.choosing import fair_share


def html_of(memory):
    file = io.BytesIO()
    memory.export(file, to="html")
    return file.getvalue().decode()


def data_of(memory):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', html_of(memory))[1])


def current(data):
    return [row["value"] for row in data["beliefs"] if "status" not in row and "only_cited" not in row]


def test_the_name_or_the_option_chooses_the_page(pail, memory, tmp_path):
    memory.remember("user", "lives_in", "Lima")
    memory.remember("user", "lives_in", "Oslo")
    assert pail.json("export", tmp_path / "Memory.HTML") == [{"format": "html", "exported": 1}]
    assert (tmp_path / "Memory.HTML").read_text().startswith("<!doctype html>")
    assert pail("export", "--to", "html").out.endswith("</html>\n")


def test_purged_content_and_the_stores_path_never_appear(memory, store):
    memory.remember("user", "lives_in", "Lima", at="2020-01-01")
    home = memory.remember("user", "lives_in", "Xanadu", at="2021-01-01", evidence="I moved to Xanadu.")
    memory.remember("user", "timezone", "UTC", because=[home.id])
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "diet", "Xanadu grapes", pending=True)
    memory.remember("Xanadu Inc", "name", "secret")
    assert "Xanadu" in html_of(memory)
    memory.forget("user", "lives_in", "Xanadu", purge=True)
    memory.forget("user", "diet", all=True, purge=True)
    memory.forget("Xanadu Inc", all=True, purge=True)
    assert "xanadu" not in html_of(memory).lower()
    assert str(store) not in html_of(memory)
    assert current(data_of(memory)) == ["Oslo"]


def test_it_has_one_agent_and_the_shared_beliefs_that_are_its_reasons(memory, store):
    shared = memory.remember("office", "lives_in", "Oslo")
    memory.remember("office", "name", "not cited")
    Memory(store, agent="other").remember("user", "diet", "not ours")
    planner = Memory(store, agent="planner")
    planner.remember("user", "timezone", "CET", because=[shared.id])
    data = data_of(planner)
    assert [(row["value"], row.get("because")) for row in data["beliefs"]] == [("CET", [1]), ("Oslo", None)]
    assert (current(data), data["agent"], data["other_agents"]) == (["CET"], "planner", 2)


@pytest.mark.parametrize(
    ("sizes", "budget", "share"), [([], 5, 0), ([1, 2], 5, 2), ([1, 9, 9], 11, 5), ([4, 4], 8, 4), ([4, 4], 1, 0)]
)
def test_a_fair_share(sizes, budget, share):
    assert fair_share(sizes, budget) == share


def test_a_large_memory_gives_the_newest_of_each_predicate_and_says_so(memory, warnings, monkeypatch):
    monkeypatch.setattr(choosing, "MAX_RECORDS", 40)
    memory.remember("user", "diet", "vegan")
    memory.remember(text="An old note")
    memory.remember_batch({"subject": "user", "predicate": "lives_in", "value": f"City {n}"} for n in range(3000))
    memory.remember_batch({"subject": "user", "text": f"Turn {n}", "kind": "turn", "thread": "t"} for n in range(3000))
    memory.remember_batch({"subject": f"P{n}", "predicate": "name", "value": f"Name {n}"} for n in range(100))
    memory.remember("P0", "name", "Renamed")
    memory.remember("user", "likes", "tea")
    memory.forget("user", "likes", "tea")
    memory.compact(vectors=False)
    data = data_of(memory)
    assert {"vegan", "An old note", "City 2999", "Renamed"} <= set(current(data))
    assert set(current(data)) <= {belief.value for belief in memory.list()}
    assert len(current(data)) <= 40
    assert len(data["beliefs"]) <= 40 + choosing.MAX_PAST_VALUES
    assert "Older beliefs are missing" in data["left_out"][0]
    assert any(data["left_out"][0] in warning for warning in warnings)


def test_each_limit_is_told(memory, monkeypatch):
    for module, name in ((rows, "MAX_TURNS"), (rows, "MAX_PAST_VALUES"), (page, "MAX_PROPOSALS")):
        monkeypatch.setattr(module, name, 2)
    monkeypatch.setattr(conclusions, "MAX_SHOWN", 2)
    for number in range(5):
        memory.remember(text=f"Turn {number}", kind="turn", thread="t")
        memory.remember("user", "lives_in", f"City {number}")
        memory.remember(f"P{number}", "diet", "vegan", pending=True)
    memory.remember(text="long " * 1000)
    memory.rules_add("said(X, Y) :- note(X, Y).")
    data = data_of(memory)
    assert [row["value"] for row in data["beliefs"][:-1]] == ["City 2", "City 3", "City 4", "Turn 3", "Turn 4"]
    assert [one["subject"] for one in data["proposals"]] == ["P4", "P3"]
    told = [(sentence.split()[0], re.search(r"\((\d+)\)", sentence)[1]) for sentence in data["left_out"]]
    assert told == [("Chat", "3"), ("A", "2"), ("Texts", "1"), ("Conclusions", "4"), ("Proposals", "3")]


def test_work_that_is_too_large_is_left_out_and_the_beliefs_stay(memory, monkeypatch):
    memory.remember_batch({"subject": f"P{n}", "predicate": "diet", "value": "vegan"} for n in range(20))
    memory.remember("P0", "diet", "keto", pending=True)
    memory.rules_add("alike(X, Y) :- diet(X, D), diet(Y, D).")
    memory.compact(vectors=False)
    monkeypatch.setattr(conclusions, "MAX_WORKED_OUT", 10)
    monkeypatch.setattr(page, "MAX_SUBJECT_BLOCKS", 0)
    data = data_of(memory)
    assert (len(current(data)), data["conclusions"], data["proposals"]) == (20, [], None)
    assert [sentence.split(",")[0] for sentence in data["left_out"]] == [
        "Conclusions are missing",
        "What waits for review is missing",
    ]


def test_conclusions_of_every_shape_have_their_supports(memory):
    memory.remember('Ann "A"', "daily_step_goal", 9000.5)
    memory.remember("Bo", "daily_step_goal", 100)
    memory.rules_add(
        """keen(X) :- daily_step_goal(X, N), N > 5000.
        anyone :- keen(_).
        ahead(X, Y, N) :- keen(X), daily_step_goal(Y, N), not keen(Y)."""
    )
    found = {row["predicate"]: row for row in data_of(memory)["conclusions"]}
    assert [one["atom"] for one in found["anyone"]["supports"]] == [found["keen"]["atom"]]
    assert found["keen"]["conditions"] == ["9000.5 > 5000"]
    assert len(found["ahead"]["supports"]) == 2


def test_the_latest_changes_hold_nothing_purged_and_nothing_of_another_agent(memory, store, tmp_path):
    memory.undo(memory.remember("Xanadu", "diet", "Xanadu figs").write)
    memory.remember("Xanadu", "name", "Xanadu Inc", pin=True)
    memory.rename_subject("Xanadu", "Xanadu Two")
    memory.forget("Xanadu Two", all=True, purge=True)
    other = Memory(store, agent="other")
    other.remember("user", "diet", "Xanadu plums", pin=True)
    rows = [{"subject": "user", "predicate": "diet", "value": value} for value in ("vegan", "Xanadu plums")]
    memory.remember_batch([rows[0], rows[1] | {"agent": "other"}])
    assert re.findall(r"(?i).{0,60}xanadu.{0,30}", html_of(memory)) == []
    assert [line["value"] for line in data_of(memory)["changes"][0]["lines"]] == ["vegan"]


def test_no_limit_keeps_a_pin_off_the_page(memory, monkeypatch):
    monkeypatch.setattr(choosing, "MAX_RECORDS", 4)
    memory.remember(text="Never push to main.", pin=True)
    memory.remember_batch({"subject": "user", "text": f"Note {n}"} for n in range(20))
    assert [row["value"] for row in data_of(memory)["beliefs"] if "pinned" in row] == ["Never push to main."]


def test_the_list_of_proposals_shows_a_start(pail, memory):
    memory.remember("bo", "lives_in", "Quito", starts="2099-06-15T12:00Z", pending=True)
    assert "2099-06-1" in pail("pending", "list").out
    assert pail.json("pending", "list")[0]["starts"].startswith("2099-06-15T12:00")


def test_a_page_to_hand_on_has_only_what_holds(memory, store):
    memory.remember("user", "lives_in", "Xanadu", evidence="I live in Xanadu. I keep bees.")
    memory.pin(memory.remember("user", "lives_in", "Oslo").id)
    memory.remember("user", "likes", "Xanadu tea"), memory.forget("user", "likes", "Xanadu tea")
    memory.remember(text="Xanadu by mistake"), memory.undo(last=True)
    memory.remember("user", "diet", "Xanadu grapes", pending=True)
    memory.remember(text="User: Xanadu", kind="turn", thread="chat")
    memory.remember("Xanadu Inc", "name", "Acme"), memory.rename_subject("Xanadu Inc", "acme")
    memory.export(file := io.BytesIO(), to="html", current=True)
    html = file.getvalue().decode()
    assert "xanadu" not in html.lower() and str(store) not in html
    assert all(value in html for value in ("Oslo", "I keep bees.", "Acme"))


def test_the_commands_of_a_page_do_not_spell_out_the_home_folder(isolated):
    memory = Memory.init(isolated / "my store")
    memory.remember("user", "diet", "vegan", pending=True)
    assert data_of(memory)["command"] == "pail --store ~/'my store'"
