import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, standard
from pail.cli.output.wording import aftermath_lines, quoted, store_mark
from pail.format.records import short_id


@click.command("settle", cls=TextCommand)
@click.argument("id")
@click.option("--replaced-by", metavar="ID", help="This later memory takes its place.")
@click.option("--holds-with", metavar="ID", help="This later memory is true as well.")
@click.option("--confirm", is_flag=True, help="It still holds, though the code that it names has moved on.")
@standard
def command(call: Call, id: str, replaced_by: str | None, holds_with: str | None, confirm: bool) -> None:
    """Say whether a later memory replaces an older one, or both hold.

    A search shows a hit with the later memories on the same matter, and leaves it to you which is true. Once you
    have said so, the two are no longer shown as a pair. `pail undo` takes the verdict back.

    Of a note that says several things, a part may be kept. If the reply leaves that part open, settle the pair once
    more: --replaced-by then ends the rest.

    \b
    Example:
      pail settle 3f9a1c07be --replaced-by 81d2e6b04c
      pail settle 3f9a1c07be --holds-with 81d2e6b04c
      pail settle 3f9a1c07be --confirm
    """
    result = call.memory().settle(id, replaced_by=replaced_by, holds_with=holds_with, confirm=confirm)
    one, other = (f"[{short_id(each)}]" for each in (result.id, result.other))
    line = {
        "replaced": f"{other} replaced {', '.join(map(quoted, result.ended))}",
        "confirmed": f"{one} still holds",
        "both": f"{one} and {other} both hold",
        "pending": f"{other} is not the user's word, so its replacing {one} waits in `pail pending list`",
        "scheduled": f"{other} will replace {one} when it starts",
        "unchanged": f"{one} has no drift" if confirm else "that was settled already",
    }[result.change]
    is_open = any(left.later for left in result.kept)
    again = ["  if that no longer holds either, run this again; if it does, use --holds-with"] if is_open else []
    call.report(result.as_dict(), line + store_mark(result.as_dict()), *aftermath_lines(result.as_dict()), *again)
