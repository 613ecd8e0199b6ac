"""Real git repositories, and the memory that is in use in each."""

import os
import subprocess
from pathlib import Path

import pytest

from pail import Memory
from pail.store.system.config import PROJECTS_ON, config_path


@pytest.fixture
def git():
    def run(folder, *words):
        settings = ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always", "init.defaultBranch=main"]
        command = ["git", "-C", folder, *(word for one in settings for word in ("-c", one)), *words]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(command, capture_output=True, text=True, env=env | {"GIT_CONFIG_NOSYSTEM": "1"})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def repository(tmp_path, git):
    def make(name):
        (folder := tmp_path / name).mkdir(parents=True, exist_ok=True)
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", "start")
        return folder

    return make


@pytest.fixture
def switched_on():
    Path(config_path()).parent.mkdir(parents=True)
    Path(config_path()).write_text(PROJECTS_ON)


@pytest.fixture
def inside(monkeypatch, warnings):
    def open_in(folder, **options):
        monkeypatch.chdir(folder)
        return (Memory.init if "project" in options else Memory)(on_warning=warnings.append, **options)

    return open_in


@pytest.fixture
def held(inside):
    return lambda folder: [(belief.value, belief.store) for belief in inside(folder).list()]


@pytest.fixture
def shop(repository, switched_on, inside):
    """A repository with a team's memory."""
    inside(folder := repository("shop"), project=True)
    return folder
