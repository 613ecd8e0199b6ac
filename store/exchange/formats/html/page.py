"""The page: its data, and the files of this folder put together around that."""

import base64
import hashlib
import re
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import NamedTuple

import orjson

from pail.format.records import LAYER, PERSONAL, PROJECT, SHARED, TEAM, is_guess, key_prefix
from pail.format.renames import Renames
from pail.format.segment import terms
from pail.store.exchange.formats.html.changes import change_rows
from pail.store.exchange.formats.html.conclusions import conclusion_rows
from pail.store.exchange.formats.html.rows import (
    MAX_REASONS,
    MAX_TEXT_CHARS,
    Row,
    Subjects,
    belief_rows,
    provenance,
    shortened,
)
from pail.store.exchange.formats.html.scope import Scope
from pail.store.reading.large_subject import MAX_SUBJECT_BLOCKS
from pail.store.reading.snapshot import Span
from pail.store.reading.store import Progress
from pail.store.reading.units import MAX_WHOLE_SLOT_BLOCKS
from pail.store.reading.view import View
from pail.store.writing.review import proposals

MAX_PROPOSALS = 500
# One script, in this order: each part uses only those before it.
_SCRIPTS = ("elements.js", "search.js", "memory.js", "beliefs.js", "graph.js", "changes.js", "views.js", "start.js")
# `<` could end the data's element or open a comment. The others would act on a terminal that shows the file.
_UNSAFE_IN_DATA = re.compile(r"[<\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Page(NamedTuple):
    html: bytes
    beliefs: int  # Those on it that are stored and hold now.
    left_out: list[str]  # What its limits kept off it, as sentences.


def page(view: View, agent: str, scope: Scope, progress: Progress) -> Page:
    subjects, left_out = Subjects(), list[str]()
    beliefs = belief_rows(view, agent, subjects, left_out, progress, is_current=scope.is_current)
    predicates, renames = {row["predicate"] for row in beliefs}, view.snapshot.effective.renames
    data = {
        "beliefs": beliefs,
        "conclusions": conclusion_rows(view, agent, subjects, left_out),
        "proposals": [] if scope.is_current else _proposal_rows(view, agent, left_out),
        "waiting_elsewhere": scope.waiting_elsewhere,
        "changes": [] if scope.is_current else change_rows(view, scope, agent),
        "subjects": subjects.names,
        "former_subjects": [] if scope.is_current else _former_names(renames, agent, subjects.names),
        "former_predicates": [] if scope.is_current else _former_names(renames, None, predicates),
        "covers": scope.covers,
        "omits": scope.omits,
        "many_valued": sorted(filter(view.schema.holds_many, predicates)),
        "agent": None if agent == SHARED else agent,
        "other_agents": len(set(view.snapshot.agents()) - {agent}),
        "exported_at": view.now,
        "left_out": left_out,
    }
    # It holds a path, so a page that has no command to offer goes without.
    data["command"] = scope.command if data["proposals"] or scope.waiting_elsewhere or left_out else "pail"
    style, script = _read("page.css"), "\n".join(map(_read, _SCRIPTS))
    html = Template(_read("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=_UNSAFE_IN_DATA.sub(lambda sign: f"\\u{ord(sign[0]):04x}", orjson.dumps(data).decode()),
    )
    return Page(html.encode(), sum("status" not in row and "only_cited" not in row for row in beliefs), left_out)


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    """As a Content-Security-Policy names the one script or style that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _former_names(renames: Renames, agent: str | None, names: Iterable[str]) -> list[tuple[str, list[str]]]:
    """Of an agent's subjects, or with no agent of predicates."""
    return [(name, old) for name in sorted(names) if renames and (old := renames.stored_as(agent, name)[1:])]


def _origin(view: View, proposal_id: str) -> Row:
    record = next(iter(view.snapshot.with_id(proposal_id)), {})
    layer = record.get(LAYER, PERSONAL if view.snapshot.is_layered else None)
    return provenance(record) | {"store": PROJECT if layer == TEAM else layer}


def _proposal_rows(view: View, agent: str, left_out: list[str]) -> list[Row] | None:
    """None if they were not looked for."""
    if _has_too_many_guesses(view, agent):
        left_out.append("What waits for review is missing, as there is too much to read; see `pail pending list`.")
        return None
    waiting = proposals(view, agent)
    if len(waiting) > MAX_PROPOSALS:
        left_out.append(
            f"Proposals before the newest {MAX_PROPOSALS:,} are missing ({len(waiting) - MAX_PROPOSALS:,}); "
            "`pail pending list` gives them all."
        )
    return [
        {
            **{name: getattr(one, name) for name in ("id", "proposes", "subject", "predicate", "source", "confidence")},
            "recorded_at": one.recorded_at,
            **_origin(view, one.id),
            "starts": one.starts,
            "valid_to": one.valid_to,
            "value": None if one.value is None else shortened(one.value, MAX_TEXT_CHARS),
            "would_end": [shortened(value) for value in one.would_end[:MAX_REASONS]],
            "would_end_more": len(one.would_end[MAX_REASONS:]),
            "reason": one.reason and shortened(one.reason),
            "replaced_by": one.replaced_by and shortened(one.replaced_by["value"]),
        }
        for one in reversed(waiting[-MAX_PROPOSALS:])
    ]


def _has_too_many_guesses(view: View, agent: str) -> bool:
    """Listing the proposals may have to fold, whole, every slot that has a guess in it."""
    snapshot, spans, prefix = view.snapshot, [Span(terms.guess_term(agent))], key_prefix(agent)
    if snapshot.count_blocks(spans, prefix) > MAX_SUBJECT_BLOCKS:
        return True
    guesses = (record for _, _, record in snapshot.find(spans, prefix) if is_guess(record))
    slots = {key_prefix(agent, guess["subject"], guess.get("predicate")) for guess in guesses}
    sizes = map(snapshot.blocks_spanned, slots)
    return sum(blocks for blocks in sizes if blocks > MAX_WHOLE_SLOT_BLOCKS) > MAX_SUBJECT_BLOCKS
