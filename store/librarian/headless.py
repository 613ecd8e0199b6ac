"""Running a program in an empty folder, so that neither a process nor a file of it outlives the call."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from pail.store.system.cache import cache_root, make_private

MAX_OUTPUT_BYTES = 1 << 20


class Finished(NamedTuple):
    status: int
    out: str
    err: str


class Scratch(NamedTuple):
    folder: str  # The working folder.
    temp: str
    timeout_s: float

    def run(self, command: Sequence[str], env: Mapping[str, str], stdin: str = "") -> Finished:
        """Raises `subprocess.TimeoutExpired` or `OSError`."""
        env = {**os.environ, **env, "PWD": self.folder, "TMPDIR": self.temp, "NO_COLOR": "1"}
        # Files, since a child that kept a pipe open would keep us waiting.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(stdin.encode())
            given.seek(0)
            process = subprocess.Popen(
                command, stdin=given, stdout=out, stderr=err, cwd=self.folder, env=env, start_new_session=True
            )
            try:
                status = process.wait(self.timeout_s)
            finally:
                with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            out.seek(0)
            err.seek(0)
            return Finished(status, *(file.read(MAX_OUTPUT_BYTES).decode(errors="replace") for file in (out, err)))


@contextmanager
def scratch(timeout_s: float) -> Iterator[Scratch]:
    # Hosts read settings from the folders above their own, and anyone can write to /tmp.
    with suppress(OSError):
        make_private(cache_root())
    parent = cache_root() if os.access(cache_root(), os.W_OK) else None
    with _signals_unwind(), TemporaryDirectory(prefix="host-", dir=parent, ignore_cleanup_errors=True) as temp:
        os.mkdir(folder := os.path.join(temp, "pail-maintain"))
        yield Scratch(folder, temp, timeout_s)


@contextmanager
def _signals_unwind() -> Iterator[None]:
    """Signals that would end Python on the spot raise instead, as Ctrl-C does. Only the main thread can arrange it."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    fatal = (signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    taken = [number for number in fatal if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
