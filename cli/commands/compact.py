import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output.console import counted


@click.command("compact")
@click.option("--full", is_flag=True, help="Merge everything into one segment.")
@click.option("--no-vectors", is_flag=True, help="Embed nothing, and so load no model.")
@click.option("--embedder", metavar="NAME", help="Change the store's model, or turn it off with none.")
@click.option("--all", is_flag=True, help="Only your own memories, and so not a team's.")
@standard
def command(call: Call, full: bool, no_vectors: bool, embedder: str | None, all: bool) -> None:
    """Merge files, finish purges and bring the indexes up to date.

    Safe beside writers, readers and other compactions, and safe to interrupt. Writers do small merges by
    themselves; large merges and embedding wait for this command. It covers the default store and every project's
    private memory. In a repository it covers the team's .pail/ too, which is then no longer plain text.

    \b
    Example:
      pail compact
      pail compact --full --no-vectors
    """
    result = call.memory().compact(full=full, vectors=not no_vectors, embedder=embedder, all=all)
    merged = f"merged {counted(result.files_merged, 'file')} with {counted(result.records, 'record')}"
    embedded = f"; embedded {counted(result.embedded, 'text')}" if result.embedded else ""
    call.report(result.as_dict(), (merged if result.files_merged else "nothing to merge") + embedded)
