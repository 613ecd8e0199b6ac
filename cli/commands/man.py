import sys

import click

from pail.cli.call import Call
from pail.cli.main import COMMANDS
from pail.cli.options import standard


@click.command("man")
@click.argument("topic", metavar="[COMMAND|format]", type=click.Choice((*COMMANDS, "format")), required=False)
@standard
def command(call: Call, topic: str | None) -> None:
    """Show a manual page.

    With no argument, the page of pail itself; with format, the specification of the files and the fold. On a
    terminal the page is shown by man(1), and anywhere else its roff source is printed.

    \b
    Example:
      pail man recall
      pail man format > pail-format.5
    """
    from pail.cli.reference.pages import command_pages, format_page
    from pail.cli.reference.tree import command_tree

    name = "pail-format.5" if topic == "format" else f"pail-{topic}.1" if topic else "pail.1"
    text = format_page() if topic == "format" else command_pages(command_tree())[name]
    if call.json or not (sys.stdout.isatty() and _shown_by_man(name, text)):
        call.report_text({"name": name, "text": text})


def _shown_by_man(name: str, text: str) -> bool:
    import shutil
    import subprocess
    import tempfile
    from pathlib import Path

    if shutil.which("man") is None:
        return False
    # A file, because the man of macOS and the BSDs does not read stdin.
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, name)
        page.write_text(text, encoding="utf-8")
        return subprocess.run(["man", page], check=False).returncode == 0
