import click

from pail.cli.options import Call, standard
from pail.cli.output.console import counted


@click.command("compact")
@click.option("--full", is_flag=True, help="Merge everything into one segment.")
@click.option("--no-vectors", is_flag=True, help="Embed nothing, and so load no model.")
@click.option("--embedder", metavar="NAME", help="Change the store's model, or turn it off with none.")
@standard
def command(call: Call, full: bool, no_vectors: bool, embedder: str | None) -> None:
    """Merge files, finish purges and bring the indexes up to date.

    Safe beside writers, readers and other compactions, and safe to interrupt. Writers do small merges by
    themselves; large merges and embedding wait for this command.

    \b
    Example:
      pail compact
      pail compact --full --no-vectors
    """
    result = call.memory().compact(full=full, vectors=not no_vectors, embedder=embedder)
    merged = f"merged {counted(result.files_merged, 'file')} with {counted(result.records, 'record')}"
    embedded = f"; embedded {counted(result.embedded, 'text')}" if result.embedded else ""
    call.report(result.as_dict(), (merged if result.files_merged else "nothing to merge") + embedded)
