import click

from pail.cli.options import Call, standard
from pail.cli.output.console import counted


@click.command("sync")
@click.argument("other")
@click.option("--push", is_flag=True, help="Only send records to OTHER.")
@click.option("--pull", is_flag=True, help="Only fetch records from OTHER.")
@click.option("--create", is_flag=True, help="Create whichever of the two stores is missing.")
@click.option("--dry-run", is_flag=True, help="Count the records, and change nothing.")
@standard
def command(call: Call, other: str, push: bool, pull: bool, create: bool, dry_run: bool) -> None:
    """Exchange records with another store, both ways by default.

    Covers all agents and carries erasures. It is safe while both stores are in use, and an interrupted sync goes
    on where it stopped.

    \b
    Example:
      pail sync /mnt/backup/memory --push --create
      pail sync s3://bucket/memory
    """
    result = call.memory().sync(other, push=push, pull=pull, create=create, dry_run=dry_run)
    pushed, pulled = ("would push", "pull") if dry_run else ("pushed", "pulled")
    call.report(result.as_dict(), f"{pushed} {counted(result.pushed, 'record')} and {pulled} {result.pulled:,}")
