"""The words that some embedding models were trained to find before a query and before a stored text."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    stored: str = ""


# From each model's card. No server adds them, since it cannot tell a query from a stored text.
_BY_NAME = {
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"\be5-(?:small|base|large)(?!-instruct)": Prefixes("query: ", "passage: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"mxbai-embed-large": Prefixes("Represent this sentence for searching relevant passages: "),
}


def prefixes_of(model_name: str) -> Prefixes:
    name = model_name.lower().replace("_", "-")
    return next((prefixes for pattern, prefixes in _BY_NAME.items() if re.search(pattern, name)), Prefixes())
