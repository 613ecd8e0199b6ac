"""The records that say a text somewhere within them, and erasing it from those."""

from collections.abc import Iterator, Sequence
from itertools import chain

from pail.format.erasure import selector_of, texts_of_store_wide
from pail.format.language.words import names, words
from pail.format.records import STORE_WIDE_PREFIX, Record, has_subject
from pail.format.upgrade import is_obsolete
from pail.format.values import text_key, value_text
from pail.store.reading.snapshot import Snapshot
from pail.store.writing.plan import Plan
from pail.store.writing.purge import Purge, anchored_texts, texts_in


def mentions(snapshot: Snapshot, texts: Sequence[str]) -> Iterator[tuple[str, Record]]:
    """Each stored record, of any agent, that has one of the texts as its subject or in its value or its meta."""
    needles = [max(words(text), key=len, default="") for text in texts]

    def may_have(lines: bytes) -> bool:
        return any(map(text_key(lines.decode(errors="replace")).__contains__, needles))

    def in_segments() -> Iterator[Record]:
        for segment in snapshot.segments.values():
            for lines in segment.stream(range(segment.blocks)):
                if may_have(b"".join(lines)):
                    yield from (record for _, _, record in segment.parse(filter(may_have, lines)))

    for stored in (
        chain((record for _, line, record in snapshot.recent if may_have(line)), in_segments()) if texts else ()
    ):
        if has_subject(record := snapshot.erasures.apply(stored)) and not is_obsolete(record):
            said = list(texts_in([record.get("value"), record.get("meta"), anchored_texts(record)]))
            for text in texts:
                if text_key(record["subject"]) == text_key(text) or any(names(one, text) for one in said):
                    yield text, record
                    break


def store_wide_mentions(snapshot: Snapshot, text: str) -> Iterator[tuple[Record, list[str]]]:
    """Each version of the store's own rules and definitions that has the text, with the parts that do."""
    for _, _, stored in snapshot.stored(STORE_WIDE_PREFIX, "\1"):
        if not stored["id"].startswith("starter-"):
            said = texts_of_store_wide(record := snapshot.erasures.apply(stored))
            if parts := [part for part, held in said.items() if names(held, text)]:
                yield record, parts


def placed(record: Record) -> Record:
    """Where a record stands. A rule or a definition has `rule` or `definition` for a subject, and then its name."""
    if has_subject(record):
        return {"subject": record["subject"], "predicate": record.get("predicate", "")}
    if record["op"] == "rule":
        return {"subject": "rule", "predicate": record["name"]}
    return {"subject": "definition", "predicate": record.get("definition", record)["predicate"]}


def purge_mentions(plan: Plan, text: str) -> Purge:
    """A record that says nothing else goes whole, and any other keeps the rest."""
    purge, schema, whole = Purge(plan), plan.view.schema, []
    for _, record in mentions(plan.view.snapshot, [text]):
        value = record.get("value")
        is_prose = isinstance(value, str) and schema[record["predicate"]].type in (None, "string")
        if text_key(record["subject"]) == text_key(text):
            whole.append(selector_of(record)[:2])
        elif value is not None and names(value_text(value), text) and not (is_prose and words(value) != words(text)):
            whole.append(selector_of(record))
        else:
            purge.blank_value(record, text)
    for record, parts in store_wide_mentions(plan.view.snapshot, text):
        purge.blank_store_wide(record, parts)
        lost = "that part" if record["op"] != "rule" else "its text, and so no longer applies"
        plan.store.warn_once("the {subject} {predicate} says it too: it loses ".format_map(placed(record)) + lost)
    purge.erase(whole)
    return purge
