import shutil
import tracemalloc

import pytest

from pail import Refused
from pail.store.exchange.formats import okf_ids
from pail.store.exchange.formats.okf_lint import lint_bundle
from pail.store.exchange.source_names import source_name


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in sorted(folder.rglob("*")) if path.is_file()}


def written(folder, pages):
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


@pytest.fixture
def bundle(memory, tmp_path):
    memory.schema_set("stage", allowed=["lead", "won"])
    memory.remember("ana", "lives_in", "Lisbon", at="2026-01-15")
    memory.remember("ana", "lives_in", "Porto", at="2026-06-20")
    memory.remember("ana", "works_at", "Acme", at="2026-02-01")
    memory.remember("acme", "stage", "lead", at="2026-02-01")
    memory.remember("acme", "stage", "won", at="2026-03-01")
    memory.remember("bo", "works_at", "Nowhere", at="2026-03-01")
    memory.export(tmp_path / "bundle", to="okf")
    return tmp_path / "bundle"


def test_pages_hold_current_beliefs_and_link_both_ways(bundle):
    pages = contents(bundle)
    assert list(pages) == [".pail-ids", "index.md", "log.md", "subjects/acme.md", "subjects/ana.md", "subjects/bo.md"]
    assert "- **works_at**: [Acme](acme.md)" in pages["subjects/ana.md"]
    assert "- [ana](ana.md) (works_at)" in pages["subjects/acme.md"]
    assert [line for line in pages["log.md"].splitlines() if line.startswith("## ")] == [
        "## 2026-06-20", "## 2026-03-01", "## 2026-02-01",
    ]  # fmt: skip
    assert not [name for name, text in pages.items() if "Lisbon" in text or "lead" in text]
    assert [(finding.code, finding.file) for finding in lint_bundle(bundle)] == [("orphan", "subjects/bo.md")]


def test_the_same_beliefs_give_the_same_bytes(memory, other, bundle, tmp_path):
    memory.compact(full=True)
    assert memory.export(bundle, to="okf").written == 0
    other.import_(bundle)
    other.export(tmp_path / "again", to="okf")
    assert contents(tmp_path / "again") == contents(bundle)


def test_awkward_subjects_get_safe_files_of_their_own(memory, tmp_path):
    subjects = [
        "../x",
        "/etc/x",
        "x",
        "index",
        "log",
        "CON",
        "com1",
        "AGENTS",
        ".",
        "a b",
        "a-b",
        "a_b",
        "a/b",
        "🎉",
        "大" * 999,
    ]
    memory.remember_batch({"subject": subject, "predicate": "p", "value": 1} for subject in subjects)
    memory.export(tmp_path / "deep" / "bundle", to="okf")
    pages = [path for path in (tmp_path / "deep").rglob("*.md") if path.name not in ("index.md", "log.md")]
    assert {page.parent for page in pages} == {tmp_path / "deep" / "bundle" / "subjects"}
    stems = {page.stem.casefold() for page in pages}
    assert len(stems) == len(subjects) and not stems & {"con", "com1", "agents"}


def test_a_forgotten_subject_loses_its_page_and_its_links(memory, bundle):
    memory.forget("ana", all=True)
    assert memory.export(bundle, to="okf").removed == 1
    assert not [name for name, text in contents(bundle).items() if "ana" in name + text]


def test_what_a_person_wrote_or_changed_is_left_alone(memory, bundle, warnings, tmp_path):
    pages = contents(bundle)
    theirs = {
        "index.md": "# Mine\n",
        "subjects/ana.md": pages["subjects/ana.md"] + "A remark.\n",
        "subjects/bo.md": pages["subjects/bo.md"].replace("Nowhere", "Somewhere"),
        "subjects/cy.md": "",
        "subjects/copy.md": pages["subjects/acme.md"],
        "subjects/mine.md": "Mine.\n",
    }
    written(bundle, theirs)
    (bundle / "subjects" / "di.md").symlink_to(tmp_path / "elsewhere")
    memory.forget("bo", all=True)
    for subject in ("ana", "cy", "di"):
        memory.remember(subject, "diet", "vegan")
    assert memory.export(bundle, to="okf").kept == len(warnings) == 6
    assert theirs.items() <= contents(bundle).items() and not (tmp_path / "elsewhere").exists()


