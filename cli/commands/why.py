from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard, time_travel, what_if, with_shared
from pail.cli.output import console
from pail.cli.output.proofs import proof_lines

DEPTH_FOR_PEOPLE = 12


@click.command("why")
@click.argument("atom", required=False)
@click.option("--id", metavar="ID", help="The belief with this id, held or ended.")
@click.option(
    "--depth",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show this many levels, 64 at most. Default: {DEPTH_FOR_PEOPLE}, and 64 with --json.",
)
@time_travel
@what_if
@with_shared
@click.option("-e", "--exit-status", is_flag=True, help="Exit with 1 if it does not hold.")
@standard
def command(call: Call, depth: int | None, exit_status: bool, **question: Any) -> None:
    """Show the proof of a belief or a conclusion, or the condition that fails.

    The proof goes down to the records, with their source, time and evidence. Of several proofs, the most confident
    is shown. A long one is cut, and says how to go on.

    \b
    Example:
      pail why 'reports_to(ana, cy)'
      pail why --id 3f9a1c07be --json
    """
    if (question["atom"] is None) == (question["id"] is None):
        raise click.UsageError("give either an ATOM or --id ID")
    proof = call.memory().why(depth=depth or (None if call.json else DEPTH_FOR_PEOPLE), **question)
    root = proof.as_dict()
    call.report(root, *([] if call.json else proof_lines(root)))
    if "store" in root and not call.json:
        console.tell(f"this is from the {root['store']} memory")
    if root.get("other_answers") and not call.json:
        console.tell(f"this is the best of {root['other_answers'] + 1:,} answers; `pail query` lists them")
    if exit_status and not proof.holds:
        raise click.exceptions.Exit(1)
