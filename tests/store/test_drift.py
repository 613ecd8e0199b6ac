import os
import subprocess

import pytest

from pail import Memory, Refused
from pail.store.anchors import tree
from pail.store.system import origin


class Repository:
    def __init__(self, top):
        self.top = top
        top.mkdir()
        self.git("init", "-qb", "main")

    def git(self, *words):
        who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
        subprocess.run(["git", "-C", self.top, *who, *words], check=True, capture_output=True)

    def commit(self, files):
        for name, text in files.items():
            (path := self.top / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "change")


CART = "def add_item(cart):\n    return 1\n\ndef total(cart):\n    return 2\n"


@pytest.fixture(params=["small", "large"])
def shop(tmp_path, request, monkeypatch):
    monkeypatch.setattr(tree, "LARGE_INDEX_BYTES", 0 if request.param == "large" else 1 << 20)
    shop = Repository(tmp_path / "shop")
    shop.commit({"setup.py": "install()\n", "shop/cart.py": CART, "shop/tax.js": "tax.rate = 3\nuse(rate)\n"})
    return shop


@pytest.fixture
def memory(store, shop):
    return Memory(store, directory=shop.top)


def drift(memory):
    return [tuple(one.values()) for belief in memory.recall() for one in belief.drift]


def stored(memory, tmp_path):
    memory.export(tmp_path / "out.jsonl")
    return (tmp_path / "out.jsonl").read_text()


def test_drift_follows_the_branch_and_is_told_everywhere(memory, shop):
    memory.remember(text="Versions are bumped in setup.py.")
    assert drift(memory) == []
    shop.git("checkout", "-qb", "new")
    shop.commit({"setup.py": None, "examples/setup.py": "other\n"})
    assert memory.recall("versions")[0].as_dict()["drift"] == [{"name": "setup.py", "change": "gone"}]
    assert "setup.py is gone" in memory.brief().text
    seen = []
    assert memory.edit(lambda text: seen.append(text) or text + "\n").changes == []
    assert "# setup.py is gone:\n- Versions" in seen[0]
    shop.git("checkout", "-q", "main")
    assert drift(memory) == []


def test_a_name_is_gone_when_only_comments_and_changelogs_have_it(memory, shop):
    memory.remember(text="Call add_item before `total`, and never_there after")
    shop.commit({"shop/cart.py": "# add_item was here\n", "sum.py": "total = 1\n", "CHANGES.md": "add_item"})
    assert drift(memory) == [("add_item", "gone")]
    (shop.top / "untracked.py").write_text(CART)
    shop.git("add", "untracked.py")
    assert drift(memory) == []


def test_a_member_is_gone_with_its_definition(memory, shop):
    memory.remember(text="Read `tax.rate` once")
    shop.commit({"shop/tax.js": "use(rate)\n"})
    assert drift(memory) == [("tax.rate", "gone")]


def test_files_and_folders_move_but_the_end_of_a_path_stays_right(memory, shop):
    memory.remember(text="See shop/cart.py:12, in shop/, or just cart.py")
    shop.git("mv", "shop", "store")
    assert drift(memory) == [("shop/cart.py", "moved", "store/cart.py"), ("shop/", "moved", "store")]


def test_words_urls_and_other_repositories_have_no_drift(memory, shop, store, tmp_path):
    memory.remember(text="The total of the shop is at https://example.com/setup.py, not in other.py")
    memory.remember(text=f"Look at {shop.top}/shop/tax.js")
    other = Repository(tmp_path / "other")
    other.commit({"a.txt": "a"})
    assert drift(Memory(store, directory=other.top)) == drift(Memory(store, directory=tmp_path)) == []
    shop.commit({"setup.py": None, "shop/cart.py": None, "shop/tax.js": None})
    assert drift(memory) == [("shop/tax.js", "gone")]


def test_without_git_there_is_no_drift_and_no_error(memory, shop, monkeypatch):
    memory.remember(text="See setup.py")
    shop.commit({"setup.py": None})
    monkeypatch.setenv("PATH", "")
    memory.remember(text="See shop/cart.py")
    assert drift(memory) == []


