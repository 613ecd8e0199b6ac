"""Following renames: from an old name to today's. docs/names.md says what a rename stores."""

from collections.abc import Sequence

from pail.format.hashing import hex_digest
from pail.format.records import Record, agent_of
from pail.format.schema import Schema
from pail.format.values import text_key
from pail.store.reading.copies import HAS_RENAMES, written_by_rename
from pail.store.reading.view import View


def has_renames(view: View) -> bool:
    return HAS_RENAMES in view.snapshot.settings


def subject_setting(agent: str, subject: str) -> str:
    """The setting that holds the id of a record of the new subject. No purge reaches it, so it has neither name."""
    return "renamed_" + hex_digest(agent, text_key(subject))


def current_subject(view: View, agent: str, subject: str) -> str:
    settings = view.snapshot.settings
    passed: dict[str, Record] = {}
    while HAS_RENAMES in settings and isinstance(pointer := settings.get(subject_setting(agent, subject)), str):
        if pointer in passed:  # Two replicas each renamed one to the other.
            return str(max(passed.values(), key=lambda record: (record["recorded_at"], record["id"]))["subject"])
        if not (found := written_by_rename(view.snapshot, pointer, view.known_at)):
            break
        passed[pointer], subject = found, found["subject"]
    return subject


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
