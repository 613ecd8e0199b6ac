from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import filter_options, standard, table_options, with_shared


@click.command("list")
@filter_options
@click.option("--ended", is_flag=True, help="Also the beliefs that no longer hold, with their status.")
@with_shared
@table_options
@standard
def command(call: Call, ended: bool, **filters: Any) -> None:
    """Stream every belief that passes the filters.

    \b
    Example:
      pail list -s user --ended
      pail list --since 7d --json
    """
    beliefs = call.memory().list(ended=ended, **filters)
    call.show_matches((belief.as_dict() for belief in beliefs), call.belief_columns(*(["status"] if ended else [])))