def test_a_citation_changes_with_its_own_lines_and_can_be_confirmed(memory, shop):
    note = memory.remember(text="Sums are never rounded", cite=["shop/cart.py:total"])
    shop.commit({"shop/cart.py": CART.replace("1", "5")})
    assert drift(memory) == []
    shop.commit({"shop/cart.py": CART.replace("2", "5")})
    assert drift(memory) == [("shop/cart.py:total", "changed")]
    assert memory.settle(note.id, confirm=True).change == "confirmed"
    assert drift(memory) == []
    assert memory.log()[0].other[0]["change"] == "confirmed"
    shop.commit({"shop/cart.py": CART.replace("2", "6")})
    assert drift(memory) == [("shop/cart.py:total", "changed")]
    shop.commit({"shop/cart.py": "", "sum.py": CART})
    assert drift(memory) == [("shop/cart.py:total", "moved", "sum.py")]


def test_a_citation_outlasts_review(memory, shop):
    memory.pending_accept(memory.remember(text="It installs", cite=["setup.py"], pending=True).id)
    shop.commit({"setup.py": "other"})
    assert drift(memory) == [("setup.py", "changed")]


@pytest.mark.parametrize("cite", ["nope.py", "setup.py:nope", "../outside.py", "link/outside.py", ".git/HEAD", ""])
def test_what_is_not_in_the_repository_cannot_be_cited(memory, shop, tmp_path, cite):
    (tmp_path / "outside.py").write_text("x")
    (shop.top / "link").symlink_to(tmp_path)
    with pytest.raises(Refused) as refusal:
        memory.remember(text="A note", cite=[cite])
    assert refusal.value.code == "bad_cite"


def test_stating_it_again_checks_it_against_todays_code(memory, shop):
    memory.remember(text="Do not bring back setup.py")
    shop.commit({"setup.py": None})
    memory.remember(text="Do not bring back setup.py")
    assert drift(memory) == []


def test_lint_names_the_lines_of_a_file_that_rotted_before_its_import(memory, shop):
    shop.commit(
        {"CLAUDE.md": "# Rules\n\n- Keep shop/tax.js short\n- Bump `setup.py`\n- Call add_item first\n- No x.py\n"}
    )
    shop.commit({"setup.py": None, "shop/cart.py": "setup = 1\n"})
    memory.import_(shop.top / "CLAUDE.md", sync=True)
    assert sorted((one.file, one.line) for one in memory.lint() if one.code == "drift") == [
        ("CLAUDE.md", 4),
        ("CLAUDE.md", 5),
    ]


def test_lint_searches_only_for_names_that_the_code_has_had(memory, shop, monkeypatch):
    ways = ["committed", "staged", "edited", "deleted", "moved", "kept"]
    shop.commit({f"{way}.py": f"{way}_name()\n" for way in ways})
    for number in range(40):
        memory.remember("a", "note", f"Never call absent_{number}")
    for way in ways:
        memory.remember("z", "note", f"Call {way}_name")
    shop.commit({"committed.py": "# committed_name\n", ".gitattributes": "*.py filter=noisy\n"})
    memory.remember("b", "note", "Said at a later commit: absent_too")
    shop.git("rm", "staged.py")
    (shop.top / "edited.py").write_text("other()\n")
    (shop.top / "deleted.py").unlink()
    (shop.top / "moved.py").rename(shop.top / "untracked.py")
    shop.git("config", "filter.noisy.clean", "touch ran; cat")
    shop.git("config", "filter.noisy.required", "true")
    os.utime(shop.top / ".git/index", (1, 1))  # Now git cannot tell by their times that files are unchanged.
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **how: commands.append(command) or run(command, **how))
    gone = [one.message.partition("_name is gone")[0] for one in memory.lint() if one.code == "drift"]
    assert gone == ways[:4]
    assert sum("grep" in command for command in commands) < 20
    assert not (shop.top / "ran").exists()


def test_a_long_batch_gets_anchors_throughout(memory, shop):
    memory.remember_batch([{"text": f"Call add_item in step_{n}"} for n in range(tree.MAX_SEARCHES + 3)])
    shop.commit({"shop/cart.py": None})
    assert drift(memory) == [("add_item", "gone")] * (tree.MAX_SEARCHES + 3)


