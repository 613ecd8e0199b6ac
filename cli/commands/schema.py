from typing import Any

import click
import orjson

from pail.cli.call import Call
from pail.cli.inputs import path_or_stdin
from pail.cli.options import format_option, global_options, standard
from pail.cli.output import console
from pail.format.definition import TYPES
from pail.format.values import predicate_name
from pail.format.vocabularies import VOCABULARIES

_COLUMNS = ("predicate", "type", "cardinality", "allowed", "excludes", "aliases", "description")


@click.group("schema")
@global_options
def command() -> None:
    """Declare what predicates hold.

    Definitions are store-wide, and the newest governs old records too.
    """


@command.command("set")
@click.argument("predicate")
@click.option("--type", type=click.Choice((*TYPES, "any")), help="The type of its values. Default: any.")
@click.option("--one/--many", "one", default=None, help="Whether a new value replaces the old. Default: one.")
@click.option("--description", help="What it means. Searched together with its facts.")
@click.option("--allowed", metavar="VALUE", multiple=True, help="A value of an enum. Repeatable.")
@click.option(
    "--excludes", metavar="PREDICATE", multiple=True, help="Ends the same value there, both ways. Repeatable."
)
@click.option("--no-excludes", is_flag=True, help="Clear the predicates that it excludes.")
@click.option("--alias", "aliases", metavar="NAME", multiple=True, help="Add another name for it. Repeatable.")
@click.option("--no-aliases", is_flag=True, help="Clear its aliases, except those given with --alias.")
@click.option("--about-person/--about-project", default=None, help="Whether the user's value holds in every project.")
@click.option("--force", is_flag=True, help="Change the type even if that hides stored values.")
@standard
def set_(call: Call, one: bool | None, no_excludes: bool, no_aliases: bool, **parts: Any) -> None:
    """Declare a predicate, or change the given parts of its definition.

    \b
    Example:
      pail schema set has_pet --type string --many --description "a pet at home"
      pail schema set stage --allowed lead --allowed won
      pail schema set prefers_editor --alias editor
    """
    parts |= {"allowed": parts["allowed"] or None, "excludes": () if no_excludes else parts["excludes"] or None}
    memory = call.memory()
    if parts["aliases"] and not no_aliases:
        name = predicate_name(parts["predicate"])
        parts["aliases"] += next((one.aliases for one in memory.schema() if name in (one.predicate, *one.aliases)), ())
    parts["aliases"] = parts["aliases"] or (() if no_aliases else None)
    definition = memory.schema_set(cardinality=None if one is None else "one" if one else "many", **parts)
    call.show([definition.as_dict()], _COLUMNS)


@command.command("add")
@click.argument("vocabularies", metavar="[VOCABULARY]...", nargs=-1)
@standard
def add(call: Call, vocabularies: tuple[str, ...]) -> None:
    """Declare a ready-made set of predicates, or with no name list the sets.

    A predicate that is declared or in use stays as it is.

    \b
    Example:
      pail schema add
      pail schema add personal coding
    """
    if not vocabularies:
        call.show((one.as_dict() for one in VOCABULARIES), ("name", "description", "predicates"))
    elif (added := call.memory().schema_add(*vocabularies)) or not call.for_people:
        call.show((definition.as_dict() for definition in added), _COLUMNS)
    else:
        console.tell("nothing new")


@command.command("list")
@format_option
@standard
def list_(call: Call) -> None:
    """Show the declared predicates.

    \b
    Example:
      pail schema list --format value
    """
    call.show((definition.as_dict() for definition in call.memory().schema()), _COLUMNS, "predicate")


@command.command("load")
@click.argument("file")
@click.option("--force", is_flag=True, help="Change types even if that hides stored values.")
@standard
def load(call: Call, file: str, force: bool) -> None:
    """Declare every predicate in a file, or none.

    FILE is what `pail schema dump` prints, or a Polign registry; - reads stdin.

    \b
    Example:
      pail schema dump --store old | pail schema load -
    """
    loaded = call.memory().schema_load(path_or_stdin(file), force=force)
    write = loaded[0].as_dict()["write"] if loaded else None
    call.report({"loaded": len(loaded), "write": write}, f"loaded {console.counted(len(loaded), 'definition')}")


@command.command("dump")
@standard
def dump(call: Call) -> None:
    """Print the definitions in the form that `pail schema load` reads.

    \b
    Example:
      pail schema dump > schema.json
    """
    definitions = [definition.as_dict() for definition in call.memory().schema()]
    if call.json:
        call.show(definitions, _COLUMNS)
        return
    by_name = {one.pop("predicate"): {field: value for field, value in one.items() if value} for one in definitions}
    console.write(orjson.dumps(by_name, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode())
