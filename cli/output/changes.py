"""What became of the lines of an edited list or file."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.cli.output.wording import MAX_LINES, quoted, statement_text, store_mark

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
