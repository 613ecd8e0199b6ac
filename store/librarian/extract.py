"""Extraction: the text is stored, a model proposes statements, and those that pass their checks are stored."""

from collections.abc import Iterator
from typing import Any

from pail.format.errors import Remedy, Unavailable
from pail.format.records import agent_of
from pail.store.librarian import prompt
from pail.store.librarian.context import Context, context
from pail.store.librarian.conversation import Request
from pail.store.librarian.filing import Extracted, Note, Numbered, file_statements, keep_note
from pail.store.librarian.models import Model, no_model
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.recall import search

# With the prompt and the reply, this fits the 4,096 tokens of context that local servers often start with.
MAX_PIECE_CHARS = 3000
MAX_SEARCH_RESULTS = 12


def extract(
    store: Store,
    agent: str,
    text: str,
    model: Model | None,
    *,
    pending: bool = False,
    allow_secret: bool = False,
    **details: Any,
) -> Extracted:
    """`details` are the keywords of `Memory.remember`, and describe the note."""
    # First, so that the text outlives whatever happens next, and a credential is refused before it is sent.
    note = keep_note(store, agent, text, details, allow_secret=allow_secret)
    try:
        if model is None:
            raise no_model()
        statements = read_note(store, note, model, allow_secret=allow_secret)
    except Unavailable as error:
        kept = "the text is stored as a note, which `pail maintain` can file"
        raise error.also(kept, Remedy("or retry with {id} {retry_id}"), retry_id=note.record["id"]) from None
    return file_statements(store, agent, note, statements, pending=pending, allow_secret=allow_secret)


def read_note(store: Store, note: Note, model: Model, *, allow_secret: bool = False) -> Numbered:
    """What the model proposes for a stored note, numbered. Nothing is written."""
    model.check()
    belief = store.view(lambda view: view.belief_of(note.record))
    if belief is None or belief.ended_at:
        return []
    pieces = _pieces(note.record["value"])
    return list(enumerate((one for piece in pieces for one in _read(store, note, piece, model, allow_secret)), 1))


def _pieces(text: str) -> Iterator[str]:
    """A long text in parts, cut between paragraphs or sentences where it has any."""
    start = 0
    while start < len(text):
        end = start + MAX_PIECE_CHARS
        if end < len(text):
            cuts = (text.rfind(mark, end - MAX_PIECE_CHARS // 2, end) for mark in ("\n\n", "\n", ". ", "。", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if not text[start:end].isspace():
            yield text[start:end]
        start = end


def _read(store: Store, note: Note, piece: str, model: Model, allow_secret: bool) -> list[object]:
    def look(view: View) -> Context:
        # By keyword, since `remember` loads no embedding model.
        found = search(store, view, [agent_of(note.record)], piece, Filter({}, view.now), "keyword", MAX_SEARCH_RESULTS)
        return context(view, note.record, piece, found)

    shown = store.view(look)
    request = Request(prompt.system_prompt(note.record, shown), [piece], prompt.reply_schema(piece, shown))
    reply = model.ask(request)
    first = prompt.read_reply(reply.text, note.record["subject"])
    numbered = list(enumerate(first, 1))
    trial = file_statements(store, agent_of(note.record), note, numbered, allow_secret=allow_secret, dry_run=True)
    if not trial.rejected:
        return first
    try:
        repair = model.ask(request._replace(turns=[piece, reply, prompt.repair_prompt(trial.rejected)]))
    except Unavailable as error:
        store.warn(f"the model could not correct its statements: {error.message}")
        return first
    second = prompt.read_reply(repair.text, note.record["subject"])
    refused = {rejection["statement"] for rejection in trial.rejected}
    # A refused statement that was not tried again stays, so that the user hears of it.
    kept = [one for number, one in numbered if number not in refused or not any(_redoes(new, one) for new in second)]
    return kept + second


def _redoes(new: object, old: object) -> bool:
    if not isinstance(old, dict):
        return True
    return isinstance(new, dict) and any(
        new.get(field) == old.get(field) for field in ("evidence", "predicate", "value")
    )
