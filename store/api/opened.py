"""Opening a memory, and what its methods share."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

from pail.format.errors import NoStore
from pail.format.records import SHARED
from pail.format.values import agent_name
from pail.store.backends.interface import Backend
from pail.store.backends.location import default_location, open_backend
from pail.store.reading.selection import Filter, Filters
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Progress, Store, Warn
from pail.store.reading.view import View
from pail.store.system import clock

Location = str | os.PathLike[str]
_T = TypeVar("_T")


def _log_warning(message: str) -> None:
    import logging

    logging.getLogger("pail").warning("%s", message)


class Opened:
    def __init__(
        self,
        store: Location | Backend | None = None,
        *,
        agent: str | None = None,
        with_shared: bool = False,
        on_warning: Warn = _log_warning,
        on_progress: Progress = lambda task, done, total: None,
    ) -> None:
        self.agent = agent_name(os.environ.get("PAIL_AGENT", SHARED) if agent is None else agent)
        self._agents = [self.agent, SHARED] if with_shared and self.agent != SHARED else [self.agent]
        given = os.environ.get("PAIL_STORE") if store is None else store
        location = default_location() if given is None else given
        backend = open_backend(os.fspath(location)) if isinstance(location, str | os.PathLike) else location
        self._store = Store(backend, on_warning, on_progress)
        if given is None:
            self._create_if_missing()

    @property
    def location(self) -> str:
        """The store's full path or URL."""
        return self._store.backend.location

    @classmethod
    def init(
        cls,
        store: Location | Backend | None = None,
        *,
        strict: bool = False,
        embedder: str | None = None,
        **options: Any,
    ) -> Self:
        """Create a store and open it. On one that exists, this only applies `strict` and `embedder`."""
        from pail.store.indexes.settings import embedder_setting

        settings = [{"op": "setting", "name": "strict", "value": True}] if strict else []
        settings += [] if embedder is None else [embedder_setting(embedder)]
        memory = cls(store, **options)
        memory._create_if_missing()
        memory._set(settings)
        return memory

    def _create_if_missing(self) -> None:
        try:
            self._store.check_marker()
        except NoStore:
            from pail.format.records import to_entry
            from pail.format.starter import starter_records
            from pail.store.files.publish import create_store

            create_store(self._store, [to_entry(record) for record in starter_records()])

    def _set(self, settings: Sequence[Mapping[str, Any]]) -> None:
        from pail.store.writing.plan import Plan, commit

        def build(plan: Plan) -> None:
            for setting in settings:
                if plan.view.snapshot.settings.get(setting["name"]) != setting["value"]:
                    plan.add(setting)

        if settings:
            commit(self._store, SHARED, build)

    def _viewing(self, work: Callable[[View], _T], wanted: Filter | None = None) -> Callable[[Snapshot], _T]:
        """`work` as something that `Store.read` can run."""
        as_of, known_at = (wanted.as_of, wanted.known_at) if wanted else (None, None)
        return lambda snapshot: work(View(snapshot, clock.now(), as_of, known_at, self._store.warn_once))

    def _read(self, work: Callable[[View], _T], **times: Unpack[Filters]) -> _T:
        return self._store.read(self._viewing(work, Filter(times, clock.now())))
