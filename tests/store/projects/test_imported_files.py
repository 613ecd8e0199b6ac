"""A file is one source throughout its project, and an agent's memory of a project goes to that project."""

import re
import shutil

import pytest

from pail import Memory
from tests.store.exchange.test_okf import written


@pytest.mark.parametrize("copy", ["worktree", "clone"])
def test_a_file_is_one_source_in_every_checkout(memory, repository, git, tmp_path, copy):
    shop, other = repository("shop"), tmp_path / "shop-fix"
    if copy == "clone":
        for folder in (shop, repository("shop-fix")):
            git(folder, "remote", "add", "origin", "https://example.com/acme/shop.git")
    else:
        git(shop, "worktree", "add", str(other))
    for folder in (shop, other):
        memory.import_(written(folder, {"CLAUDE.md": "- Use pip\n- Use tabs\n"}) / "CLAUDE.md", sync=True)
    assert len(list(memory.list())) == 2
    shutil.rmtree(other)
    memory.import_(written(shop, {"CLAUDE.md": "- Use tabs\n"}) / "CLAUDE.md", sync=True)
    assert [(belief.subject, belief.value) for belief in memory.list()] == [("shop/CLAUDE", "Use tabs")]


@pytest.mark.parametrize("part", ["", "docs"])
def test_a_source_from_before_there_was_an_origin_is_still_followed(memory, repository, git, part):
    shop = written(repository("shop"), {"docs/a.md": "Rows", "docs/b.md": "Sings"})
    memory.import_(shop / part, sync=True)
    git(shop, "remote", "add", "origin", "https://example.com/acme/store.git")
    (shop / "docs/b.md").unlink()
    memory.import_(shop / part, sync=True)
    assert [belief.value for belief in memory.list()] == ["Rows"]


@pytest.mark.parametrize("sync", [False, True])
def test_claude_codes_memory_goes_to_its_project(switched_on, repository, inside, held, tmp_path, warnings, sync):
    shop, blog = repository("my_shop"), repository("blog.v2")
    slugs = {re.sub(r"[^A-Za-z0-9]", "-", str(one)): one.name for one in (shop, blog, tmp_path / "gone")}
    projects = written(tmp_path / "projects", {f"{slug}/memory/MEMORY.md": f"- In {slugs[slug]}" for slug in slugs})
    assert inside(blog).import_(projects / next(iter(slugs)) / "memory", sync=sync).stored == 1
    assert inside(tmp_path).import_(projects, sync=sync).stored == 1
    assert [[value for value, _ in held(one)] for one in (shop, blog)] == [["In my_shop"], ["In blog.v2"]]
    assert [belief.source for belief in Memory().list()] == ["agent_inferred"]
    assert held(tmp_path) == [] and any("-gone is left out" in warning for warning in warnings)
