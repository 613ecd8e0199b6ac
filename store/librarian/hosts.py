"""Asking an agent host's own model, under the user's login, with the host's tools, hooks and MCP servers off."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from pail.format.errors import Unavailable, excerpt
from pail.format.secrets import find_secret
from pail.store.librarian.headless import Scratch, scratch
from pail.store.librarian.models import HOST_PREFIX, timeout_s
from pail.store.librarian.prompt import as_json

DEFAULT_TIMEOUT_S = 300
MAX_COMPLAINT_CHARS = 300
_ROLE = "You answer the question that you are given, and use no tools."
_CODEX_FEATURES = (
    "hooks", "plugins", "apps", "memories", "daemon_auto_start", "unbounded_connection_retries", "shell_snapshot",
    "shell_tool", "unified_exec", "view_image", "image_generation", "browser_use", "computer_use", "multi_agent",
    "goals", "sleep_tool", "tool_suggest",
)  # fmt: skip


class _Call:
    """One question to a host, which may take more than one command."""

    def __init__(self, path: str, place: Scratch) -> None:
        self.path, self.place, self.program = path, place, os.path.basename(path)

    def run(self, arguments: Sequence[str], env: Mapping[str, str] = {}, stdin: str = "") -> str:
        try:
            done = self.place.run([self.path, *arguments], env, stdin)
        except subprocess.TimeoutExpired:
            raise self._failed(f"gave no answer in {self.place.timeout_s:g} s", "raise PAIL_MODEL_TIMEOUT") from None
        except OSError as error:
            raise self._failed(f"could not be started: {error.strerror}") from None
        if done.status:
            said = " ".join("".join(c if c.isprintable() else " " for c in f"{done.err} {done.out}").split())
            said = "" if find_secret(said) else said[-MAX_COMPLAINT_CHARS:].rstrip(".")
            raise self._failed(f"ended with status {done.status}" + (f": {said}" if said else ""))
        return done.out

    def server_names(self, arguments: Sequence[str], env: Mapping[str, str], find: Callable[[Any], Any]) -> list[str]:
        """For a host that has no switch for all its MCP servers, and must be told of each."""
        try:
            return list(find(orjson.loads(self.run(arguments, env))))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failed("did not list its MCP servers, so they cannot be turned off") from None

    def _failed(self, cause: str, *hints: str) -> Unavailable:
        check = f"run `{self.program}` to see that it is logged in and up to date"
        return Unavailable(f"{self.program} {cause}", ", or ".join([*hints, check]), "host_failed")


def _claude_code(call: _Call, prompt: str) -> str:
    # Not --bare, which also ignores the user's login.
    off = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--settings", as_json({"disableAllHooks": True})]
    return call.run(["--print", *off, "--no-session-persistence", "--system-prompt", _ROLE], stdin=prompt)


def _codex(call: _Call, prompt: str) -> str:
    # Not --ignore-user-config, which also drops the user's provider. And --disable refuses a feature that it lacks.
    settings = [f"features.{name}=false" for name in _CODEX_FEATURES]
    settings += ['web_search="disabled"', "notify=[]", "project_doc_max_bytes=0", "skills.include_instructions=false"]
    settings += ["tools.experimental_request_user_input.enabled=false", "tools.update_plan.enabled=false"]
    off = [part for setting in settings for part in ("-c", setting)]
    names = call.server_names(["mcp", "list", "--json", *off], {}, lambda listed: (one["name"] for one in listed))
    off += ["-c", "mcp_servers={" + ",".join(f"{as_json(name)}={{enabled=false}}" for name in names) + "}"]
    return call.run(["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", *off, "-"], stdin=prompt)


def _gemini(call: _Call, prompt: str) -> str:
    # No flag turns hooks or tools off. A folder's settings do, if the folder is trusted before they are read.
    settings = {"hooksConfig": {"enabled": False}, "tools": {"core": []}, "skills": {"enabled": False}}
    path = Path(call.place.folder, ".gemini", "settings.json")
    path.parent.mkdir()
    path.write_text(as_json(settings))
    off = ["--extensions", "none", "--allowed-mcp-server-names", "none-for-pail", "--approval-mode", "default"]
    try:
        return call.run([*off, "--output-format", "text"], {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, prompt)
    finally:
        _remove_gemini_chats(call.place.folder)


def _remove_gemini_chats(folder: str) -> None:
    """It saves every conversation, where no purge would reach, in a folder that names the working folder."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    for mark in [*home.glob("tmp/*/.project_root"), *home.glob("history/*/.project_root")]:
        with suppress(OSError, ValueError):
            if os.path.samefile(mark.read_text().strip(), folder):
                shutil.rmtree(mark.parent)


def _opencode(call: _Call, prompt: str) -> str:
    env = {"OPENCODE_DB": ":memory:", "OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    names = call.server_names(["debug", "config", "--pure"], env, lambda config: config.get("mcp", ()))
    agent = {"mode": "primary", "prompt": _ROLE, "permission": {"*": "deny"}}
    config = {"mcp": {name: {"enabled": False} for name in names}, "agent": {"pail": agent}, "share": "disabled"}
    env["OPENCODE_CONFIG_CONTENT"] = as_json(config)
    # With no title, it would send the prompt a second time to get one.
    return call.run(["run", "--pure", "--agent", "pail", "--title", "pail maintain"], env, prompt)


_HOSTS = {
    "claude-code": ("claude", _claude_code),
    "codex": ("codex", _codex),
    "gemini": ("gemini", _gemini),
    "opencode": ("opencode", _opencode),
}


class Host:
    def __init__(self, name: str) -> None:
        if name not in _HOSTS:
            known = ", ".join(HOST_PREFIX + one for one in _HOSTS)
            raise Unavailable(f"{excerpt(name)} is not a host that Pail can ask", f"give one of {known}", "bad_model")
        program, self._ask = _HOSTS[name]
        if (path := shutil.which(program)) is None:
            hint = "install it, or add its folder to PATH, which is short under cron"
            raise Unavailable(f"the program {program} is not on the PATH", hint, "no_host")
        self._path, self._timeout_s = os.path.abspath(path), timeout_s(DEFAULT_TIMEOUT_S)

    def ask(self, prompt: str) -> str:
        with scratch(self._timeout_s) as place:
            return self._ask(_Call(self._path, place), prompt)
