import click

from pail import Memory
from pail.cli.call import Call
from pail.cli.options import standard


@click.command("init")
@click.argument("location", metavar="[STORE]", required=False)
@click.option("--strict", is_flag=True, help="Refuse predicates that are not declared.")
@click.option("--embedder", metavar="NAME", help="The model for search by meaning, or none. Default: all-MiniLM-L6-v2.")
@standard
def command(call: Call, location: str | None, strict: bool, embedder: str | None) -> None:
    """Create a store, with a starter set of predicates.

    The default store needs no init. On a store that exists, init only applies its flags. With --project the store is
    .pail/ at the top of the repository, in plain text, to be committed; one that came with a clone is not used
    until you have run this there.

    \b
    Example:
      pail init ./memory
      pail init s3://bucket/memory --strict
      pail init --project
    """
    if call.project and call.personal:
        raise click.UsageError("give either --project or --personal")
    where = call.store if location is None else location
    memory = Memory.init(where, strict=strict, embedder=embedder, **call.memory_options())
    call.report({"store": memory.location}, f"the store is ready at {memory.location}")
