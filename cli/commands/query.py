import gc
from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard, table_options, time_travel, what_if, with_shared
from pail.cli.output import console


@click.command("query")
@click.argument("goal")
@time_travel
@what_if
@with_shared
@table_options
@standard
def command(call: Call, goal: str, **question: Any) -> None:
    """Answer a Datalog goal from the beliefs and the rules.

    GOAL is one condition, or several with commas between. Capitalised words are variables and _ is anything; put
    other text than a lower-case word in double quotes. --as-of uses today's rules, and --known-at those of that time.
    --assume and --without store nothing.

    \b
    Example:
      pail query 'reports_to(ana, Who)'
      pail query 'lives_in(P, "New York"), not diet(P, vegan)' --json
      pail query 'reports_to(ana, Who)' --assume 'manager(bo, dee)'
    """
    gc.disable()  # A large answer makes millions of objects, and needs them all until the process ends.
    answers = call.memory().query(goal, **question)
    names = list(answers[0].bindings) if answers else []
    if call.json:
        call.show((answer.as_dict() for answer in answers), ())
        return
    # A goal without variables has one answer or none, and a row must show something.
    rows = ({**answer.as_dict(), **(answer.bindings or {"holds": True})} for answer in answers)
    columns = names or ["holds"]
    if not answers and call.for_people:
        console.tell("no answers; `pail why ATOM` says which condition fails")
    if answers or call.format != "csv" or call.exit_status:
        call.show(rows, [*columns, "confidence"], columns[0])
