"""Real hosts, from npm, against a scripted model. Each has a scratch home, an empty environment and only loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from pail.cli.hosts.hooks import BRIEF_HEADING, PROMPT_HEADING
from tests.cli.hosts import offline_model
from tests.cli.hosts.offline_model import REPLY, URL

PINNED = "Never push to the release branch"
STAGING = "The staging database listens on port 5433"
ASKED = "which port has the staging database?"


class Host(NamedTuple):
    program: str
    asking: list  # What comes before a prompt.
    going_on: list  # The same, to continue the last conversation.
    env: dict
    files: dict


# The person's /hooks step needs a terminal. Codex has this flag for runs whose hooks are already vetted.
_CODEX = ["exec", "--dangerously-bypass-hook-trust"]
_GEMINI = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-2.5-flash"},
}
_OPENCODE = {
    "model": "local/m",
    "autoupdate": False,
    "provider": {"local": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": URL}, "models": {"m": {}}}},
}
HOSTS = {
    "claude-code": Host(
        "claude",
        ["-p"],
        ["--continue", "-p"],
        {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        | {"MCP_CONNECTION_NONBLOCKING": "false", "MCP_CONNECT_TIMEOUT_MS": "60000"},  # Wait for a slow server.
        {},
    ),
    "codex": Host(
        "codex",
        _CODEX,
        [*_CODEX, "resume", "--last"],
        {},
        {
            ".codex/config.toml": 'model = "m"\nmodel_provider = "local"\n\n[analytics]\nenabled = false\n\n'
            f'[model_providers.local]\nname = "local"\nbase_url = "{URL}"\nwire_api = "responses"\n'
            # Setup takes over an entry like this one, and keeps the line that makes Codex wait for a slow server.
            '[mcp_servers.pail]\ncommand = "pail"\nargs = ["mcp"]\nrequired = true\n'
        },
    ),
    "gemini": Host(
        "gemini",
        ["-p"],
        ["--resume", "latest", "-p"],
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        {".gemini/settings.json": json.dumps(_GEMINI)},
    ),
    "opencode": Host(
        "opencode",
        ["run"],
        ["run", "--continue"],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1", "npm_config_offline": "true"},
        {".config/opencode/opencode.json": json.dumps(_OPENCODE)},
    ),
}
# Version 2 does not wait for a slow server, so this plugin holds the prompt back.
_WAITING = """export default { id: "waiting", setup: async ({ session, mcp }) => {
  await session.hook("prompt", async () => {
    const isUp = async () => (await mcp.list()).data.some((one) => one.status.status !== "pending")
    for (let tries = 0; tries < 60 && !(await isUp()); tries++) await new Promise((go) => setTimeout(go, 1000))
  })
} }"""
HOSTS["opencode 2"] = Host(
    "opencode2",
    ["run", "--standalone"],  # Or it leaves a server running.
    ["run", "--standalone", "--continue"],
    HOSTS["opencode"].env,
    HOSTS["opencode"].files | {".config/opencode/plugins/0-waiting.js": _WAITING},
)


def installed(program):
    """Only from the folder that was named: a host on the PATH is somebody's own."""
    folders = os.environ.get("HOSTS_FOR_PAIL_TESTS", "/nowhere").split(os.pathsep)
    paths = (Path(folder, "node_modules", ".bin", program).absolute() for folder in folders)
    if not (path := next(filter(Path.exists, paths), None)):
        pytest.skip(f"set HOSTS_FOR_PAIL_TESTS to a folder where npm has installed {program}; see docs/hosts.md")
    return str(path)


def offline(machine, commands, cwd, env):
    unshare = [shutil.which("unshare") or "unshare", "-n" if os.geteuid() == 0 else "-rn"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("a host is run only in a network namespace, and `unshare -n` does not work here")
    path = os.pathsep.join([os.path.dirname(shutil.which("node") or ""), os.defpath])
    command = [*unshare, sys.executable, offline_model.__file__, json.dumps(commands)]
    runs = json.loads(machine.run(command, cwd=cwd, env={**env, "PATH": path}).out)
    assert all(run["code"] == 0 for run in runs), [(run["out"], run["err"]) for run in runs]
    return runs


def texts(value):
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in texts(each)]
    return [value] if isinstance(value, str) else []


