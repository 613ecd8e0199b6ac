"""Opens the search by meaning if there is a model. A search by keyword must not pay for its imports."""

from typing import TYPE_CHECKING

from pail.format.errors import Unavailable
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder, is_built_in
from pail.store.reading.store import Store
from pail.store.search.documents import Corpus

if TYPE_CHECKING:
    from pail.store.search.meanings import Meanings


def open_meanings(store: Store, corpus: Corpus, query: str, mode: str, focus: str = "") -> "Meanings | None":
    name = chosen_embedder(corpus.snapshot)
    if name == NO_EMBEDDER:
        if mode == "vector":
            store.warn_once("the embedder is none, so this answer is by keyword; see `pail compact --embedder`")
        return None
    if is_built_in(name):
        from pail.store.indexes.model_files import start_default_tokenizer

        start_default_tokenizer()
    from pail.store.indexes.embedders import open_embedder
    from pail.store.search.meanings import Meanings

    try:
        return Meanings(store, corpus, open_embedder(store, name), query, focus)
    except Unavailable as error:
        if error.code != "model_unavailable":
            raise
        if store.resources.setdefault("told of the model", error) is error:
            store.warn(f"searching by keyword only: {error}")
        return None
