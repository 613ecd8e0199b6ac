from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console
from pail.cli.output.writes import entry_lines


@click.command("log")
@click.option("--since", metavar="TIME", help="Only writes made at that time or later.")
@click.option("-n", "--limit", type=click.IntRange(0), metavar="N", help="At most so many. Default: 20, or all since.")
@click.option("--all-agents", is_flag=True, help="The writes to every agent's memory.")
@click.option("-f", "--follow", is_flag=True, help="Oldest first, and then each new write until interrupted.")
@standard
def command(call: Call, follow: bool, **question: Any) -> None:
    """Show the writes, newest first, with what each began and ended.

    They are ordered by when they were made, so a backdated or scheduled statement shows too. A batch or an import is
    one write. `pail undo` takes the id.

    \b
    Example:
      pail log --since 1d --all-agents
      pail log --follow
    """
    memory, count = call.memory(), 0
    for entry in memory.log_follow(**question) if follow else memory.log(**question):
        count += 1
        fields = entry.as_dict()
        call.report(fields, *entry_lines(fields))
        if follow:
            console.flush()
    if not count and call.for_people:
        console.tell("nothing matched")
