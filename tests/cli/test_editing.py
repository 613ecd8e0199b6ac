"""`pail edit` and `pail import --sync`, from a shell."""

import pytest


@pytest.fixture
def edit(pail, memory, tmp_path):
    """Runs `pail edit` with a shell script for an editor."""
    memory.remember("ana", "lives_in", "Oslo")
    (tmp_path / "tmp").mkdir()

    def edit(script, *arguments, **options):
        (tmp_path / "my editor").write_text(script)
        env = {"VISUAL": f"sh '{tmp_path}/my editor'", "EDITOR": "false", "TMPDIR": str(tmp_path / "tmp")}
        return pail("edit", *arguments, env=env, **options)

    return edit


def test_edit_prints_what_it_changed_and_leaves_no_file(edit, tmp_path):
    done = edit('ls -l "$1"; touch "$1~"; printf "[ana]\\nlives_in: Lima\\n- Rows\\n" > "$1"', "ana")
    assert done.out == "added ana note Rows\nreplaced ana lives_in Lima (was Oslo)\n"
    assert done.err.startswith("-rw-------")
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_failing_editor_changes_nothing_and_what_it_saved_is_kept(edit, memory, tmp_path):
    assert "status 1" in edit("exit 1", code=3).err
    assert list((tmp_path / "tmp").iterdir()) == []
    kept = edit('echo "- Rows" >> "$1"; exit 1', code=3).err.split("--resume ")[1].strip()
    assert len(memory.recall()) == 1
    assert edit("true", "--resume", kept).out == "added ana note Rows\n"


def test_sync_prints_what_changed_and_else_nothing(pail, memory, tmp_path):
    (file := tmp_path / "MEMORY.md").write_text("- Lives in Oslo\n")
    memory.import_(file)
    file.write_text("- Lives in Lima\n")
    said = 'user note "Lives in Lima" (was "Lives in Oslo")\n'
    assert pail("import", file, "--sync", "--dry-run").out.startswith("would replace " + said)
    assert pail("import", file, "--sync").out.startswith("replaced " + said)
    done = pail("import", file, "--sync")
    assert done.out + done.err == ""
