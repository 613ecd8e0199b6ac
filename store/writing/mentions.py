"""The records that say a text somewhere within them, and erasing it from those."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from shlex import quote

from pail.format.erasure import selector_of, texts_of_store_wide
from pail.format.errors import excerpt
from pail.format.language.words import names, words
from pail.format.records import STORE_WIDE_PREFIX, Record, has_subject
from pail.format.upgrade import is_obsolete
from pail.format.values import text_key, value_text
from pail.store.reading.snapshot import Snapshot
from pail.store.writing.plan import Plan
from pail.store.writing.purge import Purge, anchored_texts, texts_in

MAX_NAMED = 20


def _candidates(snapshot: Snapshot, texts: Sequence[str]) -> Iterator[Record]:
    """The stored records, of any agent, whose lines have the longest word of one of the texts."""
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
            yield record


def _has(record: Record, text: str) -> bool:
    said = texts_in([record.get("value"), record.get("meta"), anchored_texts(record)])
    return text_key(record["subject"]) == text_key(text) or any(names(one, text) for one in said)


def mentions(snapshot: Snapshot, texts: Sequence[str]) -> Iterator[tuple[str, Record]]:
    """Each record that has one of the texts as its subject, or in its value or its meta."""
    for record in _candidates(snapshot, texts):
        yield from islice(((text, record) for text in texts if _has(record, text)), 1)


def _left_in(record: Record, text: str) -> Iterator[str]:
    """Where the text stays, and what to do. A name cannot be blanked, and all under it is much to erase unasked."""
    if names(subject := record["subject"], text):
        yield f"the subject {excerpt(subject)}; `pail forget {quote(subject)} --all --purge` erases all about it"
    if names(thread := record.get("thread", ""), text):
        yield f"the thread {excerpt(thread)}; `pail forget --thread {quote(thread)} --all --purge` erases all of it"
    for word in words(value_text(record.get("value", ""))) if text.isdigit() else ():
        if word != text and text in re.findall(r"\d+", word):
            yield f"the word {excerpt(word)}; purge that too"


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
    purge, schema, whole, left = Purge(plan), plan.view.schema, [], dict[str, None]()
    for record in _candidates(plan.view.snapshot, [text]):
        value = record.get("value")
        is_prose = isinstance(value, str) and schema[record["predicate"]].type in (None, "string")
        if text_key(record["subject"]) == text_key(text):
            whole.append(selector_of(record)[:2])
            continue
        left |= dict.fromkeys(_left_in(record, text))
        if value is not None and names(value_text(value), text) and not (is_prose and words(value) != words(text)):
            whole.append(selector_of(record))
        else:
            purge.blank_value(record, text, is_fact=False)
    for place in islice(left, MAX_NAMED):
        plan.store.warn_once(f"the text is still in {place}")
    if len(left) > MAX_NAMED:
        plan.store.warn_once(f"and in {len(left) - MAX_NAMED:,} more such places")
    for record, parts in store_wide_mentions(plan.view.snapshot, text):
        purge.blank_store_wide(record, parts)
        lost = "that part" if record["op"] != "rule" else "its text, and so no longer applies"
        plan.store.warn_once("the {subject} {predicate} says it too: it loses ".format_map(placed(record)) + lost)
    purge.erase(whole)
    return purge
