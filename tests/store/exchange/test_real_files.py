"""Notes as people keep them, and what other tools really write."""

import json

import pytest

from pail import Memory, Refused
from pail.store.exchange.formats.okf_lint import lint_bundle
from pail.store.exchange.source_names import source_label, source_name
from tests.store.exchange.test_importing import lines, relation
from tests.store.exchange.test_okf import written


def test_headings_go_with_their_notes(memory, load):
    load("# Memory\n## People\n### Mira\n- Peanuts\n### Tomas\n- Shellfish\n## Call the vet\n## Never do\n- Force-push")
    assert {belief.value: belief.meta or None for belief in memory.list()} == {
        "Peanuts": {"section": "Mira", "outer_sections": ["People"]},
        "Shellfish": {"section": "Tomas", "outer_sections": ["People"]},
        "Call the vet": None,
        "Force-push": {"section": "Never do"},
    }


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("memory/2025-02-12.md", ""),
        ("2025-02-12-standup.md", "---\nmodified: 2025-06-01\n---\n"),
        ("journals/2025_02_12.md", ""),
        ("2025/02/12.md", ""),
        ("diary.md", "## 2025-02-12\n### Morning\n"),
    ],
)
def test_daily_notes_take_their_day(memory, other, tmp_path, name, head):
    folder = written(tmp_path / "in", {name: head + "- Met Bo\n"})
    memory.import_(folder)
    other.import_(folder / name)
    assert [belief.since for belief in (*memory.list(), *other.list())] == ["2025-02-12T00:00:00.000000Z"] * 2


def test_notes_for_a_day_to_come_hold_now(memory, facts, tmp_path):
    memory.import_(written(tmp_path / "in", {"2099-01-01.md": "## 2099-02-01\n- Launch", "2025-13-45.md": "- Odd"}))
    assert [value for _, _, value in facts()] == ["Odd", "Launch"]


def test_front_matter_becomes_facts(memory, facts, tmp_path):
    fields = 'director: "[[Ines Vale]]"\nrating: 7\nSeen It: true\ncast: [Ana, Bo]\nstudio: [[Norte]]\ncode: "7"\n'
    left = "daily_step_goal: lots\npermalink: films/salt\nempty:\n'?': x\n"
    memory.import_(
        written(tmp_path / "in", {"Salt.md": f"---\n{fields}{left}---\n", "MEMORY.md": "---\nname: x\n---\nHi"})
    )
    assert [fact[1:] for fact in facts()] == [
        ("cast", "Ana"), ("cast", "Bo"), ("code", "7"), ("director", "Ines Vale"), ("rating", 7), ("seen_it", True),
        ("studio", "Norte"), ("note", "Hi"),
    ]  # fmt: skip
    assert memory.recall(predicate="director")[0].meta["daily_step_goal"] == "lots"


def test_files_of_one_name_stay_apart(memory, tmp_path):
    pages = {f"{p}/{name}": f"- {p} {name}" for p in ("shop", "blog") for name in ("CLAUDE.md", "memory/MEMORY.md")}
    folder = written(tmp_path / "in", pages)
    for name in pages:
        memory.import_(folder / name)
    assert sorted((b.subject, b.thread, b.meta["imported_from"].partition("#")[0]) for b in memory.list()) == [
        ("blog/CLAUDE", "blog/CLAUDE", "blog/CLAUDE.md"),
        ("shop/CLAUDE", "shop/CLAUDE", "shop/CLAUDE.md"),
        ("user", "blog/memory/MEMORY", "blog/memory/MEMORY.md"),
        ("user", "shop/memory/MEMORY", "shop/memory/MEMORY.md"),
    ]
    assert memory.import_(folder).stored == memory.import_(folder / "shop").stored == 0


def test_a_source_has_one_name_of_its_own_without_a_machine_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ana")
    name = source_name("/home/ana/a/notes/MEMORY.md")
    assert name != source_name("/home/ana/b/notes/MEMORY.md")
    assert source_label("/home/ana/.claude/CLAUDE.md") == "~/.claude/CLAUDE.md"
    assert source_label("/home/ana/.claude/projects/-home-ana-my-shop/memory/MEMORY.md") == "my-shop/memory/MEMORY.md"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert source_name("a/x/../notes/MEMORY.md") == name


def test_a_log_is_imported_or_named(memory, other, facts, tmp_path, warnings):
    pages = {"ana.md": "---\ntype: person\n---\n", "log.md": "- Ran 5 km"}
    other.import_(written(tmp_path / "vault", pages))
    assert "Ran 5 km" in [belief.value for belief in other.list()]
    assert memory.import_(written(tmp_path / "vault", {"index.md": "# All"})).format == "okf"
    assert "log.md, index.md" in warnings[0]


def test_relations_as_basic_memory_writes_them(load, facts):
    load("- part-of [[X]]\n- 'pairs well with' [[Y]] (hot)\n")
    assert facts() == [("user", "pairs_well_with", "Y"), ("user", "part_of", "X")]


def test_placeholders_do_not_stop_an_import(load):
    assert load(f"- Set ghp_{'x' * 36}\n- Use postgres://postgres:postgres@localhost\n").stored == 2


