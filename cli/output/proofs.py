"""A proof as a tree of lines."""

import shlex
from collections.abc import Iterator
from typing import Any

from pail.cli.output import console
from pail.format.records import short_id

MAX_ATOM_CHARS = 200
Node = dict[str, Any]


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
        quote = f'"{console.shorten(evidence["text"], MAX_ATOM_CHARS)}"' if "text" in evidence else "not shown"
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
    atom = console.shorten(node["atom"], MAX_ATOM_CHARS)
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
