"""The core commands as a shell runs them."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pail import Memory
from tests.conftest import Pail

HEAVY = ["pydantic", "yaml", "numpy", "mcp", "fsspec", "s3fs", "tabulate", "wcwidth", "tantivy", "usearch"]
HEAVY += ["onnxruntime", "tokenizers", "urllib.request", "asyncio", "ssl"]


def test_a_correction_is_visible(pail):
    pail("remember", "user", "prefers_editor", "vim", "--at", "2025-01-01")
    assert "replaced user prefers_editor emacs (was vim)" in pail("remember", "user", "prefers_editor", "emacs").out
    (belief,) = pail.json("recall", "-s", "user", "-p", "prefers_editor")
    assert (belief["value"], belief["before"], belief["status"]) == ("emacs", ["vim"], "active")
    assert belief.keys() >= {"id", "agent", "subject", "predicate", "kind", "source", "confidence", "since"}
    events = pail.json("history", "user", "prefers_editor")
    assert [(e["change"], e["value"], e["ended"]) for e in events] == [
        ("stated", "vim", []),
        ("replaced", "emacs", ["vim"]),
    ]
    assert pail.values("recall", "--as-of", "2025-06-01") == ["vim"]


def test_a_markdown_table_shows_stored_text_as_text(pail, memory):
    from markdown_it import MarkdownIt

    text = "a | *b* <i>c</i> [d](e) `f` \\"
    memory.remember("user", "motto", text)
    tokens = MarkdownIt("js-default", {"html": True}).parse(pail("list", "--format", "markdown").out)
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.type == "inline"]
    assert cells[3] == [("text", "VALUE")] and cells[8] == [("text", text)] and len(cells) == 10


def test_typed_text_takes_the_declared_type_and_json_keeps_its_own(pail):
    pail("remember", "user", "daily_step_goal", "9000")
    assert pail.values("recall", "--min", "8000") == [9000]
    line = '{"subject": "user", "predicate": "daily_step_goal", "value": "8000"}'
    assert pail.error("remember", "--batch", "-", stdin=line)["code"] == "wrong_type"


@pytest.mark.parametrize(
    ("typed", "stored"), [("-5", -5), ("007", "007"), ("3.10", "3.10"), ("true", True), ("1" * 25, "1" * 25)]
)
def test_undeclared_text_is_a_number_only_if_it_prints_back(pail, typed, stored):
    assert json.dumps(pail.values("remember", "box", "label", typed)) == json.dumps([stored])


def test_an_undeclared_predicate_that_replaces_hints_at_many(pail):
    assert "undeclared" in pail("remember", "ana", "pet", "cat").err
    assert "schema set pet --many" in pail("remember", "ana", "pet", "dog").err
    pail("schema", "set", "pet", "--many")
    assert pail("recall", "--format", "value").out == "cat\ndog\n"


def test_the_id_in_a_table_works_in_forget(pail, memory):
    memory.remember("ana", "allergic_to", "kiwi")
    memory.remember("ana", "allergic_to", "nuts")
    missed = pail("forget", "ana", "allergic_to", "kiwis")
    assert "nothing ended" in missed.err and "kiwi, nuts" in missed.err
    short = pail("recall").out.splitlines()[1].split()[0]
    assert pail("forget", "--id", short, "--dry-run").out == "would forget ana allergic_to kiwi\n"
    assert [belief["value"] for belief in pail.json("forget", "--id", short)[0]["ended"]] == ["kiwi"]
    assert [belief.value for belief in memory.recall()] == ["nuts"]


def test_exit_codes(pail, store, tmp_path):
    assert pail("recall", "-s", "nobody").out == ""
    pail("recall", "-s", "nobody", "-e", code=1)
    assert pail.error("remember", "only", "two", code=2)["code"] == "usage"
    assert "recall" in pail("recal", code=2).err
    assert pail.error("remember", "ana", "diet", "keto", "--at", "+1d").keys() == {"code", "message", "hint"}
    assert str(tmp_path / "typo") in pail("remember", "hello", "--store", tmp_path / "typo", code=4).err
    assert not (tmp_path / "typo").exists()
    (store / "pail.json").write_text('{"format": 3}')
    assert pail.error("list", code=6)["code"] == "newer_format"


def test_the_default_store_is_made_on_first_use_and_is_private(isolated):
    subprocess.run([sys.executable, "-m", "pail", "remember", "hello"], check=True, capture_output=True)
    assert (isolated / "xdg_data_home" / "pail").stat().st_mode & 0o077 == 0
    assert [belief.value for belief in Memory().recall()] == ["hello"]


def test_shared_flags_go_before_or_after_the_command(pail):
    pail("--agent", "coder", "remember", "hello")
    assert pail.values("list", "--agent", "coder") == pail.values("list", env={"PAIL_AGENT": "coder"}) == ["hello"]
    assert pail("list", "--json").out == ""


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_times_mean_the_same_in_every_zone(pail, zone):
    env = {"TZ": zone}
    pail("remember", "ana", "lives_in", "Oslo", "--at", "2026-03-01T00:30+09:00", env=env)
    assert pail.values("recall", "--as-of", "2026-02-28T15:31Z", env=env) == ["Oslo"]
    assert pail.values("recall", "--as-of", "2026-02-28T15:29Z", env=env) == []


def test_a_time_without_a_zone_is_local_going_in_and_in_tables(pail):
    env = {"TZ": "JST-9"}
    pail("remember", "ana", "lives_in", "Oslo", "--at", "2025-03-01 00:30", env=env)
    assert pail.json("list")[0]["since"] == "2025-02-28T15:30:00.000000Z"
    assert "2025-03-01 00:30:00" in pail("list", env=env).out


@pytest.mark.parametrize(
    "env", [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "cp1252"}]
)
def test_text_comes_back_exactly_in_any_locale(pail, env):
    pail("remember", "ana", "lives_in", "Đà Nẵng 🎉", env=env)
    pail("remember", "-", stdin="Đà Nẵng 🎉\n", env=env)
    assert pail.values("list", env=env) == ["Đà Nẵng 🎉"] * 2
    assert "Đà Nẵng 🎉" in pail("list", env=env).out


def test_a_secret_is_refused_and_not_echoed(pail):
    token = "ghp_" + "a1B2" * 9
    refused = pail("remember", "ci", "token", token, code=3)
    assert token not in refused.out + refused.err and "--allow-secret" in refused.err
    pail("remember", "ci", "token", token, "--allow-secret")
    pail("remember", "ci", "commit", "9fceb02d0ae598e95dc970b74767f19372d61af8")


def test_a_batch_may_have_a_bom_crlf_and_blank_lines(pail):
    lines = '\ufeff{"text": "one"}\r\n\r\n{"text": "two", "meta": {"n": 123456789012345678901}}\r\n'
    assert pail.json("remember", "--batch", "-", stdin=lines)[0]["stored"] == 2
    assert [(b["value"], b.get("meta")) for b in pail.json("list")] == [
        ("one", None),
        ("two", {"n": "123456789012345678901"}),
    ]


def test_a_bad_batch_names_its_lines_and_stores_nothing(pail, memory):
    lines = b'{"text": "fine"}\n\n{"text": NaN}\n[1]\n{"text": ""}\n{"subject": "a"}\n'
    message = pail.error("remember", "--batch", "-", stdin=lines)["message"]
    assert [f"line {number}:" in message for number in range(1, 7)] == [False, False, True, True, True, True]
    assert memory.recall() == []


def test_the_shell_formats_keep_text_as_text(pail, memory):
    memory.remember(text='=1+1\t"a",\nb')
    assert pail("list", "--format", "tsv").out.split("\t")[3] == '=1+1\\t"a",\\nb'
    (row,) = csv.DictReader(io.StringIO(pail("list", "--format", "csv").out))
    assert row["value"] == '\'=1+1\t"a",\nb'


def on_terminal(store, *arguments, columns=80):
    leader, follower = os.openpty()
    env = {**os.environ, "PAIL_STORE": str(store), "COLUMNS": str(columns)}
    with subprocess.Popen([sys.executable, "-m", "pail", *arguments], stdout=follower, stderr=follower, env=env):
        os.close(follower)
        shown = b""
        try:
            while chunk := os.read(leader, 65536):
                shown += chunk
        except OSError:
            pass  # Linux reports the end of a terminal as an error.
    os.close(leader)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["list"],
        ["list", "--json"],
        ["list", "--format", "value"],
        ["list", "--format", "csv"],
        ["history", "--since", "1d"],
    ],
)
def test_control_characters_never_reach_a_terminal(memory, store, arguments):
    memory.remember("\x1b]0;title\x07", "name", "\x1b[2Jred\x9b\r\u202e")
    shown = on_terminal(store, *arguments)
    assert "red" in shown and not set(shown) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.parametrize("columns", [60, 120])
def test_a_table_of_long_notes_fits_the_terminal(memory, store, columns):
    memory.remember(text="word " * 60 + "end")
    memory.remember(text="大阪" * 50)
    shown = on_terminal(store, "list", columns=columns)
    assert max(len(line) + line.count("大") + line.count("阪") for line in shown.splitlines()) <= columns
    assert (shown.count("word"), shown.count("大"), shown.count("end")) == (60, 50, 1)


def test_a_closed_pipe_is_exit_141_and_silent(memory, store):
    memory.remember_batch({"text": f"note {number} " + "x" * 1000} for number in range(300))
    command = [sys.executable, "-m", "pail", "--store", store, "list", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_parallel_writers_lose_nothing(memory, store):
    script = "import sys, pail\nfor n in range(25): pail.Memory(sys.argv[1]).remember(sys.argv[2], 'likes', str(n))"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda who: subprocess.run([sys.executable, "-c", script, store, who], check=True), "abcdefgh"))
    assert len(memory.recall()) == 200


def test_merge_debris_warns_is_named_and_is_never_lost(pail, memory, store):
    memory.remember("ana", "likes", "tea")
    newest = max((store / "wal").glob("*.jsonl"))
    shutil.copy(newest, newest.with_name(newest.stem + ".sync-conflict-20250101-000000-ABCDEFG.jsonl"))
    memory.remember("ana", "likes", "rye")
    half = max((store / "wal").glob("*.jsonl"))
    half.write_bytes(half.read_bytes()[:40])
    fact = {"subject": "ana", "predicate": "likes", "value": "jam", "recorded_at": 1e9}
    debris = f"<<<<<<< HEAD\n{json.dumps(fact)}\n{json.dumps(fact | {'value': 7})}\n"
    (store / "wal" / "merge.jsonl").write_text(debris)

    read = pail("list", "--format", "value")
    assert read.out == "jam\ntea\n" and "wal/merge.jsonl line 1" in read.err and half.name in read.err
    assert {(f["code"], f["file"], f.get("line")) for f in pail.json("lint", code=1)} == {
        ("damaged_file", f"wal/{half.name}", None),
        ("bad_line", "wal/merge.jsonl", 1),
        ("wrong_type", "wal/merge.jsonl", 3),
    }
    pail("compact")
    assert (store / "wal" / "merge.jsonl").read_text() == debris and half.exists()
    pail("lint", "--fix")
    assert (store / "quarantine" / "merge.jsonl").read_text() == debris
    read = pail("list", "--format", "value")
    assert (read.out, read.err) == ("jam\ntea\n", "")


@pytest.mark.parametrize("style", [["--json"], []])
def test_plain_commands_import_no_heavy_library(pail, memory, style):
    memory.remember("user", "prefers_editor", "vim")
    memory.compact()
    for arguments in (
        ["remember", "user", "prefers_editor", "emacs"],
        ["recall", "-s", "user", "-p", "prefers_editor"],
        ["list"],
        ["history", "user", "prefers_editor"],
        ["forget", "user", "prefers_editor", "emacs"],
    ):
        done = pail(*style, *arguments, env={"PYTHONPROFILEIMPORTTIME": "1", "PAIL_EMBEDDER": "all-MiniLM-L6-v2"})
        imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
        assert done.out and "click" in imported
        assert not imported.intersection(HEAVY), arguments


def test_a_real_conversation_is_searched_before_and_after_compaction_and_in_a_copy(pail, outside_data, tmp_path):
    def best_turns(run):
        found = run.json("recall", "When did Caroline go to the LGBTQ support group?")
        return [belief["meta"]["turn"] for belief in found[:3]]

    pail("remember", "--batch", outside_data / "locomo" / "conv-26.turns.jsonl")
    assert "D1:3" in best_turns(pail)
    pail("compact")
    assert "D1:3" in best_turns(pail)
    assert "D1:3" in best_turns(Pail(shutil.copytree(pail.store, tmp_path / "copy")))


def test_a_guess_to_forget_waits_for_review(pail, memory):
    memory.remember("ana", "diet", "vegan")
    assert "pending accept" in pail("forget", "ana", "diet", "vegan", "--source", "agent_inferred").err
    assert [proposal.would_end for proposal in memory.pending_list()] == [["vegan"]]


def test_agents_are_listed_with_local_times(pail, memory):
    memory.remember_batch([{"text": "Hi", "recorded_at": "2020-06-01T12:00:00Z"}])
    assert "2020-06-01 21:00:00" in pail("agent", "list", env={"TZ": "JST-9"}).out


def test_the_help_page_cuts_no_summary_off(pail):
    assert "..." not in pail("--help").out.partition("Commands:")[2]


def test_an_empty_value_hints_at_an_unset_variable(pail):
    assert "shell variable" in pail.error("remember", "ana", "diet", "")["hint"]
