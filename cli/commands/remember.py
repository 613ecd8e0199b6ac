from typing import Any

import click

from pail.cli.call import Call
from pail.cli.inputs import path_or_stdin, read_text
from pail.cli.options import TextCommand, standard
from pail.cli.output import console
from pail.cli.output.wording import aftermath_lines, change_line, extracted_lines, statement_text, store_mark
from pail.cli.output.writes import would_end_lines
from pail.format.errors import Refused
from pail.format.jsonlines import parse_json
from pail.format.records import short_id
from pail.format.values import Untyped, parse_number, value_text

_USAGE = 'give SUBJECT PREDICATE VALUE, or one quoted "note", or --batch FILE'
_WORDS = ("subject", "predicate", "value", "text")
_CONDITIONS = frozenset({"if_absent", "if_value"})


@click.command("remember", cls=TextCommand)
@click.argument("words", metavar="SUBJECT PREDICATE VALUE | TEXT", nargs=-1)
@click.option("--text", help="Store this as a note; - reads stdin.")
@click.option("-s", "--subject", help="Whom a note is about. Default: user.")
@click.option("--thread", metavar="NAME", help="The conversation or document that a note is part of.")
@click.option("--batch", metavar="FILE", help="Store JSON Lines of records, all or none; - reads stdin.")
@click.option("--at", metavar="TIME", help="When it became true. Default: now.")
@click.option("--starts", metavar="TIME", help="When it will become true. Until then it is only scheduled.")
@click.option("--until", metavar="TIME", help="When it stops being true; never clears an expiry.")
@click.option("--if-absent", is_flag=True, help="Store it only if the predicate has no value; else exit 3.")
@click.option("--if", "if_value", type=Untyped, metavar="VALUE", help="Store it only if this value holds; else exit 3.")
@click.option("--kind", help="fact (the default), preference, correction, decision or another word.")
@click.option("--source", metavar="SOURCE", help="user_stated (the default), agent_inferred or tool_result.")
@click.option("--confidence", type=Untyped, metavar="C", help="From 0 to 1. Default: 1.")
@click.option("--meta", metavar="JSON", help="A JSON object of your own, returned as given.")
@click.option("--id", metavar="ID", help="Choose the id, which makes a retry harmless.")
@click.option("--because", metavar="ID", multiple=True, help="Hold only while this belief does. Repeatable.")
@click.option("--cite", metavar="PATH[:NAME]", multiple=True, help="Code that it is about, to be watched. Repeatable.")
@click.option("--replaces", metavar="ID", multiple=True, help="End this note or fact as replaced. Repeatable.")
@click.option("--add", is_flag=True, help="Keep the other values; an undeclared predicate is declared as many.")
@click.option("--pin", is_flag=True, help="Keep it at the top of every brief; see `pail pin`.")
@click.option("--check", is_flag=True, help="Also show up to three beliefs that it may replace.")
@click.option("--dry-run", is_flag=True, help="Show what would happen, and store nothing.")
@click.option("--pending", is_flag=True, help="Only propose it; see `pail pending`.")
@click.option("--extract", is_flag=True, help="Have a language model take typed facts from the note.")
@click.option("--statements", metavar="FILE", help="Take the note's facts from these JSON Lines, in place of a model.")
@click.option("--model", metavar="NAME", help="The language model for --extract. Default: PAIL_MODEL.")
@click.option("--model-url", metavar="URL", help="Its endpoint. Default: PAIL_MODEL_URL.")
@click.option("--allow-secret", is_flag=True, help="Store it even if it looks like a credential.")
@standard
def command(call: Call, words: tuple[str, ...], batch: str | None, extract: bool, **details: Any) -> None:
    """Store a fact, a note or a batch.

    The schema decides what a fact replaces: a new value of a one-valued predicate ends the old one, which stays
    in the history. A TIME is RFC 3339, a date, an age such as 7d, or +7d for ahead.

    With --if-absent or --if it is a claim: of the processes that race for it in one store, exactly one wins.
    With --until too it is a lease, which --if renews.

    \b
    Example:
      pail remember user lives_in Oslo --at 2026-01-15
      pail remember "Prefers calls in the morning" --subject bo
      pail remember "We deploy to GKE now" --check
      pail remember job-7 owner w1 --if-absent --until +1h
      pail remember --batch facts.jsonl
    """
    details = {name: value for name, value in details.items() if value not in (None, (), False)}
    has_model, is_filed = not {"model", "model_url"}.isdisjoint(details), extract or "statements" in details
    if has_model and (not extract or "statements" in details):
        raise click.UsageError("--model and --model-url need --extract, and --statements takes the place of a model")
    if batch is not None:
        if words or extract or details.keys() - {"allow_secret", "dry_run"}:
            raise click.UsageError(
                "--batch takes every field from its lines, and no other flag but --allow-secret and --dry-run"
            )
        loaded = call.memory().remember_batch(path_or_stdin(batch), **details)
        known = f"; {loaded.already_stored:,} already stored" if loaded.already_stored else ""
        fields, stored = loaded.as_dict(), "would store" if "dry_run" in details else "stored"
        line = f"{stored} {console.counted(loaded.stored, 'record')}{known}{store_mark(fields)}"
        call.report(fields, line, *would_end_lines(fields))
        return
    if is_filed and not {"replaces", "add", "pin", "cite", "check", "dry_run"}.isdisjoint(details):
        raise click.UsageError(
            "--replaces, --add, --pin, --cite, --check and --dry-run do not go with --extract or --statements"
        )
    if is_filed and not _CONDITIONS.isdisjoint(details):
        raise click.UsageError("--if-absent and --if do not go with --extract or --statements")
    typed, details = dict(details), _parsed(details)
    if len(words) == 3 and not is_filed and {"text", "subject"}.isdisjoint(details):
        details.update(subject=words[0], predicate=words[1], value=Untyped(words[2]))
        if words[2] == "-":
            console.warn("the value is the text -; only a note or a batch is read from stdin")
    elif len(words) + ("text" in details) == 1:
        note = words[0] if words else details["text"]
        details["text"] = read_text("-").rstrip("\r\n") if note == "-" else note
    else:
        raise click.UsageError(f"{_USAGE}; quote a value that has spaces")
    if "statements" in details:
        filed = call.memory().remember_statements(statements=path_or_stdin(details.pop("statements")), **details)
        call.report(filed.as_dict(), *extracted_lines(filed.as_dict(), "line"))
    elif extract:
        filed = call.memory().extract(**details)
        call.report(filed.as_dict(), *extracted_lines(filed.as_dict(), "statement"))
    else:
        result = call.memory().remember(**details).as_dict()
        lines = [change_line(result), *aftermath_lines(result), *_advice(call, result, typed | _said(details))]
        call.report(result, *lines, *(["nothing was stored: this was a dry run"] if "dry_run" in details else []))


