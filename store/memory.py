"""The Python API. The commands call these methods, which have their names."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

from pail.format.errors import Refused
from pail.format.records import SHARED
from pail.format.times import TimeInput, parse_time
from pail.format.values import Value, check_name, predicate_name
from pail.store.api.agents import Agents
from pail.store.api.exchange import Exchange
from pail.store.api.links import Links
from pail.store.api.opened import Location
from pail.store.api.rules import Rules
from pail.store.backends.interface import Backend
from pail.store.reading.selection import Filter, Filters, changed_slots, select, timeline
from pail.store.reading.view import View
from pail.store.system import clock

if TYPE_CHECKING:
    from pail.format.beliefs import Belief, Event
    from pail.format.definition import Definition
    from pail.format.findings import Finding
    from pail.store.files.merging import Compacted
    from pail.store.files.sync import Synced
    from pail.store.writing.batch import Loaded
    from pail.store.writing.forgetting import Forgotten
    from pail.store.writing.remembering import Remembered

DEFAULT_LIMIT = 10


class Memory(Rules, Agents, Links, Exchange):
    """One agent's memory in a store. It holds no lock, is never stale, and is safe to share between threads.

    `store` is a path or URL; without one, `PAIL_STORE` or the default store is used, and the latter is made on
    first use. Warnings go to `on_warning`, or else to the `pail` logger.
    """

    # Writing.

    def remember(
        self,
        subject: str | None = None,
        predicate: str | None = None,
        value: Value | None = None,
        *,
        text: str | None = None,
        at: TimeInput | None = None,
        until: TimeInput | None = None,
        kind: str | None = None,
        source: str | None = None,
        confidence: float | None = None,
        id: str | None = None,
        thread: str | None = None,
        meta: dict[str, Any] | None = None,
        because: Sequence[str] = (),
        pending: bool = False,
        allow_secret: bool = False,
    ) -> Remembered:
        """Store a fact, or with `text` a note. It is durable when this returns."""
        from pail.store.writing.remembering import remember

        if text is not None and (predicate, value) != (None, None):
            raise Refused("a note has no predicate or value of its own", "give either text, or a predicate and a value")
        said = {"predicate": predicate, "value": value} if text is None else {"text": text}
        details = {"kind": kind, "source": source, "confidence": confidence, "thread": thread, "meta": meta}
        reasons = [because] if isinstance(because, str) else builtins.list(because)
        draft: dict[str, Any] = {"id": id, "op": "propose" if pending else None, "subject": subject, **said, **details}
        draft |= {"observed_at": at, "valid_to": until, "because": reasons or None}
        return remember(self._store, self.agent, draft, allow_secret=allow_secret)

    def remember_batch(self, records: Iterable[Mapping[str, Any]], *, allow_secret: bool = False) -> Loaded:
        """Store all of the records, or none."""
        from pail.store.writing.batch import Batch, numbered

        return Batch(self._store, self.agent, allow_secret=allow_secret).load(numbered(records))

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
    ) -> Forgotten:
        """End a value, a belief by its id, or with `all` a predicate or a subject. `purge` erases its history too."""
        from pail.store.writing.forgetting import Choice, forget

        choice = Choice.checked(subject, predicate, value, id, all)
        return forget(self._store, self.agent, choice, source=source, purge=purge, dry_run=dry_run)

    # Reading.

    def recall(
        self, query: str | None = None, *, mode: str = "hybrid", limit: int | None = None, **filters: Unpack[Filters]
    ) -> builtins.list[Belief]:
        """What holds: with a query the best 10, and without one everything that passes the filters."""
        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise Refused("the limit is not a whole number", "give one such as 10", "bad_limit")
        wanted = Filter(filters, clock.now())

        def work(view: View) -> builtins.list[Belief]:
            if query is None:
                return builtins.list(islice(self._select(view, wanted, False), limit))
            from pail.store.search.recall import search

            return search(
                self._store, view, self._agents, query, wanted, mode, DEFAULT_LIMIT if limit is None else limit
            )

        return self._store.read(self._viewing(work, wanted))

    def list(self, *, ended: bool = False, **filters: Unpack[Filters]) -> Iterator[Belief]:
        """Stream every belief that passes the filters. With `ended`, those that no longer hold too."""
        wanted = Filter(filters, clock.now())
        return self._store.stream(self._viewing(lambda view: self._select(view, wanted, ended), wanted))

    def _select(self, view: View, wanted: Filter, ended: bool) -> Iterator[Belief]:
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
    ) -> builtins.list[Event]:
        """Changes, oldest first: of a subject, of the timelines that a query finds, or all since a time."""
        start = "" if since is None else parse_time(since, clock.now())
        name = None if predicate is None else predicate_name(predicate)
        if subject is None and query is None and since is None:
            raise Refused("it is not clear whose history to show", "give a subject, a query or a time", "bad_selector")

        def work(view: View) -> builtins.list[Event]:
            if query is not None:
                from pail.store.search.recall import search_history

                wanted = Filter({"subject": subject, "predicate": name}, view.now)
                return search_history(self._store, view, self._agents, query, wanted, mode)
            if subject is not None:
                return [e for a in self._agents for e in timeline(view, a, check_name(subject, "subject"), name)]
            slots = [(agent, *slot) for agent in self._agents for slot in changed_slots(view, agent, start)]
            return [event for slot in slots for event in timeline(view, *slot) if name in (None, event.predicate)]

        events = [event for event in self._read(work) if event.at >= start]
        return sorted(events, key=lambda event: (event.at, event.recorded_at) if subject is None else (event.at, ""))

    # Definitions.

    def schema(self) -> builtins.list[Definition]:
        return self._read(lambda view: sorted(view.schema.declared.values(), key=lambda one: one.predicate))

    def schema_set(
        self,
        predicate: str,
        *,
        type: str | None = None,
        cardinality: str | None = None,
        description: str | None = None,
        allowed: Sequence[str] | None = None,
        excludes: Sequence[str] | None = None,
        force: bool = False,
    ) -> Definition:
        """Declare a predicate, or change the given parts of its definition. The type `any` admits every type."""
        from pail.store.writing.definitions import amend

        changes = {"cardinality": cardinality, "description": description, "allowed": allowed, "excludes": excludes}
        return amend(self._store, predicate_name(predicate), {"type": type, **changes}, force=force)

    def schema_load(
        self, definitions: Iterable[Mapping[str, Any]], *, force: bool = False
    ) -> builtins.list[Definition]:
        """Declare all of these, each in the form that `Definition.as_dict` gives, or none."""
        from pail.format.definition import Definition
        from pail.store.writing.definitions import define
        from pail.store.writing.plan import commit

        checked = [Definition.from_record(dict(definition)) for definition in definitions]
        commit(self._store, SHARED, lambda plan: define(plan, checked, force=force))
        return checked

    # Upkeep. These cover all agents.

    def lint(self, *, fix: bool = False) -> builtins.list[Finding]:
        from pail.store.upkeep.lint import lint

        return lint(self._store, fix=fix)

    def compact(self, *, full: bool = False, vectors: bool = True, embedder: str | None = None) -> Compacted:
        """Merge files, finish purges and bring the indexes up to date. `embedder` changes the model first."""
        from pail.store.files.compaction import compact
        from pail.store.indexes.refresh import checked_embedder_setting

        if embedder is not None:
            self._set([checked_embedder_setting(self._store, embedder)])
        return compact(self._store, full=full, vectors=vectors)

    def sync(
        self,
        other: Location | Backend,
        *,
        push: bool = False,
        pull: bool = False,
        create: bool = False,
        dry_run: bool = False,
    ) -> Synced:
        """Exchange records with another store: both ways, unless only one of `push` and `pull` is set."""
        from pail.store.files.sync import sync

        there = Memory(other, agent=SHARED, on_warning=self._store.warn, on_progress=self._store.progress)._store
        return sync(self._store, there, push=push or not pull, pull=pull or not push, create=create, dry_run=dry_run)

    def stats(self) -> dict[str, Any]:
        from pail.store.upkeep.stats import stats

        return self._store.read(lambda snapshot: stats(self._store, snapshot))