def test_what_a_person_added_to_a_page_is_imported(memory, bundle, facts):
    page = bundle / "subjects" / "bo.md"
    page.write_text(page.read_text() + "\n- **daily_step_goal**: 8000\n\nRuns on Sundays.\n")
    assert memory.import_(bundle).stored == 2
    assert facts(subject="bo")[:2] == [("bo", "daily_step_goal", 8000), ("bo", "note", "Runs on Sundays.")]


def test_a_bundle_that_windows_checked_out_is_the_same(memory, other, bundle):
    memory.remember(text="one\n\n- two", subject="ana")
    memory.export(bundle, to="okf")
    other.import_(written(bundle, {name: text.replace("\n", "\r\n") for name, text in contents(bundle).items()}))
    assert [belief.value for belief in other.list()] == [belief.value for belief in memory.list()]


def test_a_bundle_within_a_vault_adds_no_notes_of_its_own(other, bundle, tmp_path):
    shutil.copytree(bundle, tmp_path / "vault" / "memory")
    other.import_(tmp_path / "vault", format="markdown")
    assert {belief.subject for belief in other.list()} == {"acme", "ana", "bo"}


CONCEPT = "---\ntype: Metric\n---\n"


def test_lint_names_what_is_wrong(tmp_path):
    pages = {
        "index.md": '---\nokf_version: "0.2"\n---\n# All\n* [lonely](lonely.md)\n* [dir](a/)\n',
        "log.md": "# Log\n## 2026-01-01\n* [lonely](/lonely.md)\n## 2026-02-01\n## May 3\n",
        "lonely.md": CONCEPT + "[self](lonely.md) [one](a/one.md#part) [web](https://example.com/x.md) [top](#top)\n",
        "a/index.md": "---\ntitle: No\n---\n# A\n",
        "a/one.md": CONCEPT
        + "[b](/b%20c.md) `[code](no.md)`\n[gone](two.md) [out](../../x.md)\n\n"
        + "[^1]: Policy\n\n[r][ref]\n\n[ref]: /a/gone.md\n",
        "b c.md": CONCEPT + "```\n[code](no.md)\n```\n"
        "[1](bare.md) [2](typeless.md) [3](<yaml.md>) [4](latin.md) [5](odd.md)\n",
        "bare.md": "# No front matter\n",
        "typeless.md": "---\ntype: ''\n---\n",
        "yaml.md": "---\ntype: [\n---\n",
        "latin.md": CONCEPT.encode() + b"caf\xe9\n",
        "odd.md": "---\ntype: T\nstatus: old\n---\n",
        ".git/x.md": "",
    }
    assert [(f.file, f.line, f.code, f.severity) for f in lint_bundle(written(tmp_path / "b", pages))] == [
        ("a/index.md", 1, "bad_index", "error"),
        ("a/one.md", 5, "broken_link", "warning"),
        ("a/one.md", 5, "broken_link", "warning"),
        ("a/one.md", 9, "broken_link", "warning"),
        ("bare.md", 1, "no_front_matter", "error"),
        ("latin.md", None, "bad_encoding", "error"),
        ("log.md", 4, "bad_log", "warning"),
        ("log.md", 5, "bad_log", "error"),
        ("lonely.md", None, "orphan", "warning"),
        ("odd.md", 1, "bad_field", "warning"),
        ("typeless.md", 1, "no_type", "error"),
        ("yaml.md", 1, "bad_front_matter", "error"),
    ]


def test_lint_refuses_a_missing_folder(tmp_path):
    with pytest.raises(Refused, match="cannot read"):
        lint_bundle(tmp_path / "missing")


