import os
import subprocess
import sys
from pathlib import Path

import pytest

from pail import Memory


class Machine:
    """A scratch home folder and an empty environment, with Pail installed at a path that needs quoting."""

    def __init__(self, folder):
        self.home = folder / "Åse's home"
        self.program = self.home / "my tools" / "pail"
        self.program.parent.mkdir(parents=True)
        # Hosts pass few variables on, so the script itself knows where the code under test is.
        code = str(Path(sys.modules["pail"].__file__).parent.parent)
        self.program.write_text(
            f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {code!r})\nfrom pail.__main__ import main\nmain()\n"
        )
        self.program.chmod(0o755)
        self.env = {"HOME": str(self.home), "PATH": os.defpath, "PAIL_EMBEDDER": "none", "HF_HUB_OFFLINE": "1"}

    def run(self, command, *, code=0, stdin=b"", cwd=None, env=None):
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=cwd or self.home, env=self.env | (env or {}), timeout=300
        )
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        assert code is None or done.returncode == code, (done.returncode, done.out, done.err)
        return done

    def pail(self, *arguments, **options):
        return self.run([self.program, *arguments], **options)

    def save(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def files(self):
        """All but Pail's own program, store, cache and config."""
        paths = (path.relative_to(self.home) for path in self.home.rglob("*") if path.is_file())
        return {
            str(p): (self.home / p).read_bytes() for p in paths if "pail" not in p.parts[1:3] or "skills" in p.parts
        }

    def memory(self):
        return Memory.init(self.home / ".local" / "share" / "pail")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
