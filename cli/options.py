"""The flags that commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from pail.cli.call import Call
from pail.cli.output import console
from pail.format.records import SOURCES
from pail.format.values import Untyped

_F = TypeVar("_F", bound=Callable[..., Any])
Decorator = Callable[[_F], _F]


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
    _shared("--personal", is_flag=True, help="In a project, use the personal memory alone."),
    _shared("--private", is_flag=True, help="Write to your own memory of this project, and not to the team's."),
    _shared("--project", is_flag=True, help="Write to the project's memory: the team's, if there is one."),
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
