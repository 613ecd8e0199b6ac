"""Instruction files and agents' memory folders, all invented: whose words they are, and which line is which."""

import shutil

import pytest

from pail import Memory, Refused
from tests.store.exchange.test_okf import written

CLAUDE = {
    "MEMORY.md": "# Memory index\n- [Retries](feedback_retry.md) — Fix from PR #7\n"
    "- [Role](user_role.md) — on call in May\n- Staging is shared\n- [Lost](lost.md): a lost page\n",
    "feedback_retry.md": "---\nname: retry-twice\ndescription: Fix from PR #7\nmetadata:\n  type: feedback\n---\n"
    "Retry twice. See [[who-ana-is]].\n",
    "user_role.md": "---\nname: who-ana-is\ndescription: Role: data lead\ntype: user\n---\nLeads the data team.\n",
}
ENTRIES = "Likes tea\n§\nTravels:\n- by train\n\nNever flies\n§\nCites § 5 often\n"


def held(memory):
    return sorted((belief.subject, belief.value) for belief in memory.list())


def pin(memory, text):
    memory.pin(next(belief.id for belief in memory.list() if text in belief.value))


def pins(memory):
    return sorted(belief.value for belief in memory.pinned())


@pytest.mark.parametrize(
    ("before", "section"),
    [
        ("**Never do these:**\n", "Never do these"),
        ("**Never do these**\n\n", "Never do these"),
        ("Never do these:\n\n", "Never do these"),
        ("Never do these. They hurt.\n", "Never do these. They hurt."),
        ("We ship daily.\n__x__\n**Never do these**:\n", "Never do these"),
        ("切勿：\n", "切勿"),
        ("Long " * 70 + "story. Never do these:\n", "…Never do these"),
    ],
)
def test_an_item_keeps_the_line_that_introduces_its_list(memory, load, before, section):
    load(f"# Git\n- Commit often\n\n{before}- Force-push\n- Skip hooks\n\nThe end.\n## Next\n- Rest\n")
    meta = {belief.value: belief.meta for belief in memory.list()}
    assert meta["Force-push"] == meta["Skip hooks"] == {"section": section, "outer_sections": ["Git"]}
    assert meta["Commit often"] == meta["The end."] == {"section": "Git"} and meta["Rest"]["section"] == "Next"


def test_a_ban_is_shown_as_one_and_its_label_is_no_note(memory, load):
    load("**Never do these:**\n- Force-push to main\n", format="markdown")
    assert held(memory) == [("user", "Force-push to main")] and "Never do these" in str(memory.brief())


@pytest.mark.parametrize("name", ["USER.md", "MEMORY.md"])
def test_each_entry_is_a_note_about_the_user(memory, tmp_path, name):
    memory.import_(written(tmp_path / "in", {name: ENTRIES}) / name)
    assert held(memory) == [
        ("user", t) for t in ("Cites § 5 often", "Likes tea", "Travels:\n- by train\n\nNever flies")
    ]
    assert {belief.source for belief in memory.list()} == {"agent_inferred"}


def test_claude_codes_memory_folder(memory, facts, tmp_path, warnings):
    memory.import_(written(tmp_path / "in", CLAUDE))
    assert sorted(facts(source="agent_inferred")) == sorted(facts()) == [
        ("lost", "note", "Lost: a lost page"),
        ("retry-twice", "description", "Fix from PR #7"),
        ("retry-twice", "links_to", "who-ana-is"),
        ("retry-twice", "note", "Retry twice. See [[who-ana-is]]."),
        ("retry-twice", "type", "feedback"),
        ("user", "note", "Leads the data team."),
        ("user", "note", "Staging is shared"),
        ("who-ana-is", "description", "Role: data lead"),
        ("who-ana-is", "note", "Role — on call in May"),
        ("who-ana-is", "type", "user"),
    ]  # fmt: skip
    assert warnings == []


def test_a_value_that_yaml_cuts_is_named(load, warnings):
    load("---\nfixed_in: PR #7\nsize: 3 # metres\n---\n")
    assert len(warnings) == 1 and "fixed_in" in warnings[0]


@pytest.mark.parametrize(
    ("pages", "source"),
    [
        ({"SOUL.md": "Be kind", "USER.md": "- Rows", "memory/2025-02-12.md": "- Met Bo"}, "agent_inferred"),
        ({"a.md": "---\ngenerated: {by: writer/model-2}\n---\nHi"}, "agent_inferred"),
        ({"a.md": "---\nai-generated: true\n---\nHi"}, "agent_inferred"),
        ({"a.md": "---\nauthor: Claude Code\n---\nHi"}, "agent_inferred"),
        ({"a.md": "---\nauthor: Claude Monet\ngenerated: {by: 'human:cm'}\n---\nHi"}, "user_stated"),
        ({"CLAUDE.md": "- Use uv", "MEMORY.md": "- Rows"}, "user_stated"),
    ],
)
def test_what_a_model_wrote_is_the_agents_unless_the_user_says_otherwise(memory, other, tmp_path, pages, source):
    memory.import_(folder := written(tmp_path / "in", pages))
    other.import_(folder, source="user_stated", sync=True)
    assert [{belief.source for belief in one.list()} for one in (memory, other)] == [{source}, {"user_stated"}]


