import json
from unittest.mock import ANY

import pytest

from pail import Memory

CSV = "subject;predicate;value;observed_at\r\nZoë;lives_in;Évora;03/04/2026\r\n".encode("utf-16")
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_import_from_stdin_and_export_through_a_pipe(pail, tmp_path):
    assert "--date-order" in pail.error("import", "-", stdin=CSV)["hint"]
    assert pail.json("import", "-", "--date-order", "dmy", stdin=CSV, env={"TZ": "Asia/Tokyo"}) == [
        {"format": "csv", "stored": 1, "already_stored": 0, "skipped": 0, "write": ANY}
    ]
    assert pail.json("import", "-", "--date-order", "dmy", stdin=CSV, env={"TZ": "UTC"})[0]["stored"] == 0
    other = Memory.init(tmp_path / "other")
    pail("import", "-", "--store", other.location, stdin=pail("export").stdout)
    assert [(b.subject, b.value, b.since) for b in other.list()] == [("Zoë", "Évora", "2026-04-02T15:00:00.000000Z")]


def test_a_bundle_under_an_ascii_locale(pail, memory, tmp_path):
    memory.remember("Zoë", "works_at", "大阪")
    memory.remember("大阪", "size", 3)
    assert pail.json("export", "--to", "okf", tmp_path / "b", env=ASCII_LOCALE) == [
        {"format": "okf", "exported": 2, "pages": 2, "written": 4, "removed": 0, "kept": 0}
    ]
    assert pail.json("lint", "--okf", tmp_path / "b", env=ASCII_LOCALE) == []
    assert pail.json("import", tmp_path / "b", env=ASCII_LOCALE)[0]["already_stored"] == 2
    (tmp_path / "b" / "bare.md").write_text("text")
    assert pail.json("lint", "--okf", tmp_path / "b", code=1)[0]["code"] == "no_front_matter"


def test_wrong_paths_are_clear_errors(pail, tmp_path):
    assert pail.error("import", tmp_path / "missing")["code"] == "bad_file"
    assert "pail sync" in pail.error("import", pail.store)["hint"]
    assert pail.error("export", "--to", "okf", code=2)["code"] == "usage"
    assert "no/such.csv" in pail.error("export", tmp_path / "no" / "such.csv", code=5)["message"]


def test_what_list_prints_can_be_imported(pail, memory, tmp_path):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "lives_in", "a\\n\tb")
    other = Memory.init(tmp_path / "other")
    pail("import", "-", "--store", other.location, stdin=pail("list", "--format", "csv").stdout)
    assert [(belief.value, belief.meta) for belief in other.list()] == [("a\\n\tb", None)]


def test_batches_and_notes_share_the_decoder(pail, memory):
    pail("remember", "--batch", "-", stdin='{"text": "café"}\r\n'.encode("cp1252"))
    pail("remember", "-", stdin="één\r\ntwee\r\n".encode("utf-16"))
    assert [belief.value for belief in memory.list()] == ["café", "één\ntwee"]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_schema_load_reads_what_dump_prints(pail, memory, tmp_path, flags):
    memory.schema_set("predicate", allowed=["a", "b"], excludes=["likes"], description="é")
    memory.schema_set("anything", cardinality="many")
    other = Memory.init(tmp_path / "other")
    pail("schema", "load", "-", "--store", other.location, stdin=pail("schema", "dump", *flags).out.encode("utf-16"))
    assert other.schema() == memory.schema()


def test_schema_load_reads_a_polign_registry(pail, memory):
    registry = {
        "visited": {"cardinality": "multi", "historical": True},
        "age": {"cardinality": "single", "value_type": "number"},
    }
    assert "historical" in pail("schema", "load", "-", stdin=json.dumps(registry)).err
    assert {("visited", "string", "many"), ("age", "number", "one")} <= {one[:3] for one in memory.schema()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"ok": {}, "pet": {"cardinalty": "many"}}', "did you mean cardinality"),
        ('{"pet": {"allowed": "cat"}}', "wrong 'allowed'"),
        ('{"pet": {}, "pet": {"type": "ref"}}', "stands twice"),
        ('{"has pet": {}, "has_pet": {"type": "ref"}}', "defined twice"),
        ('{"predicates": {"pet": {}}}', "unknown key 'pet'"),
        ("", "no definitions"),
    ],
)
def test_schema_load_never_misreads(pail, memory, text, cause):
    before = memory.schema()
    assert cause in pail("schema", "load", "-", stdin=text, code=3).err
    assert memory.schema() == before
