"""Briefs, review and agents."""

from pail.store.api.opened import Opened


class Agents(Opened):
    pass
