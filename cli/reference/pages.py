"""Man pages, in roff."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pail.cli.reference.tree import Flag, Node

_EXIT_CODES = (
    ("0", "Done, also when nothing matched."),
    ("1", "lint found an error; or nothing matched and --exit-status was given."),
    ("2", "Wrong usage."),
    ("3", "The input was refused, and nothing was stored."),
    ("4", "There is no store there."),
    ("5", "The store or a model could not be reached or written. The message says how to retry a write."),
    ("6", "A damaged segment, or a newer format."),
    ("130", "Interrupted."),
    ("141", "stdout was closed."),
)
_ENVIRONMENT = (
    ("PAIL_STORE", "The store, unless --store is given."),
    ("PAIL_AGENT", "The agent, unless --agent is given."),
    ("PAIL_EMBEDDER", "The model for search by meaning, or none."),
    ("PAIL_EMBED_DIR", "A folder that holds that model."),
    ("PAIL_EMBED_URL, PAIL_EMBED_KEY", "An endpoint that serves that model, and its key."),
    ("PAIL_MODEL, PAIL_MODEL_URL, PAIL_MODEL_KEY", "The language model, its endpoint and its key."),
    ("PAIL_MODEL_TIMEOUT", "How many seconds to wait for the language model."),
    ("PAIL_MAX_CONCLUSIONS", "How much a query may derive before it stops with an error."),
    ("PAIL_S3_CLIENT", "s3fs or obstore."),
    ("AWS_*, STORAGE_EMULATOR_HOST", "A bucket's credentials and endpoint, as its own client reads them."),
    ("PAIL_CACHE_MIB", "The size limit of the cache. Default: 1024."),
    ("PAIL_DEBUG", "If set, an internal error prints its traceback."),
    ("XDG_DATA_HOME", "The default store is its folder pail. Default: ~/.local/share."),
    ("XDG_CACHE_HOME", "Caches live in its folder pail; deleting them changes no answer. Default: ~/.cache."),
    ("TZ", "The zone of a time that names none, and of the times in tables."),
)
# Quotes and dashes as a shell reads them, so that examples can be pasted.
_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"})


def _text(line: str) -> str:
    escaped = "".join(c if c.isascii() else f"\\[u{ord(c):04X}]" for c in line.translate(_ESCAPES))
    return r"\&" + escaped if escaped.startswith(".") else escaped


def _bold(text: str) -> str:
    return rf"\fB{_text(text)}\fR"


def _tagged(title: str, rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    yield f".SH {title}"
    for tag, meaning in rows:
        yield from (".TP", _bold(tag), _text(meaning))


def _flags(flags: Sequence[Flag]) -> Iterator[str]:
    for flag in flags:
        operand = rf" \fI{_text(flag.operand.metavar)}\fR" if flag.operand else ""
        yield from (".TP", ", ".join(map(_bold, flag.names)) + operand, _text(flag.help) or r"\&")


def _prose(node: Node) -> tuple[list[str], list[str]]:
    """The description and the examples. click marks a paragraph that keeps its layout with a backspace."""
    description: list[str] = []
    examples: list[str] = []
    for paragraph in node.help.split("\n\n"):
        first, *rest = paragraph.split("\n")
        if first.strip() != "\b":
            description += [".PP", *(_text(line.strip()) for line in (first, *rest))]
        elif rest[0].strip() in ("Example:", "Examples:"):
            examples += [".PP", ".nf", *(_text(line.removeprefix("  ")) for line in rest[1:]), ".fi"]
        else:
            description += [".PP", ".nf", *map(_text, rest), ".fi"]
    return description, examples


def _lines(node: Node, root: Node) -> Iterator[str]:
    name = "-".join(node.path)
    parts = [] if node is root else list(node.walk())[1:]
    description, examples = _prose(node)
    yield r".\" Generated from the commands by .ci/generate. Do not edit."
    yield from (f'.TH {name.upper()} 1 "" "Pail" "Pail manual"', ".nh", ".ad l")
    yield from (".SH NAME", rf"{_text(name)} \- {_text(node.summary[:1].lower() + node.summary[1:])}", ".SH SYNOPSIS")
    yield "\n.br\n".join(f"{_bold(each.name)} {_text(each.usage)}" for each in parts or [node])
    yield from (".SH DESCRIPTION", *description[1:], ".SH OPTIONS", *_flags(node.flags))
    if node is root:
        yield from _tagged("COMMANDS", [(f"pail-{child.path[-1]}(1)", f"{child.summary}.") for child in node.children])
        yield from _tagged("ENVIRONMENT", _ENVIRONMENT)
        yield from _tagged('"EXIT STATUS"', _EXIT_CODES)
    elif parts:
        yield ".SH COMMANDS"
    for part in parts:
        text, more = _prose(part)
        examples += more
        yield from (f'.SS "{_text(part.name)}"', *text[1:], *_flags([f for f in part.flags if f not in node.flags]))
    if examples:
        yield from (".SH EXAMPLES", *examples[1:])
    yield from ('.SH "SEE ALSO"', ("" if node is root else _bold("pail") + "(1), ") + _bold("pail-format") + "(5)")


def command_pages(root: Node) -> dict[str, str]:
    """By file name: a page for the tool and one for each command, which covers its subcommands."""
    return {"-".join(node.path) + ".1": "\n".join(_lines(node, root)) + "\n" for node in (root, *root.children)}


def format_page() -> str:
    return Path(__file__).with_name("pail-format.5").read_text(encoding="utf-8")