def after(heading, request):
    """What follows a hook's heading. The MCP server sends a brief too, which must not pass for the hook's."""
    return "".join(text.partition(heading)[2] for text in texts(request))


@pytest.mark.parametrize("name", HOSTS)
def test_the_model_is_sent_a_pinned_memory_and_one_that_the_prompt_brought_up(machine, name):
    host = HOSTS[name]
    program, project = installed(host.program), machine.home / "a project"
    machine.run(["git", "init", "-q", project])
    for path, text in host.files.items():
        machine.save(path, text)
    machine.pail("setup", name.split()[0], "--capture")
    # Both are older than all that the brief has room for.
    machine.pail("remember", PINNED, "--pin", "--at", "2020-01-01", cwd=project)
    machine.pail("remember", STAGING, "--at", "2020-01-02", cwd=project)
    fillers = "".join(json.dumps({"text": f"Filler number {n} of the newer notes"}) + "\n" for n in range(600))
    machine.pail("remember", "--batch", "-", stdin=fillers.encode(), cwd=project)

    commands = [[program, *host.asking, ASKED], [program, *host.going_on, ASKED]]
    first, second = (
        max(run["requests"], key=lambda r: len(str(r))) for run in offline(machine, commands, project, host.env)
    )

    assert PINNED in after(BRIEF_HEADING, first)
    assert STAGING in after(PROMPT_HEADING, first)
    assert str(second).count(STAGING) == 1, "it is neither lost nor repeated when the conversation goes on"
    assert "memory_query" in str(first), "the MCP server"
    assert "Long-term memory that lasts" in str(first) or "pail/SKILL.md" in str(first), "the skill"
    turns = machine.pail("list", "--kind", "turn", "--format", "value", cwd=project).out.splitlines()
    # `opencode run` puts quotes around its argument.
    assert sorted(turn.replace('"', "") for turn in turns) == [f"Assistant: {REPLY}", f"User: {ASKED}"]


def test_a_correction_goes_through_codex_with_nobody_to_approve_it(machine):
    host = HOSTS["codex"]
    program = installed(host.program)
    for path, text in host.files.items():
        machine.save(path, text)
    machine.pail("setup", "codex")
    machine.memory().remember(text=STAGING, id="staging")
    arguments = json.dumps({"id": "staging", "instruction": "The staging database listens on port 6000"})
    call = json.dumps({"namespace": "mcp__pail", "name": "memory_update", "arguments": arguments})
    command = [program, *host.asking, "--skip-git-repo-check", "it moved"]
    [run] = offline(machine, [command], machine.home, {offline_model.CALL: call})
    assert [one.value[-4:] for one in machine.memory().recall()] == ["6000"], run["err"]


def test_what_the_person_typed_is_pinned_in_one_call_and_the_rest_waits(machine):
    host = HOSTS["claude-code"]
    program, project = installed(host.program), machine.home / "a project"
    machine.run(["git", "init", "-q", project])
    machine.pail("setup", "claude-code")
    asking = [program, "--allowedTools", "mcp__pail__memory_add", "--output-format", "stream-json", "--verbose", "-p"]
    commands = [[*asking, "remember: never push to main"], [*asking, "hello"]]
    _, second = offline(machine, commands, project, host.env | {"ENABLE_TOOL_SEARCH": "false"})

    (pinned,) = map(json.loads, machine.pail("--json", "pin", cwd=project).out.splitlines())
    assert (pinned["value"], pinned["via"]) == ("Never push to main.", "mcp:claude-code")
    (waiting,) = map(json.loads, machine.pail("--json", "pending", "list", cwd=project).out.splitlines())
    assert (waiting["proposes"], waiting["value"]) == ("pin", offline_model.PAGE)
    assert "pail pin --remove" in second["out"] and "waiting for your review: 1" in second["out"]
