import click

from pail.cli.options import Call, standard
from pail.cli.output.console import cell


@click.command("stats")
@standard
def command(call: Call) -> None:
    """Show the size and settings of the store.

    Records are counted without reading them, so ended ones count, and duplicates may until the next compaction.

    \b
    Example:
      pail stats --json
    """
    stats = call.memory().stats()
    call.report(stats, *(f"{name:<12} {cell(value)}" for name, value in stats.items()))
