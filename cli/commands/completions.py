import click

from pail.cli.call import Call
from pail.cli.options import standard
from pail.cli.output import console


@click.command("completions")
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish")))
@click.option("--line", hidden=True, help="For the scripts: print the stored names that complete this command line.")
@click.option("--word", hidden=True, help="For bash: the end of the line that it replaces.")
@standard
def command(call: Call, shell: str, line: str | None, word: str | None) -> None:
    """Print the completion script for a shell.

    Tab completes commands and flags without starting Python, and subjects, predicates and agents from a store in a
    directory. Save the script again after an upgrade.

    \b
    Example:
      pail completions bash > ~/.local/share/bash-completion/completions/pail
      pail completions zsh > "${fpath[1]}/_pail"
      pail completions fish > ~/.config/fish/completions/pail.fish
    """
    if line is not None:
        from pail.cli.reference.names import completions

        console.write("".join(f"{name}\n" for name in completions(click.get_current_context().find_root(), line, word)))
        return
    from pail.cli.reference.shells import SCRIPTS
    from pail.cli.reference.tree import command_tree

    name, script = SCRIPTS[shell]
    call.report_text({"name": name, "text": script(command_tree())})
