import sys
from typing import TYPE_CHECKING

import click

from pail.cli.call import Call
from pail.cli.options import model_options, standard
from pail.cli.output import console
from pail.cli.output.wording import statement_text, store_mark
from pail.format.records import SHARED, short_id

if TYPE_CHECKING:
    from pail import Action


@click.command("maintain")
@click.option("--apply", is_flag=True, help="Make the changes, and those that an earlier run left pending.")
@model_options
@standard
def command(call: Call, apply: bool, model: str | None, model_url: str | None) -> None:
    """Link orphans, find duplicates, have a model judge or file notes, and compact.

    Made for cron. What it finds waits in `pail pending` unless --apply is given, and nothing is proposed twice.
    Renames always wait, and so does a verdict against what the user said.
    With --model host:claude-code (or codex, gemini, opencode), that program's own model judges which later notes
    replace older ones. Any other model files the notes that none has read.
    Covers all agents, unless --agent names one.

    \b
    Example:
      pail maintain
      pail maintain --apply --model host:claude-code
      pail maintain --apply --model-url http://127.0.0.1:8080/v1
    """
    from pail.store.librarian.models import configured_model, host_in_environment

    def report(action: "Action") -> None:
        proposed = "retraction of " if (action.op, action.change) == ("retract", "pending") else ""
        said = proposed + statement_text(action.as_dict())
        if action.op == "rename":
            said = f"rename of {action.predicate} to {action.value}"
        owner = "" if action.agent == SHARED else f"{action.agent}: "
        line = f"{owner}{action.change} {said}: {action.reason}  [{short_id(action.id)}]"
        call.report(action.as_dict(), line + store_mark(action.as_dict()))
        console.flush()

    chosen = configured_model(model or (None if model_url else host_in_environment()), model_url)
    actions = call.memory().maintain(apply=apply, on_action=report, **chosen.choice if chosen else {})
    changes = [action.change for action in actions]
    # Cron mails whatever is printed, so a run that found nothing says so only to a person.
    if call.for_people and "pending" in changes:
        # A verdict that waits is left to review, whatever a later run is given.
        can_apply = not apply and any(action.code != "judged_pair" for action in actions)
        console.tell(
            "review these with `pail pending list`" + (", or run `pail maintain --apply`" if can_apply else "")
        )
    elif call.for_people and not changes and sys.stderr.isatty():
        console.tell("nothing new")
