"""Which embedder a store uses. The store holds only its name: folders, endpoints and keys come from the caller."""

import os
import re
from typing import NamedTuple

from pail.format.errors import Refused
from pail.format.hashing import hex_digest
from pail.format.records import Record
from pail.format.values import check_name
from pail.store.reading.snapshot import Snapshot

DEFAULT_EMBEDDER = "all-MiniLM-L6-v2"
NO_EMBEDDER = "none"
_OTHER_NAMES_OF_DEFAULT = ("default", "minilm", "all-minilm-l6-v2", "xenova/all-minilm-l6-v2")


class Prefixes(NamedTuple):
    """The words that some models were trained to find before a query and before a stored text."""

    query: str = ""
    stored: str = ""


# From each model's card. No server adds them, since it cannot tell a query from a stored text.
_PREFIXES_BY_NAME = {
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"\be5-(?:small|base|large)(?!-instruct)": Prefixes("query: ", "passage: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"mxbai-embed-large": Prefixes("Represent this sentence for searching relevant passages: "),
}


def prefixes_of(model_name: str) -> Prefixes:
    name = model_name.lower().replace("_", "-")
    return next((prefixes for pattern, prefixes in _PREFIXES_BY_NAME.items() if re.search(pattern, name)), Prefixes())


def _canonical(name: str) -> str:
    name = name.strip()
    return DEFAULT_EMBEDDER if name.lower() in _OTHER_NAMES_OF_DEFAULT else name


def stored_embedder(snapshot: Snapshot) -> str:
    return _canonical(str(snapshot.settings.get("embedder") or DEFAULT_EMBEDDER))


def chosen_embedder(snapshot: Snapshot) -> str:
    return _canonical(os.environ.get("PAIL_EMBEDDER") or stored_embedder(snapshot))


def caller_gives_model() -> bool:
    return bool(os.environ.get("PAIL_EMBED_URL") or os.environ.get("PAIL_EMBED_DIR"))


def is_built_in(name: str) -> bool:
    """Whether the model is the one that Pail fetches, and not one from the caller's folder or endpoint."""
    return name == DEFAULT_EMBEDDER and not caller_gives_model()


def model_key(name: str) -> str:
    """What stands for a model in the names of files. Vectors made without its prefix count as another model's."""
    return hex_digest(ascii(name) + prefixes_of(name).stored, size_bytes=4)


def embedder_setting(name: str) -> Record:
    name = _canonical(check_name(name, "embedder"))
    if "://" in name or name.startswith(("/", ".", "~")):
        raise Refused(
            "an embedder is stored by name, since a store holds no paths or hosts",
            "give the model's name, and set PAIL_EMBED_DIR to its folder or PAIL_EMBED_URL to its endpoint",
            "bad_embedder",
        )
    return {"op": "setting", "name": "embedder", "value": name}
