"""Changing the definitions and the settings of a store."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pail.format.definition import Definition
from pail.format.records import SHARED, Record
from pail.format.values import predicate_name
from pail.format.vocabularies import vocabulary
from pail.store.reading.store import Store
from pail.store.writing.checks import has_values
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.written import Written, written


class Declared(Written, Definition):
    """A definition as a write leaves it."""

    def to_record(self) -> dict[str, Any]:
        return Definition(*self).to_record()


def _declared(store: Store, build: Callable[[Plan], list[Definition]]) -> list[Declared]:
    definitions, plan, _ = commit(store, SHARED, build)
    return written(Declared, definitions, plan.write)


def _add(plan: Plan, definition: Definition, force: bool) -> Definition:
    if plan.view.schema.declared.get(definition.predicate) != definition:
        plan.add(definition.to_record(), force=force)
    return definition


def define(store: Store, definitions: Sequence[Definition], *, force: bool) -> list[Declared]:
    def build(plan: Plan) -> list[Definition]:
        # An alias may pass from one of them to another, so those that give one up go first.
        schema = plan.view.schema
        for one in sorted(definitions, key=lambda one: set(schema[one.predicate].aliases) <= set(one.aliases)):
            _add(plan, one, force)
        return list(definitions)

    return _declared(store, build)


def add_vocabularies(store: Store, names: Sequence[str]) -> list[Declared]:
    """Declare what is free in these vocabularies. A name that means something already is left as it is."""
    offered = [definition for name in names for definition in vocabulary(name).definitions]

    def build(plan: Plan) -> list[Definition]:
        view, added = plan.view, []
        rules = (record.get("text", "") for record in view.store_wide if record["op"] == "rule")
        in_rules = {word for text in rules for word in re.findall(r"\w+", text)}

        def is_taken(name: str) -> bool:
            return name in plan.view.schema.declared or name in plan.view.schema.aliases

        for definition in offered:
            name = definition.predicate
            if is_taken(name):
                continue
            if has_values(view, name):
                flag = " --many" if definition.cardinality == "many" else ""
                store.warn_once(
                    f"{name} is in use and was left as it is; declare it with `pail schema set {name}{flag}`"
                )
                continue
            free = (a for a in definition.aliases if not (is_taken(a) or a in in_rules or has_values(view, a)))
            added.append(_add(plan, definition._replace(aliases=tuple(sorted(free))), force=True))
        return added

    return _declared(store, build)


def amend(store: Store, predicate: str, changes: Mapping[str, Any], *, force: bool) -> Declared:
    """Change the parts of a definition that are not None in `changes`."""

    def build(plan: Plan) -> Definition:
        fields = plan.view.schema[plan.view.schema.resolve(predicate_name(predicate))].as_dict()
        if changes["type"] not in (None, "enum"):
            fields["allowed"] = []
        elif changes["allowed"]:
            fields["type"] = "enum"
        fields.update({field: value for field, value in changes.items() if value is not None})
        definition = Definition.from_record(fields, is_new=True)
        excludes = tuple(sorted(set(map(plan.view.schema.resolve, definition.excludes))))
        return _add(plan, definition._replace(excludes=excludes), force)

    return _declared(store, lambda plan: [build(plan)])[0]


def apply_settings(store: Store, settings: Sequence[Record]) -> None:
    def build(plan: Plan) -> None:
        for setting in settings:
            if plan.view.snapshot.settings.get(setting["name"]) != setting["value"]:
                plan.add(setting)

    if settings:
        commit(store, SHARED, build)
