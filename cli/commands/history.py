from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, mode_option, standard, table_options, with_shared
from pail.cli.output.wording import statement_text


@click.command("history", cls=TextCommand)
@click.argument("subject", required=False)
@click.argument("predicate", required=False)
@click.option("--query", metavar="TEXT", help="The timelines that these words find, by ended values too.")
@click.option("--since", metavar="TIME", help="Only changes at that time or later.")
@mode_option
@with_shared
@table_options
@standard
def command(call: Call, **question: Any) -> None:
    """Show how beliefs changed, oldest first.

    \b
    Example:
      pail history user prefers_editor
      pail history --query "Fly.io"
      pail history --since 7d
    """
    if all(question[name] is None for name in ("subject", "query", "since")):
        raise click.UsageError("give a SUBJECT, --query TEXT or --since TIME")
    events = [event.as_dict() for event in call.memory().history(**question)]
    for event in events if call.for_people else ():
        if event["ended"] == [event["value"]] and event["change"] != "replaced":
            event["ended"] = None
        if "cause" in event:
            event["cause"] = f"{statement_text(event['cause'])} ({event['cause']['status']})"
    call.show_matches(events, ("at", "change", "subject", "predicate", "value", "ended", "cause", "id"))
