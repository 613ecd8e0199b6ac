"""The pairs of an older and a later belief that nobody has settled, and having a host's model judge them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from heapq import merge
from itertools import islice
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Unavailable
from pail.format.records import NOTE, USER_STATED, Record, agent_of, fold_order, touched
from pail.format.segment.sorts import NOT_TURNS
from pail.format.upgrade import is_guessed_update
from pail.store.librarian.context import has_secret
from pail.store.librarian.hosts import Host
from pail.store.librarian.pair_judge import REPLACED, Pair, add_verdict, question, read_verdicts, verdict_id
from pail.store.librarian.verdicts import add_replacement, called, verdict_reason
from pail.store.reading import pairs
from pail.store.reading.newest import newest_first, newest_of_sort
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.later import NEIGHBOURS, LaterBeliefs
from pail.store.search.likeness import Likeness
from pail.store.search.nominating import closest, open_likeness
from pail.store.upkeep.seen import Seen
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan, one_write
from pail.store.writing.replacing import holding
from pail.store.writing.review import add_review, proposals

PAIRS_PER_CALL = 25
MAX_CALLS = 8
MAX_NOTES_SEARCHED = 2000

# Takes the agent, what was done as in `Extracted.facts`, the reason and the write.
Report = Callable[[str, dict[str, Any], str, str | None], None]


class _Found(NamedTuple):
    searched: list[Record]
    pairs: list[Pair]
    causes: list[Record]  # For each pair, the record that led to it.
    is_all: bool


def judge_open_pairs(store: Store, agents: Sequence[str], name: str, report: Report, *, apply: bool) -> None:
    """If the host fails, the verdicts that it gave before are stored first."""
    host, looked_at = Host(name), Seen(store.cache, "looked at")
    found = store.view(partial(_find, store, agents, looked_at))
    verdicts: list[str | None] = []
    failure = None
    try:
        for start in range(0, len(found.pairs), PAIRS_PER_CALL):
            store.progress("judging pairs", start, len(found.pairs))
            some = found.pairs[start : start + PAIRS_PER_CALL]
            verdicts += read_verdicts(host.ask(question(some)), some)
    except Unavailable as error:
        failure = error
    verdicts += [None] * (len(found.pairs) - len(verdicts))
    answers = list(zip(found.pairs, verdicts, strict=True))
    # Oldest first, or a note that is itself replaced would have ended before it could end another.
    judged = sorted(((pair, said) for pair, said in answers if said), key=lambda each: fold_order(each[0].note))
    with one_write():
        for agent in sorted({pair.later.agent for pair, _ in judged}):
            facts, plan, _ = commit(store, agent, partial(_add_verdicts, judged, apply))
            for fact, reason in facts:
                report(agent, fact, reason, plan.write)
    left = [_key(cause) for cause, said in zip(found.causes, verdicts, strict=True) if not said]
    for key in set(map(_key, found.searched)).difference(left):
        looked_at.add(*key)
    looked_at.save()
    if failure:
        raise failure
    if left:
        cause = f"the reply of {name} had no verdict in the form asked for on {len(left)} of {len(answers)} pairs"
        raise Unavailable(cause, "try again, or choose a more capable model in the host", "bad_reply")
    if not found.is_all:
        store.warn("this run reached its limit, and older notes wait for the next `pail maintain`")


def _key(note: Record) -> tuple[str, str]:
    return agent_of(note), note["id"]


def _newest(view: View, agents: Sequence[str]) -> Iterator[Record]:
    """All notes, and then the newest facts. Those may be millions, and only a note beside them leaves much open."""
    yield from merge(*(newest_first(view.snapshot, agent, NOTE) for agent in agents), key=touched, reverse=True)
    for agent in (agent for agent in agents if NOTE in view.snapshot.predicates(agent)):
        records = islice(newest_of_sort(view.snapshot, agent, NOT_TURNS), MAX_NOTES_SEARCHED)
        yield from (record for record in records if record.get("predicate") not in (NOTE, *pairs.LINKS))


def _find(store: Store, agents: Sequence[str], looked_at: Seen, view: View) -> _Found:
    likeness = cache(partial(open_likeness, store, view))
    finder, found = LaterBeliefs(view, likeness, {}), _Found([], [], [], True)
    for record in (record for record in _newest(view, agents) if _key(record) not in looked_at):
        if record.get("op") == "retract" and "ends" in record:
            left = holding(view, agent_of(record), record["target"])
            own = [Pair(left, one) for one in pairs.open_corrections(view, left)] if left else []
        elif (
            "op" not in record and (later := view.holding(record)) and pairs.last_statement(later)["id"] == record["id"]
        ):
            own = list(_pairs_of(view, likeness(later.agent), finder, later))
        else:
            continue
        own = [p for p in own if p not in found.pairs and not any(map(has_secret, p)) and not _was_settled(view, *p)]
        if len(found.searched) == MAX_NOTES_SEARCHED or len(found.pairs) + len(own) > MAX_CALLS * PAIRS_PER_CALL:
            return found._replace(is_all=False)
        found.searched.append(record)
        found.pairs.extend(own)
        found.causes.extend([record] * len(own))
    return found


def _pairs_of(view: View, likeness: Likeness, finder: LaterBeliefs, later: Belief) -> Iterator[Pair]:
    """With the beliefs that a search may show it beside, and for a note those that writing it would name."""
    record = pairs.last_statement(later)
    around = (view.holding(other) for _, other in likeness.nearest(record, NEIGHBOURS) if pairs.is_later(record, other))
    shown = [one for one in around if one and any(other.id == later.id for other in finder.of(copy(one), weight=1))]
    named = closest(view, likeness, record) if later.predicate == NOTE else []
    for older in {one.identity: one for one in (*named, *shown)}.values():
        if pairs.is_later(record, pairs.last_statement(older)):
            yield Pair(older, later)


def _was_settled(view: View, older: Belief, later: Belief) -> bool:
    """By anyone, and even if that was undone. The ending of a part does not settle what it left open."""
    snapshot, ids = view.snapshot.with_undone(), {record["id"] for record in older.records}
    citing = (other for record in later.records for other in snapshot.citing(record["id"]))
    said = [other for other in citing if other.get("target") in ids and not is_guessed_update(other)]
    if any(correction.id == later.id for correction in pairs.open_corrections(view, older)):
        since = (older.ended_parts[-1].ended_by or {}).get("recorded_at", "")
        return any(other["recorded_at"] > since for other in said) or pairs.verdict_on(view, older, later) is not None
    return bool(said) or pairs.verdict_on(View(snapshot, view.now), older, later) is not None


def _add_verdicts(judged: list[tuple[Pair, str]], apply: bool, plan: Plan) -> list[tuple[dict[str, Any], str]]:
    facts = []
    for pair, verdict in judged:
        # Asked again, since someone may have settled it while the model was thinking.
        if pair.later.agent != plan.agent or _was_settled(plan.before, *pair):
            continue
        view, count = plan.view, len(plan.effects)
        try:
            if fact := add_verdict(plan, pair, verdict, waits=not apply):
                both = f"a model judged that it holds beside {called(pair.note)}"
                facts.append((fact, verdict_reason(pair.note) if verdict == REPLACED else both))
        except Refused as error:
            plan.view = view
            del plan.effects[count:]
            plan.store.warn_once(f"a verdict was left out: {error.message}")
    return facts


def apply_waiting_verdicts(plan: Plan) -> list[tuple[dict[str, Any], str]]:
    """Those that a host's model gave in a run without `apply`, and which would have counted in a run with it."""
    facts, ever = [], View(plan.view.snapshot.with_undone(), plan.view.now)
    for proposal in (one for one in proposals(plan.view, plan.agent) if one.replaced_by):
        record = plan.view.snapshot.with_id(proposal.id)[0]
        old, named = (plan.view.named_belief(record[field]) for field in ("target", "replaced_by"))
        if not (old and named and old.source != USER_STATED and (new := pairs.successor(plan.view, record))):
            continue
        note = pairs.last_statement(new)
        was_undone = any(map(plan.view.snapshot.effective.is_undone, pairs.naming(ever, old.records)))
        if proposal.id == verdict_id(REPLACED, old, named) and not was_undone:
            add_review(plan, record, "accept")
            if fact := add_replacement(plan, note, old, proposal.id, waits=False):
                facts.append((fact, verdict_reason(note)))
    return facts
