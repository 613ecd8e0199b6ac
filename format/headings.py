"""The headings that an imported note stood under. They are in its meta, and say what it is about."""

from collections.abc import Iterable

from pail.format.records import NOTE, Record
from pail.format.values import text_key

MAX_HEADING_CHARS = 300
MAX_HEADINGS = 6
GENERIC_HEADINGS = ("observations", "relations", "memory")
SEPARATOR = " > "


def headings(record: Record) -> list[str]:
    """Outermost first, without those that only repeat the subject."""
    meta = record.get("meta")
    if not meta or not ("section" in meta or "outer_sections" in meta) or record.get("predicate") != NOTE:
        return []
    outer = meta.get("outer_sections")
    given = [*(outer if isinstance(outer, list) else ()), meta.get("section")][-MAX_HEADINGS:]
    ignored = ("", text_key(record["subject"]), *GENERIC_HEADINGS)
    return [one[:MAX_HEADING_CHARS] for one in given if isinstance(one, str) and text_key(one) not in ignored]


def heading_path(record: Record) -> str:
    """As `People > Mira`. The first paragraph under a heading starts with it, and then it is not said twice."""
    path = headings(record)
    if path and str(record.get("value")).partition("\n")[0] == path[-1]:
        path.pop()
    return SEPARATOR.join(path)


def heading_paths(records: Iterable[Record]) -> list[str]:
    """Of a belief's records: the same words may stand under two headings."""
    return list(dict.fromkeys(filter(None, map(heading_path, records))))
