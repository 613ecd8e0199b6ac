import sys
from typing import IO, cast

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console


class _Terminal:
    """Shows stored text without letting it act on the terminal."""

    def write(self, line: bytes) -> None:
        console.write(line.decode())


@click.command("export")
@click.argument("path", default="-", metavar="[PATH]")
@click.option(
    "--to",
    type=click.Choice(("jsonl", "csv", "okf", "html"), case_sensitive=False),
    help="The format. Default: csv or html if PATH ends in .csv or .html, or else jsonl.",
)
@click.option("--current", is_flag=True, help="For a page to hand on: no past or forgotten values, chats or proposals.")
@standard
def command(call: Call, path: str, to: str | None, current: bool) -> None:
    """Write memory out as JSON Lines, CSV, markdown or a web page.

    jsonl is lossless: every record of every agent, with history, definitions and rules. csv and okf hold one
    agent's current beliefs; okf is a folder of markdown pages in the Open Knowledge Format, where files that a
    person wrote or changed are left alone. html is one page to look through in a browser, which makes no request:
    one agent's beliefs with their past, links, reasons and proposals. Without a PATH, the export goes to stdout.
    In a project the page shows every memory, and the other formats hold one.

    \b
    Example:
      pail export --to jsonl backup.jsonl
      pail export --to csv > beliefs.csv
      pail export --to okf ~/vault/memory
      pail export memory.html
    """
    if path == "-":
        if to == "okf":
            raise click.UsageError("--to okf writes a folder, so it needs a PATH")
        call.memory().export(
            cast(IO[bytes], _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer, to=to, current=current
        )
        return
    result = call.memory().export(path, to=to, current=current)
    line = f"exported {console.counted(result.exported, 'record' if result.format == 'jsonl' else 'belief')} to {path}"
    if result.pages is not None:
        line += f": {console.counted(result.pages, 'page')}; files written {result.written:,}"
        line += f", removed {result.removed:,}, left alone {result.kept:,}"
    if result.format == "html" and not current:
        line += ", with their past and what was forgotten; --current leaves that out"
    call.report(result.as_dict(), line)
