"""Extraction: the text is stored, a model proposes statements, and those that the text bears out are stored."""

from contextlib import suppress
from functools import partial
from typing import Any

from pail.format.errors import Refused, Remedy, Unavailable
from pail.store.librarian import prompt
from pail.store.librarian.context import Context, Contexts, pieces, sentences
from pail.store.librarian.filing import Extracted, Note, Numbered, file_statements, keep_note
from pail.store.librarian.grounding import Grounded, Grounding, settled
from pail.store.librarian.judge import verdict_on
from pail.store.librarian.models import Model, no_model
from pail.store.reading.store import Store
from pail.store.reading.view import View


def extract(
    store: Store,
    agent: str,
    text: str,
    model: Model | None,
    *,
    pending: bool = False,
    allow_secret: bool = False,
    is_correction: bool = False,
    **details: Any,
) -> Extracted:
    """`details` are the keywords of `Memory.remember`, and describe the note.

    `is_correction` says that the caller gives the text in order to change something.
    """
    # First, so that the text outlives whatever happens next, and a credential is refused before it is sent.
    note = keep_note(store, agent, text, details, allow_secret=allow_secret)
    try:
        if model is None:
            raise no_model()
        statements = read_note(store, note, model)
    except (Unavailable, Refused) as error:
        kept = "the text is stored as a note, which `pail maintain` can file"
        raise error.also(kept, Remedy("or retry with {id} {retry_id}"), retry_id=note.record["id"]) from None
    filed = file_statements(store, agent, note, statements, pending=pending, allow_secret=allow_secret)
    verdict = verdict_on(store, note.record, model, is_asked=is_correction, pending=pending)
    if verdict is None:
        return filed
    return filed._replace(
        facts=[*filed.facts, verdict.fact],
        ended=filed.ended + verdict.fact["ended"],
        ceased=filed.ceased + verdict.ceased,
        kept=(*filed.kept, *verdict.kept),
    )


def read_note(store: Store, note: Note, model: Model) -> Numbered:
    """What the model proposes for a stored note, grounded and numbered. Nothing is written."""
    model.check()
    record = note.record
    belief = store.view(lambda view: view.belief_of(record))
    if belief is None or belief.ended_at:
        return []
    is_trusted = model.is_trusted()
    contexts = Contexts(store, record, is_trusted=is_trusted)

    def grounded(view: View, passage: str, context: Context, given: list[object]) -> list[Grounded | Refused]:
        return list(map(Grounding(view, record, passage, context, is_trusted=is_trusted).check, given))

    found: list[Grounded | Refused] = []
    earlier = ""
    for passage in pieces(record["value"]) if is_trusted else sentences(record["value"]):
        context = store.view(partial(contexts.of, passage=passage, earlier=earlier))
        given = _ask(model, passage, context, record["subject"]) if context.predicates else []
        if isinstance(given, Refused):
            found.append(given)
        elif given:
            found += store.view(partial(grounded, passage=passage, context=context, given=given))
        earlier = "".join(sentences(passage)[-1:])
    return list(enumerate(store.view(lambda view: settled(found, view.schema)), 1))


def _ask(model: Model, passage: str, context: Context, speaker: str) -> list[object] | Refused:
    """Only a reply in the wrong form is asked for again. One that the text does not bear out would not improve."""
    request = prompt.request(passage, context, speaker)
    reply = model.ask(request)
    given = prompt.read_statements(reply.text)
    if isinstance(given, Refused):
        with suppress(Unavailable):
            return prompt.read_statements(
                model.ask(request._replace(turns=[*request.turns, reply, prompt.REPAIR])).text
            )
    return given
