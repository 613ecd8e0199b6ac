"""Upkeep while idle: have a model file notes or judge pairs, mend duplicates and orphans, and compact."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Unavailable
from pail.format.records import NOTE, SHARED, Record, short_id
from pail.format.secrets import find_secret
from pail.format.starter import starter_records
from pail.store.files.compaction import compact
from pail.store.librarian.extract import read_note
from pail.store.librarian.filing import Extracted, Filing, Note, derived_id, file_statements, is_unread
from pail.store.librarian.judge import verdict_on
from pail.store.librarian.models import Model
from pail.store.librarian.verdicts import verdict_reason
from pail.store.reading.pairs import BOTH
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.upkeep.actions import Action, StoredAction
from pail.store.upkeep.drift import anchor_older, repository_of
from pail.store.upkeep.links.graph import SAME_AS, LinkGraph
from pail.store.upkeep.links.mends import (
    MENTIONS,
    Mend,
    PredicatePairs,
    duplicate_mends,
    orphan_mends,
    predicate_mends,
    rename_mends,
)
from pail.store.upkeep.news import News
from pail.store.writing.agents import ACTIVE, agents
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan, one_write
from pail.store.writing.replacing import taken_from
from pail.store.writing.review import add_review
from pail.store.writing.written import written

# Each record of a write is folded with all before it, so many small writes beat one large one.
MENDS_PER_WRITE = 25
# A model that fails on this many notes in a row is out of order; one that fails on one only dislikes that note.
MAX_FAILURES_IN_A_ROW = 3
UNFILED, JUDGED = "unfiled_note", "judged_pair"
_FILING_REASON = "a model took it from the note "
_FAULTS_OF_ONE_NOTE = ("model_cut_off", "model_refused", "model_request")


class Upkeep:
    """One agent's. What it writes goes to `report` as soon as it is stored."""

    def __init__(self, store: Store, agent: str, apply: bool, report: Callable[[Action], None]) -> None:
        self.store, self.agent, self.apply, self.report = store, agent, apply, report

    def _read(self, work: Callable[[View], Iterator[Any]]) -> list[Any]:
        return self.store.view(lambda view: list(work(view)))

    def _notes(self, view: View) -> Iterator[Belief]:
        return select(view, [self.agent], Filter({"predicate": NOTE}, view.now))

    # Notes.

    def file_notes(self, model: Model) -> Unavailable | None:
        """Returns the model's last failure, if it had one. The notes that it failed on wait for the next run."""
        unread = self._read(lambda view: (b.records[-1] for b in self._notes(view) if is_unread(view, b)))
        # Oldest first, so that each note is read in the light of what was known by then.
        unread.sort(key=lambda record: record.get("observed_at", record["recorded_at"]))
        failure, failures = None, 0
        for done, record in enumerate(unread):
            self.store.progress("filing notes", done, len(unread))
            if find_secret(record["value"]) or find_secret(record["subject"]):
                continue
            try:
                statements, failures = read_note(self.store, Note(record), model), 0
            except Unavailable as error:
                failure, failures = error, failures + 1
                if error.code not in _FAULTS_OF_ONE_NOTE or failures >= MAX_FAILURES_IN_A_ROW:
                    break
                self.store.warn(f"the note {short_id(record['id'])} was not filed: {error.message}")
                continue
            reason = _FILING_REASON + short_id(record["id"])
            how: dict[str, Any] = {"pending": not self.apply, "meta": {"reason": reason}, "is_final": True}
            with one_write() as writes:
                self._report_filed(file_statements(self.store, self.agent, Note(record), statements, **how), record)
                if verdict := verdict_on(self.store, record, model, is_asked=False, pending=not self.apply):
                    self.report_fact(verdict.fact, JUDGED, verdict_reason(record), next(iter(writes), None))
        return failure

    def apply_filed(self) -> None:
        """Store what an earlier run proposed for notes, and nobody has reviewed."""

        def waiting(view: View) -> Iterator[tuple[Record, list[Record]]]:
            for note in self._notes(view) if view.snapshot.has_citations else ():
                ours = [
                    r for r in taken_from(view, note) if str(r.get("meta", {}).get("reason")).startswith(_FILING_REASON)
                ]
                for record in note.records if ours else ():
                    if own := [r for r in ours if r["evidence"]["id"] == record["id"] and _is_pending(view, r)]:
                        yield record, sorted(own, key=lambda proposal: proposal["recorded_at"])

        for note, proposals in self._read(waiting):
            filed = commit(self.store, self.agent, partial(_file_proposals, note, proposals)).result.result([])
            self._report_filed(filed, note)

    def apply_judged(self) -> None:
        if self.store.read(lambda snapshot: snapshot.has_citations):
            from pail.store.upkeep.open_pairs import apply_waiting_verdicts

            facts, plan, _ = commit(self.store, self.agent, apply_waiting_verdicts)
            for fact, reason in facts:
                self.report_fact(fact, JUDGED, reason, plan.write)

    def _report_filed(self, filed: Extracted, note: Record) -> None:
        for one in filed.rejected:
            self.store.warn(f"a statement for the note {short_id(note['id'])} was not stored: {one['message']}")
        for fact in filed.facts:
            if fact["change"] != "unchanged":
                self.report_fact(fact, UNFILED, _FILING_REASON + short_id(note["id"]), filed.write)

    def report_fact(self, fact: dict[str, Any], code: str, reason: str, write: str | None) -> None:
        ended = fact.get("ended") if code == JUDGED else None  # Of a note, that may be a part.
        said = (fact["op"], fact["subject"], fact["predicate"], ended[0] if ended else fact["value"])
        action = Action(fact["id"], code, fact["change"], self.agent, *said, reason)
        self.report(written(StoredAction, [action], write)[0])

    # Duplicates and links.

    def carry_out(self, mends: list[Mend]) -> None:
        for start in range(0, len(mends), MENDS_PER_WRITE):
            self.store.progress("mending", start, len(mends))
            some = mends[start : start + MENDS_PER_WRITE]
            actions, plan, _ = commit(self.store, self.agent, partial(self._add_all, some))
            for action in written(StoredAction, actions, plan.write):
                self.report(action)

    def _ids(self, mend: Mend, draft: Record) -> tuple[str, str]:
        """The id of its proposal, and of the record that `--apply` writes."""
        # A rename is store-wide, so it is asked once, whoever uses the name.
        op = draft.get("op", "assert")
        parts = (*((SHARED, "retract") if op == "rename" else (self.agent, op)), *mend.identity)
        return derived_id("proposed", *parts), derived_id("applied", *parts)

    def is_due(self, view: View, mend: Mend) -> bool:
        """Nothing is proposed or applied twice, so what the user rejected or undid stays that way."""
        is_new = False
        for draft in mend.drafts:
            proposed, applied = map(view.snapshot.with_undone().with_id, self._ids(mend, draft))
            if applied or (proposed and not _is_pending(view, proposed[0])):
                return False
            is_new |= not proposed
            if "op" not in draft and not self._may_state(view, draft):
                return False
        return is_new or (self.apply and not mend.is_guess)

    def _may_state(self, view: View, draft: Record) -> bool:
        name = draft["predicate"]
        if name in (SAME_AS, MENTIONS):
            definition = view.schema.declared.get(name)
            is_free = definition is None and not any(name in own for own in view.snapshot.predicate_counts().values())
            if not is_free and (view.schema[name].type, view.schema[name].cardinality) != ("ref", "many"):
                self.store.warn_once(f"no {name} links are made; run `pail schema set {name} --type ref --many`")
                return False
        # What the user once forgot or purged is not for upkeep to say again.
        was_purged = view.snapshot.erasures.cutoff({**draft, "agent": self.agent})
        past = view.beliefs(self.agent, draft["subject"], name, [draft["value"]], past=True)
        return not was_purged and not any(belief.forgotten for belief in past)

    def _add_all(self, mends: list[Mend], plan: Plan) -> list[Action]:
        actions: list[Action] = []
        for mend in mends:
            view, count = plan.view, len(plan.effects)
            try:
                # Asked again, since the store may have changed while it was surveyed.
                if self.is_due(view, mend):
                    actions.extend([self._add(plan, mend, draft) for draft in mend.drafts])
            except Refused as error:
                plan.view = view
                del plan.effects[count:]
                self.store.warn_once(f"a mend was left out: {error.message}")
        return [action for action in actions if action.change != "unchanged"]

    def _add(self, plan: Plan, mend: Mend, draft: Record) -> Action:
        proposal_id, applied_id = self._ids(mend, draft)
        op, predicate = draft.get("op", "assert"), draft["predicate"]
        if predicate in (SAME_AS, MENTIONS) and predicate not in plan.view.schema.declared:
            plan.add(next(record for record in starter_records() if record["predicate"] == predicate))
        if self.apply and not mend.is_guess:
            for proposal in plan.view.snapshot.with_id(proposal_id)[:1]:
                add_review(plan, proposal, "accept")
            record = {**draft, "id": applied_id}
        else:
            meta = {**(draft.get("meta") or {}), "reason": mend.reason}
            record = {**draft, "id": proposal_id, "op": "propose", "meta": meta}
            record |= {"proposes": op} if op != "assert" else {}
        # A mend only repeats what is stored already, and so lets in no new secret.
        effect = plan.add(record, allow_secret=True, force=self.apply)
        if self.apply and op == "assert" and (effect.ended or effect.change == "pending"):
            raise Refused(f"another value of {predicate} was stated meanwhile")
        change = effect.change if effect.is_new else "unchanged"
        said = (draft["subject"], predicate, draft["value"] if mend.value is None else mend.value)
        return Action(record["id"], mend.code, change, self.agent, op, *said, mend.reason)