def test_a_source_is_checked_and_never_makes_anothers_words_the_users(memory, load):
    load('{"text":"a","source":"user_stated"}\n{"text":"b"}\n', source="tool_result")
    load('{"text":"c","source":"agent_inferred"}\n', source="user_stated")
    assert {b.value: b.source for b in memory.list()} == {"a": "tool_result", "b": "tool_result", "c": "agent_inferred"}
    with pytest.raises(Refused, match="user_stated"):
        load("- d\n", source="me")


@pytest.mark.parametrize("alone", [False, True])
def test_a_renamed_page_keeps_its_pins_and_its_purges(memory, tmp_path, alone):
    page = written(tmp_path / "in", {"a.md": "---\nteam: red\n---\n- Rows\n- Door 4711\n- Has a cat\n- Old\n"}) / "a.md"
    memory.import_(page if alone else page.parent, sync=True)
    pin(memory, "Rows"), pin(memory, "red")
    memory.forget("a", "note", "Door 4711", purge=True)
    memory.forget("a", "note", "Old")
    for name in "bca":
        page = page.rename(page.with_stem(name))
        memory.import_(page if alone else page.parent, sync=True)
        assert held(memory) == [(name, "Has a cat"), (name, "Rows"), (name, "red")]
        assert pins(memory) == ["Rows", "red"]
        assert memory.import_(page if alone else page.parent, sync=True).stored == 0
    page.write_text("- Rows\n")
    memory.import_(page if alone else page.parent, sync=True)
    assert held(memory) == [("a", "Rows")] and memory.lint() == []


def test_a_new_title_a_plain_import_and_a_page_with_nothing_left(memory, tmp_path):
    folder = written(tmp_path / "in", {"a.md": "- Rows\n- Sings\n", "code.md": "Door 4711"})
    memory.import_(folder)
    pin(memory, "Rows")
    memory.forget("code", "note", "Door 4711", purge=True)
    (folder / "a.md").rename(folder / "b.md"), (folder / "code.md").rename(folder / "door.md")
    assert memory.import_(folder).stored == 0
    memory.import_(written(folder, {"b.md": "---\ntitle: Bo\n---\n- Rows\n- Sings\n"}), sync=True)
    assert held(memory) == [("Bo", "Rows"), ("Bo", "Sings")] and pins(memory) == ["Rows"]
    memory.rename_subject("Bo", "Robert")
    assert memory.import_(folder, sync=True).changes == []


def test_a_like_page_is_no_rename(memory, tmp_path):
    folder = written(tmp_path / "in", {"ana.md": "---\ntype: person\n---\nRows"})
    memory.import_(folder, sync=True)
    pin(memory, "person")
    (folder / "ana.md").unlink()
    memory.import_(written(folder, {"bo.md": "---\ntype: person\n---\nSings"}), sync=True)
    assert held(memory) == [("bo", "Sings"), ("bo", "person")] and pins(memory) == []


def test_linked_folders_are_followed_or_named(memory, tmp_path, warnings):
    folder = written(tmp_path / "in", {"people/ana.md": "Rows", "bo.md": "Sings"})
    memory.import_(folder, sync=True)
    shutil.move(folder / "people", tmp_path / "moved")
    links = {"people": tmp_path / "moved", "self": folder, "up": tmp_path, "lost": tmp_path / "none"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    memory.import_(folder, sync=True)
    assert held(memory) == [("ana", "Rows"), ("bo", "Sings")]
    assert sorted(warning.split()[0].rpartition("/")[2] for warning in warnings) == ["lost", "up"]


def test_what_the_release_imported_keeps_its_pins_and_is_not_doubled(release, store, tmp_path):
    pages = CLAUDE | {"USER.md": "Likes tea\n§\nRows\n", "CLAUDE.md": "**Never:**\n- Force-push\n"}
    release("import", str(folder := written(tmp_path / "in", pages)), "--sync")
    memory = Memory(store, on_warning=lambda message: None)
    for text in ("Retry twice", "Likes tea", "Force-push", "Never", "on call", "Leads"):
        pin(memory, text)
    before = pins(memory)
    for sync in (False, True):
        memory.import_(folder, sync=sync)
        notes = [belief.value for belief in memory.list(predicate="note")]
        assert pins(memory) == before and len(notes) == len(set(notes)) and "Rows" not in notes
    assert [b.meta["section"] for b in memory.list() if b.value == "Force-push"] == ["Never"]


@pytest.mark.parametrize("block", ["```sh\nterraform destroy\n```", "| command |\n|---|\n| terraform destroy |"])
def test_code_and_a_table_keep_the_line_that_introduces_them(memory, load, block):
    load(f"Never run this:\n\n{block}\n\nThe end.\n", format="markdown")
    assert {belief.value: belief.headings for belief in memory.list()} == {block: ["Never run this"], "The end.": []}
