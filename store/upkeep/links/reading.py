"""Links: a `ref` value ties two subjects together, and is read from both ends."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import excerpt
from pail.format.findings import WARNING, Finding
from pail.format.records import NOTE, SHARED, short_id
from pail.format.values import check_name
from pail.store.reading.renames import subject_for_reading
from pail.store.reading.selection import Filter, select
from pail.store.reading.view import View
from pail.store.upkeep.links.graph import LinkGraph, backlinks, clashes, duplicate_subjects

# For each kind and agent. A store of unlinked subjects would otherwise bury every other finding.
MAX_FINDINGS_LISTED = 200


class Shown(NamedTuple):
    """A subject: what holds about it, what it links to, and what links to it."""

    subject: str
    beliefs: list[Belief]
    links: list[Belief]
    backlinks: list[Belief]

    def as_dict(self) -> dict[str, Any]:
        parts = {"beliefs": self.beliefs, "links": self.links, "backlinks": self.backlinks}
        return {"subject": self.subject} | {name: [b.as_dict() for b in part] for name, part in parts.items()}


def show(view: View, agents: Sequence[str], subject: str) -> Shown:
    subject = subject_for_reading(view, agents, check_name(subject, "subject"))
    own = list(select(view, agents, Filter({"subject": subject}, view.now)))
    beliefs = [belief for belief in own if view.schema[belief.predicate].type != "ref"]
    links = [belief for belief in own if view.schema[belief.predicate].type == "ref"]
    return Shown(own[0].subject if own else subject, beliefs, links, list(backlinks(view, agents, subject)))


def link_findings(view: View) -> Iterator[Finding]:
    for agent in view.snapshot.agents():
        counts: Counter[str] = Counter()
        for finding in _findings(view, agent):
            counts[finding.code] += 1
            if counts[finding.code] <= MAX_FINDINGS_LISTED:
                yield finding
        for code, count in counts.items():
            if count > MAX_FINDINGS_LISTED:
                yield Finding(code, WARNING, f"and {count - MAX_FINDINGS_LISTED:,} more of this kind", agent=agent)


def _findings(view: View, agent: str) -> Iterator[Finding]:
    def warning(code: str, message: str, subject: str, predicate: str | None = None) -> Finding:
        return Finding(code, WARNING, message, agent=agent, subject=subject, predicate=predicate)

    graph = LinkGraph(view, agent)
    for kept, copy in graph.duplicate_notes():
        message = f"the note {short_id(copy.id)} says the same as {short_id(kept.id)}; run `pail maintain`"
        yield warning("duplicate_note", message, copy.subject, NOTE)
    for older, newer in clashes(view, agent):
        first, second = (f"{excerpt(belief.subject)} has {excerpt(belief.value)}" for belief in (older, newer))
        whose = [] if agent == SHARED else ["--agent", agent]
        command = shlex.join(["pail", "rename", "subject", *whose, older.subject, newer.subject])
        message = f"{first} and {second}, though they are the same; to keep the later, run `{command}`"
        yield warning("same_as_clash", message, older.subject, older.predicate)
    for alike in graph.names():
        for main, other in duplicate_subjects(view, agent, alike):
            if other.beliefs:
                message = f"{excerpt(other.name)} may be another name for {excerpt(main.name)}; run `pail maintain`"
                yield warning("duplicate_subject", message, other.name)
        for node in alike:
            if graph.is_missing(node):
                remedy = (
                    "`pail maintain` can mend it"
                    if any(n.beliefs for n in alike)
                    else "describe it, or correct the link"
                )
                for subject, predicate in node.referrers:
                    message = f"links to {excerpt(node.name)}, of which nothing is known; {remedy}"
                    yield warning("broken_link", message, subject, predicate)
            # Where nothing is linked, a subject without links is no news.
            elif node.is_orphan and graph.has_links:
                message = f"nothing links to or from {excerpt(node.name)}; `pail maintain` links it to what mentions it"
                yield warning("orphan", message, node.name)