def test_a_bundle_of_another_producer_keeps_times_links_and_fields(memory, facts, tmp_path):
    pages = {
        "index.md": "# All\n* [Orders](tables/orders.md)\n",
        "tables/orders.md": "---\ntype: Table\ntitle: Orders\ntags: [no, 007]\nowner: {team: data, size: 3}\n"
        "generated: {by: x/1, at: 2026-05-28T14:30:00+02:00}\nstale_after: 2020-01-01\n---\n"
        "# Joins\n\nWith [users](/tables/users.md) and [later](later.md).\n",
        "tables/users.md": "---\ntype: Table\ntitle: Users\n---\n",
        "views/users.md": "---\ntype: View\ntitle: users\n---\n",
    }
    assert memory.import_(written(tmp_path / "b", pages)).format == "okf"
    assert facts() == [
        ("Orders", "links_to", "tables/users"),
        ("Orders", "links_to", "tables/later"),
        ("Orders", "note", "Joins\n\nWith [users](/tables/users.md) and [later](later.md)."),
        ("Orders", "tag", "no"),
        ("Orders", "tag", "007"),
        ("Orders", "type", "Table"),
        ("tables/users", "type", "Table"),
        ("views/users", "type", "View"),
    ]
    (belief,) = memory.recall(subject="orders", predicate="type")
    assert (belief.since, belief.meta["owner"]) == ("2026-05-28T12:30:00.000000Z", {"team": "data", "size": 3})


def test_a_moved_or_edited_folder_revives_nothing(memory, facts, tmp_path):
    page = "---\ntitle: Ana\nmodified: 2026-01-01\n---\n- Likes kiwi\n"
    memory.import_(written(tmp_path / "a", {"ana.md": page}))
    memory.forget("ana", "note", "Likes kiwi")
    shutil.rmtree(tmp_path / "a")
    memory.import_(written(tmp_path / "b", {"x/new.md": page.replace("2026", "2999") + "- Likes figs\n"}))
    assert facts() == [("Ana", "note", "Likes figs")]


def test_a_vault_of_notes(memory, facts, tmp_path, warnings):
    pages = {
        "MEMORY.md": "# Memory\n\n## Build\n- Use uv\n  - never pip\n- [x] done\n\n```\n- [code] no observation\n```\n",
        "people/bo.md": "---\naliases: [Robert]\nboss: '[[ana|Ana]]'\n---\n- [drink] Coffee #hot\n- Met [[Cy]]\n"
        "- mentors [[ana]] (since May)\n- mentors [[Di#Top]]\n",
        "people/ana.md": "---\ntitle: Ana Silva\nmood: a: b\n---\n",
        ".obsidian/x.md": "hidden",
    }
    assert memory.import_(written(tmp_path / "vault", pages)).format == "markdown"
    assert facts() == [
        ("ana", "note", "title: Ana Silva\nmood: a: b"),
        ("bo", "alias", "Robert"),
        ("bo", "boss", "ana"),
        ("bo", "links_to", "Cy"),
        ("bo", "mentors", "ana"),
        ("bo", "mentors", "Di"),
        ("bo", "note", "Coffee #hot"),
        ("bo", "note", "Met [[Cy]]"),
        ("user", "note", "Use uv\n- never pip"),
        ("user", "note", "```\n- [code] no observation\n```"),
    ]
    source = {"imported_from": source_name(str(tmp_path / "vault/people/bo.md"))}
    source["imported_with"] = source_name(str(tmp_path / "vault"))
    assert memory.recall(kind="drink")[0].meta == {"tags": ["hot"], **source}
    assert memory.recall(predicate="mentors")[0].meta == {"context": "since May", **source}
    assert "people/ana.md" in warnings[0] and "checkboxes" in warnings[1]


def test_front_matter_cannot_explode(memory, tmp_path):
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
    folder = written(tmp_path / "b", {"a.md": f"---\n{laughs}---\n", "b.md": f"---\na:\n{'- ' * 50_000}\n---\n"})
    with pytest.raises(Refused, match=r"a\.md: the front matter.*b\.md: the front matter"):
        memory.import_(folder, format="okf")


def test_the_list_of_ids_takes_little_memory_for_each(tmp_path):
    ids = okf_ids.NewList(str(tmp_path))
    tracemalloc.start()
    for number in range(1000):
        ids.add("subjects/user.md", f"{number:020x}")
    size_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size_bytes < 1000 * 500
