"""The commands as plain data."""

import inspect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

# A parameter with one of these names or metavars completes as a file name.
_PATH_WORDS = frozenset({"file", "files", "dir", "directory", "folder", "path", "paths", "store", "location", "other"})


class Operand(NamedTuple):
    """What an option or a command takes."""

    metavar: str
    choices: tuple[str, ...]
    is_path: bool
    is_stored: bool  # Whether it completes as a name in the store.


class Flag(NamedTuple):
    names: list[str]
    help: str
    operand: Operand | None
    repeats: bool


class Node(NamedTuple):
    path: tuple[str, ...]  # Such as ("pail", "schema", "set").
    summary: str
    help: str
    usage: str
    flags: list[Flag]
    operands: list[Operand]
    children: list["Node"]

    @property
    def name(self) -> str:
        return " ".join(self.path)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def stored_names(path: Sequence[str], parameter: click.Parameter) -> tuple[str, ...]:
    """For each word that a parameter of the command at `path` takes, the names in the store that complete it."""
    # `forget` has both the word SUBJECT, named of_subject, and the filter --subject.
    name, command = str(parameter.name).removeprefix("of_"), " ".join(path[1:])
    if name in ("subject", "predicate", "agent"):
        return (f"{name}s",)
    if isinstance(parameter, click.Option):
        return ("predicates",) if name == "excludes" else ()
    by_command = {
        "remember": ("subjects", "predicates"),
        "rename subject": ("subjects",),
        "rename predicate": ("predicates",),
        "agent remove": ("agents",),
    }
    return by_command.get(command, ())


def _operand(parameter: click.Parameter, context: click.Context) -> Operand:
    choices = tuple(map(str, parameter.type.choices)) if isinstance(parameter.type, click.Choice) else ()
    metavar = parameter.make_metavar(context)
    words = {parameter.name, *(word.strip("[].").lower() for word in metavar.split("|"))}
    is_path = isinstance(parameter.type, click.Path) or not _PATH_WORDS.isdisjoint(words)
    return Operand(metavar, choices, is_path, bool(stored_names(_names(context), parameter)))


def _node(command: click.Command, context: click.Context) -> Node:
    flags, operands, children = [], [], []
    for parameter in command.get_params(context):
        if not isinstance(parameter, click.Option):
            operands.append(_operand(parameter, context))
        elif not parameter.hidden:
            names = sorted(parameter.opts, key=lambda name: (len(name), name)) + parameter.secondary_opts
            operand = None if parameter.is_flag else _operand(parameter, context)
            flags.append(Flag(names, parameter.help or "", operand, parameter.multiple))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            if child is not None and not child.hidden:
                children.append(_node(child, click.Context(child, context, name)))
    text = inspect.cleandoc(command.help or "")
    summary = " ".join(text.partition("\n\n")[0].split()).partition(". ")[0].removesuffix(".")
    path = (*_names(context),)
    return Node(path, summary, text, " ".join(command.collect_usage_pieces(context)), flags, operands, children)


def _names(context: click.Context | None) -> list[str]:
    return [] if context is None else [*_names(context.parent), context.info_name or ""]


def command_tree() -> Node:
    from pail.cli.main import pail

    return _node(pail, click.Context(pail, info_name="pail", **pail.context_settings))
