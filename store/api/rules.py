"""Rules, queries and proofs."""

from pail.store.api.opened import Opened


class Rules(Opened):
    pass
