"""Import and export."""

from pail.store.api.opened import Opened


class Exchange(Opened):
    pass
