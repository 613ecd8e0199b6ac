import os
import shlex
import signal
import subprocess
import sys
import tempfile

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console
from pail.cli.output.wording import aftermath_lines
from pail.cli.output.writes import changed_lines
from pail.format.errors import Refused
from pail.store.system import decoding


@click.command("edit")
@click.argument("subject", required=False)
@click.option("--resume", metavar="FILE", help="Go on with the text that a refused edit kept.")
@standard
def command(call: Call, subject: str | None, resume: str | None) -> None:
    """Change current beliefs in your editor.

    Opens those of SUBJECT, or all, as a plain list in $VISUAL or $EDITOR. What you add, change and delete is stored
    as one write. An unchanged or emptied list changes nothing. If the list has a mistake, or a belief changed while
    you edited it, nothing is stored and your text is kept.

    \b
    Example:
      pail edit ana
    """
    fields = call.memory().edit(_in_editor, subject, resume=resume).as_dict()
    call.report(fields, *changed_lines(fields["changes"]), *aftermath_lines(fields))
    if not fields["changes"] and not call.json:
        console.tell("nothing changed")


def _in_editor(text: str) -> str:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor and not sys.stdin.isatty():
        raise Refused("there is no terminal for an editor", "set VISUAL or EDITOR", "editor_failed")
    # The folder is private, and takes the editor's swap and backup files with it.
    with tempfile.TemporaryDirectory(prefix="pail-") as folder:
        path = os.path.join(folder, "memory.txt")
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(text.encode())
        status = _run(f"{editor or 'vi'} {shlex.quote(path)}")
        try:
            edited = b"".join(decoding.read_blocks(path, console.warn)).decode(errors="surrogateescape")
        except Refused as error:
            if not os.path.isfile(path):
                raise
            with open(path, "rb") as saved:
                raise Refused(
                    error.message, "save it as UTF-8", error.code, edited=saved.read().decode(errors="replace")
                ) from None
    if status:
        cause = f"the editor {editor or 'vi'} ended with status {status}, so nothing was changed"
        raise Refused(cause, "check VISUAL and EDITOR", "editor_failed", edited=edited)
    return edited


def _run(command_line: str) -> int:
    """Through the shell, as git runs it. Ctrl-C is the editor's, and a closed terminal must leave no file behind."""
    handlers = {signal.SIGINT: lambda *_: None} | dict.fromkeys(
        (signal.SIGHUP, signal.SIGTERM), signal.default_int_handler
    )
    earlier = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        # Stdout may be a pipe that waits for the result.
        return subprocess.run(command_line, shell=True, stdout=sys.stderr, check=False).returncode
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
