import sys
from typing import Any

import click

from pail.cli.call import Call
from pail.cli.inputs import path_or_stdin
from pail.cli.options import standard
from pail.cli.output import console
from pail.cli.output.wording import store_mark
from pail.cli.output.writes import changed_lines, would_end_lines

_FORMATS = ("jsonl", "csv", "tsv", "okf", "markdown", "mcp", "mem0", "agnt", "polign", "lemmalog", "chat", "schema")


@click.command("import")
@click.argument("path", metavar="PATH|-")
@click.option(
    "--from",
    "format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    metavar="FORMAT",
    help=f"One of {', '.join(_FORMATS)}. Default: detected.",
)
@click.option("--sync", is_flag=True, help="Make memory follow the file or folder: also replace and end beliefs.")
@click.option(
    "--source",
    metavar="SOURCE",
    help="Whose words these are: user_stated, agent_inferred or tool_result. Default: the user's, or the agent's for "
    "its own memory folder and for a page that says a model wrote it.",
)
@click.option("--dry-run", is_flag=True, help="Check the rows and say what they would end, but store nothing.")
@click.option("--skip-bad", is_flag=True, help="Store the good rows, and only warn of the bad ones.")
@click.option("--date-order", type=click.Choice(("dmy", "mdy")), help="Whether 03/04/2026 starts with the day.")
@click.option("--decimal", type=click.Choice(("point", "comma")), help="The decimal mark in a table's numbers.")
@click.option("--encoding", metavar="NAME", help="Such as cp1251. Default: detected.")
@click.option("--allow-secret", is_flag=True, help="Store rows even if they look like credentials.")
@standard
def command(call: Call, path: str, **options: Any) -> None:
    """Bring in memory from a file, a folder or another tool.

    Reads Pail's own exports, CSV and TSV, OKF bundles, markdown notes, the MCP reference server's file, mem0, AGNT,
    `polign list`, Lemmalog, and past conversations: transcripts of Claude Code, Codex and Gemini CLI, and exports of
    ChatGPT and Claude. All rows are stored, or none. Importing a file again adds nothing, and does not bring back
    what was forgotten. With --sync, a changed line replaces its old version, and a removed line or page ends.
    An import is one write, which `pail undo` takes back; a whole store's export keeps the writes that it had.
    A chat, or Claude Code's memory folder, goes to the private memory of its project, with one write for each.

    \b
    Example:
      pail import facts.csv --dry-run
      pail import ~/notes --sync
      pail import ~/.hermes/memories
      pail import chatgpt-export.zip
      pail export --store old | pail import -
    """
    result = call.memory().import_(path_or_stdin(path), **options)
    verb = "would store" if options["dry_run"] else "stored"
    parts = [f"{verb} {console.counted(result.stored, 'record')} from {result.format}"]
    if result.already_stored:
        parts.append(f"{result.already_stored:,} already stored")
    if result.skipped:
        parts.append(f"skipped {console.counted(result.skipped, 'bad row')}")
    fields = result.as_dict()
    lines = [
        *changed_lines(fields.get("changes", ()), dry_run=options["dry_run"]),
        "; ".join(parts) + store_mark(fields),
    ]
    lines += would_end_lines(fields)
    if options["sync"] and not (result.stored or result.skipped):
        # Cron mails whatever a job prints.
        lines = ["nothing changed"] if options["dry_run"] or sys.stdout.isatty() else []
    call.report(fields, *lines)
