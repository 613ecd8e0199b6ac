"""Results go to stdout, as UTF-8 whatever the locale, and everything else to stderr. Stored text stays text."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import orjson

from pail.format.values import value_text

FORMATS = ("table", "tsv", "csv", "value", "markdown")
MAX_CELL_CHARS = 100
PROGRESS_EVERY_S = 0.2

Results = Iterable[Mapping[str, Any]]
Columns = Sequence[str]

# C0 and C1 controls, line separators, the marks that reorder text, and tag characters, which spell unseen text.
_CONTROLS = [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xE0000, 0xE0080)]


@cache
def _spelled_out(*, keep_layout: bool) -> dict[int, str]:
    return {code: ascii(chr(code))[1:-1] for code in _CONTROLS if not (keep_layout and chr(code) in "\n\t")}


@cache
def _spelled_out_in_json() -> dict[int, str]:
    units = {code: chr(code).encode("utf-16-be").hex(" ", 2) for code in _CONTROLS if code >= 127}
    return {code: "\\u" + text.replace(" ", "\\u") for code, text in units.items()}


def visible(text: str, *, keep_layout: bool = False) -> str:
    """Text with its control characters spelled out. `keep_layout` spares newlines and tabs."""
    if text.isprintable():
        return text
    return text.translate(_spelled_out(keep_layout=keep_layout))


def write(text: str) -> None:
    """Print data as it is, unless to a terminal."""
    sys.stdout.buffer.write((visible(text, keep_layout=True) if sys.stdout.isatty() else text).encode(errors="replace"))


def print_line(text: str) -> None:
    """Print one line for people."""
    sys.stdout.buffer.write(visible(text).encode(errors="replace") + b"\n")


def _json_line(result: object) -> bytes:
    line = orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE)
    if (line.isascii() and 127 not in line) or line[:-1].decode().isprintable():
        return line
    return line.decode().translate(_spelled_out_in_json()).encode()


def print_json(result: object) -> None:
    sys.stdout.buffer.write(_json_line(result))


def flush() -> None:
    _meter.clear()
    sys.stdout.flush()


def _to_stderr(data: bytes) -> None:
    try:
        sys.stderr.buffer.write(data)
        sys.stderr.flush()
    except OSError:
        pass  # A closed stderr must not fail a write that succeeded.


def tell(message: str) -> None:
    """Say something that is no result."""
    _meter.clear()
    _to_stderr(f"pail: {visible(message)}\n".encode(errors="replace"))


def warn(message: str) -> None:
    tell(f"warning: {message}")


def error(code: str, message: str, hint: str, *, as_json: bool, **details: object) -> None:
    if as_json:
        _meter.clear()
        message, hint = (text.encode(errors="replace").decode() for text in (message, hint))
        _to_stderr(_json_line({"error": {"code": code, "message": message, "hint": hint, **details}}))
    else:
        tell(f"{message}; {hint}" if hint else message)


class _Meter:
    """A bar on a terminal. Elsewhere it is silent, since cron mails whatever a job prints."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()
        self._on_screen = False

    def __call__(self, task: str, done: int, total: int) -> None:
        if time.monotonic() - self._shown_at < PROGRESS_EVERY_S or not sys.stderr.isatty():
            return
        self._shown_at, self._on_screen = time.monotonic(), True
        amount = f"{done:,} of {total:,}" if total else f"{done:,}"
        bar = f"[{'#' * min(20, 20 * done // total):<20}] " if total else ""
        _to_stderr(f"\r{bar}{task}: {amount}\x1b[K".encode())

    def clear(self) -> None:
        if self._on_screen:
            self._on_screen = False
            _to_stderr(b"\r\x1b[K")


_meter = _Meter()
progress: Callable[[str, int, int], None] = _meter


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return orjson.dumps(value).decode() if isinstance(value, dict) else value_text(value)


def shorten(text: str, limit_chars: int = MAX_CELL_CHARS) -> str:
    return text if len(text) <= limit_chars else text[: limit_chars - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
