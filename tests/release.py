"""The last release, taken from git history, for tests of the stores that it writes."""

import io
import subprocess
import tarfile

import pytest

from tests.conftest import ROOT, Pail

RELEASE_COMMIT = "0ea2bc6"


@pytest.fixture(scope="session")
def release_code(tmp_path_factory):
    """The folder to put on PYTHONPATH."""
    try:
        paths = (".pkg", "cli", "format", "store", "man")
        archive = subprocess.run(["git", "archive", RELEASE_COMMIT, *paths], cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"the release ({RELEASE_COMMIT}) is not in this checkout's git history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="tar")
    return folder / ".pkg"


@pytest.fixture
def release(store, release_code):
    """Runs the release's command on the test's store, which is in format 1 until today's code writes to it."""
    (store / "pail.json").write_text('{"format": 1}\n')
    return Pail(store, {"PYTHONPATH": str(release_code)})