def _said(details: dict[str, Any]) -> dict[str, Any]:
    return {name: details[name] for name in _WORDS if name in details}


def _advice(call: Call, result: dict[str, Any], given: dict[str, Any]) -> list[str]:
    """The commands that keep a value which just ended, or end one which may be outdated."""
    lines, is_stored = [], "dry_run" not in given
    if not _CONDITIONS.isdisjoint(given):
        return []  # The same command would not meet its condition again.
    if "addable" in result:
        again = {**_said(given), "value": value_text(result["addable"])} if is_stored else given
        lines.append(f"  to keep both: {_command(call, {**again, 'add': True})}")
    if is_stored and "thread" in given and result["change"] != "pending":
        given = {**given, "id": result["id"]}  # In a thread, a note that is said again is a second note.
    for old in result.get("candidates", ()):
        replaces = (*(() if is_stored else given.get("replaces", ())), short_id(old["id"]))
        lines.append(f"  may replace {statement_text(old)}  [{short_id(old['id'])}]{store_mark(old)}")
        lines.append(f"    if so: {_command(call, {**given, 'replaces': replaces})}")
    return lines


def _command(call: Call, given: dict[str, Any]) -> str:
    positional = ("text",) if "text" in given else ("subject", "predicate", "value")
    words, flags = [str(given[name]) for name in positional], []
    for name, value in given.items():
        if name not in (*positional, "check", "dry_run"):
            for one in value if isinstance(value, tuple) else [value]:
                flags += ["--" + name.replace("_", "-"), *([] if one is True else [str(one)])]
    has_dash = any(word.startswith("-") for word in words)
    return call.command_line("remember", *([*flags, "--", *words] if has_dash else [*words, *flags]))


def _parsed(details: dict[str, Any]) -> dict[str, Any]:
    if "confidence" in details:
        number = parse_number(details["confidence"])
        details["confidence"] = details["confidence"] if number is None else number
    if "meta" in details:
        try:
            details["meta"] = parse_json(details["meta"].encode(errors="surrogateescape"))
        except Refused as error:
            raise error.at("--meta") from None
    return details
