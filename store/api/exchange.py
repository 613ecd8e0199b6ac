"""Import and export."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING

from pail.store.api.opened import Location, Opened

if TYPE_CHECKING:
    from pail.store.exchange.exporting import Exported
    from pail.store.exchange.importing import Imported


def _path_or_file(given: Location | IO[bytes]) -> str | IO[bytes]:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else given


class Exchange(Opened):
    def export(self, path: Location | IO[bytes], *, to: str | None = None) -> Exported:
        """Write every record as `jsonl`, or this agent's current beliefs as `csv` or as an `okf` folder.

        `path` may be an open binary file. Without `to`, a name that ends in .csv means CSV, and any other JSON Lines.
        """
        from pail.store.exchange.exporting import export

        return export(self._store, self.agent, _path_or_file(path), to)

    def import_(
        self,
        path: Location | IO[bytes],
        *,
        format: str | None = None,
        dry_run: bool = False,
        skip_bad: bool = False,
        allow_secret: bool = False,
        encoding: str | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
    ) -> Imported:
        """Store what a file, a folder or an open binary file holds: all of it, or none. A repeat adds nothing."""
        from contextlib import closing

        from pail.store.exchange.importing import import_
        from pail.store.exchange.source import Source

        store, spellings = self._store, {"encoding": encoding, "date_order": date_order, "decimal": decimal}
        with closing(Source(_path_or_file(path), store.warn, store.progress, **spellings)) as source:
            return import_(
                store, self.agent, source, format, dry_run=dry_run, skip_bad=skip_bad, allow_secret=allow_secret
            )
