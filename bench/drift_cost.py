"""What anchors cost in a repository of 50,000 files: whole commands on one store, inside it and outside it, in turn.

python -m bench.drift_cost
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

FILES, NOTES, ROUNDS = 50_000, 20, 5


def run(folder: Path, *words: object, given: str = "") -> float:
    """Processor time in milliseconds, with that of git."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*map(str, words)], cwd=folder, input=given.encode(), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def path_of(number: int) -> str:
    return f"src/part{number % 500}/file{number}.py"


def note(number: int) -> str:
    return f"Billing calls handle_{number + 7} and then {path_of(number)}"


def main(scratch: Path) -> None:
    os.environ.update(PAIL_STORE=str(scratch / "store"), XDG_CACHE_HOME=str(scratch / "cache"), PAIL_EMBEDDER="none")
    repository, pail = scratch / "repository", (sys.executable, "-m", "pail")
    git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    run(scratch, *git, "init", "-q", repository)
    codes = (f"def handle_{number}(order):\n    return order\n" for number in range(FILES))
    files = "".join(f"M 644 inline {path_of(n)}\ndata {len(code)}\n{code}\n" for n, code in enumerate(codes))
    run(repository, *git, "fast-import", given=f"commit refs/heads/code\ncommitter b <b> 0 +0000\ndata 0\n{files}")
    run(repository, *git, "checkout", "-q", "code")
    run(repository, *pail, "init")
    notes = "".join(json.dumps({"text": note(number)}) + "\n" for number in range(NOTES))
    run(repository, *pail, "remember", "--batch", "-", given=notes)
    run(repository, *git, "rm", "-q", path_of(3), path_of(NOTES + 5))
    run(repository, *git, "commit", "-qm", "Remove a file and a name")

    def timed(task: str, folder: Path, turn: int) -> float:
        if task == "start hook":
            event = {"hook_event_name": "SessionStart", "session_id": f"{folder.name}{turn}", "cwd": str(folder)}
            return run(folder, *pail, "hook", "claude-code", given=json.dumps(event))
        return run(folder, *pail, *(("recall", "billing") if task == "search" else ("remember", note(100 + turn))))

    for task in ("start hook", "search", "write"):
        first, *pairs = [(timed(task, repository, turn), timed(task, scratch, turn)) for turn in range(ROUNDS + 1)]
        inside, outside = map(median, zip(*pairs, strict=True))
        print(f"{task}: {inside:.0f} ms against {outside:.0f}, {inside / outside:.2f} times; first {first[0]:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
