from itertools import islice
from typing import Any

import click

from pail.cli.call import Call
from pail.cli.inputs import query_text
from pail.cli.options import TextCommand, filter_options, mode_option, standard, table_options, with_shared
from pail.cli.output import console
from pail.format.errors import check_count
from pail.format.records import short_id


@click.command("recall", cls=TextCommand)
@click.argument("words", metavar="[QUERY]", nargs=-1)
@filter_options
@click.option(
    "-n", "--limit", type=click.IntRange(min=0), metavar="N", help="At most this many. Default with a QUERY: 10."
)
@click.option(
    "--past",
    is_flag=True,
    help="For a QUERY about a past time, give what held then even if it has ended. A table always does.",
)
@mode_option
@with_shared
@table_options
@standard
def command(call: Call, words: tuple[str, ...], limit: int | None, past: bool, mode: str, **filters: Any) -> None:
    """Show what holds now, with what it replaced.

    A QUERY is plain words, with no syntax, and is matched by keyword and by meaning. Without one, every belief
    that passes the filters is shown, by subject, predicate and start. A QUERY of - is read from stdin.
    A hit comes with the later memories on the same matter; see `pail settle`.

    \b
    Example:
      pail recall "what food must I avoid?"
      pail recall "what did I do last week?"
      pail recall -s user -p lives_in --as-of 2026-04-01
      pail recall -p daily_step_goal --min 8000 --format value
    """
    memory = call.memory()
    if words:
        hits = memory.recall(query_text(words), mode=mode, limit=limit, past=past or call.for_people, **filters)
        beliefs, is_open = iter(hits), any(hit.later for hit in hits)
        if not call.json and (hidden := {one for hit in hits for one in hit.later} - {hit.id for hit in hits}):
            console.warn(f"later memories on the same matter are not shown: {' '.join(sorted(map(short_id, hidden)))}")
    else:
        check_count(limit or 0, "limit")
        beliefs, is_open = islice(memory.list(**filters), limit), False
    marks = ["past"] if call.for_people else ["ended_at"] if past else []
    columns = call.belief_columns(*(["score", *marks] if words else []))
    call.show_matches((belief.as_dict() for belief in beliefs), columns)
    if is_open and call.for_people:
        console.tell(
            f"to settle a pair: {call.command_line('settle', 'ID', '--replaced-by', 'LATER')}, or --holds-with"
        )
