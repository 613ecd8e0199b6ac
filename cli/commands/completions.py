import click

from pail.cli.options import Call, standard


@click.command("completions")
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish")))
@standard
def command(call: Call, shell: str) -> None:
    """Print the completion script for a shell.

    The script is static, so Tab starts no Python. Save it again after an upgrade.

    \b
    Example:
      pail completions bash > ~/.local/share/bash-completion/completions/pail
      pail completions zsh > "${fpath[1]}/_pail"
      pail completions fish > ~/.config/fish/completions/pail.fish
    """
    from pail.cli.reference.shells import SCRIPTS
    from pail.cli.reference.tree import command_tree

    name, script = SCRIPTS[shell]
    call.report_text({"name": name, "text": script(command_tree())})
