"""A page whose whole subject was purged stays so under any name, and other pages lose nothing by it."""

import pytest

from tests.store.exchange.test_okf import written
from tests.store.traces import traces

TEMPLATE = "---\ntags: [friend]\nphone: {}\n---\n- From the address book\n- Not yet checked\n"
ANA = TEMPLATE.format(5550123) + "- Takes sertraline\n- Likes green tea\n"


def said(memory, subject):
    return sorted(str(belief.value) for belief in memory.list(subject=subject))


@pytest.fixture(params=[False, True], ids=["plain", "sync"])
def vault(request, memory, tmp_path):
    folder = written(tmp_path / "vault", {"Ana.md": ANA, "Cy.md": TEMPLATE.format(7) + "- Rows\n"})
    memory.import_(folder, sync=request.param)
    return folder, lambda: memory.import_(folder, sync=request.param)


@pytest.mark.parametrize("first", [None, "Takes sertraline"])
def test_a_renamed_page_brings_only_its_new_lines(memory, store, vault, first):
    folder, load = vault
    if first:
        memory.forget("Ana", "note", first, purge=True)
    memory.forget("Ana", all=True, purge=True)
    (folder / "Ana.md").unlink()
    (folder / "Ana Ruiz.md").write_text(ANA + "- Moved to Lima\n- Has a cat\n- Sings\n")
    for _ in range(2):
        load()
        assert said(memory, "Ana Ruiz") == ["Has a cat", "Moved to Lima", "Sings"]
    assert traces("sertraline", store) == traces("5550123", store) == []


def test_a_page_from_the_same_template_keeps_all_its_lines(memory, vault):
    folder, load = vault
    memory.forget("Ana", all=True, purge=True)
    (folder / "Bo.md").write_text(TEMPLATE.format(8) + "- Likes green tea\n- Plays chess\n")
    load()
    assert said(memory, "Bo") == [
        "8",
        "From the address book",
        "Likes green tea",
        "Not yet checked",
        "Plays chess",
        "friend",
    ]


def test_a_replica_knows_the_purged_page_too(memory, other, vault):
    folder, _ = vault
    memory.forget("Ana", all=True, purge=True)
    memory.sync(other.location)
    (folder / "Ana.md").rename(folder / "Anna.md")
    other.import_(folder)
    assert said(other, "Anna") == []