def test_maintain_anchors_older_beliefs_once(memory, shop, store, tmp_path):
    memory.remember(text="Deploys are on Monday")
    memory.maintain()
    Memory(store, directory=tmp_path).remember(text="add_item is tested from setup.py")
    shop.commit({"setup.py": None, "shop/cart.py": None})
    assert drift(memory) == []
    assert [[one.change for one in memory.maintain()].count("anchored") for _ in range(2)] == [1, 0]
    assert drift(memory) == [("setup.py", "gone"), ("add_item", "gone")]
    assert memory.log()[0].records == 1


def test_maintain_tries_again_when_a_shallow_clone_is_deepened_but_not_after_each_commit(store, tmp_path, monkeypatch):
    shop, clone = Repository(tmp_path / "shop"), tmp_path / "clone"
    for year, files in ((2020, {"a.py": ""}), (2021, {"setup.py": ""}), (2023, {"setup.py": None}), (2022, {"b": "b"})):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-06-01T00:00:00Z")
        shop.commit(files)
    shop.git("clone", "--depth=1", shop.top.as_uri(), clone)
    Memory(store, directory=tmp_path).remember(text="Versions are bumped in setup.py", at="2021-09-01")
    memory = Memory(store, directory=clone)
    assert memory.maintain() == []
    shop.git("-C", clone, "fetch", "--unshallow")
    assert [one.change for one in memory.maintain()] == ["anchored"]
    assert drift(memory) == [("setup.py", "gone")]
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-06-01T00:00:00Z")
    shop.git("-C", clone, "commit", "--allow-empty", "-m", "later")
    monkeypatch.setattr("pail.store.upkeep.drift.select", lambda *given: pytest.fail("the beliefs were read again"))
    assert memory.maintain() == []


@pytest.mark.parametrize("word", ["add_item", "tax"])
def test_a_purge_of_a_part_takes_the_anchors(memory, tmp_path, word):
    memory.remember(text="Deploys are on Monday. Call add_item first.", cite=["shop/tax.js"])
    assert word in stored(memory, tmp_path)
    assert str(tmp_path) not in stored(memory, tmp_path)
    memory.forget(mentions=word, purge=True)
    assert word not in stored(memory, tmp_path)
    assert "Monday" in memory.recall()[0].value


@pytest.mark.parametrize("path", ["../outside", "/outside", 7])
def test_anchors_that_lead_outside_are_passed_over(memory, path):
    anchors = {"commit": None, "to": [{"kind": "path", "name": "x", "path": path, "commit": ""}, 3]}
    memory.remember_batch([{"text": "x", "anchors": anchors}])
    assert drift(memory) == []


def test_the_commands_show_drift_fail_on_it_and_confirm(pail, shop, monkeypatch):
    monkeypatch.chdir(shop.top)
    note = pail.json("remember", "It installs", "--cite", "setup.py")[0]
    shop.commit({"setup.py": None})
    assert "setup.py is gone" in pail("list").out
    pail("lint")
    pail("lint", "-e", code=1)
    pail("settle", note["id"], "--confirm")
    pail("lint", "-e")


def test_a_hook_that_git_keeps_waiting_still_shows_the_memory_and_says_what_it_lacks(store, shop):
    memory = Memory(store, directory=shop.top, on_warning=(warnings := []).append)
    memory.remember(text="Call add_item first")
    shop.commit({"shop/cart.py": "pass\n"})
    with origin.coming(due_at=0):
        assert "Call add_item first" in memory.brief().text
    assert ["git took too long" in warning for warning in warnings] == [True]
    assert "add_item is gone" in memory.brief().text


@pytest.mark.parametrize("text", ["库存逻辑在shop/cart.py里", "재고 로직은 shop/cart.py에 있다"])
def test_a_path_may_touch_the_words_of_another_script(memory, shop, text):
    memory.remember(text=text)
    shop.commit({"shop/cart.py": None})
    assert [one[0] for one in drift(memory)] == ["shop/cart.py"]
