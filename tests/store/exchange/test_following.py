"""`import --sync`."""

import io
import json
import random
import shutil

import pytest

from pail import Memory, Refused

TABLE = "subject,predicate,value\n"


def values(memory, **filters):
    return sorted(belief.value for belief in memory.list(**filters))


def changes(result):
    return [(one.change, one.value, one.was) for one in result.changes]


def records(memory):
    memory.export(out := io.BytesIO(), to="jsonl")
    return out.getvalue()


def notes(*lines):
    return "".join(f"- {line}\n" for line in lines)


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return save


@pytest.fixture
def sync(memory, save):
    """Saves a file and follows it, and checks that a second run would write nothing."""

    def sync(text, name="shop/MEMORY.md", **options):
        result = memory.import_(path := save(name, text), sync=True, **options)
        if not options:
            before = records(memory)
            assert (memory.import_(path, sync=True).changes, records(memory)) == ([], before)
        return result

    return sync


def test_a_changed_line_replaces_its_old_version_and_a_removed_one_ends(memory, sync, store):
    sync(notes("Lives in Oslo", "Likes green tea", "Has a cat"))
    files = set((store / "wal").iterdir())
    result = sync(notes("Plays chess", "Lives in Lima", "Likes green tea"))
    assert changes(result) == [
        ("added", "Plays chess", None),
        ("replaced", "Lives in Lima", "Lives in Oslo"),
        ("removed", "Has a cat", None),
    ]
    assert {b.value: b.before for b in memory.list()} == {
        "Plays chess": [], "Lives in Lima": ["Lives in Oslo"], "Likes green tea": [],
    }  # fmt: skip
    assert len(set((store / "wal").iterdir()) - files) == 1
    assert memory.lint() == []


def mem0(city):
    return json.dumps({"results": [{"id": "m1", "memory": city, "user_id": "ana", "updated_at": "2024-01-01"}]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MEMORY.md", notes),
        ("ana.md", "---\ncreated: 2020-01-01\nlives_in: {}\n---\n".format),
        ("facts.csv", (TABLE + "ana,lives_in,{}\n").format),
        ("dated.csv", "subject,predicate,value,since\nana,lives_in,{},2020-01-01\n".format),
        ("notes.csv", "text,since\n{},2020-01-01\n".format),
        ("facts.jsonl", '{{"subject":"ana","predicate":"lives_in","value":"{}"}}\n'.format),
        ("mem0.json", mem0),
    ],
)
def test_going_back_to_an_earlier_text_works(memory, sync, save, name, text):
    memory.import_(save(name, text("Oslo")))
    for city in ("Lima", "Oslo", "Lima", "Rome", "Oslo"):
        sync(text(city), name)
        assert values(memory) == [city]
    assert memory.lint() == []


def test_a_row_changed_to_an_earlier_date_still_holds(memory, sync):
    for row in ("Oslo,2020-01-01", "Lima,2019-01-01", "Oslo,2018-01-01"):
        sync(f"subject,predicate,value,since\nana,lives_in,{row}\n", "a.csv")
        assert values(memory) == [row[:4]]


def test_a_row_keeps_a_new_date_and_can_lose_its_expiry(memory, sync):
    head = "subject,predicate,value,since,until\n"
    sync(head + "ana,lives_in,Oslo,2020-01-01,\n", "a.csv")
    sync(head + "ana,lives_in,Lima,2021-01-01,2999-01-01\n", "a.csv")
    sync(head + "ana,lives_in,Lima,2021-01-01,\n", "a.csv")
    assert [(b.value, b.since[:4], b.valid_to) for b in memory.list()] == [("Lima", "2021", None)]


def test_a_line_that_moves_to_another_heading_takes_it(memory, sync):
    sync("# Likes\n- tea\n- jazz\n# Dislikes\n- rain\n")
    sync("# Likes\n- Tea\n# Dislikes\n- rain\n- jazz\n")
    assert {b.value: b.meta["section"] for b in memory.list()} == {
        "Tea": "Likes",
        "rain": "Dislikes",
        "jazz": "Dislikes",
    }


def test_a_removed_page_ends_and_no_other_folder_is_touched(memory, save, tmp_path):
    memory.import_(save("vault/alone.md", "Read alone first.\n"))
    save("vault/deep/er/bo.md", "---\nrating: 7\n---\nBo rows.\n")
    save("vault/cy.md", "Cy sings.\n")
    memory.import_(save("elsewhere/vault/di.md", "Di runs.\n").parent)
    memory.import_(tmp_path / "vault", sync=True)
    shutil.rmtree(tmp_path / "vault/deep")
    (tmp_path / "vault/alone.md").unlink()
    memory.import_(f"{tmp_path}/vault/", sync=True)
    assert values(memory) == ["Cy sings.", "Di runs."]
    assert tmp_path.as_posix().encode() not in records(memory)


