"""A model's tokenizer. It loads in a thread and needs no numpy, so that it can be ready when the imports are done."""

import os
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

MAX_TOKENS = 512


@cache
def start_loading(folder: str) -> Thread:
    # Not an executor: that imports logging, which makes a search from the shell a twentieth slower.
    thread = Thread(target=_try_loading, args=[folder])
    thread.start()
    return thread


def tokenizer_in(folder: str) -> Any:
    start_loading(folder).join()
    return _load(folder)


@cache
def _load(folder: str) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


def _try_loading(folder: str) -> None:
    """`tokenizer_in` repeats this call, and so meets any error itself."""
    with suppress(Exception):
        _load(folder)
