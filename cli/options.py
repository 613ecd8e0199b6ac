"""The flags that commands share, and the memory that they name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pail.cli.output import console
from pail.cli.output.results import show
from pail.format.records import SOURCES
from pail.format.values import Untyped

if TYPE_CHECKING:
    from pail import Memory

_F = TypeVar("_F", bound=Callable[..., Any])
Decorator = Callable[[_F], _F]


class Call:
    """What the shared flags say, whether they came before the command's name or after it."""

    def __init__(self) -> None:
        self.store: str | None = None
        self.agent: str | None = None
        self.json = False
        self.with_shared = False
        self.personal = False
        self.format = "table"
        self.exit_status = False

    @property
    def for_people(self) -> bool:
        return not self.json and self.format == "table"

    def memory(self, on_warning: Callable[[str], None] = console.warn) -> "Memory":
        from pail import Memory

        return Memory(self.store, **self.memory_options(on_warning))

    def memory_options(self, on_warning: Callable[[str], None] = console.warn) -> dict[str, Any]:
        reports = {"on_warning": on_warning, "on_progress": console.progress}
        return {"agent": self.agent, "with_shared": self.with_shared, "personal": self.personal, **reports}

    def command_line(self, *words: str, agent: str | None = None) -> str:
        """A command to paste into a shell, for the same store and, unless another is given, the same agent."""
        import shlex

        flags = {"--store": self.store, "--agent": agent or self.agent}
        line = ["pail", *(word for flag, name in flags.items() if name for word in (flag, name))]
        line += ["--personal", *words] if self.personal else words
        return " ".join(shlex.quote(word) if console.visible(word) == word else _escaped(word) for word in line)

    def belief_columns(self, *more: str) -> list[str]:
        """The shell formats always have the same first columns. A table leaves out those that are empty."""
        marks = ["derived", "newer", *(["agent"] if self.with_shared else [])] if self.for_people else []
        return ["id", "subject", "predicate", "value", "since", "before", *more, *marks]

    def show(self, results: "console.Results", columns: "console.Columns", value_field: str = "value") -> int:
        """Print results in the chosen format, and return how many there were."""
        if self.for_people:
            columns = [*columns, "store"]  # Outside a project it is empty, and so left out.
        count = show(results, columns, "json" if self.json else self.format, value_field)
        if self.exit_status and not count:
            raise click.exceptions.Exit(1)
        return count

    def show_matches(self, results: "console.Results", columns: "console.Columns") -> None:
        """As `show`, and tell a person when there is nothing."""
        if not self.show(results, columns) and self.for_people:
            console.tell("nothing matched")

    def report_text(self, result: dict[str, Any]) -> None:
        """Print the object for programs, or else its `text` as it is."""
        if self.json:
            console.print_json(result)
        else:
            console.write(result["text"])

    def report(self, result: dict[str, Any], *lines: str) -> None:
        """Print one result: the object for programs, or the lines for people."""
        if self.json:
            console.print_json(result)
        else:
            for line in lines:
                console.print_line(line)


def _escaped(word: str) -> str:
    """A word with a line break or another control character, as bash and zsh read it on one line."""
    return "$'" + console.visible(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


pass_call = click.make_pass_decorator(Call, ensure=True)


def _keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value is not None and value is not False:
        setattr(context.ensure_object(Call), parameter.name or "", value)


def _shared(*names: str, **settings: Any) -> Decorator[_F]:
    return click.option(*names, expose_value=False, callback=_keep, **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    def apply(function: _F) -> _F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


global_options = together(
    _shared("--store", metavar="STORE", help="A path or URL. Default: PAIL_STORE, or else $XDG_DATA_HOME/pail."),
    _shared("--agent", metavar="NAME", help="Whose memory to use. Default: PAIL_AGENT, or else shared."),
    _shared("--personal", is_flag=True, help="In a project, use the personal memory and not the project's."),
    _shared("--json", is_flag=True, help="Print JSON Lines."),
)
# For the function of every command: the shared flags, and the `Call` as its first argument.
standard = together(global_options, pass_call)
with_shared = together(_shared("--with-shared", is_flag=True, help="Read the shared memory as well as the agent's."))
format_option = together(
    _shared("--format", type=click.Choice(console.FORMATS), help="How to print results. Default: table.")
)
table_options = together(
    format_option,
    _shared("-e", "--exit-status", is_flag=True, help="Exit with 1 if nothing matched."),
)
time_travel = together(
    click.option("--as-of", metavar="TIME", help="What was true at that time."),
    click.option("--known-at", metavar="TIME", help="What was believed at that time."),
)
filter_options = together(
    click.option("-s", "--subject", help="Only this subject."),
    click.option("-p", "--predicate", help="Only this predicate."),
    click.option("--value", type=Untyped, metavar="VALUE", help="Only this value."),
    click.option("--min", metavar="BOUND", help="Only numbers or dates from this one up."),
    click.option("--max", metavar="BOUND", help="Only numbers or dates up to this one."),
    click.option("--kind", help="Only this kind, such as preference."),
    click.option("--source", type=click.Choice(SOURCES), help="Only this source."),
    click.option("--min-confidence", type=float, metavar="C", help="Only this confidence or more."),
    click.option("--since", metavar="TIME", help="Only what became true at that time or later."),
    time_travel,
)
model_options = together(
    click.option(
        "--model", metavar="NAME", help="A language model, or anthropic:NAME or openai:NAME. Default: PAIL_MODEL."
    ),
    click.option("--model-url", metavar="URL", help="Its endpoint. Default: PAIL_MODEL_URL."),
)
what_if = together(
    click.option("--assume", metavar="ATOM", multiple=True, help="As if this were remembered. Repeatable."),
    click.option("--without", metavar="ATOM", multiple=True, help="As if this did not hold. Repeatable."),
)
mode_option = together(
    click.option(
        "--mode",
        type=click.Choice(("hybrid", "keyword", "vector")),
        default="hybrid",
        help="How to search. Default: hybrid.",
    )
)


class TextCommand(click.Command):
    """A command whose arguments are users' text: -5 and "- a list item" are values, where click would see options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {o for p in self.params if isinstance(p, click.Option) and not p.is_flag for o in p.opts}
        long_names = {o: p.opts[-1] for p in self.params if isinstance(p, click.Option) for o in p.opts}
        options: list[str] = []
        words: list[str] = []
        remaining = iter(args)
        for argument in remaining:
            name = argument.partition("=")[0]
            if argument == "--":
                words.extend(remaining)
            elif argument.startswith("-") and name.lstrip("-")[:1].isalpha() and " " not in name:
                # By its long name: click meets a short one by first looking for misspellings, which imports difflib.
                options.append(long_names.get(argument, argument))
                if argument in takes_value:
                    if (value := next(remaining, None)) is None:
                        raise click.UsageError(f"Option {argument!r} requires an argument", ctx)
                    options.append(value)
            else:
                words.append(argument)
        try:
            return super().parse_args(ctx, [*options, "--", *words])
        except click.NoSuchOption as error:
            if error.possibilities:
                raise
            raise click.UsageError(
                f"No such option {error.option_name!r}; if it is text, put -- before it", ctx
            ) from None
