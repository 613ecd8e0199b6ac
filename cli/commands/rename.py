from typing import TYPE_CHECKING

import click

from pail.cli.call import Call
from pail.cli.options import global_options, standard
from pail.cli.output import console
from pail.cli.output.wording import statement_text, store_mark

if TYPE_CHECKING:
    from pail import Renamed

MAX_ENDED_SHOWN = 20
_dry_run = click.option("--dry-run", is_flag=True, help="Say what would move and end, and change nothing.")


@click.group("rename")
@global_options
def command() -> None:
    """Merge two names for one thing.

    Their histories become one, in time order, and the old name then leads to the new.
    """


@command.command("predicate")
@click.argument("old")
@click.argument("new")
@_dry_run
@standard
def predicate(call: Call, old: str, new: str, dry_run: bool) -> None:
    """Merge the predicate OLD into NEW, for every agent.

    \b
    Example:
      pail rename predicate editor prefers_editor
    """
    _report(call, call.memory().rename_predicate(old, new, dry_run=dry_run), dry_run)


@command.command("subject")
@click.argument("old")
@click.argument("new")
@_dry_run
@standard
def subject(call: Call, old: str, new: str, dry_run: bool) -> None:
    """Merge the subject OLD into NEW, with the links to it.

    \b
    Example:
      pail rename subject robert bob --dry-run
    """
    _report(call, call.memory().rename_subject(old, new, dry_run=dry_run), dry_run)


def _report(call: Call, renamed: "Renamed", dry_run: bool) -> None:
    moved, ended = ("would move", "would end") if dry_run else ("moved", "ended")
    parts = [f"{moved} {console.counted(renamed.moved, 'belief')} from {renamed.old} to {renamed.new}"]
    parts += [f"{ended} {statement_text(belief.as_dict())}" for belief in renamed.ended[:MAX_ENDED_SHOWN]]
    if (more := len(renamed.ended) - MAX_ENDED_SHOWN) > 0:
        parts.append(f"and {more:,} more")
    call.report(renamed.as_dict(), "; ".join(parts) + store_mark(renamed.as_dict()))
