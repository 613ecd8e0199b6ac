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
    lines = [f"{name:<12} {cell(value)}" for name, value in stats.items() if name != "unfinished_purge"]
    if stats["unfinished_purge"]:
        lines.append(f"{'purge':<12} unfinished; `pail lint` names what is left, and `pail compact` removes it")
    call.report(stats, *lines)
