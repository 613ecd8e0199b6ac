"""Rules and agents, which any of the memories may have."""

from collections.abc import Sequence

from pail.format.records import short_id
from pail.format.values import agent_name
from pail.store.projects.backup import drop_purged_edits
from pail.store.projects.changing import as_one
from pail.store.projects.stores import Stores
from pail.store.reasoning.rules import StoredRule, governing
from pail.store.writing import agents, rules
from pail.store.writing.agents import ACTIVE, ORPHANED, Agent
from pail.store.writing.plan import one_write


def remove_rules(stores: Stores, names: Sequence[str]) -> list[StoredRule]:
    own = {}
    for store in stores.to_change():
        known = {form for name, one in store.view(governing).items() for form in (name, one["id"], short_id(one["id"]))}
        own[store] = [name for name in names if name in known]
    if unknown := [name for name in names if not any(name in some for some in own.values())]:
        own = {stores.default: unknown}  # It refuses them.
    with one_write():
        return [rule for store, some in own.items() if some for rule in stores.label(store, rules.remove(store, some))]


def list_agents(stores: Stores) -> list[Agent]:
    """Each once, with its records in all the memories. It is active if it is so in any."""
    found: dict[str, list[Agent]] = {}
    for store in stores.to_read():
        for agent in store.read(agents.agents):
            found.setdefault(agent.agent, []).append(agent)
    shared, *named = (
        Agent(
            name,
            ACTIVE if any(part.status == ACTIVE for part in parts) else ORPHANED,
            sum(part.records for part in parts),
            max(part.last_write or "" for part in parts) or None,
        )
        for name, parts in found.items()
    )
    return [shared, *sorted(named)]


def remove_agent(stores: Stores, given: str) -> Agent:
    # The nearest comes last: a removal is a setting, and must be newer than the one that its memory inherits.
    name, candidates = agent_name(given), stores.to_change()[::-1]
    holders = [store for store in candidates if any(one.agent == name for one in store.read(agents.agents))]
    with one_write():
        done: Agent = as_one([stores.label(store, agents.remove(store, name)) for store in holders or candidates[:1]])
    return done


def prune_agents(stores: Stores, *, dry_run: bool) -> list[Agent]:
    done = [one for store in stores.to_change() for one in stores.label(store, agents.prune(store, dry_run=dry_run))]
    if not dry_run:
        drop_purged_edits(stores, [])
    return done
