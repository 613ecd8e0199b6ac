"""The `pail` command: finds a subcommand and runs it."""

from importlib import import_module

import click

from pail import __version__
from pail.cli.call import Call
from pail.cli.options import global_options
from pail.cli.output import console

# Each lives in the module of its name.
COMMANDS = (
    "init", "remember", "recall", "list", "history", "forget", "settle", "edit", "show", "brief", "pin", "log", "undo",
    "diff", "schema", "rename", "rules", "query", "why", "pending", "agent", "mcp", "chat",
    "import", "export", "lint", "compact", "maintain", "sync", "stats", "man", "completions",
    "setup", "hook", "projects",
)  # fmt: skip

# The sections of the help page. A command that none of them names is listed last.
GROUPS = {
    "Core commands": ("init", "remember", "recall", "list", "history", "forget", "lint", "compact", "sync"),
    "Use it with an agent": ("setup", "brief", "pin", "mcp", "hook", "chat", "agent", "projects"),
    "Review and correct": ("show", "log", "diff", "undo", "pending", "settle", "edit", "rename"),
    "Define and reason": ("schema", "rules", "query", "why"),
    "Move and look after": ("import", "export", "maintain", "stats"),
    "Help": ("man", "completions"),
}

EXIT_USAGE = 2


def _sections() -> dict[str, tuple[str, ...]]:
    named = {name for names in GROUPS.values() for name in names}
    return {**GROUPS, "Other commands": tuple(name for name in COMMANDS if name not in named)}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _sections().values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # `import` is no name for a module.
        module = import_module(f"pail.cli.commands.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Click would cut a long summary off, where this wraps it."""
        width = max(map(len, COMMANDS))
        for title, names in _sections().items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            if rows := [(name.ljust(width), one.get_short_help_str(limit=200)) for name, one in commands if one]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-"):
            from difflib import get_close_matches

            guesses = get_close_matches(args[0], COMMANDS, 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {guesses[0]!r}?" if guesses else ""))
        ctx.ensure_object(Call).is_hook = args[0] == "hook"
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


def invoke(call: Call, arguments: list[str]) -> int:
    """Run a command line, and return its exit code. Errors that are not click's own are raised."""
    try:
        with pail.make_context("pail", list(arguments), obj=call) as context:
            pail.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        console.flush()
        # The error can come before click has seen the command's name or the flag, so it reads the line again.
        lenient = click.Context(pail, resilient_parsing=True, ignore_unknown_options=True, allow_interspersed_args=True)
        flags, words, _ = pail.make_parser(lenient).parse_args(list(arguments))
        wants_json = flags.get("json") is True
        call.is_hook |= [word for word in words if not word.startswith("-")][:1] == ["hook"]
        path = error.ctx.command_path if error.ctx else "pail"
        if isinstance(error, click.exceptions.NoArgsIsHelpError) and not wants_json:
            error.show()
        else:
            console.error("usage", error.format_message().rstrip("."), f"see `{path} --help`", as_json=wants_json)
        return EXIT_USAGE
    except click.Abort:
        raise KeyboardInterrupt from None
    return 0
