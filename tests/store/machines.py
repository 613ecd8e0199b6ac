"""Other users and small disks, for tests of what ordinary machines do to a store."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from tests.conftest import ROOT

GROUP, ANA, BEN = 54_320, 54_321, 54_322  # In no passwd file.

# Another user may be unable to read Python's own files, so all that is needed is loaded first.
_BECOME = """
import os, sys, tempfile
from pail import Memory
from pail.format.errors import PailError
with tempfile.TemporaryDirectory() as folder:
    os.environ["XDG_CACHE_HOME"], cache = folder, os.environ["XDG_CACHE_HOME"]
    warm = Memory.init(folder + "/store")
    warm.remember("ana", "likes", "tea"), warm.compact(), warm.recall("tea"), warm.lint(), warm.stats()
    warm.forget("ana", "likes", "tea", purge=True), warm.remember_batch([{"text": "tea"}])
    os.environ["XDG_CACHE_HOME"] = cache
tempfile.tempdir = None
os.setgroups([]), os.setgid(%d), os.setuid(int(sys.argv[1])), os.umask(int(sys.argv[2]))
def failure(call):
    try:
        call()
    except PailError as error:
        return error
    raise AssertionError("it succeeded")
"""


@contextmanager
def open_folder():
    """A folder that every user can reach and write to."""
    if os.geteuid():
        pytest.skip("only root can act as other users")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def run_as(user, folder, code, umask=0o022):
    """Run Python in `folder` as a user who has a cache there."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / f"cache-{user}"), "TMPDIR": str(folder)}
    environment["PYTHONPATH"] = str(ROOT / ".pkg")
    command = [sys.executable, "-c", _BECOME % GROUP + dedent(code), str(user), str(umask)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@contextmanager
def small_disk(folder, size_kib):
    folder.mkdir(parents=True, exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size_kib}k", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, spare_kib=0):
    disk = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize - (spare_kib << 10)))


def notes(count, start=0):
    return [{"subject": f"p{n}", "predicate": "note", "value": f"tea number {n}"} for n in range(start, start + count)]
