"""Writes, edits, undos and dry runs as lines for people."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pail.cli.output.console import counted, shorten
from pail.cli.output.wording import MAX_LINES, listed, quoted, source_mark, statement_text, store_mark
from pail.format.records import SHARED, short_id

MAX_IDS_SHOWN = 3
_KIND_OF_OP = {"define": "definition of", "rule": "rule", "setting": "setting", "pin": "pin of"}


def entry_lines(entry: Mapping[str, Any]) -> list[str]:
    time = datetime.fromisoformat(entry["recorded_at"]).astimezone().replace(tzinfo=None).isoformat(" ", "seconds")
    head = [entry["write"], time, quoted(entry.get("agent", SHARED)) + store_mark(entry)]
    head += [f"{word} {quoted(entry[name])}" for name, word in (("author", "by"), ("via", "via")) if name in entry]
    head += [counted(entry["records"], "record")] if entry.get("is_partial") and "undoes" not in entry else []
    head += [f"undid {_some(entry['undoes'])}"] if "undoes" in entry else []
    head += [f"(undone by {entry['undone_by']})"] if "undone_by" in entry else []
    lines = [f"began {statement_text(belief)}{_start(belief, entry)}{source_mark(belief)}" for belief in entry["began"]]
    lines += [f"ended {statement_text(belief)}{source_mark(belief)}" for belief in entry["ended"]]
    lines += dict.fromkeys(map(_other_line, entry["other"]))
    return ["  ".join(head), *(f"  {line}" for line in lines), *(["  ..."] if entry.get("is_partial") else [])]


def _start(belief: Mapping[str, Any], entry: Mapping[str, Any]) -> str:
    return "" if belief["since"][:10] == entry["recorded_at"][:10] else f" (from {belief['since'][:10]})"


def _other_line(other: Mapping[str, Any]) -> str:
    if other["change"] == "renamed":
        return f"renamed {quoted(other['old'])} to {quoted(other['new'])}"
    if "later" in other:
        return f"both hold: {statement_text(other)} and the later [{short_id(other['later'])}]"
    if other["change"] == "rule":
        return f"rule {quoted(other['name'])}" + (f": {shorten(other['text'])}" if "text" in other else " removed")
    return " ".join(
        filter(None, [other["change"], quoted(other.get("name", "")), statement_text(other)])
    ) + source_mark(other)


def _some(writes: list[str]) -> str:
    return ", ".join(writes) if len(writes) <= MAX_IDS_SHOWN else counted(len(writes), "write")


def undone_lines(result: Mapping[str, Any], *, dry_run: bool) -> list[str]:
    undid, end, hold = ("would undo", "would end", "would hold") if dry_run else ("undid", "ended", "holds")
    head = f"{undid} {_some(result['undone'])}: {counted(result['records'], 'record')}{store_mark(result)}"
    lines = listed(f"  {end}", result["ended"]) + listed(f"  {hold}", result["began"])
    lines += [f"  as before: the {_KIND_OF_OP[one['op']]} {one['name']}" for one in result["restored"][:MAX_LINES]]
    lines += ["  ... these are only the first changes"] if result["is_partial"] else []
    return [head + (f"  [{result['write']}]" if result["write"] else ""), *lines]


def would_end_lines(result: Mapping[str, Any]) -> list[str]:
    """What the dry run of a batch or an import found, besides the old versions of the lines that it follows."""
    changes = (change for change in result.get("changes", ()) if change["change"] != "added")
    told = {statement_text({**change, "value": change.get("was", change["value"])}) for change in changes}
    shown = [belief for belief in result.get("ended", ()) if statement_text(belief) not in told][:MAX_LINES]
    more = result.get("ends", 0) - len(told) - len(shown)
    return listed("  would end", shown) + ([f"  ... and {more:,} more"] if more > 0 else [])


_IN_A_DRY_RUN = {"added": "would add", "replaced": "would replace", "removed": "would remove"}


def changed_lines(changes: Sequence[Mapping[str, Any]], *, dry_run: bool = False) -> list[str]:
    """Up to a screenful of each kind of change, so that many additions hide no removal."""
    lines = []
    for kind, would in _IN_A_DRY_RUN.items():
        own = [change for change in changes if change["change"] == kind]
        for change in own[:MAX_LINES]:
            was = f" (was {quoted(change['was'])})" if "was" in change else ""
            lines.append(f"{would if dry_run else kind} {statement_text(change)}{was}{store_mark(change)}")
        lines += [f"... and {len(own) - MAX_LINES:,} more"] if len(own) > MAX_LINES else []
    return lines
