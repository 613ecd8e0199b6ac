"""The `pail` process: its streams, its end, and the one place where errors become exit codes."""

import gc
import io
import os
import sys
import threading
from typing import NoReturn

from pail.cli.call import Call, NothingMatched
from pail.cli.output import console
from pail.format.errors import PailError
from pail.store.system import origin

EXIT_NO_MATCH, EXIT_UNAVAILABLE, EXIT_INTERRUPTED, EXIT_PIPE_CLOSED = 1, 5, 130, 141


def _dispatch(call: Call, arguments: list[str]) -> int:
    """A person waits for a hook on every prompt, so one that `pail setup` wrote does without importing click."""
    if arguments[:1] == ["hook"]:
        call.is_hook = True
        from pail.cli.hosts.answering import answer_if_registered

        if answer_if_registered(call, arguments[1:]):
            return 0
    from pail.cli.main import invoke

    return invoke(call, arguments)


def run(call: Call, arguments: list[str]) -> int:
    try:
        try:
            with origin.coming(via="command"):
                return _dispatch(call, arguments)
        finally:
            console.flush()
    except NothingMatched:
        return EXIT_NO_MATCH
    except PailError as error:
        if error.facts.get("is_empty"):
            error.also("is a shell variable unset?")
        details = {"holds": error.facts["holds"]} if "holds" in error.facts else {}
        console.error(error.code, error.message, error.hint, as_json=call.json, **details)
        return error.exit_code
    except KeyboardInterrupt:
        console.error("interrupted", "interrupted", "nothing that was acknowledged is lost", as_json=call.json)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        return EXIT_PIPE_CLOSED
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
        console.error("unavailable", cause, "check the disk and its permissions", as_json=call.json)
        return EXIT_UNAVAILABLE
    except Exception as error:
        if os.environ.get("PAIL_DEBUG"):
            if not call.is_hook:
                raise
            sys.excepthook(type(error), error, error.__traceback__)
        cause = f"internal error ({type(error).__name__}: {console.shorten(str(error))})"
        console.error("internal", cause, "run it with PAIL_DEBUG=1 and report what it prints", as_json=call.json)
        return EXIT_UNAVAILABLE


def main() -> NoReturn:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Closed by the caller. This also keeps a store's file from being opened in its place.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if not isinstance(sys.stdout.buffer, io.BufferedWriter):
        # PYTHONUNBUFFERED makes every line a system call, and one that may write only part of it.
        sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    call = Call()
    code = run(call, [_as_utf8(argument) for argument in sys.argv[1:]])
    if code in (EXIT_PIPE_CLOSED, EXIT_UNAVAILABLE):
        # Or Python would try once more to flush what stdout refused, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if code and call.is_hook:
        # To a host, 2 means "discard the user's prompt", and any other failure is a notice on every turn.
        code = 0
    if "atexit" not in sys.modules and threading.active_count() == 1 and not sys.getprofile():
        # All is flushed and nothing waits to clean up, so skip taking the interpreter apart: a twentieth of the time.
        os._exit(code)
    gc.freeze()  # At least it need not collect garbage on the way out.
    sys.exit(code)


def _as_utf8(argument: str) -> str:
    """Under `LC_ALL=C` with UTF-8 mode off, Python hands over UTF-8 arguments as escaped bytes."""
    if argument.isascii() or sys.getfilesystemencoding() != "ascii":
        return argument
    return os.fsencode(argument).decode("utf-8", "surrogateescape")
