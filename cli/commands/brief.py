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

    First come the pinned beliefs and a profile of the user, then the state of the task (the predicates goal, plan,
    progress and next_step), the newest changes, what bears on QUERY, and a map of subjects and topics. The last
    lines say what was left out, and how many proposals wait. A QUERY of - is read from stdin.

    \b
    Example:
      pail brief
      pail brief "deploy the API" --budget 1000
    """
    call.report_text(call.memory().brief(query_text(words), budget=budget).as_dict())
