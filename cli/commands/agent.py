import click

from pail.cli.call import Call
from pail.cli.options import TextCommand, format_option, global_options, standard
from pail.cli.output import console
from pail.cli.output.wording import quoted, store_mark


@click.group("agent")
@global_options
def command() -> None:
    """List, remove and prune the agents of a store.

    An agent exists from its first write under --agent NAME, and reads and writes only its own memory. That is
    scoping: access control is the directory's or the bucket's.
    """


@command.command("list")
@format_option
@standard
def list_(call: Call) -> None:
    """Show every agent, and whether it is active or orphaned.

    \b
    Example:
      pail agent list --format value
    """
    agents = (agent.as_dict() for agent in call.memory().agent_list())
    call.show(agents, ("agent", "status", "records", "last_write"), "agent")


@command.command("remove", cls=TextCommand)
@click.argument("name")
@standard
def remove(call: Call, name: str) -> None:
    """Orphan an agent's memory. Nothing is erased until `pail agent prune`.

    A later write under its name makes it active again, with all its memory. `shared` can never be removed.

    \b
    Example:
      pail agent remove researcher
    """
    agent = call.memory().agent_remove(name)
    orphaned = f"{console.counted(agent.records, 'record')} orphaned, for `pail agent prune` to erase"
    call.report(agent.as_dict(), f"removed {quoted(agent.agent)}: {orphaned}{store_mark(agent.as_dict())}")


@command.command("prune")
@click.option("--dry-run", is_flag=True, help="Show whose memory would go, and change nothing.")
@standard
def prune(call: Call, dry_run: bool) -> None:
    """Erase the memory of every removed agent, for good.

    Like `pail forget --purge`, this reaches every replica that syncs, and no old backup.

    \b
    Example:
      pail agent prune --dry-run
    """
    pruned = call.memory().agent_prune(dry_run=dry_run)
    for agent in pruned:
        records = console.counted(agent.records, "record")
        call.report(
            agent.as_dict(),
            f"{'would erase' if dry_run else 'erased'} {records} of {quoted(agent.agent)}"
            + store_mark(agent.as_dict()),
        )
    if not pruned:
        console.tell("no agent is orphaned; `pail agent remove NAME` comes first")
