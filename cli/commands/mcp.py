import os
import signal
from collections.abc import Callable
from functools import partial

import click

from pail import Memory
from pail.cli.call import Call
from pail.cli.options import model_options, standard, with_shared
from pail.cli.output import console
from pail.format.errors import check_count

_EXIT_INTERRUPTED = 130


@click.command("mcp")
@click.option("--typed", is_flag=True, help="Serve a tool for each command instead: remember, recall and more.")
@click.option("--read-only", is_flag=True, help="Serve no tool that writes.")
@click.option("--with-hooks", is_flag=True, help="Hooks show the memory, so open with no summary of it.")
@click.option(
    "--budget",
    type=click.IntRange(min=100),
    default=2000,
    metavar="TOKENS",
    help="The most that one reply may take. Default: 2000.",
)
@model_options
@with_shared
@standard
def command(
    call: Call, typed: bool, read_only: bool, with_hooks: bool, budget: int, model: str | None, model_url: str | None
) -> None:
    """Serve the memory to an agent, over MCP on stdin and stdout.

    The tools are memory_query, memory_add and memory_update. They need no language model; with one, plain
    sentences become typed facts and corrections. No tool can purge.

    \b
    Example:
      claude mcp add pail -- pail mcp
      pail mcp --typed --agent reviewer --with-shared
    """
    from pail.cli.mcp.server import serve
    from pail.cli.tools.toolbox import Toolbox
    from pail.store.librarian.models import configured_model

    def open_memory(tell_model: Callable[[str], None], directory: str | None = None) -> Memory:
        def warn(message: str) -> None:
            console.warn(message)
            tell_model(message)

        return Memory(call.store, directory=directory, **call.memory_options(warn))

    check_count(budget, "budget")
    librarian = configured_model(model, model_url)
    toolbox = Toolbox(
        open_memory, typed=typed, read_only=read_only, with_hooks=with_hooks, budget=budget, model=librarian
    )
    if not toolbox.memory.is_remote:
        toolbox.memory.revision()  # A missing store is an error before the handshake.
    # A thread that waits on stdin cannot be interrupted. Leaving at once is safe, as every write is atomic.
    signal.signal(signal.SIGINT, lambda *_: os._exit(_EXIT_INTERRUPTED))
    serve(
        toolbox,
        (lambda folder: toolbox.reopen(partial(open_memory, directory=folder))) if call.may_use_projects else None,
    )
