import shlex
from collections.abc import Iterator
from typing import Any

import click

from pail.cli import output
from pail.cli.commands.query import what_if
from pail.cli.options import Call, standard, time_travel, with_shared
from pail.format.records import short_id

DEPTH_FOR_PEOPLE = 12
MAX_ATOM_CHARS = 200

Node = dict[str, Any]


@click.command("why")
@click.argument("atom", required=False)
@click.option("--id", metavar="ID", help="The belief with this id, held or ended.")
@click.option(
    "--depth",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show this many levels, 64 at most. Default: {DEPTH_FOR_PEOPLE}, and 64 with --json.",
)
@time_travel
@what_if
@with_shared
@click.option("-e", "--exit-status", is_flag=True, help="Exit with 1 if it does not hold.")
@standard
def command(
    call: Call, atom: str | None, id: str | None, depth: int | None, exit_status: bool, **question: Any
) -> None:
    """Show the proof of a belief or a conclusion, or the condition that fails.

    The proof goes down to the records, with their source, time and evidence. Of several proofs, the most confident
    is shown. A long one is cut, and says how to go on.

    \b
    Example:
      pail why 'reports_to(ana, cy)'
      pail why --id 3f9a1c07be --json
    """
    if (atom is None) == (id is None):
        raise click.UsageError("give either an ATOM or --id ID")
    proof = call.memory().why(atom, id=id, depth=depth or (None if call.json else DEPTH_FOR_PEOPLE), **question)
    root = proof.as_dict()
    call.report(root, *([] if call.json else proof_lines(root)))
    if root.get("other_answers") and not call.json:
        output.tell(f"this is the best of {root['other_answers'] + 1:,} answers; `pail query` lists them")
    if exit_status and not proof.holds:
        raise click.exceptions.Exit(1)


def proof_lines(root: Node) -> list[str]:
    """The tree, and then the rules that it names."""
    rules: dict[str, None] = {}
    lines = list(_tree(root, "", "", rules))
    return [*lines, "", *rules] if rules else lines


def _tree(node: Node, first: str, indent: str, rules: dict[str, None]) -> Iterator[str]:
    yield first + _headline(node)
    if node["rule"]:
        rules[f"{node['rule']}: {node['rule_text']}"] = None
    children: list[Node | str] = [*node["supports"], *node.get("failed", ()), *node.get("conditions", ())]
    if evidence := node.get("evidence"):
        quote = f'"{output.shorten(evidence["text"], MAX_ATOM_CHARS)}"' if "text" in evidence else "not shown"
        status = "" if evidence["status"] == "active" else f", {evidence['status']}"
        children.insert(0, f"evidence: {quote} (note {short_id(evidence['id'])}{status})")
    if node.get("omitted"):
        children.append(f"... {node['omitted']:,} more left out; {_way_on(node)}")
    for number, child in enumerate(children, 1):
        branch, stem = ("└─ ", "   ") if number == len(children) else ("├─ ", "│  ")
        if isinstance(child, str):
            yield indent + branch + child
        else:
            yield from _tree(child, indent + branch, indent + stem, rules)


def _headline(node: Node) -> str:
    atom = output.shorten(node["atom"], MAX_ATOM_CHARS)
    record = f"{node['source']}, since {node['since'][:19]}Z, id {short_id(node['id'])}" if "source" in node else ""
    if node["holds"]:
        basis = f"by {node['rule']}" if node["rule"] else "assumed" if node.get("assumed") else record
        return f"{atom}  {node['confidence']:g}  {basis}".rstrip()
    if node["rule"]:
        more = f" (and in {node['other_attempts']:,} more ways)" if "other_attempts" in node else ""
        return f"{node['rule']} fails at {atom}{more}: {node['reason']}"
    successor = f" by {short_id(node['replaced_by'])}" if "replaced_by" in node else ""
    return f"{atom} does not hold: {node['reason']}{successor}" + (f"  ({record})" if record else "")


def _way_on(node: Node) -> str:
    if "id" in node:
        return f"go on with: pail why --id {shlex.quote(short_id(node['id']))}"
    if node["supports"] and node["holds"]:
        return "`pail query` on the rule's conditions lists them all"
    # An input of an aggregate may be several conditions, and has no rule of its own.
    verb = "query" if node["holds"] and not node["rule"] else "why"
    return f"go on with: pail {verb} {shlex.quote(node['atom'].removeprefix('not '))}"
