import json
import re
import shlex
import stat
import tomllib

import pytest
import yaml

from pail.cli.hosts import jsonc
from pail.cli.hosts.catalog import HOSTS
from pail.cli.main import pail as commands

THEIR_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo pail hook"}]}
THEIR_HOOKS = json.dumps({"model": "ø", "hooks": {"SessionStart": [THEIR_HOOK]}}, indent=4) + "\n"
THEIR_SERVERS = json.dumps({"mcpServers": {"other": {"command": "x"}}, "count": 1.0}, indent="\t")
# As people keep them.
THEIRS = {
    "claude-code": {".claude.json": THEIR_SERVERS, ".claude/settings.json": THEIR_HOOKS},
    "codex": {
        ".codex/config.toml": '# mine\r\nmodel = "o" # why\r\n\r\n[mcp_servers.other]\r\nargs = [\r\n  "[x]",\r\n]\r\n',
        ".codex/hooks.json": THEIR_HOOKS,
    },
    "gemini": {".gemini/settings.json": '\ufeff// mine\n{\n  "url": "http://a/*b*/" // why\n}\n'},
    "cursor": {
        ".cursor/mcp.json": THEIR_SERVERS,
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"sessionStart": [{"command": "x"}]}}, indent=2),
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  /* mine */\n  "theme": "dark",\n}\n'},
}


def changes(done):
    return {step["part"]: step["change"] for step in map(json.loads, done.out.splitlines())}


def states(machine):
    return {one["host"]: one for one in map(json.loads, machine.pail("setup", "--json").out.splitlines())}


@pytest.mark.parametrize("host", HOSTS)
def test_setup_is_idempotent_and_removing_it_gives_back_every_byte(machine, host):
    for name, text in THEIRS[host].items():
        machine.save(name, text)
    before = machine.files()
    first = changes(machine.pail("setup", host, "--json", "--capture"))
    assert [first[part] for part in ("MCP server", "hooks", "skill", "project memory")] == ["added"] * 4
    after = machine.files()
    assert all(after[name] != before[name] for name in THEIRS[host])
    assert set(changes(machine.pail("setup", host, "--json", "--capture")).values()) == {"unchanged", "kept"}
    assert machine.files() == after
    assert set(changes(machine.pail("setup", host, "--remove", "--json")).values()) == {"removed"}
    assert machine.files() == before


def test_a_new_machine_gets_everything_and_is_told_which_hosts_work(machine):
    assert {one["state"] for one in states(machine).values()} <= {"not found", "not set up"}
    for host in HOSTS:
        machine.pail("setup", host)
    assert (machine.home / ".config/pail/config.toml").read_text() == "projects = true\n"
    assert {"gotcha", "email"} <= {one.predicate for one in machine.memory().schema()}
    found = states(machine)
    assert found.pop("codex")["problems"] == ["Codex skips the hooks until you trust them in /hooks"]
    assert found.pop("opencode")["state"] == "not found"
    assert [one["state"] for one in found.values()] == ["works"] * 3
    assert found["gemini"]["remarks"] == ["Pail is set up for it, but gemini is not on the PATH"]
    for host in HOSTS:
        machine.pail("setup", host, "--remove")
    assert machine.files() == {}


def test_the_report_names_what_is_broken(machine):
    machine.pail("setup", "claude-code")
    (machine.home / ".local/share/pail/pail.json").write_text("{")
    assert "pail.json" in states(machine)["claude-code"]["problems"][0]
    old = machine.program
    machine.program = old.rename(machine.save("bin/pail", ""))
    assert states(machine)["claude-code"]["problems"] == [f"{old} is gone; run `pail setup claude-code`"]


def test_codex_works_once_its_user_has_trusted_pails_own_hooks(machine):
    hooks = machine.save(".codex/hooks.json", THEIR_HOOKS)
    machine.pail("setup", "codex")
    found = []
    for trusted in ("session_start:0:0", "user_prompt_submit:0:0", "session_start:1:0"):
        with open(machine.home / ".codex/config.toml", "a", encoding="utf-8") as file:
            file.write(f'[hooks.state."{hooks}:{trusted}"]\ntrusted_hash = "sha256:0"\n')
        found.append(states(machine)["codex"]["state"])
    assert found == ["broken", "broken", "works"]


