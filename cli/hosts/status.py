"""Whether a host is on this machine, and whether what Pail added to it works. The host itself is never run."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pail.cli.hosts.catalog import HOOK_TIMEOUT_S, HOSTS, Place, Wishes
from pail.cli.hosts.editing import parsed, read
from pail.cli.hosts.events import EVENTS, START
from pail.cli.hosts.parts import OwnFile, Settings
from pail.format.errors import Refused

WORKS, BROKEN, NOT_SET_UP, NOT_FOUND = "works", "broken", "not set up", "not found"


class Status(NamedTuple):
    host: str
    state: str
    problems: list[str]


def status(name: str) -> Status:
    host = HOSTS[name](Wishes())
    commands: dict[str, list[str]] = {}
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
            problems += _switched_off(name, place, own)
    if not commands and not problems:
        is_present = os.path.isdir(host.folder) or any(map(shutil.which, host.programs))
        return Status(name, NOT_SET_UP if is_present else NOT_FOUND, [])
    if missing := [place.part.name for place in host.places if place.part.name not in commands]:
        problems.append(f"no {' or '.join(missing)}; run `pail setup {name}`")
    if gone := [words[0] for part, words in commands.items() if part != "skill" and not shutil.which(words[0])]:
        problems.append(f"{gone[0]} is gone; run `pail setup {name}`")
    elif "hooks" in commands:
        problems += _trial(name, commands["hooks"])
    return Status(name, BROKEN if problems else WORKS, list(dict.fromkeys(problems)))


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


def _switched_off(host: str, place: Place, settings: Settings) -> Iterator[str]:
    def at(*path: str) -> object:
        found: object = settings
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    if at("disableAllHooks") is True or False in (at("hooksConfig", "enabled"), at("features", "hooks")):
        yield f"hooks are turned off in {place.path}"
    if False in (at("mcp_servers", "pail", "enabled"), at("mcp", "pail", "enabled")):
        yield f"the MCP server is turned off in {place.path}"
    if host == "codex" and place.part.name != "hooks" and "hooks.json:session_start" not in str(at("hooks", "state")):
        yield "Codex skips the hooks until you trust them in /hooks"


def _trial(host: str, words: list[str]) -> Iterator[str]:
    """Run the start hook as the host would."""
    event = {"hook_event_name": next(name for name, moment in EVENTS[host].items() if moment == START)}
    try:
        done = subprocess.run(words, input=json.dumps(event).encode(), capture_output=True, timeout=HOOK_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        yield f"the start hook failed: {error}"
        return
    if done.returncode or not re.search(rb"additional(Context|_context)", done.stdout):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        yield f"the start hook gave no brief: {said.removeprefix('pail: ').removeprefix('warning: ')}"
