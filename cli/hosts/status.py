"""Whether a host is on this machine, and whether what Pail added to it works."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pail.cli.hosts.catalog import HOOK_TIMEOUT_S, HOSTS, Place, SetupOptions
from pail.cli.hosts.editing import parsed, read
from pail.cli.hosts.events import EVENTS, START
from pail.cli.hosts.parts import SHELL, Hooks, OwnFile, Settings
from pail.format.errors import Refused

WORKS, BROKEN, NOT_SET_UP, NOT_FOUND = "works", "broken", "not set up", "not found"
OLDEST_OPENCODE = (1, 18, 29)  # The first that loads a plugin which serves version 2 as well.


class Status(NamedTuple):
    host: str
    state: str
    problems: list[str]
    remarks: list[str]  # It works in spite of these.


def status(name: str) -> Status:
    host = HOSTS[name](SetupOptions())
    commands: dict[str, list[str]] = {}
    by_part: dict[str, Settings] = {}
    problems: list[str] = []
    for place in host.places:
        try:
            text = read(place.path)
            own = {} if isinstance(place.part, OwnFile) else parsed(text, place.syntax)
        except Refused as error:
            problems.append(f"{place.path}: {error.message}")
            continue
        if words := _registered(place, text, own):
            commands[place.part.name] = words
            by_part[place.part.name] = own
            problems += _switched_off(place.path, own)
            if name == "codex" and isinstance(place.part, Hooks):
                problems += _untrusted(place.part, by_part)
    is_on_path = any(map(shutil.which, host.programs))
    if not commands and not problems:
        return Status(name, NOT_SET_UP if is_on_path or os.path.isdir(host.folder) else NOT_FOUND, [], [])
    remarks = [] if is_on_path else [f"Pail is set up for it, but {host.programs[0]} is not on the PATH"]
    if name == "opencode" and is_on_path:
        problems += _too_old(host.programs)
    if missing := [place.part.name for place in host.places if place.part.name not in commands]:
        problems.append(f"no {' or '.join(missing)}; run `pail setup {name}`")
    if gone := [words[0] for part, words in commands.items() if part != "skill" and not shutil.which(words[0])]:
        problems.append(f"{gone[0]} is gone; run `pail setup {name}`")
    elif commands.get("hooks", [""])[0] == SHELL:
        remarks.append("the start hook is your own command line, and was not tried")
    elif "hooks" in commands:
        gave_brief, warnings = _trial(name, commands["hooks"])
        (remarks if gave_brief else problems).extend(warnings)
    # The other hosts also come as apps and as editors' extensions, which put nothing on the PATH.
    state = BROKEN if problems else NOT_FOUND if name == "opencode" and not is_on_path else WORKS
    return Status(name, state, list(dict.fromkeys(problems)), remarks)


def _registered(place: Place, text: str, settings: Settings) -> list[str]:
    """The command line that the part runs. A skill runs none, and stands for itself."""
    if not isinstance(place.part, OwnFile):
        return place.part.command(settings)
    if place.part.name == "skill":
        return [place.path] if text else []
    with suppress(ValueError):
        if line := re.search(r"^const HOOK = (\[.+\])$", text, re.MULTILINE):
            return list(map(str, json.loads(line[1])))
    return []


def _at(settings: object, *path: str) -> object:
    for key in path:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _switched_off(path: str, settings: Settings) -> Iterator[str]:
    hooks_on = (_at(settings, "hooksConfig", "enabled"), _at(settings, "features", "hooks"))
    if settings.get("disableAllHooks") is True or False in hooks_on:
        yield f"hooks are turned off in {path}"
    if False in (_at(settings, "mcp_servers", "pail", "enabled"), _at(settings, "mcp", "pail", "enabled")):
        yield f"the MCP server is turned off in {path}"


def _untrusted(hooks: Hooks, by_part: dict[str, Settings]) -> Iterator[str]:
    """Codex notes each trusted hook beside its servers, as PATH:EVENT:GROUP:HANDLER."""
    state = _at(by_part.get("MCP server"), "hooks", "state")
    trusted = [key.replace("_", "") for key in state] if isinstance(state, dict) else []
    for event, group, handler in hooks.positions(by_part["hooks"]):
        if not any(key.endswith(f"hooks.json:{event.lower()}:{group}:{handler}") for key in trusted):
            yield "Codex skips the hooks until you trust them in /hooks"


def _too_old(programs: tuple[str, ...]) -> Iterator[str]:
    program = next(filter(shutil.which, programs))
    try:
        done = subprocess.run([program, "--version"], input=b"", capture_output=True, timeout=HOOK_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        yield f"{program} does not run: {error}"
        return
    version = re.search(r"([1-9]\d*)\.(\d+)\.(\d+)", done.stdout.decode(errors="replace"))
    if version and tuple(map(int, version.groups())) < OLDEST_OPENCODE:
        yield f"Pail's plugin needs {'.'.join(map(str, OLDEST_OPENCODE))} or later, and this is {version[0]}"


def _trial(host: str, words: list[str]) -> tuple[bool, list[str]]:
    """Run the start hook as the host would: whether it gave a brief, and what it complained of."""
    event = {"hook_event_name": next(name for name, moment in EVENTS[host].items() if moment == START)}
    try:
        done = subprocess.run(words, input=json.dumps(event).encode(), capture_output=True, timeout=HOOK_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, [f"the start hook failed: {error}"]
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    said = [line.removeprefix("pail: ").removeprefix("warning: ") for line in lines]
    if done.returncode or not re.search(rb"additional(Context|_context)", done.stdout):
        return False, [f"the start hook gave no brief: {''.join(said[-1:])}"]
    return True, said
