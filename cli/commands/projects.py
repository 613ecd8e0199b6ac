import click

from pail.cli.call import Call
from pail.cli.options import format_option, standard


@click.command("projects")
@click.option("--link", "name", metavar="NAME", help="Make this private memory that of the repository you are in.")
@format_option
@standard
def command(call: Call, name: str | None) -> None:
    """List the projects' private memories, or link one to this repository.

    A repository finds its memory by its origin. Link one where that fails, as in a fork, or after a move to another
    host. The memory that the repository had until then is kept.

    \b
    Example:
      pail projects
      pail projects --link api-3f9c2a71b0de
    """
    memory = call.memory()
    found = memory.projects_list() if name is None else [memory.projects_link(name)]
    call.show((one.as_dict() for one in found), ("name", "here", "repository"), "name")
