import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, standard, table_options, with_shared
from pail.cli.output import console
from pail.cli.output.wording import pin_line


@click.command("pin", cls=TextCommand)
@click.argument("id", required=False)
@click.option("--remove", is_flag=True, help="Unpin it. The belief stays.")
@with_shared
@table_options
@standard
def command(call: Call, id: str | None, remove: bool) -> None:
    """Keep a belief at the top of every brief, or list those that are.

    A pin follows corrections of its belief, and ends when that is forgotten or expires. To pin something new, use
    `pail remember --pin`.

    \b
    Example:
      pail pin 3f9a1c07be
      pail pin
      pail pin 3f9a1c07be --remove
    """
    if id is not None:
        result = call.memory().pin(id, remove=remove).as_dict()
        call.report(result, pin_line(result, remove=remove))
    elif remove:
        raise click.UsageError("give the ID to unpin; `pail pin` lists them")
    elif (
        not call.show([belief.as_dict() for belief in call.memory().pinned()], call.belief_columns())
        and call.for_people
    ):
        console.tell("nothing is pinned")
