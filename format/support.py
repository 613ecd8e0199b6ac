"""Which beliefs still stand on their reasons."""

from collections.abc import Iterable, Mapping

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import SHARED, Record


class Support:
    """The citations among the beliefs of one fold. Beliefs are told apart by identity, since ids may clash."""

    def __init__(self, holders: dict[str, list[Belief]]) -> None:
        self._holders = holders
        self._dependents: dict[str, list[Belief]] = {}
        self._other_ids: dict[int, list[str]] = {}
        self.citing: list[Belief] = []

    def add(self, belief: Belief, record: Record) -> None:
        self.citing.append(belief)
        for cited in record["because"]:
            self._dependents.setdefault(cited, []).append(belief)

    def also_named(self, belief: Belief, record_id: str) -> None:
        """The belief goes by an id that none of its records has."""
        self._other_ids.setdefault(id(belief), []).append(record_id)

    def dependents(self, belief: Belief) -> list[Belief]:
        ids = [*(record["id"] for record in belief.records), *self._other_ids.get(id(belief), ())]
        return [dependent for one in ids for dependent in self._dependents.get(one, ())]

    def reasons(self, belief: Belief, cited: str) -> list[Belief]:
        """The beliefs that an id names for this belief's agent: its own and the shared ones."""
        return [reason for reason in self._holders.get(cited, ()) if reason.agent in (belief.agent, SHARED)]

    def unfounded(self, suspects: Iterable[Belief], *, final: bool) -> list[Belief]:
        """Those of the suspects and their dependents that no chain of reasons leads to, so that cycles fall too.

        A cited record that the fold has not met counts against a belief only when `final`: it may be dated later.
        """
        doubted: dict[int, Belief] = {}
        queue = list(suspects)

        def is_sure(belief: Belief, record: Record) -> bool:
            # Without the second case, each link of a chain that is dated in reverse would doubt all those before it.
            return not any(final or self.reasons(belief, cited) for cited in record.get("because", ()))

        for belief in queue:
            if (
                belief.status == ACTIVE
                and id(belief) not in doubted
                and not any(is_sure(belief, r) for r in belief.records)
            ):
                doubted[id(belief)] = belief
                queue.extend(self.dependents(belief))

        def stands(belief: Belief, cited: str) -> bool:
            reasons = self.reasons(belief, cited)
            return any(r.status == ACTIVE and id(r) not in doubted for r in reasons) if reasons else not final

        queue = list(doubted.values())
        for belief in queue:
            if id(belief) in doubted and any(all(stands(belief, c) for c in r["because"]) for r in belief.records):
                del doubted[id(belief)]
                queue.extend(self.dependents(belief))
        return list(doubted.values())

    def cause(self, belief: Belief) -> Belief | None:
        """The reason whose end took away a belief's last support."""
        ended = [r for cited in belief.because for r in self.reasons(belief, cited) if r.status != ACTIVE]
        return max(ended, key=lambda reason: (reason.ended_at, reason.status != "unsupported"), default=None)


def citing_earlier(seen: list[Record], holders: Mapping[str, list[Belief]]) -> list[Record]:
    """The records up to some time, where a citation of a later confirmation names the belief as it was by then.

    `holders` come from the fold of all the records.
    """
    ids = {record["id"] for record in seen}

    def earlier(cited: str) -> str:
        known = [record["id"] for belief in holders.get(cited, ()) for record in belief.records if record["id"] in ids]
        return cited if cited in ids or not known else str(known[-1])

    return [{**r, "because": list(map(earlier, r["because"]))} if "because" in r else r for r in seen]