def _is_pending(view: View, proposal: Record) -> bool:
    if proposal.get("op") != "propose":
        return False
    values = [proposal["value"]] if "value" in proposal else []
    unit = view.unit(proposal.get("agent", SHARED), proposal["subject"], proposal["predicate"], values, past=True)
    return any(record["id"] == proposal["id"] for record in view.fold(unit).pending)


def _file_proposals(note: Record, proposals: list[Record], plan: Plan) -> Filing:
    statements = []
    for proposal in proposals:
        if _is_pending(plan.view, proposal):
            add_review(plan, proposal, "accept")
            fields = ("subject", "predicate", "value", "kind", "confidence", "valid_to")
            statement = {field: proposal.get(field) for field in fields} | {"op": proposal.get("proposes")}
            statement["evidence"] = note["value"][proposal["evidence"].get("start") : proposal["evidence"].get("end")]
            statement["observed_at"] = proposal.get("observed_at") if proposal.get("dated") else None
            statements.append(statement)
    filing = Filing(plan, Note(note))
    filing.add(list(enumerate(statements, 1)))
    return filing


# Given an agent, its mends of one kind.
_Finder = Callable[[str], Iterable[Mend]]


def _predicates(store: Store, view: View) -> _Finder:
    pairs = PredicatePairs(store, view)
    return lambda agent: chain(predicate_mends(view, agent, pairs), rename_mends(view, agent, pairs))


