from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pail.cli.call import Call
from pail.cli.inputs import read_text
from pail.cli.options import format_option, global_options, standard
from pail.cli.output import console
from pail.cli.output.wording import store_mark

if TYPE_CHECKING:
    from pail import StoredRule


@click.group("rules")
@global_options
def command() -> None:
    """Keep the Datalog rules that conclude things from beliefs.

    Rules are store-wide, and each agent's conclusions come from its own beliefs.

    \b
    Example:
      pail rules add org.dl
      pail query 'reports_to(ana, Who)'
    """


@command.command("add")
@click.argument("file")
@click.option("--allow-secret", is_flag=True, help="Store a rule even if it seems to hold a token or a key.")
@standard
def add(call: Call, file: str, allow_secret: bool) -> None:
    """Store every rule in a file, or none; - reads stdin.

    Every predicate is a relation predicate(Subject, Value). Capitalised words are variables and _ is anything. A
    condition is an atom, `not` and an atom, or a comparison, which may hold arithmetic. A head may hold count, sum,
    min or max. A rule without a head is a constraint, which `pail lint` checks. A named rule replaces the earlier
    one of that name.

    \b
    Example:
      pail rules add - <<'END'
      reach: reports_to(X, Y) :- manager(X, Y).
      reports_to(X, Z) :- manager(X, Y), reports_to(Y, Z).
      spent(P, sum(N)) :- cost(P, N).
      :- diet(P, vegan), likes(P, steak).
      END
    """
    _report(call, call.memory().rules_add(read_text(file), allow_secret=allow_secret))


@command.command("list")
@click.option("--history", is_flag=True, help="Every change to the rules, oldest first.")
@click.option("--known-at", metavar="TIME", help="The rules of that time.")
@format_option
@standard
def list_(call: Call, history: bool, known_at: str | None) -> None:
    """Show the rules in force, in the form that `pail rules add` reads.

    \b
    Example:
      pail rules list > rules.dl
      pail rules list --history
    """
    rules = call.memory().rules_list(known_at=known_at, history=history)
    if call.json:
        call.show((rule.as_dict() for rule in rules), ())
    elif call.for_people and not history:
        for line in (line for rule in rules for line in rule.source):
            console.print_line(line)
    else:
        rows = ({**rule.as_dict(), "at": rule.recorded_at, "rule": rule.text} for rule in rules)
        call.show(rows, ("at", "change", "name", "rule") if history else ("name", "rule"), "name")
    if not rules and call.for_people:
        console.tell("there are no rules")


@command.command("remove")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@standard
def remove(call: Call, names: tuple[str, ...]) -> None:
    """Remove rules by the names that `pail rules list` shows. Their history stays.

    \b
    Example:
      pail rules remove reach
    """
    _report(call, call.memory().rules_remove(*names))


def _report(call: Call, rules: "Sequence[StoredRule]") -> None:
    for rule in rules:
        call.report(rule.as_dict(), *(f"{rule.change} {line}{store_mark(rule.as_dict())}" for line in rule.source))
