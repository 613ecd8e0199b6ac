"""The `pail` command: finds a subcommand, and is the one place where errors become exit codes."""

import gc
import io
import os
import sys
import threading
from importlib import import_module
from typing import NoReturn

import click

from pail import __version__
from pail.cli.options import Call, global_options
from pail.cli.output import console
from pail.format.errors import PailError

# In the order of the help page. Each lives in the module of its name.
COMMANDS = (
    "init", "remember", "recall", "list", "history", "forget", "edit", "show", "brief", "pin", "log", "undo",
    "schema", "rename", "rules", "query", "why", "pending", "agent", "mcp", "chat",
    "import", "export", "lint", "compact", "maintain", "sync", "stats", "man", "completions",
    "setup", "hook",
)  # fmt: skip

EXIT_USAGE, EXIT_UNAVAILABLE, EXIT_INTERRUPTED, EXIT_PIPE_CLOSED = 2, 5, 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # `import` is no name for a module.
        module = import_module(f"pail.cli.commands.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Click would cut a long summary off, where this wraps it."""
        commands = ((name, self.get_command(ctx, name)) for name in COMMANDS)
        with formatter.section("Commands"):
            formatter.write_dl([(name, one.get_short_help_str(limit=200)) for name, one in commands if one])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-"):
            from difflib import get_close_matches

            guesses = get_close_matches(args[0], COMMANDS, 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {guesses[0]!r}?" if guesses else ""))
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, name="pail", context_settings={"help_option_names": ["-h", "--help"]})
@global_options
@click.version_option(__version__, "--version", message="pail %(version)s")
def pail() -> None:
    """Typed, correctable memory for AI agents, in a directory or a bucket.

    \b
    Example:
      pail remember user prefers_editor vim
      pail remember user prefers_editor emacs
      pail recall "which editor?"
    """


def run(arguments: list[str]) -> int:
    call = Call()
    # A usage error can come before click has seen the flag.
    wants_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    try:
        try:
            with pail.make_context("pail", arguments, obj=call) as context:
                pail.invoke(context)
        finally:
            console.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "pail"
        if isinstance(error, click.exceptions.NoArgsIsHelpError) and not wants_json:
            error.show()
        else:
            console.error("usage", error.format_message().rstrip("."), f"see `{path} --help`", as_json=wants_json)
        return EXIT_USAGE
    except PailError as error:
        if error.facts.get("is_empty"):
            error.also("is a shell variable unset?")
        console.error(error.code, error.message, error.hint, as_json=call.json)
        return error.exit_code
    except (KeyboardInterrupt, click.Abort):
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
            if _command_name(arguments) != "hook":
                raise
            sys.excepthook(type(error), error, error.__traceback__)
        cause = f"internal error ({type(error).__name__}: {console.shorten(str(error))})"
        console.error("internal", cause, "run it with PAIL_DEBUG=1 and report what it prints", as_json=call.json)
        return EXIT_UNAVAILABLE
    return 0


def main() -> NoReturn:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Closed by the caller. This also keeps a store's file from being opened in its place.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if not isinstance(sys.stdout.buffer, io.BufferedWriter):
        # PYTHONUNBUFFERED makes every line a system call, and one that may write only part of it.
        sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    code = run([_as_utf8(argument) for argument in sys.argv[1:]])
    if code in (EXIT_PIPE_CLOSED, EXIT_UNAVAILABLE):
        # Or Python would try once more to flush what stdout refused, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if code and _command_name(sys.argv[1:]) == "hook":
        # To a host, 2 means "discard the user's prompt", and any other failure is a notice on every turn.
        code = 0
    if "atexit" not in sys.modules and threading.active_count() == 1 and not sys.getprofile():
        # All is flushed and nothing waits to clean up, so skip taking the interpreter apart: a twentieth of the time.
        os._exit(code)
    gc.freeze()  # At least it need not collect garbage on the way out.
    sys.exit(code)


def _command_name(arguments: list[str]) -> str | None:
    """The subcommand, even of a line that click refuses."""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if not argument.startswith("-") and before not in ("--store", "--agent"):
            return argument
    return None


def _as_utf8(argument: str) -> str:
    """Under `LC_ALL=C` with UTF-8 mode off, Python hands over UTF-8 arguments as escaped bytes."""
    if argument.isascii() or sys.getfilesystemencoding() != "ascii":
        return argument
    return os.fsencode(argument).decode("utf-8", "surrogateescape")
