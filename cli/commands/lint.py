import click

from pail import Memory
from pail.cli.call import Call
from pail.cli.options import format_option, standard
from pail.cli.output import console
from pail.format.findings import ERROR


@click.command("lint")
@click.option("--fix", is_flag=True, help="Keep what is provably intact, and move damaged files to quarantine/.")
@click.option("--move-out", is_flag=True, help="Move chats and facts about you from .pail/ to your private memory.")
@click.option("-e", "--fail-on-drift", is_flag=True, help="Exit with 1 also if a belief names code that has moved on.")
@click.option("--okf", metavar="DIR", help="Check this Open Knowledge Format bundle, in place of a store.")
@format_option
@standard
def command(call: Call, fix: bool, move_out: bool, fail_on_drift: bool, okf: str | None) -> None:
    """Check files, types, predicates, conflicts, links, rules and drift.

    Covers all agents, and exits with 1 if it finds an error. --fix never discards data.

    \b
    Example:
      pail lint
      pail lint --fix
      pail import CLAUDE.md --sync && pail lint -e
    """
    if okf is not None and (fix or move_out):
        raise click.UsageError("--fix and --move-out change a store, and cannot be used with --okf")
    findings = call.memory().lint(fix=fix, move_out=move_out) if okf is None else Memory.lint_okf(okf)
    columns = ("severity", "code", "file", "line", "subject", "predicate", "message")
    if not call.show((finding.as_dict() for finding in findings), columns, "message") and call.for_people:
        console.tell("no problems found")
    if any(finding.severity == ERROR or (fail_on_drift and finding.code == "drift") for finding in findings):
        raise click.exceptions.Exit(1)
