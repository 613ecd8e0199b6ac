import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output.console import counted
from pail.cli.output.wording import store_mark


@click.command("sync")
@click.argument("other")
@click.option("--push", is_flag=True, help="Only send records to OTHER.")
@click.option("--pull", is_flag=True, help="Only fetch records from OTHER.")
@click.option("--create", is_flag=True, help="Create whichever of the two stores is missing.")
@click.option("--dry-run", is_flag=True, help="Count the records, and change nothing.")
@click.option("--all", is_flag=True, help="From now on, send OTHER every project's private memory too.")
@standard
def command(call: Call, other: str, dry_run: bool, **how: bool) -> None:
    """Exchange records with another store, both ways by default.

    Covers all agents and carries erasures. It is safe while both stores are in use, and an interrupted sync goes
    on where it stopped. The projects' private memories go with the default store, except to an existing store that
    has none: --all or --personal settles that once. --project or --private syncs that one memory.

    \b
    Example:
      pail sync /mnt/backup/memory --push --create
      pail sync s3://bucket/memory
      pail sync /mnt/backup/pail --all
    """
    result = call.memory().sync(other, dry_run=dry_run, **how)
    pushed, pulled = ("would push", "pull") if dry_run else ("pushed", "pulled")
    line = f"{pushed} {counted(result.pushed, 'record')} and {pulled} {result.pulled:,}"
    call.report(result.as_dict(), line + store_mark(result.as_dict()))
