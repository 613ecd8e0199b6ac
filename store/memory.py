"""The Python API. The commands call these methods, which have their names. Each imports its work when it is called."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar, Unpack

from pail.format.errors import Refused, check_count
from pail.format.records import NOTE, PERSONAL, PRIVATE, PROJECT, SHARED, TURN, Record
from pail.format.times import TimeInput
from pail.format.values import Value, agent_name
from pail.store.backends.interface import Backend
from pail.store.projects import unknown_agent
from pail.store.projects.routing import check_is_for_team, is_for_one_person, to_write, to_write_many
from pail.store.projects.stores import Stores, create_if_missing, start_team
from pail.store.reading.selection import Filter, Filters, select
from pail.store.reading.store import Progress, Store, Warn, listing_once
from pail.store.reading.view import View
from pail.store.system import clock, origin

if TYPE_CHECKING:
    from pail.store import results
    from pail.store.writing.bulk_forgetting import Where
    from pail.store.writing.remembering import Nominate

Location = str | os.PathLike[str]
File = Location | IO[bytes]
Objects = Iterable[Mapping[str, Any]] | File
_T = TypeVar("_T")


def _log_warning(message: str) -> None:
    import logging

    logging.getLogger("pail").warning("%s", message)


class Memory:
    """One agent's memory in a store. It holds no lock, is never stale, and is safe to share between threads.

    `store` is a path or URL; without one, PAIL_STORE is used, or else the default store, which is made on first use.
    `agent` is by default PAIL_AGENT, or else shared. `with_shared` reads the shared memory too. `on_warning` takes
    each warning, and `on_progress` a task, how much of it is done, and its total.

    With no store named, the memories of the project in `directory`, or in the working one, are read with the default
    store, which is then the personal memory. One of `personal`, `private` and `project` says where writes go, and
    `personal` also leaves the others unread. Without `create`, nothing is made.
    """

    def __init__(
        self,
        store: Location | Backend | None = None,
        *,
        agent: str | None = None,
        with_shared: bool = False,
        personal: bool = False,
        private: bool = False,
        project: bool = False,
        directory: Location | None = None,
        create: bool = True,
        on_warning: Warn = _log_warning,
        on_progress: Progress = lambda task, done, total: None,
    ) -> None:
        self.agent = agent_name(os.environ.get("PAIL_AGENT", SHARED) if agent is None else agent)
        self._agents = [self.agent, SHARED] if with_shared and self.agent != SHARED else [self.agent]
        chosen = [
            name for name, is_chosen in ((PERSONAL, personal), (PRIVATE, private), (PROJECT, project)) if is_chosen
        ]
        if len(chosen) > 1:
            raise Refused("a write goes to one memory", f"give either {chosen[0]} or {chosen[1]}", "bad_store")
        self._directory = folder = None if directory is None else os.fspath(directory)
        self._stores = Stores(store, folder, next(iter(chosen), None), on_warning, on_progress)
        self._store = self._stores.default  # The one that is written to, unless a write belongs in another.
        if self._stores.team and not chosen:
            self._stores.team.check_row = check_is_for_team
        self.location, self.is_remote = self._store.backend.location, self._store.backend.remote
        if create and not self._stores.is_named:
            create_if_missing(self._stores.personal)

    @classmethod
    def init(
        cls,
        store: Location | Backend | None = None,
        *,
        strict: bool = False,
        embedder: str | None = None,
        project: bool = False,
        **options: Any,
    ) -> Self:
        """Create `store` if it is missing, and open it with the `options` of `Memory`.

        `strict` refuses undeclared predicates from now on, and `embedder` names the model for search by meaning.
        `project` makes `.pail/` in this git repository, or accepts the one that is there, as the project's memory.
        """
        from pail.store.indexes.settings import embedder_setting
        from pail.store.writing.definitions import apply_settings

        settings = [{"op": "setting", "name": "strict", "value": True}] if strict else []
        settings += [] if embedder is None else [embedder_setting(embedder)]
        if project:
            store = start_team(
                store, options.get("directory"), options.get("on_warning", _log_warning), lambda task, done, total: None
            )
        memory = cls(store, **options)
        create_if_missing(memory._store)
        apply_settings(memory._store, settings)
        return memory

    def _read(self, work: Callable[[View], _T], **times: Unpack[Filters]) -> _T:
        wanted = Filter(times, clock.now())
        return self._stores.read(lambda layers: layers.view(work, wanted.as_of, wanted.known_at))

    def _found(
        self, find: Callable[[View], Iterable[results.Belief]], **times: Unpack[Filters]
    ) -> builtins.list[results.Belief]:
        return self._read(lambda view: [*self._stores.code.with_drift(view, find(view))], **times)

    def _write(self, work: Callable[[Store], _T], said: Mapping[str, Any] | None = None, **ties: Any) -> _T:
        store = to_write(self._stores, self.agent, said, **ties)
        return self._stores.label(store, work(store))

    # Writing.

    def remember(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        value: Value | None = None,
        *,
        text: str | None = None,
        at: TimeInput | None = None,
        starts: TimeInput | None = None,
        until: TimeInput | None = None,
        kind: str | None = None,
        source: str | None = None,
        confidence: float | None = None,
        id: str | None = None,
        thread: str | None = None,
        meta: dict[str, Any] | None = None,
        because: Sequence[str] = (),
        evidence: str | None = None,
        cite: Sequence[str] = (),
        pending: bool = False,
        allow_secret: bool = False,
        replaces: Sequence[str] = (),
        add: bool = False,
        pin: bool = False,
        if_absent: bool = False,
        if_value: Value | None = None,
        check: bool = False,
        dry_run: bool = False,
        personal: bool = False,
    ) -> results.Remembered:
        """Store the fact that `subject` has `value` for `predicate`, or the note `text`. It is durable on return.

        `at` says when it became true, `starts` when it will, and `until` when it stops.
        `kind` is a word such as preference; `source` is user_stated, agent_inferred or tool_result; `confidence` is
        from 0 to 1. An `id` of your own makes a retry harmless.
        `thread` names a note's conversation, and `meta` is any JSON object. It holds only while the beliefs
        with the ids in `because` do. `evidence` is the sentence that a fact came from, kept as a note that ends with
        it. `pending` only proposes it, and `allow_secret` stores what looks like a credential.
        It ends the beliefs with the ids in `replaces`, and with `add` keeps the predicate's other values.
        `cite` names code that it is about, as PATH or PATH:NAME; it has `drift` once that changes.
        `pin` keeps it at the top of every brief.
        With `if_absent` or `if_value` it is a claim, which is refused unless no value holds, or that one.
        `check` looks for beliefs that it may replace, and `dry_run` stores nothing.
        In a project it goes to the memory that it belongs in, unless it is `personal`.
        """
        from pail.store.projects.checkout import with_branch
        from pail.store.writing.remembering import check_note_is_alone, draft_of, remember

        check_note_is_alone(text, predicate, value, evidence)
        said = {"predicate": predicate, "value": value} if text is None else {"text": text}
        details = {"kind": kind, "source": source, "confidence": confidence, "thread": thread, "meta": meta}
        draft = draft_of(id=id, subject=subject, at=at, starts=starts, until=until, because=because, **details) | said
        draft |= self._stores.code.citing(cite)
        draft = with_branch(self._directory, draft) | ({"op": "propose"} if pending else {})
        how: dict[str, Any] = {"allow_secret": allow_secret, "replaces": replaces or (), "add": add, "dry_run": dry_run}
        how |= {"if_absent": if_absent, "if_value": if_value}
        work = partial(remember, agent=self.agent, draft=draft, evidence=evidence, pin=pin, **how)
        return self._write(
            partial(work, nominate=self._nominator(check)), draft, personal=personal, ids=replaces, because=because
        )

    def _nominator(self, check: bool) -> Nominate | None:
        if not check:
            return None
        from pail.store.search.nominating import candidates

        def nominate(record: Record, unwritten: Sequence[Record]) -> builtins.list[results.Belief]:
            return self._read(
                lambda view: candidates(
                    self._stores.layers, view.plus(unwritten) if unwritten else view, self.agent, record
                )
            )

        return nominate

    def correct(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        check: bool = False,
        personal: bool = False,
        **fields: Any,
    ) -> results.Remembered:
        """In one write, end the belief with this `id` and state another in its place.

        `fields` are keywords of `remember`; the old belief gives the subject, predicate or value that they lack.
        Without an id, it is the one value of that subject and predicate that is corrected.
        `text`, `check` and `personal` are as there.
        """
        from pail.store.projects.checkout import with_branch
        from pail.store.writing.correcting import correct
        from pail.store.writing.remembering import check_note_is_alone, draft_of

        check_note_is_alone(text, fields.get("predicate"), fields.get("value"))
        fields |= {} if text is None else {"predicate": NOTE, "value": text}
        cited = self._stores.code.citing(fields.pop("cite", ()))
        draft, nominate = draft_of(**fields) | cited, self._nominator(check)
        ties = {"personal": personal, "ids": id, "because": fields.get("because")}
        stamp = partial(with_branch, self._directory)
        return self._write(lambda store: correct(store, self.agent, id, draft, nominate, stamp), draft, **ties)

    def remember_batch(
        self, records: Objects, *, allow_secret: bool = False, personal: bool = False, dry_run: bool = False
    ) -> results.Loaded:
        """Store all of the `records`, or none: dicts, or a file of JSON Lines.

        `dry_run` stores nothing, and says what would end. `allow_secret` and `personal` are as in `remember`.
        """
        from pail.store.exchange.objects import numbered_objects
        from pail.store.writing.batch import Batch

        rows: Iterable[Any] = numbered_objects(records, self._store.warn)
        rows = builtins.list(rows) if self._stores.team else rows
        store = to_write_many(self._stores, (row for _, row in rows), personal=personal)
        return self._stores.label(
            store, Batch(store, self.agent, allow_secret=allow_secret).load(rows, dry_run=dry_run)
        )

    def remember_statements(
        self,
        text: str,
        statements: Objects,
        *,
        pending: bool = False,
        allow_secret: bool = False,
        personal: bool = False,
        **details: Any,
    ) -> results.Extracted:
        """Store the note `text` and the facts taken from it, in one write.

        `statements` are dicts, or a file of JSON Lines. Each has subject, predicate, value and evidence, a quote from
        the text; and perhaps op, observed_at and valid_to. One that fails its checks is listed as rejected.
        `pending`, `allow_secret`, `personal` and the note's `details` are as in `remember`.
        """
        from pail.store.exchange.objects import numbered_objects
        from pail.store.librarian.filing import file_statements

        rows = builtins.list(numbered_objects(statements, self._store.warn))
        said = next((row for _, row in rows if isinstance(row, Mapping) and is_for_one_person(row)), None)
        said = said or details | {"text": text}
        how: dict[str, Any] = {"pending": pending, "allow_secret": allow_secret}
        ties = {"personal": personal, "because": details.get("because")}
        return self._write(lambda store: file_statements(store, self.agent, (text, details), rows, **how), said, **ties)

    def extract(
        self,
        text: str,
        *,
        model: str | None = None,
        model_url: str | None = None,
        is_correction: bool = False,
        personal: bool = False,
        **details: Any,
    ) -> results.Extracted:
        """As `remember_statements` with `personal` and `details`, but a language model takes the facts from `text`.

        `model` and `model_url` choose it, and are by default PAIL_MODEL and PAIL_MODEL_URL.
        With `is_correction`, a trusted model may end what the user said earlier, without review.
        """
        from pail.store.librarian.extract import extract
        from pail.store.librarian.models import configured_model
        from pail.store.writing.plan import one_write

        # What a model will find in the text is not known yet, so it is no team's unless the caller says so.
        store = to_write(self._stores, self.agent, {"kind": TURN}, personal=personal, because=details.get("because"))
        chosen = configured_model(model, model_url)
        with one_write():
            done = extract(store, self.agent, text, chosen, is_correction=is_correction, **details)
        return self._stores.label(store, done)

    def forget(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        value: Value | None = None,
        *,
        id: str | None = None,
        all: bool = False,
        purge: bool = False,
        dry_run: bool = False,
        source: str | None = None,
        personal: bool = False,
        where: Where | None = None,
        mentions: str | None = None,
    ) -> results.Forgotten:
        """End one `value`, the belief with an `id`, or with `all` a whole `predicate` or `subject`.

        With `all` and `where`, a dict of the filters of `list` and `thread`, end every belief that passes those.
        `purge` erases its history too. `dry_run` changes nothing. `source` and `personal` are as in `remember`.
        With `purge`, `mentions` is a text to erase from every record that has it, in all of the user's memories.
        """
        from pail.store.writing.forgetting import Choice, forget

        if mentions is not None:
            from pail.store.projects.purging import purge_everywhere

            is_alone = (subject, predicate, value, id, where) == (None,) * 5 and not all
            return purge_everywhere(self._stores, mentions, is_purge=purge and is_alone, dry_run=dry_run)
        if where is None:
            choice = Choice.checked(subject, predicate, value, id, all)
            work = partial(forget, agent=self.agent, choice=choice, source=source, purge=purge)
        else:
            from pail.store.writing.bulk_forgetting import checked_filters, forget_matching

            where = checked_filters(where, Choice(subject, predicate, value, id), all, source)
            work = partial(forget_matching, agent=self.agent, where=where, purge=purge)
        if id is not None:
            done = self._write(partial(work, dry_run=dry_run), personal=personal, ids=id)
        else:
            done = self._everywhere(work, lambda done: done.ended or done.purged or done.pending, dry_run, personal)
        if not purge:
            return done
        from pail.store.projects.purging import with_remaining

        return with_remaining(self._stores, done, dry_run=dry_run)

    def _everywhere(self, work: Any, matters: Callable[[Any], object], dry_run: bool, personal: bool = False) -> Any:
        if self._stores.project is None:
            return work(self._store, dry_run=dry_run)
        from pail.store.projects.changing import wherever_it_matters

        return wherever_it_matters(self._stores, work, matters, personal=personal, dry_run=dry_run)

    def settle(
        self, id: str, *, replaced_by: str | None = None, holds_with: str | None = None, confirm: bool = False
    ) -> results.Settled:
        """Say that the belief with this `id` is `replaced_by` a later one, or `holds_with` it. Both are ids too.

        Or `confirm` that it holds in spite of its drift.
        """
        from pail.store.writing.settling import pair_named, settle

        if confirm:
            from pail.store.upkeep import drift

            if (replaced_by, holds_with) != (None, None):
                raise Refused("confirming is about one memory", "give only its id", "bad_arguments")
            belief, marks = self._read(lambda view: drift.drift_to_confirm(view, self.agent, self._stores.code.top, id))
            return self._write(lambda store: drift.confirm(store, self.agent, belief, marks), ids=[belief.id])

        older, later = self._stores.layers.view(lambda view: pair_named(view, self.agent, id, replaced_by, holds_with))
        return self._write(
            partial(settle, agent=self.agent, older=older, later=later, both=replaced_by is None), ids=[older.id]
        )

    def pin(self, id: str, *, remove: bool = False) -> results.Pinned:
        """Keep the belief with this `id`, and whatever corrects it, at the top of every brief. `remove` unpins it."""
        from pail.store.writing.pinning import pin

        return self._write(lambda store: pin(store, self.agent, id, remove=remove), ids=[id])

    def undo(
        self,
        write: str | None = None,
        *,
        last: bool = False,
        since: TimeInput | None = None,
        own: bool = False,
        dry_run: bool = False,
    ) -> results.Undone:
        """Take back the `write` with this id, the `last` one that is not undone, or all `since` a time.

        With `own`, only what this object remembered or forgot is in reach. `dry_run` changes nothing.
        """
        from pail.store.projects.oversight import undo
        from pail.store.writing.undo import UndoSelector

        return undo(self._stores, self.agent, UndoSelector.checked(write, last, since, own), dry_run=dry_run)

    def log(
        self, *, since: TimeInput | None = None, limit: int | None = None, all_agents: bool = False
    ) -> builtins.list[results.Write]:
        """The writes to this memory or to those of `all_agents`, newest first: 20, at most `limit`, or all `since`."""
        from pail.store.projects.oversight import log

        return log(self._stores, None if all_agents else self.agent, since, limit)

    def log_follow(
        self, *, since: TimeInput | None = None, limit: int | None = None, all_agents: bool = False
    ) -> Iterator[results.Write]:
        """What `log` gives for `since`, `limit` and `all_agents`, but oldest first; then each new write, for ever."""
        from pail.store.projects.oversight import follow

        return follow(self._stores, None if all_agents else self.agent, since, limit)

    def diff(self, start: TimeInput, end: TimeInput | None = None) -> builtins.list[results.Changed]:
        """What began, ended and was pinned from the time `start` until `end`, or now.

        If `start` is a range of git revisions, as `main..feature`, it compares the team's memory and names authors.
        """
        from pail.store.projects.comparing import compare

        return compare(self._stores, self._agents, start, end)

    # Reading.

    def recall(
        self,
        query: str | None = None,
        *,
        mode: str = "hybrid",
        limit: int | None = None,
        past: bool = False,
        trim: bool = False,
        **filters: Unpack[Filters],
    ) -> builtins.list[results.Belief]:
        """What holds and passes the `filters`: all of it, or the 10 that best answer `query`, or at most `limit`.

        `mode` is hybrid, keyword or vector. With `past`, a query that names a past time gets what held then, even if
        it has ended. A name that memory has never met is told as a warning. With `trim`, the hits stop where they stop
        being relevant.
        """
        if limit is not None:
            check_count(limit, "limit")
        if query is None:
            found = self._found(lambda view: islice(self._select(view, filters, False), limit), **filters)
            return builtins.list(self._explained(found))
        from pail.store.search.recall import answer

        how: dict[str, Any] = {"mode": mode, "limit": 10 if limit is None else limit, "past": past, "trim": trim}
        found = self._found(
            lambda view: answer(self._stores.layers, view, self._agents, query, filters, **how), **filters
        )
        return builtins.list(self._explained(found))

    def _explained(self, found: Iterable[_T]) -> Iterator[_T]:
        return unknown_agent.explained(self._stores, self.agent, found)

    def list(self, *, ended: bool = False, **filters: Unpack[Filters]) -> Iterator[results.Belief]:
        """Stream every belief that passes the `filters`. With `ended`, those that no longer hold too."""
        wanted = Filter(filters, clock.now())
        times = (clock.now(), wanted.as_of, wanted.known_at)

        def found(view: View) -> Iterator[results.Belief]:
            return self._stores.code.with_drift(view, self._select(view, filters, ended))

        def stream(store: Store) -> Iterator[results.Belief]:
            return store.stream(lambda files: found(View(files, *times, store.warn_once)))

        return self._explained(self._stores.read(stream))

    def _select(self, view: View, filters: Filters, ended: bool) -> Iterator[results.Belief]:
        wanted = Filter(filters, view.now)
        stored = select(view, self._agents, wanted, past=ended)
        if wanted.predicate is None or not view.snapshot.has_rules:
            return stored
        from pail.store.reasoning.answers import with_derived

        return with_derived(view, self._agents, wanted, stored)

    def history(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        *,
        query: str | None = None,
        since: TimeInput | None = None,
        mode: str = "hybrid",
    ) -> builtins.list[results.Event]:
        """Changes `since` a time, oldest first: of a `subject` or `predicate`, or of what `query` finds in `mode`."""
        from pail.store.reading.history import history, in_order

        if subject is None and query is None and since is None:
            raise Refused("it is not clear whose history to show", "give a subject, a query or a time", "bad_selector")
        place: Filters = {"subject": subject, "predicate": predicate}
        asked: Filters = {**place, "since": since}
        wanted = Filter(asked, clock.now())
        if query is None:
            events = self._stores.gather(lambda s: s.view(lambda v: history(v, self._agents, Filter(asked, v.now))))
            return builtins.list(self._explained(in_order(events, wanted)))
        from pail.store.search.recall import search_history

        def find(view: View) -> builtins.list[results.Event]:
            found = search_history(self._stores.layers, view, self._agents, query, Filter(place, view.now), mode)
            return [self._stores.label(self._stores.holder_of(view, event.id), event) for event in found]

        return builtins.list(self._explained(in_order(self._read(find), wanted)))

    def show(self, subject: str, *, as_of: TimeInput | None = None, known_at: TimeInput | None = None) -> results.Shown:
        """The beliefs of a `subject`, its links, and the links to it. `as_of` and `known_at` are as in the filters."""
        from pail.store.upkeep.links.reading import show

        def look(view: View) -> results.Shown:
            shown = show(view, self._agents, subject)
            return shown._replace(beliefs=[*self._stores.code.with_drift(view, shown.beliefs)])

        shown = self._read(look, as_of=as_of, known_at=known_at)
        if not (shown.beliefs or shown.links or shown.backlinks):
            unknown_agent.warn_if_unknown(self._stores, self.agent)
        return shown

    def brief(
        self, query: str | None = None, *, budget: int = 500, terse: bool = False, from_tools: bool = True
    ) -> results.Brief:
        """Markdown for a prompt, in at most `budget` tokens: all that holds, or what matters most and fits `query`.

        `terse` leaves out most ids. Without `from_tools`, nothing that a tool reported is in it.
        """
        from pail.store.brief.compose import brief as compose
        from pail.store.brief.compose import check_budget
        from pail.store.projects.checkout import current_branch

        check_budget(budget)
        with listing_once():
            # A start-up hook often passes a variable that is empty.
            hits = self.recall(query) if query and not query.isspace() else []
            branch, watched = current_branch(self._directory), self._stores.code.watched
            brief = self._read(
                lambda view: compose(
                    self._stores.layers, watched(view), self._agents, hits, budget, branch, terse, from_tools
                )
            )
        if not (brief.ids or brief.left_out or query):
            # Every new agent starts with an empty brief.
            unknown_agent.warn_if_unknown(self._stores, self.agent, only_if_near=True)
        return brief

    def pinned(self) -> builtins.list[results.Belief]:
        """The pinned beliefs that hold or are scheduled, in the order of the brief."""
        from pail.store.reading.pins import pinned

        return self._found(lambda view: pinned(view, self._agents))

    def news(self) -> results.News:
        """The pins that changed since this was last asked on this machine, and how many proposals wait."""
        from pail.store.projects.news import news

        return news(self._stores, self._agents)

    def bearing_on(self, prompt: str, *, limit: int = 3, seen: Sequence[str] = ()) -> builtins.list[results.Belief]:
        """At most `limit` beliefs that clearly bear on a `prompt`, past the ids in `seen`. It downloads no model."""
        from pail.store.search.bearing import bearing_on

        return self._found(lambda view: bearing_on(self._stores.layers, view, self._agents, prompt, limit, seen))

    def catch_up(self, shown: Sequence[str], *, ended_ids: Sequence[str] = (), since: str = "") -> results.CaughtUp:
        """What has become of the beliefs whose ids were `shown`. `ended_ids` is from the last call, at `since`."""
        from pail.store.reading.catching_up import catch_up

        return self._read(lambda view: catch_up(view, shown, set(ended_ids), since))

    def topics(self) -> builtins.list[str]:
        """Predicates that hold something which no tool reported, the most used first. Of many, only some."""
        from pail.store.brief.overview import Overview

        return self._read(lambda view: Overview(view, self._agents, 500, from_tools=False).topics())

    def names(self, of: str, prefix: str = "") -> builtins.list[str]:
        """The names `of` subjects, predicates or agents that start with `prefix`. Of many subjects, only some."""
        from pail.store.reading.names import names

        return sorted(set(self._read(lambda view: names(view.snapshot, self._agents, of, prefix))))

    def fetch_model(self) -> bool:
        """Download the model for search by meaning if it is missing. False if the store uses none."""
        from pail.store.search.bearing import fetch_model

        return fetch_model(self._stores.layers)

    def lacks_model(self) -> bool:
        """Whether `fetch_model` has something to download. Until then, `bearing_on` goes by keyword."""
        from pail.store.indexes.model_files import lacks_model

        return lacks_model(self._stores.layers)

    def revision(self) -> object:
        """The same object for as long as the store's files are the same. Raises `NoStore` if there is none."""
        return self._stores.layers.read(lambda snapshot: snapshot, tolerant=True)

    def fingerprint(self) -> str | None:
        """The same in any process for as long as the same beliefs hold. None while something is scheduled."""
        return self._stores.layers.view(View.fingerprint)

    # Definitions and rules, which are store-wide.

    def schema(self) -> builtins.list[results.Definition]:
        """The declared predicates, by name."""
        return self._stores.layers.view(
            lambda view: sorted(view.schema.declared.values(), key=lambda one: one.predicate)
        )

    def schema_set(
        self,
        predicate: str,
        *,
        type: str | None = None,
        cardinality: str | None = None,
        description: str | None = None,
        allowed: Sequence[str] | None = None,
        excludes: Sequence[str] | None = None,
        aliases: Sequence[str] | None = None,
        about_person: bool | None = None,
        force: bool = False,
    ) -> results.Definition:
        """Declare `predicate`, or change the given parts of its definition.

        `type` is string, number, boolean, date, enum, ref or any, and `cardinality` one or many. `description` is
        searched with its facts. `allowed` has an enum's values, and `excludes` the predicates where it ends the same
        value. `aliases` are its other names. `force` changes the type even if that hides stored values.
        With `about_person`, the user's own value is stored in the personal memory, also from within a project.
        """
        from pail.store.writing.definitions import amend

        changes = {"cardinality": cardinality, "description": description, "allowed": allowed, "excludes": excludes}
        return amend(
            self._store,
            predicate,
            {"type": type, "aliases": aliases, "about_person": about_person, **changes},
            force=force,
        )

    def schema_load(self, definitions: Objects, *, force: bool = False) -> builtins.list[results.Definition]:
        """Declare all `definitions`, or none: dicts like those of `schema`, or a file. `force` as in `schema_set`."""
        from pail.store.exchange.objects import definitions_in
        from pail.store.writing.definitions import define

        return [*define(self._store, definitions_in(definitions, self._store.warn), force=force)]

    def schema_add(self, *vocabularies: str) -> builtins.list[results.Definition]:
        """Declare the predicates of these `vocabularies`, such as personal, and return those that were new."""
        from pail.store.writing.definitions import add_vocabularies

        added = (
            one
            for store in filter(None, (self._stores.team, self._stores.personal))
            if store in self._stores.to_read()
            for one in add_vocabularies(store, vocabularies)
        )
        return [*{one.predicate: one for one in added}.values()]

    def rename_predicate(self, old: str, new: str, *, dry_run: bool = False) -> results.Renamed:
        """Merge the predicate `old` into `new`, where later writes to it land too. `dry_run` changes nothing."""
        from pail.store.writing.renaming import rename_predicate

        done: results.Renamed = self._everywhere(
            partial(rename_predicate, agent=self.agent, old=old, new=new), attrgetter("moved"), dry_run
        )
        return done

    def rename_subject(self, old: str, new: str, *, dry_run: bool = False) -> results.Renamed:
        """As `rename_predicate`, for the subjects `old` and `new` and the links to them. `dry_run` changes nothing."""
        from pail.store.writing.renaming import rename_subject

        done: results.Renamed = self._everywhere(
            partial(rename_subject, agent=self.agent, old=old, new=new), attrgetter("moved"), dry_run
        )
        return done

    def rules_add(self, text: str, *, allow_secret: bool = False) -> builtins.list[results.StoredRule]:
        """Store all the rules in `text`, or none. One replaces that of its name. `allow_secret` is as in `remember`."""
        from pail.store.writing.rules import add

        return [*self._stores.label(self._store, add(self._store, text, allow_secret=allow_secret))]

    def rules_list(
        self, *, known_at: TimeInput | None = None, history: bool = False
    ) -> builtins.list[results.StoredRule]:
        """The rules in force now or at `known_at`, by name; or with `history`, every change to them, oldest first."""
        from pail.store.reasoning.rules import changes, in_force

        wanted = Filter({"known_at": known_at}, clock.now())
        return self._stores.layers.view(changes if history else in_force, None, wanted.known_at)

    def rules_remove(self, *names: str) -> builtins.list[results.StoredRule]:
        """Remove all of the rules with these `names`, or none."""
        from pail.store.projects.removing import remove_rules

        return remove_rules(self._stores, names)

    def query(
        self,
        goal: str,
        *,
        as_of: TimeInput | None = None,
        known_at: TimeInput | None = None,
        assume: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> builtins.list[results.Answer]:
        """Every answer to a Datalog `goal`, in order of their values. `as_of` and `known_at` are as in the filters.

        `assume` and `without` are atoms to take as true and as false, and store nothing.
        """
        from pail.store.reasoning.answers import query
        from pail.store.reasoning.whatif import supposing

        return self._concluded(
            lambda view: query(supposing(view, self._agents, assume, without), goal), as_of, known_at
        )

    def _concluded(self, work: Callable[[View], _T], as_of: TimeInput | None, known_at: TimeInput | None) -> _T:
        """A conclusion may rest on all the layers, and is said to be the nearest one's."""
        stores = self._stores
        return self._read(lambda view: stores.label(stores.to_read()[0], work(view)), as_of=as_of, known_at=known_at)

    def why(
        self,
        atom: str | None = None,
        *,
        id: str | None = None,
        as_of: TimeInput | None = None,
        known_at: TimeInput | None = None,
        assume: Sequence[str] = (),
        without: Sequence[str] = (),
        depth: int | None = None,
    ) -> results.Proof:
        """At most `depth` levels of the best proof of an `atom` or of the belief with an `id`, or else what fails.

        `as_of`, `known_at`, `assume` and `without` are as in `query`.
        """
        from pail.store.reasoning.proofs import why
        from pail.store.reasoning.whatif import supposing

        def prove(view: View) -> results.Proof:
            proof = why(supposing(view, self._agents, assume, without), atom, id, depth)
            return proof if id is None else self._stores.label(self._stores.holder_of(view, id), proof)

        return self._concluded(prove, as_of, known_at)

    # Review.

    def pending_list(self) -> builtins.list[results.Proposal]:
        """The proposals and held guesses in this agent's own memory, oldest first."""
        from pail.store.writing.review import proposals

        waiting = self._stores.gather(lambda store: store.view(lambda view: proposals(view, self.agent, store)))
        return sorted(waiting, key=lambda proposal: proposal.recorded_at)

    def pending_counts(self) -> dict[str, int]:
        """How many proposals wait, for each agent that has any. An agent other than shared sees only its own."""
        from pail.store.writing.review import proposals

        def count(view: View) -> dict[str, int]:
            agents = view.snapshot.agents() if self.agent == SHARED else [self.agent]
            return {agent: waiting for agent in agents if (waiting := len(proposals(view, agent)))}

        return self._read(count)

    def pending_accept(self, id: str) -> results.Reviewed:
        """Store what the proposal with this `id` says as the user's own statement, dated now."""
        return self.pending_review([id], accept=True)[0]

    def pending_reject(self, id: str) -> results.Reviewed:
        """Turn down the proposal with this `id`."""
        return self.pending_review([id], accept=False)[0]

    def pending_review(self, ids: Sequence[str], *, accept: bool) -> builtins.list[results.Reviewed]:
        """Turn down the proposals with these `ids`, or `accept` them, in one write for each memory."""
        from pail.store.writing.review import review

        by_store: dict[Store, builtins.list[str]] = {}
        for one in [ids] if isinstance(ids, str) else ids:
            by_store.setdefault(to_write(self._stores, self.agent, ids=[one]), []).append(one)
        done = (self._stores.label(s, review(s, self.agent, own, accept=accept)) for s, own in by_store.items())
        return [result for each in done for result in each]

    # Files.

    def export(self, path: File, *, to: str | None = None, current: bool = False) -> results.Exported:
        """Write to `path`, or to an open binary file. `to` is jsonl, csv, okf or html; by default, the name's ending.

        With `current`, a page has only what holds now, and so is fit to hand on.
        """
        from pail.store.projects.exporting import export

        target = os.fspath(path) if isinstance(path, os.PathLike) else path
        return export(self._stores, self.agent, target, to, current=current)

    def import_(
        self,
        path: File,
        *,
        format: str | None = None,
        dry_run: bool = False,
        skip_bad: bool = False,
        allow_secret: bool = False,
        encoding: str | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
        sync: bool = False,
        source: str | None = None,
    ) -> results.Imported:
        """Store all that the file, folder or open binary file at `path` holds, or none. A repeat adds nothing.

        `format` and `encoding` are detected unless given. `date_order` is dmy or mdy, and `decimal` point or comma.
        `dry_run` only counts, `skip_bad` warns of bad rows and stores the rest, and `allow_secret` is as in `remember`.
        `sync` makes memory follow the file or folder: a changed line replaces its old version, and a removed one ends.
        Each chat goes to the private memory of the project that it was held in, unless a memory was chosen.
        `source` is as in `remember`; an agent's own memory, and a page that a model wrote, default to agent_inferred.
        """
        from contextlib import closing

        from pail.store.exchange.source import Source
        from pail.store.projects.importing import import_

        store, spellings = self._store, {"encoding": encoding, "date_order": date_order, "decimal": decimal}
        given = os.fspath(path) if isinstance(path, os.PathLike) else path
        with (
            closing(Source(given, store.warn, store.progress, said_by=source, **spellings)) as opened,
            origin.coming(via="import"),
        ):
            how = {"dry_run": dry_run, "skip_bad": skip_bad, "allow_secret": allow_secret, "sync": sync}
            return import_(self._stores, self.agent, opened, format, **how)

    def edit(
        self, change: Callable[[str], str], subject: str | None = None, *, resume: Location | None = None
    ) -> results.Edited:
        """Give `change` the current beliefs, or those of `subject`, as a list, and store what it alters in one write.

        A refusal keeps the edited text in a private file, and `resume` goes on from that file.
        """
        from pail.store.exchange.editing import edit
        from pail.store.projects.editing import save

        stores, kept = self._stores, None if resume is None else os.fspath(resume)
        saving = partial(save, stores, self.agent)
        return edit(stores.layers, self.location, self.agent, change, subject, kept, saving, stores.code.watched)

    # Upkeep. These cover all agents.

    def projects_list(self) -> builtins.list[results.ProjectMemory]:
        """The private memory of each project."""
        from pail.store.projects.linking import listed

        return listed(self._stores)

    def projects_link(self, name: str) -> results.ProjectMemory:
        """Make the private memory `name` that of this repository, in each `Memory` that is opened from now on."""
        from pail.store.projects.linking import link

        return link(self._stores, name)

    def agent_list(self) -> builtins.list[results.Agent]:
        """The shared memory, and then every agent that has a record, by name."""
        from pail.store.projects.removing import list_agents

        return list_agents(self._stores)

    def agent_remove(self, name: str) -> results.Agent:
        """Orphan the memory of the agent `name`. Nothing is erased, and its next write makes it active again."""
        from pail.store.projects.removing import remove_agent

        return remove_agent(self._stores, name)

    def agent_prune(self, *, dry_run: bool = False) -> builtins.list[results.Agent]:
        """Erase the memories of the removed agents for good, unless in a `dry_run`, and return those agents."""
        from pail.store.projects.removing import prune_agents

        return prune_agents(self._stores, dry_run=dry_run)

    def lint(self, *, fix: bool = False, move_out: bool = False) -> builtins.list[results.Finding]:
        """Check files and records. `fix` first keeps what is intact of each damaged file, and sets the file aside.

        `move_out` first moves chats and facts about the user from a team's memory to the private one.
        """
        from pail.store.projects import backup, moving_out
        from pail.store.upkeep.drift import drift_findings
        from pail.store.upkeep.lint import lint

        moved = moving_out.move_out(self._stores) if move_out else []
        found = moved + self._stores.gather(lambda store: lint(store, fix=fix)) + moving_out.findings(self._stores)
        # Beliefs cannot be read from a damaged store.
        if (top := self._stores.code.top) and not any(one.code == "damaged_file" and not one.fixed for one in found):
            label, named = self._stores.label, self._stores.named
            found += self._read(lambda view: [label(named(name), one) for name, one in drift_findings(view, top)])
        return [*found, *backup.damage_in_others(self._stores, fix=fix)]

    @staticmethod
    def lint_okf(path: Location) -> builtins.list[results.Finding]:
        """Check the Open Knowledge Format bundle at `path`."""
        from pail.store.exchange.formats.okf_lint import lint_bundle

        return lint_bundle(os.fspath(path))

    def maintain(
        self,
        *,
        apply: bool = False,
        model: str | None = None,
        model_url: str | None = None,
        on_action: Callable[[results.Action], None] = lambda action: None,
    ) -> builtins.list[results.Action]:
        """Propose mends, or with `apply` make them; then compact. `on_action` takes each as soon as it is stored.

        If `model` or `model_url` is given, that model also files the notes that none has read.
        A `model` such as host:claude-code is that host's own, and judges the open pairs instead.
        """
        from pail.store.librarian.models import configured_model
        from pail.store.upkeep.maintain import maintain

        chosen = configured_model(model, model_url) if model or model_url else None
        stores = self._stores

        def upkeep(store: Store) -> builtins.list[results.Action]:
            report = lambda action: on_action(stores.label(store, action))  # noqa: E731
            return stores.label(store, maintain(store, self.agent, chosen, report, apply=apply, top=stores.code.top))

        return [action for store in stores.to_change() for action in upkeep(store)]

    def compact(
        self, *, full: bool = False, vectors: bool = True, embedder: str | None = None, all: bool = False
    ) -> results.Compacted:
        """Merge files, into one if `full`; finish purges; and index them, by meaning too if `vectors`.

        `embedder` changes the model first. It covers the chosen memory, or else all of the user's and, without
        `all`, the team's.
        """
        from pail.store.projects.backup import compact

        return compact(self._stores, embedder, all=all, full=full, vectors=vectors)

    def sync(
        self,
        other: Location | Backend,
        *,
        push: bool = False,
        pull: bool = False,
        create: bool = False,
        dry_run: bool = False,
        project: bool = False,
        all: bool = False,
    ) -> results.Synced:
        """Exchange records with the store `other`: both ways, unless only one of `push` and `pull` is set.

        `create` makes whichever store is missing, and `dry_run` only counts. The projects' private memories go with
        the default store, but to a store that you neither made nor restored only once `all` was given. A memory
        that was chosen, or the `project`'s, is synced alone.
        """
        from pail.store.projects.backup import sync

        ways = {"push": push or not pull, "pull": pull or not push}
        return sync(self._stores, other, project=project, all=all, create=create, dry_run=dry_run, **ways)

    def stats(self) -> dict[str, Any]:
        """The size and settings of the store. A project's have the others' under `private` and `personal`."""
        from pail.store.upkeep.stats import stats

        stores = self._stores
        first, *others = (
            store.read(partial(stats, store)) | ({"memory": stores.name_of(store)} if stores.project else {})
            for store in sorted(stores.to_read(), key=lambda store: store is not stores.team)
        )
        return first | {other["memory"]: other for other in others}