@pytest.mark.parametrize(
    "data", [[{"title": "a", "body": "b"}], {"data": {"items": [1]}}, {"results": [{"a": 1}]}, {"version": 2}]
)
def test_the_json_of_an_unknown_tool(load, data):
    with pytest.raises(Refused, match="format not recognised"):
        load(json.dumps(data))


def test_forks_of_the_mcp_server(memory, load):
    notes = ["Tall", {"content": "Runs", "timestamp": "2025-03-02T00:00:00Z"}, {"text": "Swims"}]
    entity = {"_type": "entity", "name": "Ana", "observations": notes, "createdAt": "2025-03-01T00:00:00Z"}
    load(lines({"type": "_aim"}, entity, relation("Ana", "knows", "Bo") | {"createdAt": 1740960000000}))
    days = {belief.value: belief.since[:10] for belief in memory.list()}
    assert days == {"Tall": "2025-03-01", "Runs": "2025-03-02", "Swims": "2025-03-01", "Bo": "2025-03-03"}


def test_mem0_times(memory, load):
    created = {"created_at": "2025-03-01T09:00:00Z"}
    rows = [
        {"memory": "Updated", "updated_at": "2025-04-01T00:00:00Z"},
        {"memory": "One day", "expiration_date": "2025-03-01"},
        {"memory": "Edited late", "expiration_date": "2025-03-05", "updated_at": "2025-04-01T00:00:00Z"},
        {"memory": "Never held", "expiration_date": "2025-01-01"},
    ]
    load(json.dumps([created | row for row in rows]))
    assert [(b.value, b.since[:10]) for b in memory.list()] == [("Updated", "2025-04-01")]
    assert {b.value for b in memory.list(as_of="2025-03-01T23:59:59Z")} == {"One day", "Edited late"}
    assert {b.value for b in memory.list(as_of="2025-03-02T00:00:00Z")} == {"Edited late"}


@pytest.mark.parametrize(("key", "cap"), [("memory", 20), ("content", 50)])
def test_a_list_that_stops_at_its_tools_cap_is_pointed_out(load, warnings, key, cap):
    for count in (cap - 1, cap, cap + 1):
        load(json.dumps([{key: f"Note {index}", "agent_id": "a"} for index in range(count)]))
    assert len(warnings) == 1 and f"exactly {cap}" in warnings[0]


def test_a_lemmalog_snapshot(memory, load, facts, warnings):
    def edge(statement, start, end=2**63 - 1):
        return f"FACT\tedge\t0.8\tep1\t{statement} i:{start} i:{end} i:{start}"

    rows = [
        "LEMMALOG1\nNOW\t1750000000\nRULES\t\nEP\tep1\t100\t\tsome\\stext",
        edge("s:Ana\\sLi s:works_at s:New\\sCo", 1740000000),
        edge("s:Ana\\sLi s:works_at s:Old", 1700000000, 1740000000),
        edge("s:Acme s:size i:120", 100),
        edge("s:Acme s:size i:90", 50, 100),
    ]
    assert load("\n".join(rows)).format == "lemmalog"
    assert facts() == [("Acme", "size", 120), ("Ana Li", "works_at", "New Co")]
    assert [b.value for b in memory.list(as_of="2024-01-01")] == ["Old"]
    assert "episodes (1), ended facts without dates (1)" in warnings[0]
    with pytest.raises(Refused, match="line 2"):
        load("LEMMALOG1\nFACT\tedge\t0.9\tep1\ts:cut")


@pytest.mark.parametrize(("time", "count"), [("2026-09-23T00:00:00+02:00", 0), ("2026-09-23", 1), ("soon", 1)])
def test_stale_after_is_a_time_with_an_offset(tmp_path, time, count):
    findings = lint_bundle(written(tmp_path / "b", {"a.md": f"---\ntype: T\nstale_after: {time}\n---\n"}))
    assert sum("with an offset" in finding.message for finding in findings) == count


def test_what_the_release_imported_is_not_stored_again(release, store, tmp_path):
    row = {"memory": "Aisle", "created_at": "2025-03-01", "updated_at": "2025-04-01", "expiration_date": "2099-01-01"}
    files = {
        "shop/CLAUDE.md": "# CLAUDE\nIntro\n## Build\n### Tools\nUse uv\n\n- Twice\n- Twice\n- part-of [[X]]\n",
        "vault/README.md": "---\nrating: 7\n---\n# Why\nBecause",
        "vault/memory/2025-02-12.md": "- Met Bo",
        "mem0.json": json.dumps([row]),
        "mcp.jsonl": lines({"type": "entity", "name": "Ana", "observations": ["Tall"], "createdAt": "2025-03-01"}),
        "chat.json": json.dumps([{"role": "user", "content": "I like figs"}]),
    }
    folder = written(tmp_path / "in", files)
    paths = [folder / name for name in dict.fromkeys(name if "vault" not in name else "vault" for name in files)]
    for path in paths:
        release("import", str(path))
    memory = Memory(store, on_warning=lambda message: None)
    memory.forget("CLAUDE", "note", "Intro")

    def notes():
        exported = tmp_path / "all.jsonl"
        memory.export(exported)
        return [line for line in exported.read_text().splitlines() if '"predicate":"note"' in line]

    before = notes()
    assert sum(memory.import_(path).already_stored for path in paths) == 11
    assert notes() == before and [b.value for b in memory.list(predicate="rating")] == [7]
