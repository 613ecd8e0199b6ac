"""Adding a part to its file, or taking it out. A file that cannot be changed safely is left as it is."""

import json
import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from tomlkit.exceptions import TOMLKitError

from pail.cli.hosts import jsonc, toml
from pail.cli.hosts.catalog import JSON, JSONC, TOML, Place
from pail.cli.hosts.parts import MARK, Hooks, OwnFile, Settings
from pail.format.errors import Refused
from pail.store.system.config import config_path, user_config
from pail.store.system.whole_files import replacing

ADDED, UPDATED, REMOVED, UNCHANGED, KEPT, FAILED = "added", "updated", "removed", "unchanged", "kept", "failed"
_PARSERS: dict[str, Callable[[str], Any]] = {JSON: json.loads, JSONC: jsonc.loads, TOML: tomllib.loads}
_BOM = "\ufeff"


class Step(NamedTuple):
    """What became of one part. `by_hand` is what the user can add to a file that was left alone."""

    part: str
    path: str
    change: str
    cause: str = ""
    by_hand: str = ""


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise Refused("it is not UTF-8 text") from None
    except OSError as error:
        raise Refused(f"it cannot be read ({error.strerror})") from None


def parsed(text: str, syntax: str) -> Settings:
    text = text.removeprefix(_BOM)
    try:
        settings = _PARSERS[syntax](text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Refused(f"it is not valid {syntax} ({error})") from None
    if not isinstance(settings, dict):
        raise Refused("it does not hold an object")
    return settings


def _rewritten(text: str, syntax: str, new: Settings) -> str:
    body = text.removeprefix(_BOM)
    with suppress(Refused, TOMLKitError, ValueError):
        result = toml.rewritten(body, new) if syntax == TOML else jsonc.rewritten(body if body.strip() else "{}\n", new)
        if _without_empty(parsed(result, syntax)) == _without_empty(new):
            return _BOM * text.startswith(_BOM) + result
    raise Refused("it is laid out in a way that Pail cannot edit")


def _without_empty(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value != {}}


def _write(path: str, text: str) -> None:
    """Through a link, and with the file's permissions. A file that nothing is left of is deleted."""
    target = os.path.realpath(path)
    try:
        if os.path.exists(target) and not os.access(target, os.W_OK):
            raise Refused("it is read-only")
        if text.strip() in ("", "{}") and not os.path.islink(path):
            os.unlink(path)
            return
        os.makedirs(os.path.dirname(target), exist_ok=True)
        status = os.stat(target) if os.path.exists(target) else None
        with replacing(target, durable=True) as file:
            if status is None:
                os.fchmod(file.fileno(), 0o600)  # Hosts put credentials in these files.
            else:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), status.st_uid, status.st_gid)
            file.write(text.encode(errors="surrogateescape"))
    except OSError as error:
        raise Refused(f"it cannot be written ({error.strerror})") from None


def apply(place: Place, *, remove: bool, dry_run: bool) -> Step:
    path, part, syntax = place
    wrapped: list[str] = []
    try:
        text = read(path)
        if isinstance(part, OwnFile):
            if text and MARK not in text:
                return Step(part.name, path, KEPT, "it was written by someone else")
            was_there, result = bool(text), "" if remove else part.text
        else:
            old = parsed(text, syntax)
            wrapped = part.wrapped(old) if isinstance(part, Hooks) else []
            new, without = deepcopy(old), deepcopy(old)
            part.remove(without)
            if not remove and (remark := part.add(new)):
                return Step(part.name, path, KEPT, remark)
            was_there, new = without != old, without if remove else new
            result = text if new == old else _rewritten(text, syntax, new)
        if result != text and not dry_run:
            _write(path, result)
            if remove and part.name == "skill":
                with suppress(OSError):
                    os.rmdir(os.path.dirname(path))
    except Refused as error:
        return Step(part.name, path, FAILED, error.message, "" if remove else _by_hand(place))
    cause = f"your own command line for {' and '.join(wrapped)} runs Pail, and stays as it is" if wrapped else ""
    if result == text:
        return Step(part.name, path, KEPT if wrapped else UNCHANGED, cause)
    return Step(part.name, path, REMOVED if remove else UPDATED if was_there else ADDED, cause)


def _by_hand(place: Place) -> str:
    if isinstance(place.part, OwnFile):
        return ""
    settings: Settings = {}
    place.part.add(settings)
    return _rewritten("", place.syntax, settings)


def turn_on_projects(*, dry_run: bool) -> Step:
    """A user who has turned them off keeps that choice."""
    name, path = "project memory", config_path()
    settings = user_config()
    if "projects" in settings:
        return (
            Step(name, path, UNCHANGED) if settings["projects"] else Step(name, path, KEPT, "it has projects = false")
        )
    try:
        result = _rewritten(read(path), TOML, {**settings, "projects": True})
        if not dry_run:
            _write(path, result)
    except Refused as error:
        return Step(name, path, FAILED, error.message, "projects = true\n")
    return Step(name, path, ADDED)
