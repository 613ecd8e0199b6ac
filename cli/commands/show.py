import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, standard, time_travel, with_shared
from pail.cli.output import console


@click.command("show", cls=TextCommand)
@click.argument("subject")
@click.option("-e", "--exit-status", is_flag=True, help="Exit with 1 if nothing is known of it.")
@time_travel
@with_shared
@standard
def command(call: Call, subject: str, exit_status: bool, as_of: str | None, known_at: str | None) -> None:
    """Show a subject's beliefs, links and backlinks.

    A link is a value of a predicate of the type ref, such as works_at or same_as. With --json, one object holds
    the three lists.

    \b
    Example:
      pail remember ana works_at acme
      pail show acme
    """
    shown = call.memory().show(subject, as_of=as_of, known_at=known_at).as_dict()
    parts = [name for name in ("beliefs", "links", "backlinks") if shown[name]]
    if call.json:
        console.print_json(shown)
    elif not parts:
        console.tell(f"nothing is known of {console.shorten(subject)}")
    else:
        console.print_line(shown["subject"])
        for name in parts:
            console.write(f"\n{name.capitalize()}\n")
            said = ("subject", "predicate") if name == "backlinks" else ("predicate", "value")
            call.show(
                shown[name],
                [
                    "id",
                    *said,
                    "since",
                    "before",
                    *(["team_value", "drift"] if call.for_people else []),
                    *(["agent"] if call.with_shared else []),
                ],
            )
    if exit_status and not parts:
        raise click.exceptions.Exit(1)
