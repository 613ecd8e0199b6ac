"""From a name that a caller gives to the one that is in use today."""

from collections.abc import Sequence

from pail.format.records import Record, agent_of
from pail.format.schema import Schema
from pail.format.values import text_key
from pail.store.reading.view import View


def has_renames(view: View) -> bool:
    return bool(view.snapshot.effective.renames or view.old_renames)


def current_subject(view: View, agent: str, subject: str) -> str:
    renames = view.snapshot.effective.renames
    # What format 1 renamed may have been renamed back since.
    if any(rename.agent == agent and text_key(rename.new) == text_key(subject) for rename in renames.all):
        return renames.name(agent, subject)
    return renames.name(agent, view.old_renames.subject(agent, subject))


def subject_for_reading(view: View, agents: Sequence[str], subject: str) -> str:
    """One name for a question to several memories, of which only some may have renamed the subject."""
    if not has_renames(view):
        return subject
    names = {agent: current_subject(view, agent, subject) for agent in agents}
    chosen = next((name for name in names.values() if name != subject), subject)
    for agent, name in names.items():
        if text_key(name) != text_key(chosen) and view.beliefs(agent, name):
            view.warn(
                f"the subject was renamed, but not so in the memory of {agent}, which is left out; rename it there"
            )
    return chosen


def current_names(view: View, schema: Schema, record: Record) -> Record:
    """A record's subject, predicate and link as they are called today."""
    agent = agent_of(record)
    names = {"subject": current_subject(view, agent, record["subject"])}
    if "predicate" in record:
        names["predicate"] = predicate = schema.resolve(record["predicate"])
        if isinstance(record.get("value"), str) and schema[predicate].type == "ref":
            names["value"] = current_subject(view, agent, record["value"])
    return names