@pytest.mark.parametrize("first", [0, 1])
def test_a_line_of_two_files_holds_until_both_lose_it(memory, save, sync, warnings, first):
    names = ["shop/MEMORY.md", "blog/MEMORY.md"]
    for name in names:
        memory.import_(save(name, notes("Use tabs", name)))
    sync(notes(names[first]), names[first])
    assert values(memory) == sorted(["Use tabs", *names])
    assert f"{names[1 - first]} has them too: 1" in warnings[-1]
    sync(notes(names[1 - first]), names[1 - first])
    assert values(memory) == sorted(names)
    sync(notes("Use tabs", "new"), "third/MEMORY.md")
    assert values(memory) == sorted(["Use tabs", "new", *names])


def test_what_was_also_said_directly_stays(memory, sync):
    memory.remember("ana", "lives_in", "Oslo")
    sync(TABLE + "ana,lives_in,Oslo\nbo,lives_in,Rome\ncy,lives_in,Lima\ndi,lives_in,Bern\n", "a.csv")
    memory.remember("bo", "lives_in", "Rome")
    memory.remember("cy", "lives_in", "Kyiv")
    sync(TABLE + "di,lives_in,Bern\n", "a.csv")
    assert values(memory) == ["Bern", "Kyiv", "Oslo", "Rome"]


def test_each_agent_follows_a_file_for_itself(memory, store, save, sync):
    helper = Memory(store, agent="helper")
    helper.import_(save("shop/MEMORY.md", notes("one", "two")), sync=True)
    sync(notes("one", "two"))
    sync(notes("one"))
    assert (values(memory), values(helper)) == (["one"], ["one", "two"])


def test_rows_that_name_their_agent_end_too(store, sync):
    rows = [{"memory": text, "agent_id": "helper"} for text in ("one", "two")]
    sync(json.dumps({"results": rows}), "mem0.json")
    sync(json.dumps({"results": rows[:1]}), "mem0.json")
    assert values(Memory(store, agent="helper")) == ["one"]


def test_what_was_forgotten_stays_so_while_its_line_is_unchanged(memory, sync):
    sync(notes("Has a cat", "Has a secret", "Likes tea"))
    memory.forget("user", "note", "Has a cat")
    memory.forget("user", "note", "Has a secret", purge=True)
    sync(notes("Has a cat", "Has a secret", "Likes coffee"))
    assert values(memory) == ["Likes coffee"]
    assert b"secret" not in records(memory)
    sync(notes("Likes coffee"))
    sync(notes("Has a cat", "Likes coffee"))
    assert values(memory) == ["Has a cat", "Likes coffee"]


def test_a_renamed_subject_is_followed(memory, sync):
    sync(TABLE + "ana,lives_in,Oslo\nana,age,30\nana,pet,cat\n", "a.csv")
    memory.rename_subject("ana", "Ana Lee")
    sync(TABLE + "ana,lives_in,Lima\nana,pet,cat\n", "a.csv")
    assert [(b.subject, b.value) for b in memory.list()] == [("Ana Lee", "Lima"), ("Ana Lee", "cat")]


@pytest.mark.parametrize(("name", "empty"), [("a.md", ""), ("a.md", "\n \n"), ("a.csv", ""), ("a.csv", TABLE)])
def test_a_source_that_is_missing_or_suddenly_empty_is_refused(memory, sync, tmp_path, name, empty):
    sync(TABLE + "ana,lives_in,Oslo\n", f"in/{name}")
    before = records(memory)
    with pytest.raises(Refused):
        sync(empty, f"in/{name}")
    (tmp_path / "in" / name).unlink()
    with pytest.raises(Refused, match="cannot read"):
        memory.import_(tmp_path / "in" / name, sync=True)
    assert records(memory) == before


def test_an_emptied_folder_and_a_stream_are_refused(memory, save, load):
    page = save("vault/ana.md", "Rows.\n")
    memory.import_(page.parent, sync=True)
    page.unlink()
    with pytest.raises(Refused, match="empty now"):
        memory.import_(page.parent, sync=True)
    with pytest.raises(Refused, match="no name"):
        load("- a note\n", sync=True)
    assert values(memory) == ["Rows."]


