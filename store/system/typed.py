"""What the person typed lately: a file in the cache for each prompt, with salted hashes of its words and no text."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pail.format.hashing import digest
from pail.format.language.words import rough_stem, words
from pail.format.times import DAY_S, Time, to_seconds
from pail.store.system import cache, clock
from pail.store.system.whole_files import replacing

KEPT_S = 30 * 60
# A hook that has not run for this long is taken to be removed.
HOOK_IDLE_S = 14 * DAY_S
RUN_WORDS = 3
_SALT_BYTES, _HASH_BYTES = 16, 6


def _folder() -> str:
    return os.path.join(cache.cache_root(), "typed")


def _runs(said: Sequence[str], size: int) -> Iterator[str]:
    return (" ".join(said[at : at + size]) for at in range(len(said) - size + 1))


def _stems(text: str) -> Iterator[str]:
    return ("~" + rough_stem(word) for word in words(text))


def _hashes(salt: bytes, parts: Iterable[str]) -> set[bytes]:
    return {digest(salt + part.encode(errors="replace"), _HASH_BYTES) for part in parts}


def _recent() -> list[str]:
    """The names of the files that still count. Each starts with the time of its prompt. The others are deleted."""
    now, recent = to_seconds(clock.now()), []
    for name in cache.names_in(_folder()):
        with suppress(OSError, ValueError):
            if 0 <= now - _time_of(name) < KEPT_S:
                recent.append(name)
            else:
                os.unlink(os.path.join(_folder(), name))
    return recent


def _time_of(name: str) -> float:
    return float(name.partition("-")[0])


def note(prompt: str) -> None:
    """A hook has run, and the person typed this, which may be nothing."""
    cache.make_private(_folder())
    os.utime(_folder())
    _recent()
    if said := words(prompt):
        salt = os.urandom(_SALT_BYTES)
        runs = (run for size in range(1, RUN_WORDS + 1) for run in _runs(said, size))
        name = f"{to_seconds(clock.now()):.6f}-{os.getpid()}"
        with replacing(os.path.join(_folder(), name), durable=False) as file:
            file.writelines([salt, *sorted(_hashes(salt, [*runs, *_stems(prompt)]))])


def is_heard() -> bool:
    """Whether a hook tells what the person types."""
    try:
        return time.time() - os.path.getmtime(_folder()) < HOOK_IDLE_S
    except OSError:
        return False


def has(text: str, names: str = "", after: Time | None = None) -> bool:
    """Whether one prompt since `after` has the words of `text` in their order, and those of `names` in some form."""
    if not (said := words(text)):
        return False
    wanted = [*_runs(said, min(RUN_WORDS, len(said))), *_stems(names)]
    for name in _recent():
        with suppress(OSError), open(os.path.join(_folder(), name), "rb") as file:
            salt, kept = file.read(_SALT_BYTES), set(iter(lambda: file.read(_HASH_BYTES), b""))
            if (after is None or _time_of(name) > to_seconds(after)) and _hashes(salt, wanted) <= kept:
                return True
    return False