def _duplicates(store: Store, view: View) -> _Finder:
    return lambda agent: duplicate_mends(LinkGraph(view, agent))


def _orphans(store: Store, view: View) -> _Finder:
    return lambda agent: orphan_mends(LinkGraph(view, agent))


def _survey(
    store: Store, upkeeps: list[Upkeep], step: Callable[[Store, View], _Finder], view: View
) -> list[tuple[Upkeep, list[Mend]]]:
    """All agents in one view, so that what is store-wide is worked out once."""
    find = step(store, view)
    return [(upkeep, [mend for mend in find(upkeep.agent) if upkeep.is_due(view, mend)]) for upkeep in upkeeps]


def _ask_host(store: Store, upkeeps: list[Upkeep], host: str, apply: bool) -> Unavailable | None:
    from pail.store.upkeep.open_pairs import judge_open_pairs

    by_agent = {upkeep.agent: upkeep for upkeep in upkeeps}

    def report(agent: str, fact: dict[str, Any], reason: str, write: str | None) -> None:
        by_agent[agent].report_fact(fact, JUDGED, reason, write)

    try:
        judge_open_pairs(store, list(by_agent), host, report, apply=apply)
    except Unavailable as error:
        return error
    return None


def maintain(
    store: Store, agent: str, model: Model | None, on_action: Callable[[Action], None], *, apply: bool, top: str | None
) -> list[Action]:
    """A named agent's memory, or else every agent's. If the model fails, the rest is done before that is raised.

    `top` is that of the repository in which it runs, if any.
    """
    store.check_marker()
    top = repository_of(store, top)
    news = News(store, agent, apply, top)
    known = store.read(agents) if model or news.calls_for_survey else []  # That reads every record.
    # A write would make a removed agent active again.
    names = [one.agent for one in known if one.status == ACTIVE and agent in (SHARED, one.agent)]
    failure, actions = None, []

    def report(action: Action) -> None:
        actions.append(action)
        on_action(action)

    for action in anchor_older(store, agent, top, has_news=news.calls_for_survey) if top else ():
        report(action)
    upkeeps = [Upkeep(store, name, apply, report) for name in names]
    for upkeep in upkeeps:
        if apply and news.calls_for_survey:
            upkeep.apply_filed()
            upkeep.apply_judged()
        if model and model.host is None and (failure is None or failure.code in _FAULTS_OF_ONE_NOTE):
            failure = upkeep.file_notes(model) or failure
    if model and model.host is not None:
        failure = _ask_host(store, upkeeps, model.host, apply)
    is_changed = news.calls_for_survey or any(action.op not in (BOTH, "anchor") for action in actions)
    # In this order, since each step changes what the next one finds.
    for step in (_predicates, _duplicates, _orphans) if is_changed else ():
        for upkeep, mends in store.view(partial(_survey, store, upkeeps, step)):
            upkeep.carry_out(mends)
    compact(store)
    news.finish({action.write for action in actions if isinstance(action, StoredAction)})
    if failure:
        raise failure.also("all other upkeep is done, and the next run takes up the notes that are left")
    return actions
