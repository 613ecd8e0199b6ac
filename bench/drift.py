"""Drift on real code: notes on an old release of a project, read at a much later one.

    python -m bench.drift FOLDER

FOLDER holds each release of `RELEASES` unpacked, as `flask-0.12.5/`: wheels from PyPI, and tarballs from npm.
The notes and their labels in drift_notes.tsv are model-written.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pail import Memory

RELEASES = {"flask": ("0.12.5", "3.1.0"), "express": ("3.4.8", "5.1.0"), "axios": ("0.18.0", "1.7.9")}


def commit(repository: Path, release: Path) -> None:
    git = ["git", "-C", str(repository), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    subprocess.run([*git, "rm", "-rq", "--ignore-unmatch", "."], check=True)
    shutil.copytree(release, repository, dirs_exist_ok=True)
    subprocess.run([*git, "add", "-Af"], check=True)
    subprocess.run([*git, "commit", "-qm", release.name], check=True)


def main(folder: Path) -> None:
    rows = [line.split("\t") for line in Path(__file__).with_name("drift_notes.tsv").read_text().splitlines()]
    notes, drifted, too_early = Counter(label for _, label, _ in rows), Counter[str](), 0
    for project, (old, new) in RELEASES.items():
        labels = {text: label for name, label, text in rows if name == project}
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["git", "init", "-q", repository := Path(scratch, project)], check=True)
            commit(repository, folder / f"{project}-{old}")
            memory = Memory.init(Path(scratch, "store"), embedder="none", directory=repository)
            for text in labels:
                memory.remember(text=text)
            too_early += sum(bool(belief.drift) for belief in memory.list())
            commit(repository, folder / f"{project}-{new}")
            for belief in memory.list():
                drifted[label := labels[str(belief.value)]] += bool(belief.drift)
                if bool(belief.drift) != (label == "gone"):
                    print(f"wrong: {project}: {belief.value} {belief.drift}")
    print(f"drift on {drifted['gone']} of {notes['gone']} notes that name something gone,", end=" ")
    print(f"on {drifted['holds']} of {notes['holds']} others, and on {too_early} at the old release")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
