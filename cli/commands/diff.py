import re
from collections.abc import Callable, Mapping
from typing import Any

import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console
from pail.cli.output.wording import store_mark
from pail.format.records import NOTE, SHARED


@click.command("diff")
@click.argument("start")
@click.argument("end", required=False)
@click.option("--markdown", is_flag=True, help="A list to paste into a pull request.")
@standard
def command(call: Call, start: str, end: str | None, markdown: bool) -> None:
    """Say what began, ended and was pinned between two times or git revisions.

    START and END are times, and END is now by default. A range such as main..feature compares the team's memory in
    two commits, with authors; main...feature starts where the branch did, as a pull request does.

    \b
    Example:
      pail diff 7d
      pail diff main...feature --markdown
    """
    if markdown and call.json:
        raise click.UsageError("give either --markdown or --json")
    changes = [change.as_dict() for change in call.memory().diff(start, end)]
    for change in changes:
        call.report(change, f"- {_line(change, _code_span)}" if markdown else _line(change, str))
    if not changes and call.for_people:
        console.print_line("Nothing changed in the memory.") if markdown else console.tell("nothing changed")


def _line(change: Mapping[str, Any], literal: Callable[[str], str]) -> str:
    """Nothing is cut short, since a reviewer answers for all of it."""
    words = [change["change"]]
    if belief := change.get("belief"):
        names = [] if belief["predicate"] == NOTE else [belief["subject"], belief["predicate"]]
        words += [] if names else ["note"]
        words.append(literal(" ".join([*names, console.cell(belief["value"])])))
        words += [f"from {belief['since'][:10]}"] if belief["status"] == "scheduled" else []
        words += [f"until {belief['valid_to'][:10]}"] if "valid_to" in belief else []
        words += [f"for the agent {literal(belief['agent'])}"] if belief["agent"] != SHARED else []
    else:
        content = change["content"]
        said = content["text"] if change["kind"] == "rule" else console.cell(content)
        words += [change["kind"], literal(f"{change['name']}: {said}")]
    words += [f"(by {literal(change['author'])})"] if "author" in change else []
    return " ".join(words) + store_mark(change)


def _code_span(text: str) -> str:
    """In one, markdown makes no link, image, mention or HTML."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
