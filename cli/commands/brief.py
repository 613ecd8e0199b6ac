import click

from pail.cli.call import Call
from pail.cli.inputs import query_text
from pail.cli.options import TextCommand, standard, with_shared


@click.command("brief", cls=TextCommand)
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option(
    "--budget", type=click.IntRange(min=1), default=500, metavar="TOKENS", help="At most this many. Default: 500."
)
@with_shared
@standard
def command(call: Call, words: tuple[str, ...], budget: int) -> None:
    """Sum up the memory as markdown, for a prompt or a start-up hook.

    A memory that fits the budget is shown whole. Of a larger one come the pins, the user's vital facts, rules and
    decisions, the open tasks, what bears on QUERY, the user's profile and the newest of the rest, and then a map of
    subjects and topics and what was left out. A QUERY of - is read from stdin.

    \b
    Example:
      pail brief
      pail brief "deploy the API" --budget 1000
    """
    call.report_text(call.memory().brief(query_text(words), budget=budget).as_dict())
