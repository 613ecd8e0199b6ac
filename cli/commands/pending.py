from typing import TYPE_CHECKING

import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, global_options, standard, table_options
from pail.cli.output import console
from pail.cli.output.wording import MAX_LINES, aftermath_lines, quoted, statement_text, store_mark
from pail.format.records import short_id

if TYPE_CHECKING:
    from pail import Reviewed

_COLUMNS = ("id", "proposes", "subject", "predicate", "value", "would_end", "valid_to", "source", "reason")


@click.group("pending")
@global_options
def command() -> None:
    """Review proposals and guesses.

    `pail remember --pending` stores a proposal, and what a tool or an agent said (--source) waits here if it would
    end or hide what the user said, or change a pin. Neither changes a belief until it is accepted.
    """


@command.command("list")
@table_options
@standard
def list_(call: Call) -> None:
    """Show what waits for review, oldest first.

    \b
    Example:
      pail pending list
    """
    memory = call.memory()
    rows = [proposal.as_dict() for proposal in memory.pending_list()]
    if not call.for_people:
        call.show(rows, _COLUMNS)
        return
    for row in rows:
        if newer := row.get("replaced_by"):
            said = f"{statement_text(newer)} [{short_id(newer['id'])}]"
            row.update(proposes="replace", would_end=None, replaced_by=said)
    elsewhere = {name: count for name, count in memory.pending_counts().items() if name != memory.agent}
    if not rows:
        console.tell(f"nothing waits for review{f' in the memory of {memory.agent}' if elsewhere else ''}")
    for name, count in list(elsewhere.items())[:MAX_LINES]:
        command = call.command_line("pending", "list", agent=name)
        console.tell(f"the memory of {name} has {console.counted(count, 'proposal')}: {command}")
    if len(elsewhere) > MAX_LINES:
        console.tell(f"so do {len(elsewhere) - MAX_LINES:,} more agents")
    call.show(rows, (*_COLUMNS, "replaced_by", "starts", "via"))


@command.command("accept", cls=TextCommand)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@standard
def accept(call: Call, ids: tuple[str, ...]) -> None:
    """Store proposals as your own statements, dated now.

    \b
    Example:
      pail pending accept 3f9a1c07be
    """
    for result in call.memory().pending_review(ids, accept=True):
        _report_accepted(call, result)


def _report_accepted(call: Call, result: "Reviewed") -> None:
    said, ended = statement_text(result.as_dict()), ", ".join(map(quoted, result.ended))
    if result.change in ("retracted", "unchanged"):
        line = f"accepted forgetting {said} (ended {ended})"
        line = line if ended else f"accepted [{short_id(result.proposal)}], which had nothing left to end"
    elif result.change in ("pinned", "unpinned"):
        line = f"{result.change} {said}"
    elif result.change == "kept":
        line = f"kept {said}, which a purge had withheld{f' (ended {ended})' if ended else ''}"
    elif result.change == "renamed":
        line = f"renamed {result.predicate} to {result.value}{f' (ended {ended})' if ended else ''}"
    elif result.id == result.proposal:
        line = f"accepted the replacement of {ended}"
    else:
        line = f"accepted {said}{f' (was {ended})' if ended else ''}  [{short_id(result.id)}]"
    line = console.shorten(line, 8 * console.MAX_CELL_CHARS) + store_mark(result.as_dict())
    call.report(result.as_dict(), line, *aftermath_lines(result.as_dict()))


@command.command("reject", cls=TextCommand)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@standard
def reject(call: Call, ids: tuple[str, ...]) -> None:
    """Turn proposals down. No belief changes.

    \b
    Example:
      pail pending reject 3f9a1c07be
    """
    for result in call.memory().pending_review(ids, accept=False):
        said = statement_text(result.as_dict())
        call.report(result.as_dict(), f"rejected the proposal about {said}  [{short_id(result.proposal)}]")
