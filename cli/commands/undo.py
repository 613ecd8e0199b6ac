from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console
from pail.cli.output.writes import undone_lines


@click.command("undo")
@click.argument("write", required=False)
@click.option("--last", is_flag=True, help="The newest write that is not undone. That may be an undo.")
@click.option("--since", metavar="TIME", help="Every write made at that time or later, except purges.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@standard
def command(call: Call, **choice: Any) -> None:
    """Take back a write. Later writes stay.

    Beliefs, definitions and rules become what they would be without it. WRITE is an id from `pail log`. An undo is a
    write too: it syncs, and it can be undone. A purge cannot be.

    \b
    Example:
      pail undo --last --dry-run
      pail undo --since 10m
    """
    if (choice["write"] is not None) + choice["last"] + (choice["since"] is not None) != 1:
        raise click.UsageError("give a WRITE from `pail log`, or --last, or --since TIME")
    result = call.memory().undo(**choice)
    fields = result.as_dict()
    call.report(fields, *undone_lines(fields, dry_run=choice["dry_run"]) if result.undone else ())
    if not result.undone:
        console.tell(
            "nothing changed: " + ("that is undone already" if choice["write"] else "no write is left to undo")
        )
