from collections.abc import Sequence
from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, filter_options, standard
from pail.cli.output import console
from pail.cli.output.wording import MAX_LINES, aftermath_lines, listed, quoted, store_mark
from pail.format.records import SHARED, short_id
from pail.format.values import Untyped


@click.command("forget", cls=TextCommand)
@click.argument("of_subject", metavar="[SUBJECT]", required=False)
@click.argument("of_predicate", metavar="[PREDICATE]", required=False)
@click.argument("of_value", metavar="[VALUE]", required=False, type=Untyped)
@click.option(
    "--all", is_flag=True, help="Every value of the predicate or the subject, or all that passes the filters."
)
@click.option("--id", metavar="ID", help="The belief with this id.")
@click.option("--purge", is_flag=True, help="Erase the records for good, from history and from every file.")
@click.option("--mentions", metavar="TEXT", help="With --purge: this text, in every record of all your memories.")
@filter_options
@click.option("--thread", metavar="NAME", help="Only the notes of this conversation or document.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@click.option("-e", "--exit-status", is_flag=True, help="Exit with 1 if nothing matched.")
@standard
def command(call: Call, exit_status: bool, **given: Any) -> None:
    """End a belief. The one before it does not come back.

    History keeps what was forgotten. --purge erases it, here and on every replica that syncs; it cannot reach old
    backups or a bucket's earlier versions.

    The filters need --all. After a SUBJECT, and with no other filter, --source is none: it says who says so, and a
    guess may wait for review.

    \b
    Example:
      pail forget user allergic_to kiwi
      pail forget ana --all --purge --dry-run
      pail forget --mentions 4711 --purge
      pail forget --source agent_inferred --since 1d --all
    """
    choice = {name: given.pop(f"of_{name}") for name in ("subject", "predicate", "value")}
    choice |= {name: given.pop(name) for name in ("id", "all", "purge", "dry_run", "mentions")}
    has_id, dry_run = choice["id"] is not None, choice["dry_run"]
    filters = {name: value for name, value in given.items() if value is not None}
    if filters.keys() <= {"source"} and (has_id or choice["subject"] is not None):
        choice |= filters
    elif filters:
        choice["where"] = filters
    if choice["mentions"] is not None:
        if not choice["purge"] or has_id or choice["all"] or choice["subject"] is not None or filters:
            raise click.UsageError("--mentions needs --purge, and goes with nothing else that says what to forget")
    elif "where" in choice:
        if has_id or not choice["all"]:
            raise click.UsageError("filters need --all, and do not go with --id; --dry-run shows what they match")
    elif has_id == (choice["subject"] is not None) or has_id + choice["all"] + (choice["value"] is not None) != 1:
        raise click.UsageError(
            "give SUBJECT PREDICATE VALUE, or SUBJECT [PREDICATE] --all, or filters and --all, or --id ID"
        )
    result = call.memory().forget(**choice)
    fields = result.as_dict()
    lines = listed("would forget" if dry_run else "forgot", fields["ended"]) + aftermath_lines(fields)
    if choice["purge"]:
        lines += [f"{'would erase' if dry_run else 'erased'} {console.counted(result.purged, 'record')}"]
        lines += listed(" ", result.erased) + _remaining_lines(call, result.remaining)
    call.report(fields, *lines)
    if result.pending:
        console.tell("the user said that, so forgetting it waits for `pail pending accept`")
    elif not result.ended and not result.purged:
        holding = f" (what holds: {', '.join(map(quoted, result.holding))})" if result.holding else ""
        console.tell(f"nothing ended: no such belief holds{holding}")
        if exit_status:
            raise click.exceptions.Exit(1)


def _remaining_lines(call: Call, records: Sequence[dict[str, Any]]) -> list[str]:
    lines = []
    for text in dict.fromkeys(record["says"] for record in records):
        saying = [record for record in records if record["says"] == text]
        lines.append(f"{quoted(text)} is still in {console.counted(len(saying), 'other record')}:")
        for one in saying[:MAX_LINES]:
            agent = "" if one["agent"] == SHARED else f", in the memory of {one['agent']}"
            lines.append(
                f"  [{short_id(one['id'])}] {quoted(one['subject'])} {one['predicate']}{agent}{store_mark(one)}"
            )
        lines.append(f"  to erase it there too: {call.command_line('forget', f'--mentions={text}', '--purge')}")
    return lines
