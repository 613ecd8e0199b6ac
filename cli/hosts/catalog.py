"""Where each host keeps its settings, and what Pail adds to them."""

import json
import os
import shlex
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

from pail.cli.hosts.events import EVENTS, REPLY
from pail.cli.hosts.parts import MARK, Hooks, OwnFile, Server
from pail.store.system.folders import xdg_folder

JSON, JSONC, TOML = "JSON", "JSON with comments", "TOML"
# Longer than the hook's own deadline, so that it ends by itself.
HOOK_TIMEOUT_S = 15
# Codex starts a server with few variables, and Gemini without those that look secret. Pail's hooks get them all.
_SECRETS = ("PAIL_EMBED_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_VARIABLES = (
    "PAIL_STORE", "PAIL_AGENT", "PAIL_EMBEDDER", "PAIL_EMBED_DIR", "PAIL_EMBED_URL",
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME",
)  # fmt: skip
_FOR_BUCKETS = ("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "GOOGLE_APPLICATION_CREDENTIALS")
# Cursor starts the user's servers outside the project, whose memory is found from the working directory.
_IN_WORKSPACE = ("/bin/sh", "-c", 'cd "$0" 2>/dev/null; exec "$@"', "${workspaceFolder}")


class SetupOptions(NamedTuple):
    """`flags` go to every command that is registered. `needs_secrets` is for a store or model that is remote."""

    flags: tuple[str, ...] = ()
    capture: bool = False
    needs_secrets: bool = False

    def words(self, *arguments: str) -> list[str]:
        return [*program(), *arguments, *self.flags]

    def hook(self, host: str) -> list[str]:
        return self.words("hook", host, *["--capture"] * self.capture)


class Place(NamedTuple):
    path: str
    part: Server | Hooks | OwnFile
    syntax: str = ""


class Host(NamedTuple):
    programs: tuple[str, ...]
    folder: str
    places: list[Place]
    next_step: str


def program() -> list[str]:
    """This Pail, by absolute path. A link is not followed, since an upgrade may move what it points to."""
    if os.path.basename(sys.argv[0]) == "pail":
        return [os.path.abspath(sys.argv[0])]
    # Without -P, a folder named pail in whatever repository the host is in would be run.
    return [sys.executable, "-P", "-m", "pail"]


def _folder(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def _template(name: str) -> str:
    return files("pail.cli.hosts").joinpath(name).read_text("utf-8").replace("{{mark}}", MARK)


def _skill(folder: str, options: SetupOptions) -> Place:
    text = _template("skill.md").replace("{{pail}}", shlex.join(options.words()))
    return Place(os.path.join(folder, "skills", "pail", "SKILL.md"), OwnFile("skill", text))


def _command(words: list[str]) -> dict[str, Any]:
    return {"command": words[0], "args": words[1:]}


def _events(host: str, options: SetupOptions) -> list[str]:
    return [name for name, moment in EVENTS[host].items() if options.capture or moment != REPLY]


def _grouped_hooks(host: str, options: SetupOptions, **settings: Any) -> dict[str, dict[str, Any]]:
    handler = {"type": "command", "command": shlex.join(options.hook(host)), "timeout": HOOK_TIMEOUT_S, **settings}
    return {event: {"hooks": [handler]} for event in _events(host, options)}


def _claude_code(options: SetupOptions) -> Host:
    folder = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    server = Server("mcpServers", {"type": "stdio", **_command(options.words("mcp", "--with-hooks"))})
    places = [
        Place(os.path.join(_folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json"), server, JSON),
        Place(os.path.join(folder, "settings.json"), Hooks(_grouped_hooks("claude-code", options)), JSON),
        _skill(folder, options),
    ]
    return Host(("claude",), folder, places, "start Claude Code anew")


def _codex(options: SetupOptions) -> Host:
    folder = _folder("CODEX_HOME", "~/.codex")
    passed = [*_VARIABLES, *((*_SECRETS, *_FOR_BUCKETS) if options.needs_secrets else ())]
    server = Server("mcp_servers", {**_command(options.words("mcp", "--with-hooks")), "env_vars": passed})
    places = [
        Place(os.path.join(folder, "config.toml"), server, TOML),
        Place(os.path.join(folder, "hooks.json"), Hooks(_grouped_hooks("codex", options)), JSON),
        _skill(folder, options),
    ]
    return Host(("codex",), folder, places, "start Codex and trust Pail's hooks in /hooks; it skips them until then")


def _gemini(options: SetupOptions) -> Host:
    folder = os.path.join(_folder("GEMINI_CLI_HOME", "~"), ".gemini")
    secrets = {name: f"${name}" for name in _SECRETS if options.needs_secrets and name in os.environ}
    server = Server(
        "mcpServers", _command(options.words("mcp", "--with-hooks")) | ({"env": secrets} if secrets else {})
    )
    entries = _grouped_hooks("gemini", options, name="pail", timeout=1000 * HOOK_TIMEOUT_S)
    # Unless the user asked for it, this event comes before every request, whether or not anything is then compacted.
    entries["PreCompress"] = {"matcher": "manual", **entries["PreCompress"]}
    settings = os.path.join(folder, "settings.json")
    places = [Place(settings, server, JSONC), Place(settings, Hooks(entries), JSONC), _skill(folder, options)]
    return Host(("gemini",), folder, places, "start Gemini CLI anew, in a folder that it trusts")


def _cursor(options: SetupOptions) -> Host:
    folder = os.path.expanduser("~/.cursor")
    server = Server("mcpServers", _command([*_IN_WORKSPACE, *options.words("mcp", "--with-hooks")]), _IN_WORKSPACE)
    handler = {"command": shlex.join(options.hook("cursor")), "timeout": HOOK_TIMEOUT_S}
    hooks = Hooks(dict.fromkeys(_events("cursor", options), handler), {"version": 1})
    places = [
        Place(os.path.join(folder, "mcp.json"), server, JSONC),
        Place(os.path.join(folder, "hooks.json"), hooks, JSONC),
        _skill(folder, options),
    ]
    return Host(("cursor", "cursor-agent"), folder, places, "start Cursor anew")


def _opencode(options: SetupOptions) -> Host:
    folder = os.path.join(xdg_folder("XDG_CONFIG_HOME", "~/.config"), "opencode")
    # It reads both files. Pail's entry stays in the one that has it.
    plain, commented = (os.path.join(folder, name) for name in ("opencode.json", "opencode.jsonc"))
    settings = plain if os.path.exists(plain) or not os.path.exists(commented) else commented
    plugin = _template("opencode.js").replace('["{{hook}}"]', json.dumps(options.hook("opencode")))
    places = [
        Place(settings, Server("mcp", {"type": "local", "command": options.words("mcp", "--with-hooks")}), JSONC),
        Place(os.path.join(folder, "plugins", "pail.js"), OwnFile("hooks", plugin)),
        _skill(folder, options),
    ]
    return Host(("opencode", "opencode2"), folder, places, "start opencode anew")


HOSTS: dict[str, Callable[[SetupOptions], Host]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "cursor": _cursor,
    "opencode": _opencode,
}
