"""Waiting for several slow things at once."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

# Enough for a WAL that is about to be merged.
MAX_THREADS = 32
_WAKE_EVERY_S = 0.2

_T = TypeVar("_T")


def run(jobs: Sequence[Callable[[], _T]]) -> list[_T]:
    """The result of each job, or the error of the first that failed.

    After one failure no more jobs start, so a silent server is waited for once.
    """
    if len(jobs) <= 1:
        return [job() for job in jobs]
    waiting = deque(enumerate(jobs))
    results: list[Any] = [None] * len(jobs)
    errors: dict[int, BaseException] = {}

    def work() -> None:
        with suppress(IndexError):
            while not errors:
                number, job = waiting.popleft()
                try:
                    results[number] = job()
                except BaseException as error:
                    errors[number] = error

    # Unlike an executor's threads, these do not delay the exit after Ctrl-C.
    threads = [threading.Thread(target=work, daemon=True) for _ in jobs[:MAX_THREADS]]
    try:
        with suppress(RuntimeError):  # The process may have no more threads.
            for thread in threads:
                thread.start()
        for thread in threads:
            # A Ctrl-C that comes just as a wait begins does not interrupt it, and is acted on only when it ends.
            while thread.is_alive():
                thread.join(_WAKE_EVERY_S)
        work()  # Anything is left only if no thread started.
    finally:
        waiting.clear()
    if errors:
        raise errors[min(errors)]
    return results
