"""Who writes to a team's memory: the name that git would put on a commit."""

import os


def git_author(folder: str) -> str | None:
    import subprocess

    if name := os.environ.get("GIT_AUTHOR_NAME"):
        return _printable(name)
    try:
        command = ["git", "-C", folder, "config", "user.name"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return _printable(done.stdout.decode(errors="replace"))


def _printable(name: str) -> str | None:
    return "".join(filter(str.isprintable, name)).strip() or None
