"""Changing definitions, which govern old records too."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE, SHARED, Record, agent_of, key_prefix
from pail.format.segment import terms
from pail.store.reading.snapshot import span
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.plan import Plan, commit


def define(plan: Plan, definitions: Iterable[Definition], *, force: bool) -> None:
    """Add the definitions that differ from those in force."""
    for definition in definitions:
        name, old = definition.predicate, plan.view.schema[definition.predicate]
        if name == NOTE and (definition.type, definition.cardinality) != ("string", "many"):
            raise Refused("notes always hold many strings", "declare a predicate of your own", "bad_definition")
        if plan.view.schema.declared.get(name) == definition:
            continue
        before = plan.view
        plan.add(definition.to_record())
        if not force and (old.type, old.allowed) != (definition.type, definition.allowed):
            for record in _hidden(before, plan.view, definition):
                raise Refused(
                    f"the new type of {name} would hide stored values, such as {excerpt(record['value'])}",
                    "forget them first, or pass --force to hide them until the type changes back",
                    "hides_values",
                )


def amend(store: Store, predicate: str, changes: Mapping[str, Any], *, force: bool) -> Definition:
    """Change the parts of a definition that are not None in `changes`."""

    def build(plan: Plan) -> None:
        fields = plan.view.schema[predicate].as_dict()
        if changes["type"] not in (None, "enum"):
            fields["allowed"] = []
        elif changes["allowed"]:
            fields["type"] = "enum"
        fields.update({field: value for field, value in changes.items() if value is not None})
        define(plan, [Definition.from_record(fields)], force=force)

    return commit(store, SHARED, build)[0].view.schema[predicate]


def _hidden(before: View, after: View, definition: Definition) -> Iterator[Record]:
    name = definition.predicate
    quiet = View(after.snapshot, after.now)
    for agent in before.snapshot.agents():
        for _, _, record in before.snapshot.find([span(terms.time_term(agent, name))], key_prefix(agent)):
            if "op" in record or record["predicate"] != name:
                continue
            if before.schema.fits(name, record["value"]) and not definition.fits(record["value"]):
                unit = quiet.unit(agent_of(record), record["subject"], name, [record["value"]], past=True)
                if record in quiet.fold(unit).misfits:
                    yield record
