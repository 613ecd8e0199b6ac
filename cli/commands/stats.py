from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output.console import cell

_OTHERS = ("private", "personal")


@click.command("stats")
@standard
def command(call: Call) -> None:
    """Show the size and settings of the store.

    Records are counted without reading them, so ended ones count, and duplicates may until the next compaction.
    In a project both memories are shown; with --json, the personal one is under personal.

    \b
    Example:
      pail stats --json
    """
    stats = call.memory().stats()
    call.report(
        stats, *_lines(stats), *(line for name in _OTHERS if name in stats for line in ("", *_lines(stats[name])))
    )


def _lines(stats: dict[str, Any]) -> list[str]:
    names = sorted((name for name in stats if name not in ("unfinished_purge", *_OTHERS)), key="memory".__ne__)
    lines = [f"{name:<12} {cell(stats[name])}" for name in names]
    if stats["unfinished_purge"]:
        lines.append(f"{'purge':<12} unfinished; `pail lint` names what is left, and `pail compact` removes it")
    return lines
