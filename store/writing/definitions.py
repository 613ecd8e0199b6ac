"""Changing the definitions and the settings of a store."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.format.definition import Definition
from pail.format.records import SHARED, Record
from pail.format.values import predicate_name
from pail.store.reading.store import Store
from pail.store.writing.plan import Plan, commit


def _add(plan: Plan, definition: Definition, force: bool) -> Definition:
    if plan.view.schema.declared.get(definition.predicate) != definition:
        plan.add(definition.to_record(), force=force)
    return definition


def define(store: Store, definitions: Sequence[Definition], *, force: bool) -> list[Definition]:
    return commit(store, SHARED, lambda plan: [_add(plan, definition, force) for definition in definitions]).result


def amend(store: Store, predicate: str, changes: Mapping[str, Any], *, force: bool) -> Definition:
    """Change the parts of a definition that are not None in `changes`."""

    def build(plan: Plan) -> Definition:
        fields = plan.view.schema[predicate_name(predicate)].as_dict()
        if changes["type"] not in (None, "enum"):
            fields["allowed"] = []
        elif changes["allowed"]:
            fields["type"] = "enum"
        fields.update({field: value for field, value in changes.items() if value is not None})
        return _add(plan, Definition.from_record(fields), force)

    return commit(store, SHARED, build).result


def apply_settings(store: Store, settings: Sequence[Record]) -> None:
    def build(plan: Plan) -> None:
        for setting in settings:
            if plan.view.snapshot.settings.get(setting["name"]) != setting["value"]:
                plan.add(setting)

    if settings:
        commit(store, SHARED, build)
