"""The agents of a store. One exists from its first write; removing it orphans its memory, and pruning erases that.

A removal is a setting that holds a digest of the ids of the agent's records. The agent is orphaned for as long as
its records are exactly those. So any later write makes it active again, whatever the writer's clock says.
"""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from pail.format.errors import Refused, excerpt
from pail.format.hashing import hex_digest
from pail.format.records import SHARED, Entry, key_prefix, key_range
from pail.format.times import Time
from pail.format.values import agent_name
from pail.store.files.erasing import finish_erasure
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.purge import Purge
from pail.store.writing.written import Written, written

ACTIVE, ORPHANED, PRUNED = "active", "orphaned", "pruned"


class Agent(NamedTuple):
    agent: str
    status: str
    records: int
    last_write: Time | None

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


class ChangedAgent(Written, Agent):
    """An agent as its removal or its pruning leaves it."""


def _removal_setting(agent: str) -> str:
    """Settings are never erased, so this one names the agent by a hash: pruning must leave its name in no file."""
    return f"removed_agent.{hex_digest(agent)}"


def _stored(snapshot: Snapshot, agent: str) -> Iterator[Entry]:
    return (
        entry
        for entry in snapshot.erasures.rewrite(snapshot.stored(*key_range(key_prefix(agent))))
        if "subject" in entry[2]
    )


def _with_digest(snapshot: Snapshot, agent: str) -> tuple[Agent, str]:
    """An agent, and the digest of its records."""
    digest, records, last_write = hashlib.blake2b(digest_size=10), 0, ""
    for _, _, record in _stored(snapshot, agent):
        digest.update(record["id"].encode() + b"\0")
        records += 1
        last_write = max(last_write, record["recorded_at"])
    is_orphaned = agent != SHARED and snapshot.settings.get(_removal_setting(agent)) == digest.hexdigest()
    return Agent(agent, ORPHANED if is_orphaned else ACTIVE, records, last_write or None), digest.hexdigest()


def agents(snapshot: Snapshot) -> list[Agent]:
    """The shared memory, and then every agent that has a record, by name."""
    named = (_with_digest(snapshot, name)[0] for name in snapshot.agents() if name != SHARED)
    return [_with_digest(snapshot, SHARED)[0], *(agent for agent in named if agent.records)]


def remove(store: Store, given: str) -> Agent:
    name = agent_name(given)
    if name == SHARED:
        raise Refused("the shared memory can never be removed", "use `pail forget` to end what it holds", "bad_agent")

    def build(plan: Plan) -> Agent:
        agent, digest = _with_digest(plan.view.snapshot, name)
        if not agent.records:
            raise Refused(f"there is no agent {excerpt(name)}", "take a name from `pail agent list`", "unknown_agent")
        if agent.status != ORPHANED:
            plan.add({"op": "setting", "name": _removal_setting(name), "value": digest})
        return agent._replace(status=ORPHANED)

    agent, plan, _ = commit(store, SHARED, build)
    return written(ChangedAgent, [agent], plan.write)[0]


def prune(store: Store, *, dry_run: bool) -> list[Agent]:
    def orphans(snapshot: Snapshot) -> list[Agent]:
        removed = (name for name in snapshot.agents() if _removal_setting(name) in snapshot.settings)
        return [agent for agent, _ in (_with_digest(snapshot, name) for name in removed) if agent.status == ORPHANED]

    def erase(name: str, plan: Plan) -> Agent:
        agent, _ = _with_digest(plan.view.snapshot, name)
        if agent.status != ORPHANED:
            return agent
        purge = Purge(plan)
        purge.erase([(name,)])
        purge.finish(agent.last_write)  # So that a write which races this one, or is still on a replica, holds.
        return agent._replace(status=PRUNED)

    store.check_marker()
    found = store.read(orphans)
    if dry_run:
        return found
    if not found:
        # An interrupted prune has hidden its orphans already, and may not have rewritten their files.
        finish_erasure(store)
    done = [commit(store, SHARED, partial(erase, agent.agent)) for agent in found]
    return [written(ChangedAgent, [agent], plan.write)[0] for agent, plan, _ in done if agent.status == PRUNED]