def test_a_bad_row_ends_nothing(memory, sync):
    sync(TABLE + "ana,lives_in,Oslo\n", "a.csv")
    broken = TABLE + "ana,lives_in,\nbo,lives_in,Rome\ncy,key,ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p\n"
    with pytest.raises(Refused, match=r"line 2.*line 4"):
        sync(broken, "a.csv")
    assert sync(broken, "a.csv", skip_bad=True).skipped == 2
    assert values(memory) == ["Oslo", "Rome"]


def test_a_dry_run_says_what_would_change(memory, sync):
    sync(notes("Lives in Oslo"))
    before = records(memory)
    assert changes(sync(notes("Lives in Lima"), dry_run=True)) == [("replaced", "Lives in Lima", "Lives in Oslo")]
    assert records(memory) == before


def test_remarks_about_a_file_are_not_repeated_while_it_is_unchanged(sync, warnings):
    sync(notes("[ ] a task", "a note"))
    assert len(warnings) == 1


def test_a_plain_import_of_a_changed_file_points_to_sync(memory, save, warnings):
    for lines in (["Oslo"], ["Oslo"], ["Oslo", "tea"]):
        memory.import_(save("MEMORY.md", notes(*lines)))
    assert warnings == []
    memory.import_(save("MEMORY.md", notes("Lima", "tea")))
    assert "--sync" in warnings[0]
    assert values(memory) == ["Lima", "Oslo", "tea"]


def test_an_edit_of_the_markdown_export_is_dated_now(memory, tmp_path):
    memory.remember("ana", "lives_in", "Oslo", at="2020-01-01", source="agent_inferred")
    memory.remember("ana", "pet", "cat")
    memory.remember("ana", text="Rows on Sundays", at="2020-01-01", thread="t")
    memory.remember("bo", "pet", "dog")
    memory.export(bundle := tmp_path / "bundle", to="okf")
    memory.remember("ana", "age", 30)
    before = records(memory)
    assert (memory.import_(bundle, sync=True).changes, records(memory)) == ([], before)

    original = (page := bundle / "subjects/ana.md").read_text()
    kept = [line for line in original.splitlines(keepends=True) if "**pet**" not in line]
    page.write_text("".join(kept).replace("Oslo", "Lima").replace("Sundays", "Mondays"))
    memory.export(bundle, to="okf")  # It leaves the edited page, which never had the age.
    (bundle / "subjects/bo.md").unlink()
    memory.import_(bundle, sync=True)
    assert [(b.value, b.before, b.since > "2021", b.source) for b in memory.list()] == [
        (30, [], True, "user_stated"),
        ("Lima", ["Oslo"], True, "user_stated"),
        ("Rows on Mondays", ["Rows on Sundays"], True, "user_stated"),
    ]
    page.write_text(original)
    memory.import_(bundle, sync=True)
    expected = [30, "Oslo", "Rows on Sundays", "cat"]
    assert [b.value for b in memory.list()] == expected
    page.unlink()
    memory.export(bundle, to="okf")
    assert memory.import_(bundle, sync=True).changes == []
    assert [b.value for b in memory.list()] == expected


def test_the_csv_export_is_followed(memory, tmp_path):
    memory.remember("ana", text="Rows", at="2020-01-01")
    memory.remember("bo", "pet", "dog")
    memory.export(path := tmp_path / "out.csv")
    path.write_text(path.read_text().replace("Rows", "Swims"))
    assert changes(memory.import_(path, sync=True)) == [("replaced", "Swims", "Rows")]
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    assert changes(memory.import_(path, sync=True)) == [("removed", "dog", None)]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edits_memory_holds_what_the_files_say(memory, sync, seed):
    chance, pages = random.Random(seed), {}
    for step in range(10):
        name = chance.choice(["shop/MEMORY.md", "blog/MEMORY.md"])
        pages[name] = chance.sample([f"Likes {n} cups of tea" for n in range(5)], chance.randint(1, 4))
        sync(notes(*pages[name]), name)
        rows = [(chance.choice("ab"), chance.choice(["Oslo", "Lima", "Rome"])) for _ in range(chance.randint(1, 4))]
        sync(TABLE + "".join(f"{who},lives_in,{city}\n" for who, city in rows), "a.csv")
        assert values(memory, predicate="note") == sorted({line for lines in pages.values() for line in lines})
        assert {b.subject: b.value for b in memory.list(predicate="lives_in")} == dict(rows)
        if step == 5:
            memory.compact(full=True)


def test_what_rested_on_a_changed_line_is_named(memory, sync, warnings):
    sync(notes("Use pnpm"))
    memory.remember("repo", "lockfile", "pnpm-lock", because=[next(memory.list()).id])
    sync("Rules:\n" + notes("Use pnpm"))
    assert any("'pnpm-lock'" in warning and "rested on a line" in warning for warning in warnings)
