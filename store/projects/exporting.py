"""Which memory an export holds."""

from typing import IO

from pail.format.notices import Notice
from pail.store.exchange import exporting
from pail.store.projects.page_scope import page_scope
from pail.store.projects.stores import Stores


def export(stores: Stores, agent: str, target: str | IO[bytes], to: str | None) -> exporting.Exported:
    """The page shows all the memories, unless one was chosen. The other formats are imported again, and hold one."""
    to = exporting.checked_format(stores.existing(), target, to)
    store = stores.chosen or (stores.layers if to == "html" else stores.default)
    if store is stores.project and not stores.chosen:
        others = "--private and --personal export the others" if stores.team else "--personal exports the other"
        store.warn(Notice("only the project's memory is exported", others))
    page = page_scope(stores, agent) if to == "html" else None
    return exporting.export(store, agent, target, to, with_inherited=store is stores.private, page=page)
