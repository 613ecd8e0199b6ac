"""Links between subjects, and upkeep."""

from pail.store.api.opened import Opened


class Links(Opened):
    pass