def test_a_dry_run_makes_no_file_at_all(machine):
    before = set(machine.home.rglob("*"))
    assert "would add    hooks" in machine.pail("setup", "codex", "--dry-run").out
    assert set(machine.home.rglob("*")) == before


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{"a": 1,}', "not valid JSON"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}', "hooks is not an object"),
        ("cursor", ".cursor/mcp.json", "[]", "does not hold an object"),
        ("gemini", ".gemini/settings.json", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", "model = \n", "line 1"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(machine, host, name, text, cause):
    before = machine.save(name, text).read_bytes()
    done = machine.pail("setup", host, code=3)
    assert (machine.home / name).read_bytes() == before
    assert cause in done.out and "To do it by hand" in done.out and name in done.err
    assert "added        skill" in done.out


def test_links_and_permissions_stay(machine):
    kept = machine.save("dotfiles/claude.json", "{}")
    kept.chmod(0o640)
    link = machine.home / ".claude.json"
    link.symlink_to("dotfiles/claude.json")
    machine.pail("setup", "claude-code")
    assert json.loads(kept.read_text())["mcpServers"]["pail"]["command"] == str(machine.program)
    machine.pail("setup", "claude-code", "--remove")
    assert link.is_symlink() and kept.read_text() == "{}" and stat.S_IMODE(kept.stat().st_mode) == 0o640


def test_what_the_user_wrote_under_the_name_pail_stays(machine):
    machine.save(".claude.json", '{"mcpServers": {"pail": {"command": "pail", "args": ["mcp", "--typed"]}}}')
    machine.save(".claude/skills/pail/SKILL.md", "mine")
    config = machine.save(".config/pail/config.toml", "projects = false\n")
    before = machine.files()
    done = changes(machine.pail("setup", "claude-code", "--json"))
    assert [done[part] for part in ("MCP server", "skill", "project memory")] == ["kept"] * 3
    machine.pail("setup", "claude-code", "--remove")
    assert machine.files() == before and config.read_text() == "projects = false\n"


def test_setting_up_again_follows_the_new_flags_and_keeps_the_users_additions(machine):
    config = machine.save(".config/pail/config.toml", "# mine\n[later]\nx = 1\n")
    machine.pail("setup", "codex", "--capture")
    assert config.read_text() == "# mine\nprojects = true\n\n[later]\nx = 1\n"
    servers, hooks = machine.home / ".codex/config.toml", machine.home / ".codex/hooks.json"
    servers.write_text(servers.read_text() + "tool_timeout_sec = 5\n\n# the next one\n[mcp_servers.b]\ncommand = 'b'\n")
    machine.pail("init", "team")
    machine.pail("setup", "codex", "--store", "team", "--agent", "bo")
    flags = ["--agent=bo", f"--store={machine.home / 'team'}"]
    server = tomllib.loads(servers.read_text())["mcp_servers"]["pail"]
    assert (server["args"], server["tool_timeout_sec"]) == (["mcp", "--with-hooks", *flags], 5)
    assert {
        event: [shlex.split(handler["command"]) for group in groups for handler in group["hooks"]]
        for event, groups in json.loads(hooks.read_text())["hooks"].items()
    } == {event: [[str(machine.program), "hook", "codex", *flags]] for event in ("SessionStart", "UserPromptSubmit")}
    machine.pail("setup", "codex", "--remove")
    assert servers.read_text() == "# the next one\n[mcp_servers.b]\ncommand = 'b'\n"


def test_a_missing_store_stops_setup_before_any_host_is_changed(machine):
    before = machine.files()
    machine.pail("setup", "gemini", "--store", "nowhere", code=4)
    assert machine.files() == before


def test_cursor_starts_the_server_in_the_workspace(machine):
    machine.pail("setup", "cursor")
    server = jsonc.loads((machine.home / ".cursor/mcp.json").read_text())["mcpServers"]["pail"]
    machine.program.write_text('#!/bin/sh\npwd; echo "$@"\n')
    words = [word.replace("${workspaceFolder}", str(machine.program.parent)) for word in server["args"]]
    assert machine.run([server["command"], *words]).out == f"{machine.program.parent}\nmcp --with-hooks\n"


def test_the_skill_names_this_pail_and_its_examples_are_valid(machine):
    machine.pail("setup", "claude-code")
    _, front, body = (machine.home / ".claude/skills/pail/SKILL.md").read_text().split("---\n", 2)
    fields = yaml.safe_load(front)
    assert fields["name"] == "pail" and len(fields["description"]) <= 1024
    assert shlex.quote(str(machine.program)) in body
    assert all(f"`{flag}" in body for flag in ("--check", "--replaces", "--add", "--pin", "--personal"))
    for line in re.findall(r"^pail (.*)", body, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands.get_command(None, name).make_context(name, arguments)  # Raises if it is no valid call.


def test_setup_in_a_repository_changes_only_the_personal_memory(machine):
    project = machine.home / "a project"
    machine.run(["git", "init", "-q", project])
    machine.pail("init", "--project", cwd=project)
    before = sorted(project.rglob("*"))
    machine.pail("setup", "codex", cwd=project)
    assert sorted(project.rglob("*")) == before
    assert machine.memory().schema_add("personal", "coding") == []


def with_hooks_as(machine, line):
    """Set up with capture, and then edit each hook's command line."""
    machine.pail("setup", "claude-code", "--capture")
    path = machine.home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    for [group] in settings["hooks"].values():
        group["hooks"][0].update(line if isinstance(line, dict) else {"command": line})
    path.write_text(json.dumps(settings))
    machine.env["PATH"] += f":{machine.program.parent}"
    return path


@pytest.mark.parametrize(
    "program", ["~/'my tools'/pail", '"$HOME/my tools/pail"', '"${HOME}"/my\\ tools/pail ', "pail"]
)
def test_a_hook_whose_path_was_shortened_is_still_pails(machine, program):
    path = with_hooks_as(machine, f"{program} hook claude-code --capture")
    before = path.read_text()
    assert changes(machine.pail("setup", "claude-code", "--capture", "--json"))["hooks"] == "unchanged"
    assert path.read_text() == before and states(machine)["claude-code"]["state"] == "works"
    machine.pail("setup", "claude-code")
    assert path.read_text().count(" hook ") == 2 and "--capture" not in path.read_text()
    path.write_text(before)
    machine.pail("setup", "claude-code", "--remove")
    assert not path.exists()


@pytest.mark.parametrize(
    "line",
    [
        "TZ=UTC ~/bin/pail hook claude-code --capture",
        "pail hook claude-code --capture 2>>log; true",
        "uv run pail --store x hook claude-code --capture",
        {"command": "pail", "args": ["hook", "claude-code", "--capture"]},
    ],
)
def test_a_hook_within_the_users_own_line_is_named_and_neither_doubled_nor_changed(machine, line):
    path = with_hooks_as(machine, line)
    before = path.read_text()
    for flags in ([], ["--remove"]):
        done = machine.pail("setup", "claude-code", *flags)
        assert path.read_text() == before and "your own command line" in done.out and "not stored" not in done.err


def test_setup_names_the_memories_that_a_host_has_and_its_commands_import_them(machine):
    project = machine.home / "a project"
    machine.run(["git", "init", "-q", project])
    machine.save(".claude.json", json.dumps({"projects": {str(project): {}}}))
    folder = f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(project))}"
    machine.save(f"{folder}/memory/MEMORY.md", "- Refunds go through the ledger\n")
    turn = {"type": "user", "uuid": "u", "sessionId": "s", "cwd": str(project), "timestamp": "2026-01-01T00:00:00Z"}
    machine.save(f"{folder}/s.jsonl", json.dumps(turn | {"message": {"role": "user", "content": "Ship on Monday"}}))
    (machine.home / ".claude/projects/-empty/memory").mkdir(parents=True)
    machine.save(".codex/sessions/2026/01/01/rollout-1.jsonl", "")
    machine.save(".gemini/tmp/x/chats/session-1.jsonl", "")
    said, found = machine.pail("setup", "claude-code").out, states(machine)
    assert [len(one["memories"]) for one in found.values()] == [2, 1, 1, 0, 0]
    for one in found["claude-code"]["memories"]:
        assert one["command"] in said
        machine.run(["sh", "-c", one["command"]], env={"PATH": f"{machine.program.parent}:{machine.env['PATH']}"})
    held = machine.pail("list", cwd=project).out
    assert "the ledger" in held and "on Monday" in held and machine.memory().recall() == []


def test_the_person_is_told_when_the_model_has_left_the_cache(machine):
    machine.pail("setup", "claude-code", "--capture")
    start = {"stdin": b'{"hook_event_name": "SessionStart"}'}
    assert "systemMessage" not in machine.pail("hook", "claude-code", **start).out
    del machine.env["PAIL_EMBEDDER"]
    answer = json.loads(machine.pail("hook", "claude-code", "--capture", **start).out)
    assert "`pail setup claude-code --capture` fetches it" in answer["systemMessage"] and answer["hookSpecificOutput"]
    assert "matched by keyword" in machine.pail("setup").out


def test_opencode_works_only_if_it_is_there_and_can_load_the_plugin(machine):
    machine.pail("setup", "opencode")
    found = [states(machine)["opencode"]]
    machine.env["PATH"] += f":{machine.home / 'bin'}"
    for version in ("1.9.0", "opencode v2.2.5"):
        machine.save("bin/opencode", f"#!/bin/sh\necho {version}\n").chmod(0o755)
        found.append(states(machine)["opencode"])
    assert [one["state"] for one in found] == ["not found", "broken", "works"]
    assert "not on the PATH" in found[0]["remarks"][0] and "this is 1.9.0" in found[1]["problems"][0]
