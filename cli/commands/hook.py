import click

from pail.cli.call import Call
from pail.cli.hosts.answering import DEADLINE_S, answer_host
from pail.cli.hosts.events import EVENTS
from pail.cli.options import standard, with_shared


@click.command("hook")
@click.argument("host", metavar="HOST", type=click.Choice(list(EVENTS)))
@click.option("--capture", is_flag=True, help="Store each prompt and reply as a turn.")
@click.option(
    "--deadline",
    "deadline_s",
    type=click.FloatRange(0.1, 600),
    default=DEADLINE_S,
    metavar="SECONDS",
    help=f"Give up after this long. Default: {DEADLINE_S}.",
)
@with_shared
@standard
def command(call: Call, host: str, capture: bool, deadline_s: float) -> None:
    """Answer a hook of an agent's host; `pail setup` registers it.

    It reads the host's event on stdin. At the start of a conversation it prints the brief, and on a prompt the few
    memories that clearly bear on it and were not shown yet, or nothing. It never downloads, and always exits with 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | pail hook claude-code
    """
    answer_host(call, host, capture, deadline_s)
