"""The memory that agents keep for themselves, as Claude Code, Hermes and OpenClaw lay it out."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

_PAGE_TYPES = ("user", "feedback", "project", "reference")  # Claude Code's.
_ENTRY_MARK = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)  # Hermes's.
_OWN_FOLDER = re.compile(r"/\.claude/(agent-)?memory(-local)?/|/\.hermes/(profiles/[^/]+/)?memories/")
# A person may be called Claude, so that name alone proves nothing.
_MODEL = re.compile(r"(ai|llm|agent|assistant|model|chatgpt|codex)(:.*)?|(claude|gemini|gpt)(-.*| code| cli| ?\d.*)")


def page_type(fields: dict[str, Any]) -> str | None:
    """Of a page of Claude Code's memory. None for any other page."""
    nested = fields.get("metadata")
    given = (nested.get("type") if isinstance(nested, dict) else None) or fields.get("type")
    is_marked = isinstance(nested, dict) and nested.get("node_type") == "memory"
    is_page = is_marked or ("name" in fields and "description" in fields and given in _PAGE_TYPES)
    return given if is_page and isinstance(given, str) else None


def is_about_user(path: str) -> bool:
    stem = PurePath(path).stem
    return stem.lower() == "memory" or stem == "USER"


def entries(path: str, text: str) -> list[tuple[int, str]]:
    """Those between lines of §, each with its line's number. None in a page that is not laid out so."""
    parts = _ENTRY_MARK.split(text)
    found, line = [], 1
    for part in parts if len(parts) > 1 and is_about_user(path) else []:
        if part.strip():
            found.append((line + part[: -len(part.lstrip())].count("\n"), part.strip()))
        line += part.count("\n")
    return found


def names_a_model(fields: dict[str, Any]) -> bool:
    """Whether front matter says that no person wrote its page. OKF writes a person as `human:ana`."""
    fields = {key.lower().replace("-", "_"): value for key, value in fields.items()}
    generated = fields.get("generated")
    maker = generated.get("by") if isinstance(generated, dict) else fields.get("generated_by")
    if isinstance(maker, str) and not maker.lower().startswith("human"):
        return True
    authors = (str(fields.get(key)).lower() for key in ("author", "created_by", "written_by"))
    return str(fields.get("ai_generated")).lower() in ("true", "yes") or any(map(_MODEL.fullmatch, authors))


def is_in_own_folder(file: str) -> bool:
    """By where it lies. OpenClaw's workspace, and Hermes's home, are wherever a SOUL.md is."""
    path = PurePath(os.path.abspath(file))
    if _OWN_FOLDER.search(str(path)) or project_slug(file):
        return True
    homes = [folder.parent for folder in path.parents if folder.name in ("memory", "memories")]
    return any(os.path.isfile(home / "SOUL.md") for home in (path.parent, *homes))


def project_slug(file: str) -> str | None:
    """Of a file in Claude Code's `projects/-home-ana-shop/memory`, the part that names the project."""
    found = re.search(r"/projects/(-[A-Za-z0-9-]*)/memory(/|$)", os.path.abspath(file))
    return found[1] if found else None


def folders_named(slug: str, parent: str = os.sep) -> Iterator[str]:
    """The folders that a slug may stand for: it has a hyphen for every sign but letters and digits."""
    if slug in ("", "-"):
        yield parent
        return
    try:
        names = os.listdir(parent)
    except OSError:
        return
    for name in names:
        start = "-" + re.sub(r"[^A-Za-z0-9]", "-", name)
        if (slug + "-").startswith(start + "-") and os.path.isdir(path := os.path.join(parent, name)):
            yield from folders_named(slug[len(start) :], path)
