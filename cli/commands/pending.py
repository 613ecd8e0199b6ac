import click

from pail.cli.options import Call, TextCommand, global_options, standard, table_options
from pail.cli.output import console
from pail.cli.output.wording import ceased_lines, quoted, statement_text
from pail.format.records import short_id

_COLUMNS = ("id", "proposes", "subject", "predicate", "value", "would_end", "valid_to", "source", "reason")


@click.group("pending")
@global_options
def command() -> None:
    """Review proposals and guesses.

    `pail remember --pending` stores a proposal, and a guess (--source agent_inferred) waits here if it would end
    what the user said. Neither changes a belief until it is accepted.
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
    if not call.show((proposal.as_dict() for proposal in call.memory().pending_list()), _COLUMNS) and call.for_people:
        console.tell("nothing waits for review")


@command.command("accept", cls=TextCommand)
@click.argument("id")
@standard
def accept(call: Call, id: str) -> None:
    """Store a proposal as your own statement, dated now.

    \b
    Example:
      pail pending accept 3f9a1c07be
    """
    result = call.memory().pending_accept(id)
    said, ended = statement_text(result.as_dict()), ", ".join(map(quoted, result.ended))
    if result.change in ("retracted", "unchanged"):
        line = f"accepted forgetting {said} ({f'ended {ended}' if ended else 'nothing ended'})"
    else:
        line = f"accepted {said}{f' (was {ended})' if ended else ''}  [{short_id(result.id)}]"
    call.report(result.as_dict(), console.shorten(line, 8 * console.MAX_CELL_CHARS), *ceased_lines(result.ceased))


@command.command("reject", cls=TextCommand)
@click.argument("id")
@standard
def reject(call: Call, id: str) -> None:
    """Turn a proposal down. No belief changes.

    \b
    Example:
      pail pending reject 3f9a1c07be
    """
    result = call.memory().pending_reject(id).as_dict()
    call.report(result, f"rejected the proposal about {statement_text(result)}")
