import os
from collections.abc import Iterator

import click

from pail import Memory
from pail.cli.call import Call
from pail.cli.hosts.catalog import HOSTS, SetupOptions
from pail.cli.hosts.editing import ADDED, FAILED, KEPT, REMOVED, UNCHANGED, UPDATED, Step, apply, turn_on_projects
from pail.cli.hosts.found import Found, memories
from pail.cli.hosts.status import status
from pail.cli.options import standard
from pail.cli.output import console
from pail.format.errors import Refused, Unavailable
from pail.format.values import agent_name
from pail.store.system.config import user_config

VOCABULARIES = ("personal", "coding")
_WOULD = {ADDED: "would add", UPDATED: "would update", REMOVED: "would remove"}


@click.command("setup")
@click.argument("host", metavar="[HOST]", required=False, type=click.Choice(list(HOSTS)))
@click.option("--capture", is_flag=True, help="Also store each prompt and reply as a turn.")
@click.option("--remove", is_flag=True, help="Take Pail out of the host. The memories stay.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@standard
def command(call: Call, host: str | None, capture: bool, remove: bool, dry_run: bool) -> None:
    """Add Pail to an agent's host, or report on the hosts.

    HOST is claude-code, codex, gemini, cursor or opencode. It gets the MCP server, hooks that bring memories up, and
    a skill. Setup also adds the vocabularies personal and coding, fetches the model and turns on project memory.
    All else in the host's files stays, and a file that cannot be parsed is left alone. It is safe to run again.
    It names the memories and past conversations that the host already has, with the command that imports each.

    \b
    Example:
      pail setup
      pail setup claude-code
      pail setup codex --remove --dry-run
    """
    if host is None:
        if capture or remove or dry_run:
            raise click.UsageError(f"name a host: {', '.join(HOSTS)}")
        for one in map(status, HOSTS):
            found = list(memories(call, one.host))
            lines = [*one.problems, *one.remarks, *(line for each in found for line in _offer(each))]
            fields = {**one._asdict(), "memories": [each._asdict() for each in found]}
            call.report(fields, f"{one.host:<12} {one.state}", *(f"  {line}" for line in lines))
        return
    if capture and remove:
        raise click.UsageError("--remove takes out everything; to stop capturing, run setup again without --capture")
    found = [] if remove else list(memories(call, host))
    steps = [] if remove else list(_prepare(call, dry_run))
    chosen = HOSTS[host](_setup_options(call, capture))
    steps += [apply(place, remove=remove, dry_run=dry_run) for place in chosen.places]
    for step in steps:
        call.report({"host": host, **step._asdict(), "dry_run": dry_run}, *_lines(step, dry_run))
    for each in found:
        fields = {"host": host, **Step(each.what, each.path, "found")._asdict(), "dry_run": dry_run}
        call.report({**fields, "command": each.command}, *_offer(each))
    if failed := list(dict.fromkeys(step.path for step in steps if step.change == FAILED)):
        raise Refused(f"could not change {' or '.join(failed)}", "mend that and run setup again", "host_file")
    if call.json or dry_run:
        return
    if remove:
        console.tell("the memories stay, and so does the setting for project memory")
    elif any(step.part == "hooks" and step.cause for step in steps):
        console.tell(f"now {chosen.next_step}")  # The user's own hooks say whether turns are stored.
    else:
        console.tell(f"prompts and replies are {'stored' if capture else 'not stored'}; now {chosen.next_step}")


def _setup_options(call: Call, capture: bool) -> SetupOptions:
    flags = [] if call.agent is None else [f"--agent={agent_name(call.agent)}"]
    store = os.environ.get("PAIL_STORE", "")
    if call.store is not None:
        store = Memory(call.store).location
        flags.append(f"--store={store}")
    return SetupOptions(tuple(flags), capture, needs_secrets="://" in store or "PAIL_EMBED_URL" in os.environ)


def _prepare(call: Call, dry_run: bool) -> Iterator[Step]:
    """What every host needs. A store or a config file that is wrong stops setup before any host's file is touched."""
    call.personal = True  # Setup may be run in a repository, whose memory is not its business.
    user_config()
    vocabularies = f"vocabularies {' and '.join(VOCABULARIES)}"
    if dry_run:
        if call.store is not None or "PAIL_STORE" in os.environ:
            call.memory().revision()
        yield Step(f"{vocabularies}, and the model, if missing", "", ADDED)
    else:
        memory = call.memory()
        yield Step(vocabularies, memory.location, ADDED if memory.schema_add(*VOCABULARIES) else UNCHANGED)
        try:
            yield Step("model", "", "ready") if memory.fetch_model() else Step("model", "", KEPT, "the store uses none")
        except Unavailable as error:
            yield Step("model", "", "missing", f"the hooks go by keyword until it is there: {error}")
    yield turn_on_projects(dry_run=dry_run)
    if call.store is None and "PAIL_STORE" in os.environ:
        console.warn("PAIL_STORE is set: a host that is started with it uses that one store for every project")


def _offer(found: Found) -> list[str]:
    return [f"found {found.what}. To import:", f"  {found.command}"]


def _lines(step: Step, dry_run: bool) -> Iterator[str]:
    change = "left alone" if step.change == FAILED else _WOULD.get(step.change, step.change) if dry_run else step.change
    yield f"{change:<12} " + ": ".join(filter(None, (step.part, step.path, step.cause)))
    if step.by_hand:
        yield "  To do it by hand, add:"
        yield from (f"    {line}" for line in step.by_hand.splitlines())
